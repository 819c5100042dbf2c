//! From a draft to what is sent: the residual, damping and lesions.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    actor::{Activity, Failure, Payload},
    wiring::{Delivery, Output, Post, Wiring},
};
use isocortex_kernels::vector;

use super::{
    Shard,
    draft::{Draft, Place},
};
use crate::{bits::Bits, outcome::least};

/// What a schedule does with the news of a firing.
pub trait Courier {
    /// The column has a new input, or wants to fire again.
    fn wake(&mut self, column: usize, change: f64);

    /// The output that `posts[index]` copies has changed.
    fn post(&mut self, _index: usize, _posts: &[Post]) {
        unreachable!("one shard reads all its messages in place");
    }
}

/// The courier of a schedule that has one shard and no mailboxes.
impl Courier for Bits {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.insert(column);
    }
}

/// Blends `old` into `new`. A true zero passes undamped, or damping would hide a contradiction.
#[inline(always)]
pub(super) fn damp(new: &mut [f64], old: &[f64], damping: f64, payload: Payload) {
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

impl Shard {
    /// Fires a group, and sends in place each output that moved. The columns are of one block, at
    /// most a [batch](Self::batch_size), and none reads another in place.
    #[inline(always)]
    pub fn activate(&mut self, columns: &[u32], courier: &mut impl Courier) -> Result<(), Failure> {
        match self.scope {
            None => self.activate_all(columns, courier),
            Some(_) => self.activate_in_scope(columns, courier),
        }
    }

    #[inline(never)]
    pub(super) fn activate_all(
        &mut self,
        columns: &[u32],
        courier: &mut impl Courier,
    ) -> Result<(), Failure> {
        let mut draft = self.draft.take().unwrap_or_else(|| self.new_draft(usize::MAX).into());
        self.draft(columns, &mut draft)?;
        self.heed(&mut draft.reports, |column| courier.wake(column, 1.0));
        self.commit(&mut draft, 0..columns.len(), columns, courier);
        self.draft = Some(draft);
        Ok(())
    }

    /// Takes in how firings ended, and calls `restless` for each column that wants to go again.
    #[inline(always)]
    pub(super) fn heed(
        &mut self,
        reports: &mut Vec<(usize, Activity)>,
        mut restless: impl FnMut(usize),
    ) {
        while let Some((column, activity)) = reports.pop() {
            match activity {
                Activity::Settled => {}
                Activity::Restless => restless(column),
                Activity::Impossible => {
                    self.tally.impossible = least(self.tally.impossible, Some(self.global(column)));
                }
            }
        }
    }

    /// Makes some of the firings count that `draft` holds for `columns`.
    #[inline(always)]
    pub fn commit(
        &mut self,
        draft: &mut Draft,
        firings: Range<usize>,
        columns: &[u32],
        courier: &mut impl Courier,
    ) {
        self.tally.firings += firings.len() as u64;
        let judged = &draft.firings[firings.start + 1..firings.end + 1];
        let change =
            judged.iter().fold(self.tally.residual, |most, it| vector::larger(it.change, most));
        if self.treatments.is_empty() && self.meter.is_none() && change.is_finite() {
            self.tally.residual = change;
            self.send(draft, firings, courier);
        } else {
            self.commit_each(draft, firings, columns, courier);
        }
    }

    /// Damping, readings and divergence go column by column.
    #[inline(never)]
    fn commit_each(
        &mut self,
        draft: &mut Draft,
        firings: Range<usize>,
        columns: &[u32],
        courier: &mut impl Courier,
    ) {
        for at in firings {
            let (column, firing) = (columns[at] as usize, draft.firings[at + 1]);
            for (moved, change) in draft.moved.of(draft.firings[at].end..firing.end) {
                let Output { slot, lane, .. } = self.wiring.outputs[moved.output()];
                let damping = self.treatments.get(lane as usize).map_or(0.0, |lane| lane.damping);
                if damping > 0.0 {
                    let new = &mut draft.values[moved.start()..][..slot.width()];
                    damp(new, &self.messages[slot.range()], damping, slot.payload());
                    courier.wake(column, damping * change);
                }
            }
            let sent = self.send(draft, at..at + 1, courier);
            self.record(column, firing.change, sent);
        }
    }

    /// Returns the number of messages.
    #[inline(always)]
    fn send<C: Courier>(&mut self, draft: &Draft, firings: Range<usize>, courier: &mut C) -> u64 {
        let moved =
            draft.moved.of(draft.firings[firings.start].end..draft.firings[firings.end].end);
        let (wiring, messages, values) = (&self.wiring, &mut self.messages[..], &draft.values[..]);
        let sent = match self.regular_width {
            Some(2) => send::<2>(wiring, messages, moved, values, courier),
            Some(3) => send::<3>(wiring, messages, moved, values, courier),
            _ => send::<0>(wiring, messages, moved, values, courier),
        };
        self.tally.messages += sent;
        sent
    }

    pub(super) fn record(&mut self, column: usize, residual: f64, sent: u64) {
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

    /// Puts the resting message in place of what `columns` wrote, end to end, on a silent lane.
    #[inline(never)]
    pub(super) fn silence_all(&self, columns: impl Iterator<Item = usize>, mut values: &mut [f64]) {
        for column in columns {
            let outputs = &self.wiring.outputs[self.wiring.outputs_of(column..column + 1)];
            for &Output { slot, lane, .. } in outputs {
                let message = values.split_off_mut(..slot.width()).expect("all was written");
                if self.treatments[lane as usize].silent {
                    message.fill(slot.payload().rest(slot.width()));
                }
            }
        }
    }
}

/// `N` is the shard's [regular width](Shard::regular_width), or else 0.
#[inline(always)]
fn send<const N: usize>(
    wiring: &Wiring,
    messages: &mut [f64],
    moved: impl Iterator<Item = (Place, f64)>,
    values: &[f64],
    courier: &mut impl Courier,
) -> u64 {
    let mut sent = 0;
    let messages = &mut messages[..if N == 0 { wiring.len } else { N * wiring.readers.len() }];
    let (all_readers, posts) = (&wiring.readers[..], &wiring.posts[..]);
    for (moved, change) in moved {
        let (output, start) = (moved.output(), moved.start());
        let readers = if N == 0 {
            let place = wiring.outputs[output].slot.range();
            vector::copy(&mut messages[place.clone()], &values[start..start + place.len()]);
            wiring.readers_of(output)
        } else {
            let reader = std::slice::from_ref(&all_readers[output]);
            messages[N * output..N * output + N].copy_from_slice(&values[start..start + N]);
            reader
        };
        sent += readers.len() as u64;
        for reader in readers {
            match reader.delivery() {
                Delivery::InPlace(reader) => courier.wake(reader, change),
                Delivery::Posted(post) => courier.post(post, posts),
            }
        }
    }
    sent
}
