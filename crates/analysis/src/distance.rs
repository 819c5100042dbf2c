//! How far beliefs are from the exact ones, and why.

use std::iter::zip;

use isocortex_engine::{Error, Simulation, Verdict};
use serde::Serialize;

use crate::{
    exact::Joint,
    stability::solve::{SEARCH, solve},
};

/// A run is continued to this tolerance to see where it was heading.
const TIGHT: f64 = 1e-11;

/// The total-variation distance between two sets of beliefs, over the columns that are not
/// observed: half the sum of the differences between their chances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Distance {
    /// The mean over those columns.
    pub mean: f64,
    /// The largest.
    pub worst: f64,
}

/// Every column's belief, in the network's numbering.
pub fn beliefs_by_column(simulation: &Simulation) -> Vec<Vec<f64>> {
    let areas = simulation.network().areas().iter();
    let columns = areas.flat_map(|area| (0..area.count()).map(move |index| (area, index)));
    let belief = |(area, index): (&isocortex_core::network::Sheet, usize)| {
        let mut belief = vec![0.0; area.kind.size()];
        simulation.belief(area, index, &mut belief);
        belief
    };
    columns.map(belief).collect()
}

impl Joint {
    /// The columns that the evidence does not fix to one state.
    pub fn hidden(&self) -> Vec<usize> {
        let is_open = |weights: &Vec<f64>| weights.iter().filter(|&&w| w > 0.0).count() > 1;
        let columns = 0..self.evidence.len();
        columns.filter(|&column| self.evidence[column].as_ref().is_none_or(is_open)).collect()
    }
}

impl Distance {
    /// The distance between `a` and `b` over the columns `hidden`.
    pub fn between(a: &[Vec<f64>], b: &[Vec<f64>], hidden: &[usize]) -> Self {
        let mut distance = Distance::default();
        for &column in hidden {
            let own = zip(&a[column], &b[column]).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0;
            distance.mean += own / hidden.len() as f64;
            distance.worst = distance.worst.max(own);
        }
        distance
    }
}

/// The way from a run's beliefs to the exact ones, in three steps. They can partly cancel, so the
/// total is at most their sum. A step is `None` if a fixed point at either end was not found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ErrorBudget {
    /// From the run's beliefs to the exact ones.
    pub total: Distance,
    /// From the run's beliefs to the fixed point of its own rules.
    pub stopping: Option<Distance>,
    /// From there to the fixed point of belief propagation without approximations.
    pub rule: Option<Distance>,
    /// From there to the exact beliefs.
    pub loops: Option<Distance>,
}

impl ErrorBudget {
    /// Compares a simulation that has just stopped with the `exact` beliefs, and moves it on to its
    /// fixed point. `faithful` is the same network without approximate rules, if it has any.
    pub fn of(
        simulation: &mut Simulation,
        faithful: Option<&mut Simulation>,
        exact: &[Vec<f64>],
        hidden: &[usize],
    ) -> Result<Self, Error> {
        let stopped = beliefs_by_column(simulation);
        let own = fixed_point(simulation)?;
        let faithful = faithful.map_or_else(|| Ok(own.clone()), fixed_point)?;
        let step = |a: Option<&[_]>, b: Option<&[_]>| Some(Distance::between(a?, b?, hidden));
        Ok(ErrorBudget {
            total: Distance::between(&stopped, exact, hidden),
            stopping: step(Some(&stopped), own.as_deref()),
            rule: step(own.as_deref(), faithful.as_deref()),
            loops: step(faithful.as_deref(), Some(exact)),
        })
    }
}

fn fixed_point(simulation: &mut Simulation) -> Result<Option<Vec<Vec<f64>>>, Error> {
    simulation.set_tolerance(simulation.network().settings().tolerance.min(TIGHT));
    let found = simulation.settle()?.verdict == Verdict::Converged || solve(simulation, &SEARCH)?;
    Ok(found.then(|| beliefs_by_column(simulation)))
}
