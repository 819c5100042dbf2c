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
const FINEST: f64 = 1e-6;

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

/// Whether a message has changed enough to be sent.
#[inline(always)]
fn has_moved(new: &[f64], old: &[f64], payload: Payload, tolerance: f64) -> bool {
    let distribution = payload == Payload::Distribution;
    let finest = if distribution { FINEST * tolerance } else { tolerance };
    zip(new, old).fold(false, |moved, (&new, &old)| {
        let scaled = MAGNIFY * tolerance * vector::larger(new, old);
        let allowed = vector::smaller(vector::larger(scaled, finest), tolerance);
        // A probability that becomes zero is news. So is a value that leaves rest, in any units.
        let is_news = if distribution { new } else { old } == 0.0;
        moved | ((new - old).abs() > if is_news { 0.0 } else { allowed })
    })
}

/// Collects the outputs that moved, and the largest change.
struct List<'a> {
    moved: &'a mut [(usize, f64)],
    count: usize,
    most: u64,
    /// The next output to be judged.
    output: usize,
}

impl List<'_> {
    #[inline(always)]
    fn add(&mut self, change: f64, moved: bool) {
        self.moved[self.count] = (self.output, change);
        self.count += usize::from(moved);
        self.most = self.most.max(change.to_bits());
        self.output += 1;
    }

    #[inline(always)]
    fn add_values<const N: usize>(&mut self, new: &[f64], old: &[f64], tolerance: f64) {
        let (new, old) = (&new[..N], &old[..N]);
        self.add(vector::largest_gap(new, old), has_moved(new, old, Payload::Sparse, tolerance));
    }

    #[inline(always)]
    fn add_distributions<const N: usize>(&mut self, new: &[f64], old: &[f64], tolerance: f64) {
        for (new, old) in zip(new.as_chunks::<N>().0, old.as_chunks::<N>().0) {
            self.add(
                vector::largest_gap(new, old),
                has_moved(new, old, Payload::Distribution, tolerance),
            );
        }
    }
}

