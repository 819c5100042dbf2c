//! How a network is settled.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Wire, is_default};
use crate::ModelError;

/// The `run` section of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Who fires when.
    pub schedule: Schedule,
    /// What random variables work out; see [`Network::recognition`](crate::Network::recognition).
    #[serde(skip_serializing_if = "is_default")]
    pub recognition: Option<Recognition>,
    /// In hill climbing, each column draws its state for this many firings, ever more greedily.
    #[serde(skip_serializing_if = "is_default")]
    pub annealing: u32,
    /// The share of the last message kept in the next. Each kind has its own default.
    #[serde(skip_serializing_if = "is_default")]
    pub damping: Option<f64>,
    /// A message that changes by no more than this stands still.
    pub tolerance: f64,
    /// When to give up.
    pub max_rounds: u64,
    /// The source of all randomness.
    pub seed: u64,
    /// The source of weights, random fields and sampled stimuli, if they are not to follow `seed`.
    #[serde(skip_serializing_if = "is_default")]
    pub network_seed: Option<u64>,
    /// The messages before the first firing.
    #[serde(skip_serializing_if = "is_default")]
    pub start: Start,
    /// Replaces the delay of every link, both ways.
    #[serde(skip_serializing_if = "is_default")]
    pub delay: Option<u32>,
    /// Replaces the jitter of every link, both ways.
    #[serde(skip_serializing_if = "is_default")]
    pub jitter: Option<u32>,
    /// Replaces the loss of every link, both ways.
    #[serde(skip_serializing_if = "is_default")]
    pub loss: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            schedule: Schedule::default(),
            recognition: None,
            annealing: 0,
            damping: None,
            tolerance: 1e-6,
            max_rounds: 5000,
            seed: 0,
            network_seed: None,
            start: Start::default(),
            delay: None,
            jitter: None,
            loss: None,
        }
    }
}

impl Settings {
    /// `wire` with this run's replacements.
    pub fn applied_to(&self, wire: Wire) -> Wire {
        Wire {
            delay: self.delay.unwrap_or(wire.delay),
            jitter: self.jitter.unwrap_or(wire.jitter),
            loss: self.loss.unwrap_or(wire.loss),
        }
    }

    /// Requires that every setting is within its range.
    pub fn check(&self) -> Result<(), ModelError> {
        let fraction = |value: f64, field| {
            let holds = (0.0..1.0).contains(&value);
            ModelError::require(holds, field, "must be at least 0 and less than 1")
        };
        fraction(self.damping.unwrap_or(0.0), "damping")?;
        fraction(self.tolerance, "tolerance")?;
        ModelError::require(self.max_rounds > 0, "max_rounds", "must be at least 1")?;
        self.applied_to(Wire::default()).check()
    }
}

/// What a network's random variables work out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recognition {
    /// Each variable's distribution, by belief propagation.
    Marginals,
    /// One state each, such that no single change makes the whole more probable.
    HillClimbing,
    /// For each state, the probability of the best explanation that has it.
    MaxProduct,
}

/// The messages before the first firing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// They say nothing: distributions are uniform.
    #[default]
    Rest,
    /// Distributions, values and climbers' states are drawn from the seed, to reach other ends.
    Random,
}

/// Who fires when, and what happens to messages on the way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Schedule {
    /// All at once, on the last round's messages.
    #[serde(alias = "sync")]
    Sync,
    /// Up and down the hierarchy in turn, skipping columns whose inputs stood still.
    #[default]
    #[serde(alias = "sweep")]
    Sweep,
    /// In a fresh order each round.
    #[serde(alias = "random")]
    Random,
    /// The largest pending change first.
    #[serde(alias = "residual")]
    Residual,
    /// In model time, with delay, jitter, loss and a clock per area.
    #[serde(alias = "timed")]
    Timed,
    /// On worker threads, with no barrier.
    #[serde(alias = "free")]
    Free,
}

impl Schedule {
    /// Every schedule.
    pub const ALL: [Schedule; 6] =
        [Self::Sync, Self::Sweep, Self::Random, Self::Residual, Self::Timed, Self::Free];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sync => "sync",
            Self::Sweep => "sweep",
            Self::Random => "random",
            Self::Residual => "residual",
            Self::Timed => "timed",
            Self::Free => "free",
        }
    }

    /// Whether it can run on several shards.
    pub fn is_parallel(self) -> bool {
        matches!(self, Self::Sync | Self::Timed | Self::Free)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Schedule {
    type Err = ModelError;

    fn from_str(name: &str) -> Result<Self, ModelError> {
        let found = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| ModelError::unknown("schedule", name, Self::ALL.map(Self::name)))
    }
}
