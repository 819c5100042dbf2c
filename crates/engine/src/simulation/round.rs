//! One undamped synchronous round as a map from all messages to all messages.
//!
//! Every schedule has this map's fixed points, so it is what stability is measured on.

use std::ops::Range;

use isocortex_core::actor::Payload;

use super::Simulation;
use crate::{Error, Tally, schedule::refresh_mailboxes, shard::Shard};

/// One message among [`Simulation::messages`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    /// Where its numbers are.
    pub range: Range<usize>,
    /// What they mean.
    pub payload: Payload,
    /// The number in the network of its sender.
    pub column: usize,
    /// The index of its link among the network's pathways.
    pub pathway: usize,
}

fn outputs(shard: &Shard) -> Range<usize> {
    shard.wiring.values_of(0..shard.wiring.columns())
}

impl Simulation {
    /// The last value of every message, end to end. Their order depends on the shards.
    pub fn messages(&self) -> Vec<f64> {
        self.shards.iter().flat_map(|shard| &shard.messages[outputs(shard)]).copied().collect()
    }

    /// What each part of [`messages`](Self::messages) is.
    pub fn message_layout(&self) -> Vec<Sent> {
        let (mut layout, mut base) = (Vec::new(), 0);
        for shard in &self.shards {
            for column in 0..shard.wiring.columns() {
                let (area, index) = shard.locate(column);
                let own = &shard.wiring.outputs[shard.wiring.outputs_of(column..column + 1)];
                layout.extend(own.iter().map(|output| Sent {
                    range: base + output.slot.offset()..base + output.slot.range().end,
                    payload: output.slot.payload(),
                    column: area.first + index,
                    pathway: output.lane as usize / 2,
                }));
            }
            base += outputs(shard).end;
        }
        layout
    }

    /// Makes `messages` the present ones, and writes into `answers` what every column would send in
    /// reply, undamped. Beliefs become those of `messages`. Returns whether every column still has
    /// a possible state.
    pub fn round(&mut self, mut messages: &[f64], mut answers: &mut [f64]) -> Result<bool, Error> {
        for shard in &mut self.shards {
            let own = outputs(shard);
            let given = messages.split_off(..own.end).expect("there is a value for each message");
            shard.messages[own].copy_from_slice(given);
        }
        refresh_mailboxes(&mut self.shards, &*self.transport);
        let mut possible = true;
        for shard in &mut self.shards {
            let written = answers.split_off_mut(..outputs(shard).end);
            shard.answer(written.expect("there is room for each message"))?;
            possible &= !shard.is_stopped();
            shard.tally = Tally::default();
        }
        self.wake_all();
        Ok(possible)
    }

    /// Makes the next run go on from the present messages, until none moves by `tolerance`.
    pub fn set_tolerance(&mut self, tolerance: f64) {
        self.shards.iter_mut().for_each(|shard| shard.tolerance = tolerance);
        self.wake_all();
    }

    /// As [`reset`](Self::reset), but with random messages: other ones for each `attempt`.
    pub fn reset_at_random(&mut self, attempt: u64) {
        self.reset();
        for shard in &mut self.shards {
            shard.moment.sample = attempt;
            shard.randomize();
        }
        refresh_mailboxes(&mut self.shards, &*self.transport);
    }

    fn wake_all(&mut self) {
        self.progress.changed = true;
        for shard in &mut self.shards {
            shard.awake.fill();
            shard.disturbed = true;
        }
    }
}
