//! Up the hierarchy and down again, in place, skipping columns whose inputs stood still.

use std::mem;

use super::{Scheduler, Step};
use crate::{Error, bits::Bits, shard::Shard};

#[derive(Default)]
pub struct Sweep {
    group: Vec<u32>,
}

/// A place in a sweep. Columns are numbered from the top down, so going up counts backwards.
#[derive(Clone, Copy)]
pub enum Cursor {
    /// Going up, with the columns before this one still to come.
    Up(usize),
    /// Going down, with this column and those after it still to come.
    Down(usize),
}

impl Cursor {
    pub fn bottom(shard: &Shard) -> Self {
        Cursor::Up(shard.wiring.columns())
    }

    /// Moves the awake columns of the next wave into `group`. Once it has `enough`, it stops at the
    /// first that is asleep. Returns false when the sweep is back at the bottom.
    #[inline(always)]
    pub fn next(
        &mut self,
        shard: &Shard,
        awake: &mut Bits,
        enough: usize,
        group: &mut Vec<u32>,
    ) -> bool {
        group.clear();
        let is_gap = |group: &[u32], at: usize| group[at - 1] + 1 != group[at];
        let put_back = |awake: &mut Bits, column: u32| _ = awake.insert(column as usize);
        if let Cursor::Up(end) = *self {
            if let Some(column) = awake.last_before(end) {
                awake.take(shard.wave_start(column)..column + 1, group);
                let spare = group.len().saturating_sub(enough);
                if let Some(cut) = (1..=spare).rfind(|&at| is_gap(group, at)) {
                    group.drain(..cut).for_each(|column| put_back(awake, column));
                }
                *self = Cursor::Up(group[0] as usize);
                return true;
            }
            *self = Cursor::Down(0);
        }
        let Cursor::Down(start) = *self else { return false };
        let Some(column) = awake.first_from(start) else { return false };
        awake.take(column..shard.wave_end(column), group);
        if let Some(cut) = (enough..group.len()).find(|&at| is_gap(group, at)) {
            group.drain(cut..).for_each(|column| put_back(awake, column));
        }
        *self = Cursor::Down(group[group.len() - 1] as usize + 1);
        true
    }
}

impl Scheduler for Sweep {
    fn step(&mut self, shards: &mut [Shard], _: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let mut awake = mem::take(&mut shard.awake);
        let mut cursor = Cursor::bottom(shard);
        let mut swept = Ok(());
        while swept.is_ok() && cursor.next(shard, &mut awake, usize::MAX, &mut self.group) {
            swept = shard.activate(&self.group, &mut awake);
        }
        shard.tally.busy = !awake.is_empty();
        shard.awake = awake;
        Ok(swept?)
    }
}
