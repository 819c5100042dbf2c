//! How a neuron's plasticity falls with its age.

use isocortex_core::{ModelError, Path};
use serde::{Deserialize, Serialize};

/// The amnesic mean (Eq 6 and 7): a running mean that leans more and more to recent samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Amnesia {
    /// Up to this age it is the plain mean.
    pub t1: f64,
    /// The age at which μ reaches `c`.
    pub t2: f64,
    /// The extra weight of a new sample at age `t2`.
    pub c: f64,
    /// In the long run a new sample weighs 1/`r`.
    pub r: f64,
}

impl Default for Amnesia {
    fn default() -> Self {
        Amnesia { t1: 20.0, t2: 200.0, c: 2.0, r: 10_000.0 }
    }
}

impl Amnesia {
    /// The weight of the sample that brings a neuron to `age`.
    #[inline]
    pub fn rate(&self, age: f64) -> f64 {
        let rise = ((age - self.t1) / (self.t2 - self.t1)).clamp(0.0, 1.0);
        let mu = self.c * rise + (age - self.t2).max(0.0) / self.r; // Eq 7
        ((1.0 + mu) / age.max(1.0)).min(1.0) // Eq 13
    }

    pub(super) fn check(&self) -> Result<(), ModelError> {
        let require = |holds, field, message| {
            ModelError::require(holds, field, message).map_err(|e| e.under(Path::of("amnesia")))
        };
        require((0.0..1e18).contains(&self.t1), "t1", "must be finite, 0 or more")?;
        require(self.t2 > self.t1 && self.t2 < 1e18, "t2", "must be finite and above `t1`")?;
        require((0.0..1e18).contains(&self.c), "c", "must be finite, 0 or more")?;
        require(self.r >= 1.0, "r", "must be at least 1")
    }
}
