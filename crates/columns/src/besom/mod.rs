//! The columns of Ichisugi's BESOM: random variables whose table is a sum over their parents.

mod learning;

use isocortex_core::{
    ModelError, Network, Path,
    actor::{Block, Kind, Message, Route, Site, UnitSheet},
    model::{Rate, States, Table},
    network::Sheet,
};
pub use learning::{Learning, Pruning};
use serde::{Deserialize, Serialize};

use crate::{
    recognition,
    sum_product::{Dependence, Describe, Variable},
    tables::{self, MAX_STRENGTH},
};

/// A column with P(x | u₁…uₘ) = (1/m) Σₖ Wₖ\[uₖ\]\[x\].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Besom {
    /// Its states: a count, or a list of names.
    pub units: States,
    /// How it computes its messages.
    pub rule: Rule,
    /// The distribution of a column with no parent. Uniform if left out.
    pub prior: Option<Vec<f64>>,
    /// Draws each column's prior from a Dirichlet distribution of this concentration.
    pub prior_concentration: Option<f64>,
    /// Makes the first unit inactive, and adds this bias to its log-probability. It learns each
    /// child's mean. Outside training, the bias has its last value.
    pub inactive: Option<Rate>,
    /// How it learns its tables to its children.
    pub learning: Learning,
}

/// How a [`Besom`] column computes its messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    /// Pearl's algorithm, with no approximation.
    #[default]
    Pearl,
    /// Every child gets the column's belief, the child's own contribution included.
    Broadcast,
    /// The equations of Ichisugi (2007): as `Broadcast`, and the message to each parent keeps
    /// that parent's own contribution too.
    Ichisugi,
}

impl Kind for Besom {
    fn size(&self) -> usize {
        self.units.count()
    }

    fn states(&self) -> Option<&States> {
        Some(&self.units)
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        recognition::message(route, self.rule)
    }

    fn block(&self, network: &Network, area: &Sheet) -> Box<dyn Block> {
        recognition::block::<Self>(network, area)
    }

    fn damping(&self) -> f64 {
        // Undamped, this rule oscillates where few parents share many children.
        if self.rule == Rule::Ichisugi { 0.8 } else { 0.0 }
    }

    fn variables(&self) -> &[&str] {
        &["l", "o", "k", "p", "Z", "b", "state", "log_p", "wins"]
    }

    fn unit_sheet(&self) -> Option<UnitSheet> {
        self.inactive.as_ref().map(|_| UnitSheet { first: 1, shape: (1, self.size() - 1).into() })
    }

    fn check(&self) -> Result<(), ModelError> {
        self.units.check().map_err(|error| error.under(Path::of("units")))?;
        self.learning.check().map_err(|error| error.under(Path::of("learning")))?;
        if let Some(bias) = &self.inactive {
            bias.check("inactive", -MAX_STRENGTH..=MAX_STRENGTH)?;
            ModelError::require(self.size() > 1, "inactive", "needs two or more units")?;
        }
        if let Some(prior) = &self.prior {
            let alone = self.prior_concentration.is_none();
            ModelError::require(
                alone,
                "prior_concentration",
                "takes the place of `prior`: give only one",
            )?;
            tables::check_row(prior, self.size(), Table::check_conditional)
                .map_err(|error| error.under(Path::of("prior")))?;
        }
        tables::check_concentration(self.prior_concentration.unwrap_or(1.0), "prior_concentration")
    }

    fn memory(&self, network: &Network, area: &Sheet) -> f64 {
        recognition::memory(network, area) + tables::memory(network, area)
    }
}

impl Besom {
    /// The distribution of the column at `site` if it has no parent, as a table of one row.
    pub(crate) fn prior(&self, site: &Site) -> Table {
        let units = self.size();
        match (&self.prior, self.prior_concentration) {
            (None, Some(concentration)) => {
                tables::dirichlet(site.weight_key().named("prior"), concentration, 1, units)
            }
            (prior, _) => {
                Table::new(units, prior.clone().unwrap_or_else(|| vec![1.0; units])).normalized()
            }
        }
    }
}

impl Describe for Besom {
    fn describe(&self, site: &Site) -> Result<Variable, ModelError> {
        let dependence = match tables::parents(site) {
            [] => Dependence::Tables {
                conditional: Some((0, self.prior(site))),
                undirected: Vec::new(),
            },
            _ => Dependence::LinearSum(self.rule),
        };
        let bias = self.inactive.as_ref().map(|bias| {
            let mut weights = vec![1.0; self.size()];
            weights[0] = bias.at(1.0).exp();
            weights
        });
        Ok(Variable { bias, dependence })
    }
}
