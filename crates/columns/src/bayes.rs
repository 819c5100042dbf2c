//! Random variables with full tables or noisy-OR gates.

use isocortex_core::{
    ModelError, Network, Path,
    actor::{Block, Kind, Message, Port, Route, Site},
    model::{Node, States, Table, Weights},
    network::{Pathway, Sheet},
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    Rule, recognition,
    sum_product::{Dependence, Describe, Variable},
    tables::{self, MAX_STRENGTH},
};

/// The most entries that one column's full table may have.
const MAX_TABLE: f64 = (1 << 26) as f64;

/// A column that runs Pearl's belief propagation on a full table or a noisy-OR gate.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Bayes(pub Node);

impl<'de> Deserialize<'de> for Bayes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        if !node.given.is_empty() || !node.factors.is_empty() {
            let fault =
                "`given` and `factors` belong to nodes; an area gets parents from its links";
            return Err(serde::de::Error::custom(fault));
        }
        Ok(Bayes(node))
    }
}

impl Kind for Bayes {
    fn size(&self) -> usize {
        self.0.states.count()
    }

    fn states(&self) -> Option<&States> {
        Some(&self.0.states)
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        recognition::message(route, Rule::Pearl)
    }

    fn block(&self, network: &Network, area: &Sheet) -> Box<dyn Block> {
        recognition::block::<Self>(network, area)
    }

    fn pools(&self) -> bool {
        true
    }

    fn variables(&self) -> &[&str] {
        &["l", "o", "b", "state", "log_p"]
    }

    fn check(&self) -> Result<(), ModelError> {
        let Node { states, bias, noisy_or, p, external_field, random_field, .. } = &self.0;
        states.check().map_err(|error| error.under(Path::of("states")))?;
        if let Some(bias) = bias {
            tables::check_row(bias, states.count(), Table::check_weights)
                .map_err(|error| error.under(Path::of("bias")))?;
        }
        let limit = format_args!("must be within ±{MAX_STRENGTH}");
        ModelError::require(external_field.abs() <= MAX_STRENGTH, "external_field", limit)?;
        ModelError::require(random_field.abs() <= MAX_STRENGTH, "random_field", limit)?;
        let Some(gate) = noisy_or else { return Ok(()) };
        ModelError::require(p.is_none(), "noisy_or", "takes the place of `p`: give only one")?;
        ModelError::require(states.count() == 2, "noisy_or", "needs a column of two states")?;
        ModelError::require(self.0.factors.is_empty(), "noisy_or", "cannot go with `factors`")?;
        let chance = |value: &f64| (0.0..=1.0).contains(value);
        let between = "must be between 0 and 1";
        ModelError::require(chance(&gate.leak), "leak", between)
            .and(ModelError::require(
                gate.strengths.iter().flatten().all(chance),
                "strengths",
                between,
            ))
            .map_err(|error| error.under(Path::of("noisy_or")))
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        let links = tables::parent_links(network, area);
        let own = self.split(&links).0;
        let written = links.iter().any(|link| link.written.is_some());
        let plain = self.0.factors.is_empty() || !written;
        ModelError::require(plain, "factors", "cannot go with parents from `links`: use `given`")?;
        let size = |link: &&Pathway| network.areas()[link.target].kind.size();
        for (index, (factor, links)) in self.0.factors.iter().zip(self.split(&links).1).enumerate()
        {
            let path = || Path::of("factors").index(index);
            let single = !links.is_empty() && links.iter().all(|link| link.edges() == 1.0);
            ModelError::require(single, "with", "must name one or more single columns")
                .map_err(|error| error.under(path()))?;
            let rows = links.iter().map(size).fold(1, usize::saturating_mul);
            factor
                .table
                .check_weights(rows, self.size())
                .map_err(|error| error.under(path().field("table")))?;
        }
        if self.0.noisy_or.is_none() {
            check_table_size(self.rows(network, area, own) * self.size() as f64)?;
        }
        // With other fields the parents differ from column to column, and wiring checks each.
        let whole = |link: &&Pathway| *link.field() == isocortex_core::model::Field::Full;
        if own.iter().all(whole) {
            let count = |link: &Pathway| network.areas()[link.target].count();
            let sizes = own.iter().flat_map(|link| std::iter::repeat_n(size(link), count(link)));
            self.check_parents(sizes)?;
        }
        Ok(())
    }

    fn memory(&self, network: &Network, area: &Sheet) -> f64 {
        let common = recognition::memory(network, area);
        if self.0.noisy_or.is_some() {
            return common + tables::memory(network, area);
        }
        let links = tables::parent_links(network, area);
        let own = self.split(&links).0;
        let one_table = self.0.p.is_some() || own.iter().all(|link| link.is_shared());
        let copies = if one_table { 1.0 } else { area.count() as f64 };
        common + copies * (self.rows(network, area, own) * self.size() as f64 * 16.0 + 200.0)
    }
}

