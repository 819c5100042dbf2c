//! The transport between the shards of several ranks.

use std::{mem, ops::Range};

use parking_lot::Mutex;

use super::{World, append, decode};
use crate::{
    Transport,
    transport::{Channels, Parcel},
};

/// Each rank has as many shards. Parcels for its own go through channels, and the others wait, as
/// bytes, for the step's one exchange.
pub struct Spread {
    world: World,
    local: Range<usize>,
    channels: Channels,
    /// By rank: parcels end to end, each after the number of its shard.
    waiting: Vec<Mutex<Vec<u8>>>,
}

impl Spread {
    pub fn new(world: World, each: usize) -> Self {
        Spread {
            world,
            local: world.rank() * each..(world.rank() + 1) * each,
            channels: Channels::new(each),
            waiting: (0..world.count()).map(|_| Mutex::default()).collect(),
        }
    }
}

impl Transport for Spread {
    fn shards(&self) -> usize {
        self.local.len() * self.world.count()
    }

    fn local(&self) -> Range<usize> {
        self.local.clone()
    }

    fn send(&self, to: usize, parcel: Parcel) {
        if self.local.contains(&to) {
            return self.channels.send(to - self.local.start, parcel);
        }
        let mut waiting = self.waiting[to / self.local.len()].lock();
        waiting.reserve(size_of_val(&*parcel.values) + size_of_val(&*parcel.letters));
        *waiting = append(&(to, parcel), mem::take(&mut waiting));
    }

    fn flush(&self) {
        let outgoing = self.waiting.iter().map(|bytes| mem::take(&mut *bytes.lock())).collect();
        for message in self.world.exchange(outgoing) {
            let mut rest = &message[..];
            while !rest.is_empty() {
                let (to, parcel);
                ((to, parcel), rest) = decode(rest);
                self.send(to, parcel);
            }
        }
    }

    fn receive(&self, to: usize) -> Option<Parcel> {
        self.channels.receive(to - self.local.start)
    }

    fn world(&self) -> World {
        self.world
    }
}
