//! Evidence, input and lesions.

use isocortex_core::{
    model::{Stimulus, Target},
    network::{Change, Evidence, Sheet},
};

use super::Simulation;
use crate::Error;

impl Simulation {
    /// Applies a stimulus now, whatever its `at`. Settling goes on from the present messages.
    pub fn stimulate(&mut self, stimulus: &Stimulus) -> Result<(), Error> {
        self.apply(&self.network.evidence(stimulus)?)
    }

    /// Silences a part of the network from now on.
    pub fn lesion(&mut self, target: &Target) -> Result<(), Error> {
        self.silence(&self.network.lanes_of(target)?);
        Ok(())
    }

    /// Clamps one column of `area` to [`size`](isocortex_core::actor::Kind::size) finite numbers,
    /// or releases it.
    #[inline]
    pub fn clamp(&mut self, area: &Sheet, index: usize, values: Option<&[f64]>) {
        debug_assert!(values.is_none_or(|values| values.len() == area.kind.size()));
        self.progress.changed = true;
        if let Some((shard, column)) = self.find(area, index) {
            self.shards[shard].clamp(column, values);
        }
    }

    /// Applies evidence that has been checked against this network.
    pub fn apply(&mut self, evidence: &Evidence) -> Result<(), Error> {
        if evidence.is_sampled() {
            self.draw_sample()?;
        }
        let (network, sample) = (self.network.clone(), std::mem::take(&mut self.sample));
        let area = &network.areas()[evidence.area];
        let mut values = Vec::new();
        for index in evidence.indices.clone() {
            let drawn = sample.get(area.first..).unwrap_or_default();
            self.clamp(area, index, evidence.values(index, drawn, &mut values));
        }
        self.sample = sample;
        Ok(())
    }

    pub(crate) fn silence(&mut self, lanes: &[usize]) {
        self.progress.changed = true;
        self.shards.iter_mut().for_each(|shard| shard.silence(lanes));
    }

    /// The time of the next of the model's events.
    pub(super) fn next_event(&self) -> Option<u64> {
        self.network.events().get(self.progress.events).map(|event| event.at)
    }

    pub(super) fn apply_due_events(&mut self) -> Result<(), Error> {
        while self.next_event().is_some_and(|at| at <= self.progress.now) {
            let network = self.network.clone();
            match &network.events()[self.progress.events].change {
                Change::Clamp(evidence) => self.apply(evidence)?,
                Change::Silence(lanes) => self.silence(lanes),
            }
            self.progress.events += 1;
        }
        Ok(())
    }
}
