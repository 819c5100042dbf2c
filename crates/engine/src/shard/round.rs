//! A round in which every column answers into a second array, and every output is sent.

use std::{mem, ops::Range};

use isocortex_core::{actor::Failure, wiring::Output};
use isocortex_kernels::{Width, memory, vector, vectorized, with_width};

use super::{Shard, commit::damp, compare::has_moved};

impl Shard {
    /// Writes what every column would send now, lesions allowed for, and sends none of it.
    pub fn answer(&mut self, written: &mut [f64]) -> Result<(), Failure> {
        self.answer_batches(written, |_, _, _| {})
    }

    /// Fires every column on the present messages, then makes their answers in `next` the present
    /// ones, and leaves the old in `next`.
    pub fn advance(&mut self, next: &mut Vec<f64>) -> Result<(), Failure> {
        self.answer_batches(next, Self::commit_all)?;
        mem::swap(&mut self.messages, next);
        self.tally.messages += self.wiring.readers.len() as u64;
        self.tally.crossed += self.wiring.posts.len() as u64;
        Ok(())
    }

    #[inline(always)]
    fn answer_batches(
        &mut self,
        written: &mut [f64],
        then: impl Fn(&mut Self, Range<usize>, &mut [f64]),
    ) -> Result<(), Failure> {
        let (mut group, mut reports) = (mem::take(&mut self.group), mem::take(&mut self.reports));
        let (mut first, mut restless) = (0, false);
        while first < self.wiring.columns() {
            let batch = self.batch_from(first);
            first = batch.end;
            if self.scope.is_some() {
                // Those out of scope repeat what they last sent.
                let values = self.wiring.values_of(batch.clone());
                written[values.clone()].copy_from_slice(&self.messages[values]);
            }
            if self.is_bulky {
                memory::prefetch_all(&written[self.wiring.values_of(batch.clone())]);
            }
            let mut left = batch.clone();
            while let Some(run) = self.take_firing(&mut left) {
                group.clear();
                group.extend(run.start as u32..run.end as u32);
                self.fire(&group, &mut written[self.wiring.values_of(run)], &mut reports)?;
                self.tally.firings += group.len() as u64;
                self.heed(&mut reports, |_| restless = true);
            }
            if !self.treatments.is_empty() {
                self.silence_all(batch.clone(), &mut written[self.wiring.values_of(batch.clone())]);
            }
            then(self, batch, written);
        }
        self.tally.busy |= restless;
        (self.group, self.reports) = (group, reports);
        Ok(())
    }

    /// Judges and damps what a batch wrote into `next`.
    fn commit_all(&mut self, columns: Range<usize>, next: &mut [f64]) {
        vectorized!(simd => {
            let outputs = &self.wiring.outputs_of(columns.clone());
            let values = self.wiring.values_of(columns.clone());
            let change = vector::largest_gap_wide(simd, &next[values.clone()], &self.messages[values]);
            if change.is_finite() && self.meter.is_none() {
                self.tally.residual = self.tally.residual.max(change);
            } else {
                columns.for_each(|column| self.record_all(column, next));
            }
            let outputs = &self.wiring.outputs[outputs.clone()];
            self.tally.busy = self.tally.busy
                || change > self.tolerance
                || outputs.iter().any(|&Output { slot, .. }| {
                    let (new, old) = (&next[slot.range()], &self.messages[slot.range()]);
                    has_moved(new, old, slot.payload(), self.tolerance)
                });
            for &Output { slot, lane, .. } in if self.treatments.is_empty() { &[] } else { outputs } {
                let damping = self.treatments[lane as usize].damping;
                if damping > 0.0 {
                    with_width!(slot.width(), width => {
                        let place = slot.offset()..slot.offset() + width.get();
                        damp(&mut next[place.clone()], &self.messages[place], damping, slot.payload());
                    });
                }
            }
        });
    }

    /// Records one column, and holds back its outputs unless they are finite.
    fn record_all(&mut self, column: usize, next: &mut [f64]) {
        let values = self.wiring.values_of(column..column + 1);
        let (new, old) = (&mut next[values.clone()], &self.messages[values]);
        let change = vector::largest_gap(new, old);
        if !change.is_finite() {
            new.copy_from_slice(old);
        }
        let outputs = self.wiring.outputs_of(column..column + 1);
        let readers: usize = outputs.map(|output| self.wiring.readers_of(output).len()).sum();
        self.record(column, change, readers as u64);
    }
}
