//! A fresh order each round, in place. A column whose inputs stood still would only repeat itself,
//! so it is skipped.

use std::mem;

use super::{Scheduler, Step};
use crate::{Error, shard::Shard};

#[derive(Default)]
pub struct Random {
    order: Vec<u32>,
}

impl Scheduler for Random {
    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let key = shard.network.run_key().named("order").with(shard.moment.sample).with(step.now);
        self.order.clear();
        for column in 0..shard.wiring.columns() {
            self.order.push(column as u32);
            self.order.swap(column, key.with(column as u64).below(column + 1));
        }
        let mut awake = mem::take(&mut shard.awake);
        let fired = self.order.iter().map(|&column| column as usize).try_for_each(|column| {
            if awake.remove(column) {
                shard.activate(column..column + 1, &mut awake)
            } else {
                Ok(())
            }
        });
        shard.tally.busy = !awake.is_empty();
        shard.awake = awake;
        Ok(fired?)
    }
}