impl Bayes {
    /// Divides a column's parents, or their links, between its conditional and its `factors`.
    fn split<'a, T>(&self, parents: &'a [T]) -> (&'a [T], Vec<&'a [T]>) {
        if self.0.factors.is_empty() {
            return (parents, Vec::new());
        }
        let in_factors: usize = self.0.factors.iter().map(|factor| factor.with.len()).sum();
        let (own, mut rest) = parents.split_at(parents.len() - in_factors);
        let take = |factor: &isocortex_core::model::NodeFactor| rest.split_off(..factor.with.len());
        (own, self.0.factors.iter().map_while(take).collect())
    }

    /// The rows of a typical column's table.
    fn rows(&self, network: &Network, area: &Sheet, links: &[&Pathway]) -> f64 {
        let combinations = |link: &&Pathway| {
            let parents = (link.edges() / area.count() as f64).ceil();
            (network.areas()[link.target].kind.size() as f64).powf(parents)
        };
        links.iter().map(combinations).product()
    }

    /// Requires that what the parameters give fits parents with these numbers of states.
    fn check_parents(&self, sizes: impl Iterator<Item = usize>) -> Result<(), ModelError> {
        match (&self.0.p, &self.0.noisy_or) {
            (Some(p), _) => p
                .check_conditional(sizes.fold(1, usize::saturating_mul), self.size())
                .map_err(|error| error.under(Path::of("p"))),
            (_, Some(gate)) if !gate.strengths.is_empty() => {
                let fits = gate.strengths.iter().map(Vec::len).eq(sizes);
                ModelError::require(
                    fits,
                    "strengths",
                    "needs a list per parent, with a chance per state",
                )
                .map_err(|error| error.under(Path::of("noisy_or")))
            }
            _ => Ok(()),
        }
    }

    /// The table P(column | parents): as given, from the one parent's link, or drawn.
    fn conditional(&self, site: &Site, parents: &[Port]) -> Result<Option<Table>, ModelError> {
        if let Some(p) = &self.0.p {
            return Ok(Some(p.normalized()));
        }
        let rows: f64 = parents.iter().map(|port| port.peer.kind.size() as f64).product();
        check_table_size(rows * self.size() as f64)?;
        let weights = parents.iter().filter_map(|port| Some(&port.pathway.vertical()?.weights));
        match (parents, weights.collect::<Vec<_>>().as_slice()) {
            ([], _) => Ok(None),
            ([parent], _) => Ok(Some(tables::conditional(site, parent))),
            (_, all @ [Weights::Dirichlet(concentration), ..])
                if all.iter().all(|w| w == &all[0]) =>
            {
                let shared = parents.iter().all(|port| port.pathway.is_shared());
                let key = if shared { site.area.weight_key } else { site.weight_key() };
                Ok(Some(tables::dirichlet(
                    key.named("p"),
                    *concentration,
                    rows as usize,
                    self.size(),
                )))
            }
            _ => Err(ModelError::new(
                "a full table over several parents cannot come from its links' `weights`",
            )
            .help("give `p`, or the same `Dirichlet` on every link, or use `noisy_or` or `Besom`")),
        }
    }

    fn bias(&self, site: &Site) -> Option<Vec<f64>> {
        let draw = 2.0 * site.weight_key().named("field").uniform() - 1.0;
        let field = self.0.external_field + draw * self.0.random_field;
        if field == 0.0 || self.size() == 1 {
            return self.0.bias.clone();
        }
        let weight = |state: usize| {
            let spin = 2.0 * state as f64 / (self.size() - 1) as f64 - 1.0;
            self.0.bias.as_ref().map_or(1.0, |bias| bias[state]) * (field * spin).exp()
        };
        Some((0..self.size()).map(weight).collect())
    }
}

impl Describe for Bayes {
    fn describe(&self, site: &Site) -> Result<Variable, ModelError> {
        let (own, factors) = self.split(tables::parents(site));
        self.check_parents(own.iter().map(|port| port.peer.kind.size()))?;
        let dependence = match &self.0.noisy_or {
            Some(gate) => Dependence::NoisyOr(gate.clone()),
            None => Dependence::Tables {
                conditional: self.conditional(site, own)?.map(|table| (own.len(), table)),
                undirected: std::iter::zip(factors, &self.0.factors)
                    .map(|(ports, factor)| (ports.len(), factor.table.clone()))
                    .collect(),
            },
        };
        Ok(Variable { bias: self.bias(site), dependence })
    }
}

fn check_table_size(entries: f64) -> Result<(), ModelError> {
    if entries <= MAX_TABLE {
        return Ok(());
    }
    let message = format!("a full table over so many parents has more than {MAX_TABLE} entries");
    Err(ModelError::new(message)
        .help("`noisy_or` and `Besom` grow only with the number of parents"))
}
