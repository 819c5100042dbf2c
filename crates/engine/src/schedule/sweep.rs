//! Up the hierarchy and down again, in place, skipping columns whose inputs stood still.

use std::{mem, ops::Range};

use super::{Scheduler, Step};
use crate::{Error, bits::Bits, shard::Shard};

pub struct Sweep;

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

    /// Takes the next batch out of `awake`; `None` when the sweep is back at the bottom.
    #[inline(always)]
    pub fn next(&mut self, shard: &Shard, awake: &mut Bits) -> Option<Range<usize>> {
        if let Cursor::Up(end) = *self {
            if let Some(column) = awake.last_before(end) {
                let batch = awake.take_falling(shard.wave_start(column), column);
                *self = Cursor::Up(batch.start);
                return Some(batch);
            }
            *self = Cursor::Down(0);
        }
        let Cursor::Down(start) = *self else { return None };
        let column = awake.first_from(start)?;
        let batch = awake.take_rising(column, shard.wave_end(column));
        *self = Cursor::Down(batch.end);
        Some(batch)
    }
}

impl Scheduler for Sweep {
    fn step(&mut self, shards: &mut [Shard], _: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let mut awake = mem::take(&mut shard.awake);
        let mut cursor = Cursor::bottom(shard);
        let mut swept = Ok(());
        while swept.is_ok()
            && let Some(columns) = cursor.next(shard, &mut awake)
        {
            swept = shard.activate(columns, &mut awake);
        }
        shard.tally.busy = !awake.is_empty();
        shard.awake = awake;
        Ok(swept?)
    }
}
