//! What the runs on one network share: that they are on one network, and its exact answer.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use isocortex_analysis::{
    distance::beliefs_by_column,
    exact::{Joint, Refusal},
};
use parking_lot::Mutex;

use super::{Bench, Run};
use crate::{
    Footprint, ModelFile, Network, Resources, Result, Simulation,
    engine::Until,
    explain,
    kernels::Key,
    model::{Field, Pattern, Schedule, Start},
};

/// Runs on one network are numbered together, so only the latest few answers are worth keeping.
pub const REMEMBERED: usize = 16;
/// The least that one factor takes, with its scope and its table.
const FACTOR_BYTES: f64 = 200.0;

/// Values that are worked out once, by whichever thread first needs one.
struct Memo<T>(Mutex<VecDeque<(u64, Arc<OnceLock<T>>)>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    fn get(&self, key: u64, make: impl FnOnce() -> T) -> T {
        let mut cells = self.0.lock();
        let known = cells.iter().find(|(other, _)| *other == key).map(|(_, cell)| cell.clone());
        let cell = known.unwrap_or_else(|| {
            cells.truncate(REMEMBERED);
            cells.push_front((key, Arc::default()));
            cells[0].1.clone()
        });
        drop(cells);
        cell.get_or_init(make).clone()
    }
}

/// The exact beliefs of a network, and the columns that are not observed.
pub struct Truth {
    pub beliefs: Vec<Vec<f64>>,
    pub hidden: Vec<usize>,
}

#[derive(Default)]
pub struct Instances {
    /// By variant, whether each seed draws another network.
    drawn: Memo<Result<bool>>,
    truths: Memo<Option<Arc<Truth>>>,
    no_truth: OnceLock<String>,
}

impl Bench<'_> {
    /// Why some of the runs so far have no distance from the exact answer, if they have none.
    pub fn why_no_distance(&self) -> Option<&str> {
        self.instances.no_truth.get().map(String::as_str)
    }

    /// How many runs in a row share an exact answer.
    pub(super) fn runs_per_answer(&self) -> usize {
        let settings = self.design.axes.iter().filter(|axis| !axis.changes_network);
        let wanted = self.options.exact_memory > 0 && !self.options.evaluate;
        if wanted { settings.map(|axis| axis.values.len()).product() } else { 1 }
    }

    pub(super) fn note_no_distance(&self, cause: String) {
        _ = self.instances.no_truth.set(cause);
    }

    /// A number that runs share if they have the same wiring, weights and evidence.
    pub(super) fn instance(&self, run: &Run, file: &ModelFile, network: &Network) -> Result<u64> {
        let follows_seed = run.repeat > 0 && file.model.run.network_seed.is_none();
        let is_drawn =
            || self.instances.drawn.get(run.variant as u64, || self.is_drawn(file, network));
        let own = if follows_seed && is_drawn()? { run.repeat } else { 0 };
        Ok((run.variant * self.design.seeds + own) as u64)
    }

    /// Whether anything in the network is drawn from the seed. Only a kind knows what it draws, so
    /// two draws are given the same random messages, to see whether they answer alike.
    fn is_drawn(&self, file: &ModelFile, network: &Network) -> Result<bool> {
        // Two draws of these could agree by chance.
        if network.pathways().iter().any(|link| matches!(link.field(), Field::Random { .. }))
            || file.model.stimuli.iter().any(|stimulus| stimulus.show == Pattern::Sample)
        {
            return Ok(true);
        }
        let answers = |network_seed| -> Result<_> {
            let mut file = file.clone();
            let run = &mut file.model.run;
            (run.schedule, run.start, run.damping) = (Schedule::Sync, Start::Random, Some(0.0));
            (run.seed, run.network_seed) = (0, Some(network_seed));
            file.model.lesions.clear();
            file.model.stimuli.iter_mut().for_each(|stimulus| stimulus.at = 0);
            let depth = network.areas().iter().map(|area| area.level).max().unwrap_or(0);
            let fault = |error| explain(&file.origin, error);
            let wired = Simulation::new(self.network(&file)?, &Resources::single_thread());
            let mut simulation = wired.map_err(fault)?;
            simulation.run(Until::Rounds(u64::from(depth.min(32)) + 2), None).map_err(fault)?;
            Ok((simulation.messages(), beliefs_by_column(&simulation)))
        };
        Ok(answers(0)? != answers(1)?)
    }

    /// The exact answer for the network of `simulation`, if it can be had.
    pub(super) fn truth(&self, instance: u64, simulation: &mut Simulation) -> Option<Arc<Truth>> {
        let mut solve = || -> Result<_, String> {
            // Merely listing the factors of a large network would take longer than settling it.
            let size = Footprint::of(simulation.network());
            let needed = (size.columns as f64 + size.connections) * FACTOR_BYTES;
            let limit = self.options.exact_memory as f64;
            if needed > limit {
                return Err(Refusal::TooBig { needed, at_least: true, limit }.to_string());
            }
            let joint = Joint::of(simulation).map_err(|error| error.to_string())?;
            let exact = joint.marginals(self.options.exact_memory).map_err(|e| e.to_string())?;
            Ok(Arc::new(Truth { beliefs: exact.beliefs, hidden: joint.hidden() }))
        };
        let note = |cause| self.note_no_distance(cause);
        self.instances.truths.get(instance, || solve().map_err(note).ok())
    }

    /// A hash of the weights that the model starts with.
    pub(super) fn weights_digest(&self) -> Result<u64> {
        use isocortex_core::learned::Weighted;
        let network = self.network(&self.file)?;
        let wired = Simulation::new(network.clone(), &Resources::single_thread());
        let mut simulation = wired.map_err(|error| explain(&self.file.origin, error))?;
        let mut digest = Key::default();
        for area in network.areas() {
            for owner in area.owners() {
                simulation.visit(area, owner, 0, &mut |_, weights| {
                    digest = weights.iter().fold(digest, |key, weight| key.with(weight.to_bits()));
                });
            }
        }
        Ok(digest.bits())
    }
}
