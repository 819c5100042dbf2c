//! Discrete random variables and their tables.

use std::{borrow::Cow, collections::HashSet, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{MAX_STATES, Table, is_default};
use crate::{ModelError, Path};

/// A random variable: an entry of `nodes`, or the parameters of a `Bayes` area.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// Its states.
    #[serde(skip_serializing_if = "is_default")]
    pub states: States,
    /// Its parents. In an area, vertical links say this instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<String>,
    /// One distribution per combination of the parents' states, the last parent varying fastest.
    #[serde(skip_serializing_if = "is_default")]
    pub p: Option<Table>,
    /// A noisy-OR gate in place of `p`.
    #[serde(skip_serializing_if = "is_default")]
    pub noisy_or: Option<NoisyOr>,
    /// A weight for each state, multiplied into the joint distribution.
    #[serde(skip_serializing_if = "is_default")]
    pub bias: Option<Vec<f64>>,
    /// A further bias of exp(h·s), the spin s running evenly from −1 to 1 over the states.
    #[serde(skip_serializing_if = "is_default")]
    pub external_field: f64,
    /// Each column adds a draw from ± this much to its `external_field`.
    #[serde(skip_serializing_if = "is_default")]
    pub random_field: f64,
    /// Undirected tables over this node and several others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub factors: Vec<NodeFactor>,
}

/// A binary variable that each parent may switch on, independently of the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoisyOr {
    /// The chance that it is on for no cause.
    pub leak: f64,
    /// For each parent and each of its states, the chance that it switches the variable on.
    /// If left out, the links' `weights` say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strengths: Vec<Vec<f64>>,
}

/// An undirected table, owned by the last of its variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeFactor {
    /// The other variables.
    pub with: Vec<String>,
    /// A row of weights per combination of their states, the last varying fastest.
    pub table: Table,
}

/// The states of a variable: a count, or a list of names.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(untagged)]
pub enum States {
    /// `no` and `yes`.
    #[default]
    #[serde(serialize_with = "no_yes")]
    NoYes,
    /// This many, which go by index.
    Count(usize),
    /// These.
    Named(Vec<String>),
}

const NO_YES: [&str; 2] = ["no", "yes"];

fn no_yes<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(NO_YES)
}

impl States {
    /// States with these names.
    pub fn named(names: Vec<String>) -> Self {
        if names == NO_YES { States::NoYes } else { States::Named(names) }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            States::NoYes => 2,
            States::Count(count) => *count,
            States::Named(names) => names.len(),
        }
    }

    /// The name of one state.
    pub fn name(&self, state: usize) -> Cow<'_, str> {
        match self {
            States::NoYes => NO_YES[state].into(),
            States::Count(_) => state.to_string().into(),
            States::Named(names) => names[state].as_str().into(),
        }
    }

    /// Every name, in order.
    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.count()).map(|state| self.name(state))
    }

    /// The state called `name`. Failing that, the only one so called in another letter case.
    /// Failing that, and unless some state's name is a number, the one at that index.
    pub fn find(&self, name: &str) -> Result<usize, ModelError> {
        let index = || name.parse().ok().filter(|&index| index < self.count());
        if let States::Count(count) = self {
            let unknown = || ModelError::new(format!("unknown state `{name}`"));
            return index().ok_or_else(|| unknown().help(format!("states are 0 to {}", count - 1)));
        }
        if let Some(state) = self.names().position(|known| known == name) {
            return Ok(state);
        }
        let names: Vec<_> = self.names().collect();
        let folded = name.to_lowercase();
        let mut alike = (0..names.len()).filter(|&state| names[state].to_lowercase() == folded);
        let numeric = names.iter().any(|name| name.parse::<f64>().is_ok());
        let found = match (alike.next(), alike.next()) {
            (Some(state), None) => Some(state),
            _ => index().filter(|_| !numeric),
        };
        found.ok_or_else(|| ModelError::unknown("state", name, names.iter().map(|name| &**name)))
    }

    /// Requires a sane count and distinct names.
    pub fn check(&self) -> Result<(), ModelError> {
        if !(1..=MAX_STATES).contains(&self.count()) {
            let count = self.count();
            return Err(ModelError::new(format!("a column has 1 to {MAX_STATES} states: {count}")));
        }
        let States::Named(names) = self else { return Ok(()) };
        let mut seen = HashSet::new();
        match names.iter().position(|name| !seen.insert(name)) {
            Some(at) => {
                Err(Path::default().index(at).error(format!("two states are `{}`", names[at])))
            }
            None => Ok(()),
        }
    }
}

impl<'de> Deserialize<'de> for States {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct CountOrNames;

        impl<'de> de::Visitor<'de> for CountOrNames {
            type Value = States;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a count, or a list of names")
            }

            fn visit_u64<E>(self, count: u64) -> Result<States, E> {
                Ok(States::Count(count as usize))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<States, A::Error> {
                let names =
                    Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(names))?;
                Ok(States::named(names))
            }
        }

        deserializer.deserialize_any(CountOrNames)
    }
}
