//! All columns fire on the last round's messages. They write a second array, and the two swap.

use std::{iter::zip, mem};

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
            let mut first = 0;
            while first < shard.wiring.columns() {
                let columns = shard.batch_from(first);
                first = columns.end;
                let mut restless = false;
                let written = &mut next[shard.wiring.values_of(columns.clone())];
                shard.fire(columns.clone(), written, |_| restless = true)?;
                shard.tally.busy |= restless;
                shard.commit_all(columns, next);
            }
            mem::swap(&mut shard.messages, next);
            shard.tally.messages += shard.wiring.readers.len() as u64;
            shard.tally.crossed += shard.wiring.posts.len() as u64;
            shard.post_all(step.transport);
            Ok(())
        });
        collect_mail(shards, step.transport);
        fired
    }
}
