//! When each area starts to answer a stimulus, and when it is done.

use std::iter::zip;

use isocortex_core::{model::Schedule, network::Change};
use isocortex_engine::{Error, Reading, Simulation, Verdict};
use serde::Serialize;

use super::Watcher;

/// The times of one area: ticks under `timed`, and otherwise rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AreaTimes {
    /// When a belief first differed from rest by more than the threshold, if one ever did.
    pub onset: Option<u64>,
    /// When a belief last did so from where it stood at its previous such move. There is none
    /// without an onset, or if the run did not converge.
    pub settled: Option<u64>,
}

/// Finds the [`AreaTimes`] of every area.
pub struct Stopwatch {
    threshold: f64,
    /// Looks before this time see the network at rest.
    start: u64,
    /// The belief of each column as of its last move.
    marks: Vec<f64>,
    times: Vec<AreaTimes>,
}

impl Stopwatch {
    /// A change of belief that counts as a move, unless another is asked for.
    pub const THRESHOLD: f64 = 0.01;

    /// For a simulation that has not run yet. Rest is how the beliefs stand just before the time
    /// `since`, which by default is that of the first stimulus.
    pub fn new(simulation: &Simulation, threshold: f64, since: Option<u64>) -> Self {
        let network = simulation.network();
        let first = network.events().iter().find(|event| matches!(event.change, Change::Clamp(_)));
        let since = since.or(first.map(|event| event.at)).unwrap_or(0);
        // A tick is numbered as it starts, and a round once it is done.
        let start = since.saturating_add((network.settings().schedule != Schedule::Timed).into());
        let marks = network.areas().iter().flat_map(|area| simulation.beliefs(area)).collect();
        Stopwatch {
            threshold,
            start,
            marks,
            times: vec![AreaTimes::default(); network.areas().len()],
        }
    }

    /// The times by area, for a run that ended with `verdict`.
    pub fn times(mut self, verdict: Verdict) -> Vec<AreaTimes> {
        if verdict != Verdict::Converged {
            self.times.iter_mut().for_each(|times| times.settled = None);
        }
        self.times
    }
}

impl Watcher for Stopwatch {
    fn look(&mut self, simulation: &mut Simulation, _: &[Reading]) -> Result<(), Error> {
        let now = simulation.time();
        let (mut marks, mut belief) = (&mut self.marks[..], Vec::new());
        for (area, times) in zip(simulation.network().areas(), &mut self.times) {
            belief.resize(area.kind.size(), 0.0);
            for index in 0..area.count() {
                let mark = marks.split_off_mut(..belief.len()).expect("every column has a mark");
                simulation.belief(area, index, &mut belief);
                if now < self.start {
                    mark.copy_from_slice(&belief);
                } else if zip(&*mark, &belief).any(|(old, new)| (new - old).abs() > self.threshold)
                {
                    mark.copy_from_slice(&belief);
                    *times = AreaTimes { onset: times.onset.or(Some(now)), settled: Some(now) };
                }
            }
        }
        Ok(())
    }
}