#[inline(never)]
fn judge_wide(new: &[f64], old: &[f64], payload: Payload, tolerance: f64) -> (f64, bool) {
    vectorized!(simd => {
        let change = vector::largest_gap_wide(simd, new, old);
        (change, change > tolerance || (change > 0.0 && has_moved(new, old, payload, tolerance)))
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
            let plain = self.treatments.is_empty() && self.meter.is_none();
            if !(plain && self.commit(columns.clone(), written, values.start, courier)) {
                self.commit_each(columns, written, values.start, courier);
            }
        }
        self.fresh = fresh;
        fired
    }

    /// Sends the outputs that moved, unless any is not finite. `written` holds what belongs at
    /// `base` and after in the array of messages.
    #[inline(always)]
    fn commit(
        &mut self,
        columns: Range<usize>,
        written: &[f64],
        base: usize,
        courier: &mut impl Courier,
    ) -> bool {
        let (residual, moved) = self.judge(columns, written, base);
        if residual.is_finite() {
            self.tally.residual = vector::larger(residual, self.tally.residual);
            self.send(moved, written, base, courier);
        }
        residual.is_finite()
    }

    /// [`commit`](Self::commit), with damping, lesions and readings, which go column by column.
    #[inline(never)]
    fn commit_each(
        &mut self,
        columns: Range<usize>,
        written: &mut [f64],
        base: usize,
        courier: &mut impl Courier,
    ) {
        let place = |output: &Output| output.slot.offset() - base..output.slot.range().end - base;
        for column in columns {
            for output in &self.wiring.outputs[self.wiring.outputs_of(column..column + 1)] {
                if let Some(treatment) = self.treatments.get(output.lane as usize) {
                    treatment.silence(output, &mut written[place(output)]);
                }
            }
            let (residual, moved) = self.judge(column..column + 1, written, base);
            let moved = if residual.is_finite() { moved } else { 0 };
            for &(output, change) in &self.moved[..moved] {
                let output = &self.wiring.outputs[output];
                let damping =
                    self.treatments.get(output.lane as usize).map_or(0.0, |lane| lane.damping);
                if damping > 0.0 {
                    damp(
                        &mut written[place(output)],
                        &self.messages[output.slot.range()],
                        damping,
                        output.slot.payload(),
                    );
                    courier.wake(column, damping * change);
                }
            }
            let sent = self.send(moved, written, base, courier);
            self.record(column, residual, sent);
        }
    }

    /// Lists the outputs that moved at the start of `self.moved`. Returns the largest change and
    /// their number. It does not branch on the messages, since no processor could predict them.
    #[inline(always)]
    fn judge(&mut self, columns: Range<usize>, written: &[f64], base: usize) -> (f64, usize) {
        let (outputs, values) =
            (self.wiring.outputs_of(columns.clone()), self.wiring.values_of(columns));
        let (messages, tolerance) = (&self.messages[..], self.tolerance);
        let mut list = List { moved: &mut self.moved, count: 0, most: 0, output: outputs.start };
        let (new, old) = (&written[values.start - base..values.end - base], &messages[values]);
        match self.common_width {
            Some(2) => list.add_distributions::<2>(new, old, tolerance),
            Some(3) => list.add_distributions::<3>(new, old, tolerance),
            _ => {
                for &Output { slot, .. } in &self.wiring.outputs[outputs] {
                    let (new, old) = (
                        &written[slot.offset() - base..slot.range().end - base],
                        &messages[slot.range()],
                    );
                    match (slot.width(), slot.payload()) {
                        (2, Payload::Distribution) => {
                            list.add_distributions::<2>(new, old, tolerance)
                        }
                        (3, Payload::Distribution) => {
                            list.add_distributions::<3>(new, old, tolerance)
                        }
                        (4, Payload::Distribution) => {
                            list.add_distributions::<4>(new, old, tolerance)
                        }
                        (1, Payload::State) => list.add((new[0] - old[0]).abs(), new[0] != old[0]),
                        (2, Payload::Sparse) => list.add_values::<2>(new, old, tolerance),
                        (3, Payload::Sparse) => list.add_values::<3>(new, old, tolerance),
                        (_, payload) => {
                            let (change, moved) = judge_wide(new, old, payload, tolerance);
                            list.add(change, moved);
                        }
                    }
                }
            }
        }
        (f64::from_bits(list.most), list.count)
    }

    /// Sends the first `moved` listed outputs. Returns the number of messages.
    #[inline(always)]
    fn send(
        &mut self,
        moved: usize,
        written: &[f64],
        base: usize,
        courier: &mut impl Courier,
    ) -> u64 {
        let (wiring, messages) = (&self.wiring, &mut self.messages[..]);
        let mut sent = 0;
        for &(index, change) in &self.moved[..moved] {
            let (readers, Output { slot, lane, .. }) =
                (wiring.readers_of(index), wiring.outputs[index]);
            let start = slot.offset();
            let message = &written[start - base..start - base + slot.width()];
            vector::copy(&mut messages[slot.range()], message);
            sent += readers.len() as u64;
            for reader in readers {
                match reader.delivery() {
                    Delivery::InPlace(reader) => courier.wake(reader, change),
                    Delivery::Posted(post) => {
                        courier.post(post, &wiring.posts[post], lane, message)
                    }
                }
            }
        }
        self.tally.messages += sent;
        sent
    }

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
            let columns = self.batch_from(first);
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
        vectorized!(simd => {
            let outputs = self.wiring.outputs_of(columns.clone());
            let treated = if self.treatments.is_empty() { 0..0 } else { outputs.clone() };
            for output in &self.wiring.outputs[treated.clone()] {
                self.treatments[output.lane as usize].silence(output, &mut next[output.slot.range()]);
            }
            let values = self.wiring.values_of(columns.clone());
            let change = vector::largest_gap_wide(simd, &next[values.clone()], &self.messages[values]);
            if change.is_finite() && self.meter.is_none() {
                self.tally.residual = self.tally.residual.max(change);
            } else {
                columns.for_each(|column| self.record_all(column, next));
            }
            self.tally.busy = self.tally.busy
                || change > self.tolerance
                || self.wiring.outputs[outputs].iter().any(|&Output { slot, .. }| {
                    let (new, old) = (&next[slot.range()], &self.messages[slot.range()]);
                    has_moved(new, old, slot.payload(), self.tolerance)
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
        let change = vector::largest_gap(new, old);
        if !change.is_finite() {
            new.copy_from_slice(old);
        }
        let outputs = self.wiring.outputs_of(column..column + 1);
        let readers: usize = outputs.map(|output| self.wiring.readers_of(output).len()).sum();
        self.record(column, change, readers as u64);
    }
}
