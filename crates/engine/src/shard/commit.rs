//! From what a column wrote to what is sent: the residual, damping and lesions.

use std::{iter::zip, mem, ops::Range};

use isocortex_core::{
    actor::{Failure, Payload},
    wiring::{Delivery, Output, Post},
};
use isocortex_kernels::{Width, vector, vectorized, with_width};

use super::{Shard, Treatment};
use crate::{bits::Bits, outcome::least};

/// A probability under 1/`MAGNIFY` is judged against its own size, since other evidence can
/// multiply it back up.
const MAGNIFY: f64 = 1e3;
/// But never more finely than this share of the tolerance, or a vanishing entry would never rest.
const FINEST: f64 = 1e-9;

/// What a schedule does with the news of a firing.
pub trait Courier {
    /// The column has a new input, or wants to fire again.
    fn wake(&mut self, column: usize, change: f64);

    /// The output of lane `lane` that `post`, the shard's post number `index`, copies is now `message`.
    fn post(&mut self, index: usize, post: &Post, lane: u32, message: &[f64]);
}

/// The courier of a schedule that has one shard and no mailboxes.
impl Courier for Bits {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.insert(column);
    }

    fn post(&mut self, _: usize, _: &Post, _: u32, _: &[f64]) {
        unreachable!("one shard reads all its messages in place");
    }
}

/// The largest difference, or NaN if there is one: as integers, the bits of NaN are the greatest.
#[inline(always)]
fn largest_change(new: &[f64], old: &[f64]) -> f64 {
    let bits = zip(new, old)
        .fold(0, |most, (new, old)| i64::max(most, (new - old).abs().to_bits() as i64));
    f64::from_bits(bits as u64)
}

/// Whether a distribution whose entries moved by at most `tolerance` has changed all the same.
#[inline(always)]
fn small_entries_moved(new: &[f64], old: &[f64], tolerance: f64) -> bool {
    zip(new, old).fold(false, |moved, (&new, &old)| {
        let scale = vector::larger(MAGNIFY * vector::larger(new, old), FINEST);
        moved | ((new - old).abs() > tolerance * scale) | ((new == 0.0) != (old == 0.0))
    })
}

/// Blends `old` into `new`. A true zero passes undamped, or damping would hide a contradiction.
#[inline(always)]
fn damp(new: &mut [f64], old: &[f64], damping: f64, payload: Payload) {
    let keeps_zeros = payload == Payload::Distribution;
    let mut cut = false;
    for (new, old) in zip(&mut *new, old) {
        let zero = keeps_zeros & (*new == 0.0);
        cut |= zero & (*old != 0.0);
        *new = if zero { 0.0 } else { damping * old + (1.0 - damping) * *new };
    }
    if cut {
        vector::normalize(new);
    }
}

impl Treatment {
    #[inline(always)]
    fn silence(self, output: &Output, new: &mut [f64]) {
        if self.silent {
            new.fill(output.slot.payload().rest(new.len()));
        }
    }
}

impl Shard {
    /// Fires a batch, and sends in place each output that moved from the value last *sent*.
    #[inline(always)]
    pub fn activate(
        &mut self,
        columns: Range<usize>,
        courier: &mut impl Courier,
    ) -> Result<(), Failure> {
        if self.is_idle(columns.clone()) {
            return Ok(());
        }
        let mut fresh = mem::take(&mut self.fresh);
        let values = self.wiring.values_of(columns.clone());
        let written = &mut fresh[..values.len()];
        let fired = self.fire(columns.clone(), written, |column| courier.wake(column, 1.0));
        if fired.is_ok() {
            for column in columns {
                self.commit(column, written, values.start, courier);
            }
        }
        self.fresh = fresh;
        fired
    }

