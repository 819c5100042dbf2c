//! How a `Besom` column learns.

use isocortex_core::{ModelError, Path, model::Rate};
use serde::{Deserialize, Serialize};

/// The largest bias or penalty, in nats.
const MAX_PENALTY: f64 = 1e6;

/// How a column's winner changes its tables to its children, and what steers the choice of
/// winners meanwhile. Every [`Rate`] runs over the phase in which the area learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Learning {
    /// The α of the Hebbian rule, `W += α (v − W)`.
    pub rate: Rate,
    /// Sets α to 1 over the unit's wins in place of `rate`, so that a row holds frequencies.
    pub counting: bool,
    /// The width of the Gaussian neighbourhood along the line of units, cut off at three widths.
    pub radius: Rate,
    /// This share of each row is spread evenly over the child's states.
    pub noise: f64,
    /// Gives each sample to a unit that has never won, while there is one.
    pub recruit: bool,
    /// Each unit's score loses this much times the logarithm of its wins.
    pub win_count_penalty: Rate,
    /// Each unit's score loses this much times the logarithm of its recent win rate.
    pub win_rate_penalty: Rate,
    /// For each lateral neighbour, each unit's score loses this much times how much more often
    /// than chance it has won together with that neighbour's present state.
    pub inhibition: Rate,
    /// The weight of the latest sample in recent rates.
    pub recency: f64,
    /// Drops the connections to children that the column says little about.
    pub prune: Option<Pruning>,
}

/// When a connection to a child is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pruning {
    /// The least mutual information that a connection must carry, in bits.
    pub bits: f64,
    /// How far through the phase pruning starts, from 0 to 1.
    pub after: f64,
}

impl Default for Learning {
    fn default() -> Self {
        Learning {
            rate: Rate::Geometric(0.1, 0.005),
            counting: false,
            radius: NONE,
            noise: 0.0,
            recruit: false,
            win_count_penalty: NONE,
            win_rate_penalty: NONE,
            inhibition: NONE,
            recency: 0.002,
            prune: None,
        }
    }
}

impl Default for Pruning {
    fn default() -> Self {
        Pruning { bits: 0.05, after: 0.9 }
    }
}

const NONE: Rate = Rate::Constant(0.0);

impl Learning {
    /// Whether it needs recent rates of pairs of states.
    pub(crate) fn inhibits(&self) -> bool {
        self.inhibition != NONE
    }

    /// Whether it needs each unit's recent win rate.
    pub(crate) fn needs_win_rates(&self) -> bool {
        self.inhibits() || self.win_rate_penalty != NONE
    }

    pub(super) fn check(&self) -> Result<(), ModelError> {
        let share = |value: f64, field| {
            ModelError::require((0.0..=1.0).contains(&value), field, "must be between 0 and 1")
        };
        self.rate.check("rate", 0.0..=1.0)?;
        self.radius.check("radius", 0.0..=1e6)?;
        self.win_count_penalty.check("win_count_penalty", 0.0..=MAX_PENALTY)?;
        self.win_rate_penalty.check("win_rate_penalty", 0.0..=MAX_PENALTY)?;
        self.inhibition.check("inhibition", 0.0..=MAX_PENALTY)?;
        share(self.noise, "noise")?;
        share(self.recency, "recency")?;
        let Some(Pruning { bits, after }) = self.prune else { return Ok(()) };
        ModelError::require((0.0..=64.0).contains(&bits), "bits", "must be between 0 and 64")
            .and(share(after, "after"))
            .map_err(|error| error.under(Path::of("prune")))
    }
}
