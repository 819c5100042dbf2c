//! How shards reach each other: batches of messages, and a tally to agree on.

use std::ops::Range;

use crossbeam_channel::{Receiver, Sender};

use serde::{Deserialize, Serialize};

use crate::{Tally, ranks::World};

/// The envelope of one message. Its length is known from its mailbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    /// The mailbox, among those that the receiver keeps for the sender.
    pub address: u32,
    /// Under `timed`, its number on its connection.
    pub sequence: u32,
    /// Under `timed`, the low bits of the tick at which it arrives.
    pub due: u32,
}

/// Messages from one shard to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    /// The sending shard.
    pub from: usize,
    /// An envelope per message.
    pub letters: Vec<Letter>,
    /// The messages, end to end.
    pub values: Vec<f64>,
}

impl Parcel {
    #[inline(always)]
    pub(crate) fn push(&mut self, letter: Letter, message: &[f64]) {
        self.letters.push(letter);
        match *message {
            [a, b] => self.values.extend([a, b]),
            _ => self.values.extend_from_slice(message),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.letters.clear();
        self.values.clear();
    }
}

/// Carries parcels between the shards of `sync` and `timed`, in one process or several.
///
/// Each step, shards [`send`](Self::send) from their own threads; then one thread of every process
/// calls [`flush`](Self::flush); then shards [`receive`](Self::receive) until nothing is left.
pub trait Transport: Send + Sync {
    /// How many shards there are in all.
    fn shards(&self) -> usize;

    /// The shards of this process.
    fn local(&self) -> Range<usize>;

    /// Hands over a parcel for shard `to`. It never blocks.
    fn send(&self, to: usize, parcel: Parcel);

    /// Returns once every parcel sent by any process can be received.
    fn flush(&self) {}

    /// A parcel for the local shard `to`, in any order.
    fn receive(&self, to: usize) -> Option<Parcel>;

    /// The processes. Each has a run of as many shards, in the order of their ranks.
    fn world(&self) -> World {
        World::default()
    }

    /// Merges this process's tally with those of all others.
    fn combine(&self, tally: Tally) -> Tally {
        match self.world() {
            world if world.is_alone() => tally,
            world => world.gather(tally).into_iter().fold(Tally::default(), Tally::merge),
        }
    }
}

/// The transport between the threads of one process: a channel into each shard.
pub struct Channels(Vec<(Sender<Parcel>, Receiver<Parcel>)>);

impl Channels {
    /// Channels for `shards` shards.
    pub fn new(shards: usize) -> Self {
        Channels((0..shards).map(|_| crossbeam_channel::unbounded()).collect())
    }
}

impl Transport for Channels {
    fn shards(&self) -> usize {
        self.0.len()
    }

    fn local(&self) -> Range<usize> {
        0..self.0.len()
    }

    fn send(&self, to: usize, parcel: Parcel) {
        self.0[to].0.send(parcel).expect("the receiving end is kept beside the sending end");
    }

    fn receive(&self, to: usize) -> Option<Parcel> {
        self.0[to].1.try_recv().ok()
    }
}
