//! Running only some areas, while others hold their messages.

use std::{iter::zip, mem, ops::Range};

use isocortex_core::actor::Failure;

use super::Simulation;
use crate::{
    schedule::refresh_mailboxes,
    shard::{Scope, Shard},
};

/// A scope for each shard.
pub(crate) struct Focus(Vec<Option<Scope>>);

/// Where some messages lie: the index of a shard, and a range of its array.
pub(crate) type Places = [(usize, Range<usize>)];

impl Simulation {
    /// A focus in which the `firing` areas fire, and the `cleared` ones start each sample at rest.
    pub(crate) fn focus_on(&self, firing: &[usize], cleared: &[usize]) -> Focus {
        Focus(self.shards.iter().map(|shard| Some(shard.scope_of(firing, cleared))).collect())
    }

    /// Puts `focus` in force, and leaves the one that was in force in its place.
    pub(crate) fn swap_focus(&mut self, focus: &mut Focus) {
        zip(&mut self.shards, &mut focus.0)
            .for_each(|(shard, scope)| mem::swap(&mut shard.scope, scope));
    }

    /// Within the present focus, lets some columns of an area fire, or stops them.
    pub(crate) fn let_fire(&mut self, area: usize, indices: &[Range<usize>], fire: bool) {
        for shard in &mut self.shards {
            let (span, Some(scope)) = (&shard.wiring.spans[area], &mut shard.scope) else {
                continue;
            };
            for column in indices.iter().cloned().flatten().filter_map(|index| span.local(index)) {
                _ = if fire { scope.firing.insert(column) } else { scope.firing.remove(column) };
            }
        }
    }

    /// Where the messages on the `wanted` lanes, by id, are kept by their senders.
    pub(crate) fn places_of(&self, wanted: &[bool]) -> Vec<(usize, Range<usize>)> {
        let mut places: Vec<(usize, Range<usize>)> = Vec::new();
        for (index, shard) in self.shards.iter().enumerate() {
            let outputs = &shard.wiring.outputs[shard.wiring.outputs_of(0..shard.wiring.columns())];
            for slot in outputs.iter().filter(|out| wanted[out.lane as usize]).map(|out| out.slot) {
                match places.last_mut() {
                    Some((last, run)) if *last == index && run.end == slot.offset() => {
                        run.end = slot.range().end;
                    }
                    _ => places.push((index, slot.range())),
                }
            }
        }
        places
    }

    /// Shows `visit` the messages at each of `places`, to read or overwrite.
    pub(crate) fn messages_at(&mut self, places: &Places, mut visit: impl FnMut(&mut [f64])) {
        places
            .iter()
            .for_each(|(shard, run)| visit(&mut self.shards[*shard].messages[run.clone()]));
    }

    /// Fires the columns of `area`, and takes them out of the present focus. It is for one shard.
    pub(crate) fn fire_once(&mut self, area: usize) -> Result<(), Failure> {
        let shard = &mut self.shards[0];
        let mut awake = mem::take(&mut shard.awake);
        let fired = shard.wiring.spans[area].columns().try_for_each(|column| {
            shard.activate(&[column as u32], &mut awake)?;
            shard.scope.as_mut().map(|scope| scope.firing.remove(column));
            Ok(())
        });
        shard.awake = awake;
        fired
    }

    /// Has `write` make every message from the one column of `area`, whose readers are awake.
    pub(crate) fn relay(&mut self, area: usize, mut write: impl FnMut(&mut [f64])) {
        let Shard { wiring, messages, tally, .. } = &mut self.shards[0];
        for output in wiring.outputs_of(wiring.spans[area].columns()) {
            let message = &mut messages[wiring.outputs[output].slot.range()];
            write(message);
            // From the middle, since an image is often blank at its edge.
            let (early, late) = message.split_at(message.len() / 2);
            if late.iter().chain(early).any(|&value| value != 0.0) {
                tally.messages += wiring.readers_of(output).len() as u64;
            }
        }
    }

    /// Copies every message to the mailboxes that read it, with no delay or loss.
    pub(crate) fn deliver_all(&mut self) {
        if self.network.settings().schedule.is_parallel() {
            refresh_mailboxes(&mut self.shards, &*self.transport);
        }
    }
}
