//! The column with the largest pending change fires first.
//!
//! Changes are ranked by their binary exponent only, first come first served within a rank. That
//! makes every queue operation constant time, at a third of the cost of a heap.

use isocortex_core::wiring::Post;

use super::{Scheduler, Step};
use crate::{
    Error,
    shard::{Courier, Shard},
};

const RANKS: usize = 64;
const ASLEEP: u8 = 0;
const TOP: u8 = RANKS as u8 - 1;

/// A ring of columns per rank, linked through a head that is numbered after the columns.
pub struct Residual {
    links: Vec<Links>,
    ranks: Vec<u8>,
    /// A bit per rank that has columns.
    occupied: u64,
}

#[derive(Clone, Copy)]
struct Links {
    previous: u32,
    next: u32,
}

impl Residual {
    pub fn new(columns: usize) -> Self {
        let alone = |index: usize| Links { previous: index as u32, next: index as u32 };
        Residual {
            links: (0..columns + RANKS).map(alone).collect(),
            ranks: vec![ASLEEP; columns],
            occupied: 0,
        }
    }

    #[inline(always)]
    fn head(&self, rank: u8) -> usize {
        self.ranks.len() + usize::from(rank)
    }

    #[inline(always)]
    fn unlink(&mut self, column: usize) {
        let Links { previous, next } = self.links[column];
        self.links[previous as usize].next = next;
        self.links[next as usize].previous = previous;
        self.occupied &= !(u64::from(previous == next) << self.ranks[column]);
        self.ranks[column] = ASLEEP;
    }

    #[inline(always)]
    fn raise(&mut self, column: usize, rank: u8) {
        if rank <= self.ranks[column] {
            return;
        }
        if self.ranks[column] != ASLEEP {
            self.unlink(column);
        }
        let head = self.head(rank);
        let previous = self.links[head].previous;
        self.links[column] = Links { previous, next: head as u32 };
        self.links[previous as usize].next = column as u32;
        self.links[head].previous = column as u32;
        self.ranks[column] = rank;
        self.occupied |= 1 << rank;
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<usize> {
        let column = self.links[self.head(self.occupied.checked_ilog2()? as u8)].next as usize;
        self.unlink(column);
        Some(column)
    }
}

impl Courier for Residual {
    #[inline(always)]
    fn wake(&mut self, column: usize, change: f64) {
        // A change of 16 or more ranks just under a column woken from outside.
        let exponent = (change.to_bits() >> 52) as i32 - 1023;
        self.raise(column, (exponent + i32::from(TOP) - 5).clamp(1, i32::from(TOP) - 1) as u8);
    }

    fn post(&mut self, _: usize, _: &Post, _: u32, _: &[f64]) {
        unreachable!("one shard reads all its messages in place");
    }
}

impl Scheduler for Residual {
    fn begin(&mut self) {
        while self.pop().is_some() {}
    }

    fn step(&mut self, shards: &mut [Shard], _: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let mut end = shard.wiring.columns();
        while let Some(column) = shard.awake.last_before(end) {
            shard.awake.remove(column);
            self.raise(column, TOP);
            end = column;
        }
        for _ in 0..shard.wiring.columns() {
            let Some(column) = self.pop() else { break };
            shard.activate(column..column + 1, self)?;
        }
        shard.tally.busy = self.occupied != 0;
        Ok(())
    }
}
