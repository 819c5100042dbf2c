//! A fresh order each round, in place. A column whose inputs stood still would only repeat itself,
//! so it is skipped.

use std::mem;

use super::{
    Scheduler, Step,
    ahead::{Ahead, Queue},
};
use crate::{
    Error,
    bits::Bits,
    shard::{Courier, Shard},
};

/// How far on in the order it looks for columns that are awake.
const REACH: usize = 256;

pub struct Random {
    order: Vec<u32>,
    ahead: Ahead,
}

/// What is left of a round.
struct Round<'a> {
    order: &'a [u32],
    awake: Bits,
}

impl Courier for Round<'_> {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.awake.insert(column);
    }
}

impl Queue for Round<'_> {
    #[inline(always)]
    fn peek(&mut self) -> Option<u32> {
        let asleep = self.order.iter().position(|&column| self.awake.contains(column as usize))?;
        self.order = &self.order[asleep..];
        Some(self.order[0])
    }

    /// Any news may wake a column whose turn is next.
    #[inline(always)]
    fn is_upset_by(&self, _: f64) -> bool {
        true
    }

    #[inline(always)]
    fn pop(&mut self, count: usize) {
        debug_assert_eq!(count, 1, "the front is upset after every turn");
        self.awake.remove(self.order[0] as usize);
        self.order = &self.order[1..];
    }

    #[inline(always)]
    fn front(&mut self) -> impl Iterator<Item = u32> {
        self.order.iter().take(REACH).copied().filter(|&it| self.awake.contains(it as usize))
    }
}

impl Random {
    pub fn new(shard: &Shard) -> Self {
        Random { order: Vec::new(), ahead: Ahead::new(shard) }
    }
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
        let mut round = Round { order: &self.order, awake: mem::take(&mut shard.awake) };
        let fired = self.ahead.serve(shard, &mut round, usize::MAX);
        shard.tally.busy = !round.awake.is_empty();
        shard.awake = round.awake;
        Ok(fired?)
    }
}
