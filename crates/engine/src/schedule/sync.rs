//! All columns fire on the last round's messages. They write a second array, and the two swap.

use std::iter::zip;

use isocortex_kernels::memory;

use super::{Scheduler, Step, collect_mail, each};
use crate::{Error, shard::Shard};

pub struct Synchronous {
    /// The other array of each shard.
    next: Vec<Vec<f64>>,
}

impl Synchronous {
    pub fn new(shards: &[Shard]) -> Self {
        Synchronous {
            next: shards.iter().map(|shard| memory::zeros(shard.messages.len())).collect(),
        }
    }
}

impl Scheduler for Synchronous {
    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error> {
        let fired = each(zip(&mut *shards, &mut self.next), true, |(shard, next)| {
            shard.advance(next)?;
            shard.post_all(step.transport);
            Ok(())
        });
        collect_mail(shards, step.transport);
        fired
    }
}