    /// `written` holds what belongs at `base` and after in the array of messages.
    #[inline(always)]
    fn commit(
        &mut self,
        column: usize,
        written: &mut [f64],
        base: usize,
        courier: &mut impl Courier,
    ) {
        let (mut residual, mut sent, mut finite) = (0.0, 0, true);
        let outputs = self.wiring.outputs_of(column..column + 1);
        for pair in self.wiring.outputs[outputs.start..=outputs.end].windows(2) {
            let (output, slot) = (&pair[0], pair[0].slot);
            let treatment = self.treatments.get(output.lane as usize);
            let (change, moved) = with_width!(slot.width(), width => {
                let new = &mut written[slot.offset() - base..][..width.get()];
                let old = &mut self.messages[slot.offset()..][..width.get()];
                treatment.inspect(|treatment| treatment.silence(output, new));
                let change = largest_change(new, old);
                let moved = match change {
                    _ if change > self.tolerance => change < f64::INFINITY,
                    _ if change > 0.0 && slot.payload() == Payload::Distribution => {
                        small_entries_moved(new, old, self.tolerance)
                    }
                    _ => false,
                };
                if moved {
                    if let Some(&Treatment { damping, .. }) = treatment && damping > 0.0 {
                        damp(new, old, damping, slot.payload());
                        courier.wake(column, damping * change);
                    }
                    old.copy_from_slice(new);
                }
                (change, moved)
            });
            finite &= change < f64::INFINITY;
            residual = vector::larger(change, residual);
            if moved {
                let readers = &self.wiring.readers
                    [output.first_reader as usize..pair[1].first_reader as usize];
                sent += readers.len() as u64;
                for reader in readers {
                    match reader.delivery() {
                        Delivery::InPlace(reader) => courier.wake(reader, change),
                        Delivery::Posted(post) => {
                            courier.post(
                                post,
                                &self.wiring.posts[post],
                                output.lane,
                                &self.messages[slot.range()],
                            );
                        }
                    }
                }
            }
        }
        self.tally.messages += sent;
        self.record(column, if finite { residual } else { f64::NAN }, sent);
    }

    #[inline(always)]
    fn record(&mut self, column: usize, residual: f64, sent: u64) {
        if residual.is_finite() {
            self.tally.residual = vector::larger(residual, self.tally.residual);
        } else {
            self.tally.diverged = least(self.tally.diverged, Some(self.global(column)));
        }
        if let Some(meter) = &mut self.meter {
            meter[column].residual = meter[column].residual.max(residual.min(f64::MAX));
            meter[column].messages += sent;
        }
    }

    /// Writes what every column would send now, lesions allowed for, and sends none of it.
    pub fn answer(&mut self, written: &mut [f64]) -> Result<(), Failure> {
        let mut first = 0;
        while first < self.wiring.columns() {
            let columns = self.batch_from(first, true);
            first = columns.end;
            self.fire(columns.clone(), &mut written[self.wiring.values_of(columns)], |_| {})?;
        }
        for output in &self.wiring.outputs[self.wiring.outputs_of(0..first)] {
            let treatment = self.treatments.get(output.lane as usize);
            treatment.inspect(|how| how.silence(output, &mut written[output.slot.range()]));
        }
        Ok(())
    }

    /// Judges and damps what a batch wrote into `next`, the other array of a synchronous round,
    /// where every output is sent.
    pub fn commit_all(&mut self, columns: Range<usize>, next: &mut [f64]) {
        vectorized!(_simd => {
            let outputs = self.wiring.outputs_of(columns.clone());
            let treated = if self.treatments.is_empty() { 0..0 } else { outputs.clone() };
            for output in &self.wiring.outputs[treated.clone()] {
                self.treatments[output.lane as usize].silence(output, &mut next[output.slot.range()]);
            }
            let values = self.wiring.values_of(columns.clone());
            let change = largest_change(&next[values.clone()], &self.messages[values]);
            if change.is_finite() && self.meter.is_none() {
                self.tally.residual = self.tally.residual.max(change);
            } else {
                columns.for_each(|column| self.record_all(column, next));
            }
            self.tally.busy = self.tally.busy
                || change > self.tolerance
                || self.wiring.outputs[outputs].iter().any(|&Output { slot, .. }| {
                    let (new, old) = (&next[slot.range()], &self.messages[slot.range()]);
                    slot.payload() == Payload::Distribution && small_entries_moved(new, old, self.tolerance)
                });
            for &Output { slot, lane, .. } in &self.wiring.outputs[treated] {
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

    /// Records one column of a synchronous round, and holds back its outputs unless they are finite.
    fn record_all(&mut self, column: usize, next: &mut [f64]) {
        let values = self.wiring.values_of(column..column + 1);
        let (new, old) = (&mut next[values.clone()], &self.messages[values]);
        let change = largest_change(new, old);
        if !change.is_finite() {
            new.copy_from_slice(old);
        }
        let outputs = self.wiring.outputs_of(column..column + 1);
        let readers: usize = outputs.map(|output| self.wiring.readers_of(output).len()).sum();
        self.record(column, change, readers as u64);
    }
}
