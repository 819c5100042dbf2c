//! A network as its author describes it: plain data that mirrors the model file.

mod agent;
mod area;
mod data;
mod link;
mod node;
mod probe;
mod rate;
mod settings;
mod stimulus;
mod study;
mod table;
mod training;

use std::{fmt, marker::PhantomData};

pub use agent::Agent;
pub use area::{Area, Clock, ColumnSpec, Size};
pub use data::{Bars, Data, MAX_SAMPLE_LENGTH, Patches, Regression, Synthetic, Transform};
use indexmap::IndexMap;
pub use link::{Coupling, Field, Flow, Lateral, Link, Vertical, Weights, Window, Wire};
pub use node::{Node, NodeFactor, NoisyOr, States};
pub use probe::{Probe, Quantity};
pub use rate::Rate;
use serde::{Deserialize, Deserializer, Serialize, de};
pub use settings::{Recognition, Schedule, Settings, Start};
pub use stimulus::{Lesion, Pattern, Stimulus, Target};
pub use study::Sweeps;
pub use table::Table;
pub use training::{Deadline, Phase, Task, Test, Training};

use crate::learned::Learned;

/// The most columns that a model may have.
pub const MAX_COLUMNS: usize = 1 << 30;
/// The most states or units that a column may have.
pub const MAX_STATES: usize = 1 << 20;
/// The longest delay, jitter or clock period, in ticks.
pub const MAX_TICKS: u32 = 10_000;

/// A whole model file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Network", default, deny_unknown_fields)]
pub struct Model {
    /// Single `Bayes` columns, by name.
    #[serde(deserialize_with = "unique_names", skip_serializing_if = "IndexMap::is_empty")]
    pub nodes: IndexMap<String, Node>,
    /// Grids of columns, by name.
    #[serde(deserialize_with = "unique_names", skip_serializing_if = "IndexMap::is_empty")]
    pub areas: IndexMap<String, Area>,
    /// What joins the areas and nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    /// Evidence and input. Of two that reach a column at one time, the later in the list holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stimuli: Vec<Stimulus>,
    /// Parts that fall silent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lesions: Vec<Lesion>,
    /// What `run` writes down on the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<Probe>,
    /// How to settle the network.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Settings,
    /// What it is trained and tested on.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Data,
    /// How it is trained and tested.
    #[serde(skip_serializing_if = "is_default")]
    pub training: Training,
    /// How it acts in a world.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<Agent>,
    /// What a study of it varies, unless told otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub study: Sweeps,
    /// The weights of the checkpoint that it was read from. They are no part of its text.
    #[serde(skip)]
    pub learned: Option<Learned>,
}

/// Whether a field can be left out of a written model.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads a map and refuses a repeated name, which would silently replace the first.
pub fn unique_names<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<IndexMap<String, T>, D::Error> {
    struct Names<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Names<T> {
        type Value = IndexMap<String, T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a map from names")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut names = IndexMap::new();
            while let Some(name) = map.next_key::<String>()? {
                if names.contains_key(&name) {
                    return Err(de::Error::custom(format!("`{name}` is defined twice")));
                }
                names.insert(name, map.next_value()?);
            }
            Ok(names)
        }
    }

    deserializer.deserialize_map(Names(PhantomData))
}
