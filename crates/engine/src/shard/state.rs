//! Changes to a shard from outside: resets, evidence and lesions.

use isocortex_core::{
    actor::{Moment, Payload},
    model::Start,
    wiring::{Slot, Wiring},
};
use isocortex_kernels::{Key, vector};
use rayon::prelude::*;

use super::{Shard, Treatment};

/// Every slot of the array of messages, in order.
fn slots(wiring: &Wiring) -> impl Iterator<Item = Slot> {
    let outputs = wiring.outputs_of(0..wiring.columns());
    let first_mailbox = wiring.values_of(0..wiring.columns()).end;
    let mailboxes =
        wiring.inputs.iter().copied().filter(move |slot| slot.offset() >= first_mailbox);
    wiring.outputs[outputs].iter().map(|output| output.slot).chain(mailboxes)
}

pub(super) fn resting_runs(wiring: &Wiring) -> Vec<(usize, f64)> {
    let mut runs: Vec<(usize, f64)> = Vec::new();
    for slot in slots(wiring) {
        let rest = slot.payload().rest(slot.width());
        match runs.last_mut() {
            Some((end, value)) if *value == rest => *end = slot.range().end,
            _ => runs.push((slot.range().end, rest)),
        }
    }
    runs
}

/// Turns the true zeros of a distribution into tiny chances. Returns whether it had any.
pub fn soften(slot: Slot, message: &mut [f64]) -> bool {
    let hard = slot.payload() == Payload::Distribution && message.contains(&0.0);
    if hard {
        message.iter_mut().for_each(|entry| *entry = entry.max(vector::FLOOR));
    }
    hard
}

impl Shard {
    #[inline]
    pub fn wake(&mut self, column: usize) {
        self.awake.insert(column);
        self.disturbed = true;
    }

    /// Has the system map a huge array of messages now, on several threads, or all if `None`. On a
    /// virtual machine that can take longer than all the rest of wiring.
    pub fn claim_memory(&mut self, threads: Option<usize>) {
        const LEAST_SHARE: usize = (128 << 20) / size_of::<f64>();
        let wanted = self.messages.len() / LEAST_SHARE;
        if wanted > 1 && threads != Some(1) {
            let threads = threads.unwrap_or_else(rayon::current_num_threads).clamp(1, wanted);
            let share = self.messages.len().div_ceil(threads);
            self.messages.par_chunks_mut(share).for_each(|part| vector::fill(part, 0.0));
        }
    }

    /// Starts a sample: messages and columns go to rest, and all are awake. Evidence stays.
    pub fn begin(&mut self, moment: Moment) {
        self.moment = moment;
        if !self.begin_in_scope() {
            let mut start = 0;
            for &(end, rest) in &self.rest {
                vector::fill(&mut self.messages[start..end], rest);
                start = end;
            }
            self.blocks.iter_mut().for_each(|placed| placed.block.reset(&moment));
            self.awake.fill();
        }
        if self.network.settings().start == Start::Random {
            self.randomize();
        }
        self.disturbed = true;
    }

    pub fn randomize(&mut self) {
        for column in 0..self.wiring.columns() {
            if !self.fires(column) {
                continue;
            }
            let (area, index) = self.locate(column);
            let key = area.run_key.named("start").with(index as u64).with(self.moment.sample);
            let mut random = key.stream();
            for output in &self.wiring.outputs[self.wiring.outputs_of(column..column + 1)] {
                let message = &mut self.messages[output.slot.range()];
                match output.slot.payload() {
                    Payload::Distribution => {
                        message.fill_with(|| vector::FLOOR - (1.0 - random.draw().uniform()).ln());
                        vector::normalize(message);
                    }
                    Payload::Values => message.fill_with(|| 2.0 * random.draw().uniform() - 1.0),
                    Payload::State | Payload::Sparse => {}
                }
            }
        }
    }

    #[inline]
    pub fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        let (placed, index, _) = self.block(column);
        placed.block.clamp(index, values);
        self.clamped.insert(column);
        self.wake(column);
    }

    /// Takes all evidence away.
    pub fn release(&mut self) {
        let mut clamped = std::mem::take(&mut self.clamped);
        clamped.drain(|column| {
            let (placed, index, _) = self.block(column);
            placed.block.clamp(index, None);
        });
        self.clamped = clamped;
    }

    /// The same, after taking copies of the blocks of `other` with their evidence.
    pub fn release_as(&mut self, other: &Shard) {
        self.clamped.copy_from(&other.clamped);
        self.release();
    }

    /// Undoes all lesions.
    pub fn heal(&mut self) {
        self.treatments.clear();
        let areas = self.network.areas();
        let by_default = || self.areas.iter().any(|&area| areas[area].kind.damping() > 0.0);
        if self.network.settings().damping.map_or_else(by_default, |damping| damping > 0.0) {
            self.list_treatments();
        }
    }

    fn list_treatments(&mut self) {
        let network = &self.network;
        self.treatments.resize(2 * network.pathways().len(), Treatment::default());
        for lane in network.lanes().filter(|lane| lane.message.payload.is_continuous()) {
            let default = network.areas()[lane.from].kind.damping();
            self.treatments[lane.id].damping = network.settings().damping.unwrap_or(default);
        }
    }

    /// From their senders' next firing on, these lanes carry only the resting message.
    pub fn silence(&mut self, lanes: &[usize]) {
        if self.treatments.is_empty() {
            self.list_treatments();
        }
        let mut senders = vec![false; self.network.areas().len()];
        for &id in lanes {
            self.treatments[id] = Treatment { damping: 0.0, silent: true };
            let lane = self.network.pathways()[id / 2].lanes().find(|lane| lane.id == id);
            lane.inspect(|lane| senders[lane.from] = true);
        }
        for area in (0..senders.len()).filter(|&area| senders[area]) {
            self.wiring.spans[area].columns().for_each(|column| self.wake(column));
        }
    }

    /// Forgets what was proved impossible under earlier evidence, which could otherwise contradict
    /// the new. The senders fire again, and restore each zero that still holds.
    pub fn soften(&mut self) {
        for column in 0..self.wiring.columns() {
            for output in self.wiring.outputs_of(column..column + 1) {
                let slot = self.wiring.outputs[output].slot;
                if soften(slot, &mut self.messages[slot.range()]) {
                    self.wake(column);
                }
            }
        }
        for mailbox in self.wiring.mailboxes.iter().flatten() {
            soften(mailbox.slot, &mut self.messages[mailbox.slot.range()]);
        }
    }

    /// A random projection of all sent messages, in fixed point so that shards add up exactly.
    pub fn fingerprint(&self) -> i64 {
        const SCALE: f64 = (1u64 << 48) as f64;
        let mut total = 0i64;
        for area in self.areas.iter().map(|&area| &self.network.areas()[area]) {
            let span = &self.wiring.spans[area.id];
            for (column, index) in span.columns().zip(span.indices.clone()) {
                let mut weights = Key::new((area.first + index) as u64).stream();
                let values = &self.messages[self.wiring.values_of(column..column + 1)];
                let sum: f64 = values.iter().map(|value| value * weights.draw().uniform()).sum();
                // Only a huge sum needs the slow conversion that wraps.
                let part = if sum.abs() < 1e4 {
                    (sum * SCALE) as i64
                } else {
                    (sum * SCALE) as i128 as i64
                };
                total = total.wrapping_add(part);
            }
        }
        total
    }
}
