//! When each area starts to answer a stimulus, and when it is done.

use std::iter::zip;

use isocortex_core::{Model, Network, Registry, model::Schedule, network::Change};
use isocortex_engine::{Error, Reading, Resources, Simulation, Until, Verdict};
use serde::Serialize;

use super::Watcher;

/// The times of one area: ticks under `timed`, and otherwise rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AreaTimes {
    /// When a belief first differed from rest by more than the threshold, if one ever did.
    pub onset: Option<u64>,
    /// When a belief last moved that far from where it stood at its move before. There is none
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
    /// The same run without stimuli, which stands for rest if the network had no time to find it.
    control: Option<Simulation>,
}

impl Stopwatch {
    /// A change of belief that counts as a move, unless another is asked for.
    pub const THRESHOLD: f64 = 0.01;

    /// For a simulation that has not run yet. Rest is how the beliefs stand just before the time
    /// `since`, which by default is that of the first stimulus.
    ///
    /// If that is time 0, the spreading of priors would pass for an answer. So rest is then the
    /// same run without its stimuli, under the schedules whose order stimuli do not change.
    pub fn new(
        simulation: &Simulation,
        registry: &Registry,
        threshold: f64,
        since: Option<u64>,
    ) -> Result<Self, Error> {
        let network = simulation.network();
        let schedule = network.settings().schedule;
        let first = network.events().iter().find(|event| matches!(event.change, Change::Clamp(_)));
        let first = first.map(|event| event.at);
        let comparable = !matches!(schedule, Schedule::Residual | Schedule::Free);
        let control = (since.is_none() && first == Some(0) && comparable).then(|| {
            let model = Model { stimuli: Vec::new(), ..network.model().clone() };
            Simulation::new(Network::new(model, registry)?, &Resources::single_thread())
        });
        Ok(Stopwatch {
            threshold,
            // A tick is numbered as it starts, and a round once it is done.
            start: since
                .or(first)
                .unwrap_or(0)
                .saturating_add((schedule != Schedule::Timed).into()),
            marks: network.areas().iter().flat_map(|area| simulation.beliefs(area)).collect(),
            times: vec![AreaTimes::default(); network.areas().len()],
            control: control.transpose()?,
        })
    }

    /// The times by area, for a run that ended with `verdict`.
    pub fn times(mut self, verdict: Verdict) -> Vec<AreaTimes> {
        for AreaTimes { onset, settled } in &mut self.times {
            *settled = onset.and((*settled).max(*onset)).filter(|_| verdict == Verdict::Converged);
        }
        self.times
    }
}

impl Watcher for Stopwatch {
    fn look(&mut self, simulation: &mut Simulation, _: &[Reading]) -> Result<(), Error> {
        let (now, network, threshold) = (simulation.time(), simulation.network(), self.threshold);
        let waiting = self.times.iter().any(|times| times.onset.is_none());
        if let Some(control) = self.control.as_mut().filter(|_| waiting) {
            let end = now + u64::from(network.settings().schedule == Schedule::Timed);
            control.run(Until::Time(end), None)?;
        }
        let differ = |a: &[f64], b: &[f64]| zip(a, b).any(|(a, b)| (a - b).abs() > threshold);
        let (mut marks, mut belief, mut rest) = (&mut self.marks[..], Vec::new(), Vec::new());
        for (area, times) in zip(network.areas(), &mut self.times) {
            belief.resize(area.kind.size(), 0.0);
            rest.resize(area.kind.size(), 0.0);
            for index in 0..area.count() {
                let mark = marks.split_off_mut(..belief.len()).expect("every column has a mark");
                simulation.belief(area, index, &mut belief);
                let moved = now >= self.start && differ(mark, &belief);
                if moved || now < self.start {
                    mark.copy_from_slice(&belief);
                }
                if moved {
                    times.settled = Some(now);
                }
                if times.onset.is_none() {
                    let left_rest = self.control.as_ref().map_or(moved, |control| {
                        control.belief(area, index, &mut rest);
                        differ(&rest, &belief)
                    });
                    times.onset = left_rest.then_some(now);
                }
            }
        }
        Ok(())
    }
}
