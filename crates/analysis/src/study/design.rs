//! Which runs a study has.

use std::collections::HashSet;

use isocortex_formats::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Axis;

/// The most runs that a study may have.
pub const MAX_RUNS: usize = 5_000_000;
/// A study of more combinations than this keeps no residual curves.
const MOST_CURVES: usize = 256;

/// Every combination of the values of some axes, each with every seed.
///
/// Runs on one network are numbered together: the axes that change the network vary slowest, then
/// the seed, then the other axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// What is varied.
    pub axes: Vec<Axis>,
    /// How many seeds each combination gets.
    pub seeds: usize,
    /// The first seed. The others follow it.
    pub first_seed: u64,
}

/// One run of a [`Design`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// For each axis, the index of its value.
    pub levels: Vec<usize>,
    /// The number of that combination, with the last axis varying fastest.
    pub combination: usize,
    /// The number of the combination of the axes that change the network.
    pub variant: usize,
    /// Which of the seeds it has, from 0.
    pub repeat: usize,
    /// That seed.
    pub seed: u64,
}

impl Design {
    /// Requires that it has 1 to [`MAX_RUNS`] runs, and varies no field twice.
    pub fn check(&self) -> Result {
        let runs = self.axes.iter().map(|axis| axis.values.len() as f64).product::<f64>()
            * self.seeds as f64;
        if !(1.0..=MAX_RUNS as f64).contains(&runs) {
            let message = format!("a study needs 1 to {MAX_RUNS} runs, and this one has {runs}");
            return Err(Error::new(message));
        }
        let mut fields = HashSet::new();
        for axis in &self.axes {
            if !axis.overrides(0)?.iter().all(|change| fields.insert(change.steps().to_vec())) {
                return Err(Error::new(format_args!("`{}` is varied twice", axis.key)));
            }
        }
        Ok(())
    }

    /// How many combinations of values there are.
    pub fn combinations(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// How many runs there are.
    pub fn runs(&self) -> usize {
        self.combinations() * self.seeds
    }

    /// The run with this number.
    pub fn run(&self, index: usize) -> Run {
        let mut levels = vec![0; self.axes.len()];
        let mut deal = |mut rest: usize, network: bool| {
            let axes = self.axes.iter().zip(&mut levels).rev();
            for (axis, level) in axes.filter(|(axis, _)| axis.changes_network == network) {
                (*level, rest) = (rest % axis.values.len(), rest / axis.values.len());
            }
            rest
        };
        let rest = deal(index, false);
        let (repeat, variant) = (rest % self.seeds, rest / self.seeds);
        deal(variant, true);
        let places = self.axes.iter().zip(&levels);
        let combination = places.fold(0, |sum, (axis, level)| sum * axis.values.len() + level);
        let seed = self.first_seed.wrapping_add(repeat as u64);
        Run { levels, combination, variant, repeat, seed }
    }

    /// The value of each axis at these levels.
    pub fn values<'a>(&'a self, levels: &[usize]) -> impl Iterator<Item = &'a str> {
        self.axes.iter().zip(levels).map(|(axis, &level)| &*axis.values[level])
    }

    /// Whether a run's residual curve is kept: that of the first seed, unless the study is large.
    pub fn keeps_curve(&self, run: &Run) -> bool {
        run.repeat == 0 && self.combinations() <= MOST_CURVES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_meets_every_seed_once() {
        let axes = ["damping=0,0.5", "links[0].coupling=1:3:3", "schedule=all"];
        let axes = axes.map(|axis| axis.parse().unwrap()).into();
        let design = Design { axes, seeds: 4, first_seed: 10 };
        let runs: Vec<_> = (0..design.runs()).map(|index| design.run(index)).collect();
        let distinct: HashSet<_> = runs.iter().map(|run| (run.combination, run.seed)).collect();
        assert_eq!(distinct.len(), 2 * 3 * 6 * 4);
        assert!(runs.is_sorted_by_key(|run| (run.variant, run.seed)));
        assert!(design.values(&runs[12 * 4 + 7].levels).eq(["0.5", "2", "sweep"]));
    }
}
