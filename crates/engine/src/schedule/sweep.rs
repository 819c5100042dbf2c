//! Up the hierarchy and down again, in place, skipping columns whose inputs stood still.

use std::{mem, ops::Range};

use isocortex_core::actor::Failure;

use super::{Scheduler, Step, bands::Band};
use crate::{Error, bits::Bits, shard::Shard};

/// A band is crossed in fronts if at least one in this many of its columns is awake.
const SPARSEST: usize = 32;

/// Along each row, what this many ports further on need is fetched early.
const AHEAD: isize = 16;

pub struct Sweep {
    bands: Vec<Band>,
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

impl Sweep {
    pub fn new(shard: &Shard) -> Self {
        Sweep { bands: Band::all(shard), group: Vec::new() }
    }

    fn sweep(&mut self, shard: &mut Shard, awake: &mut Bits) -> Result<(), Failure> {
        let Sweep { bands, group } = self;
        let (mut cursor, mut up, mut down) = (Cursor::bottom(shard), &bands[..], &bands[..]);
        while cursor.next(shard, awake, usize::MAX, group) {
            shard.activate(group, awake)?;
            // Once it has got into a band, the rest of that band may go faster.
            match cursor {
                Cursor::Up(end) => {
                    while let [earlier @ .., band] = up
                        && end < band.columns.end
                    {
                        up = earlier;
                        let rest = band.columns.start..end;
                        if is_lively(&rest, awake) {
                            cross(band, band.fronts().rev(), (rest, -AHEAD), shard, awake, group)?;
                            cursor = Cursor::Up(band.columns.start);
                        }
                    }
                }
                Cursor::Down(start) => {
                    while let [band, later @ ..] = down
                        && start > band.columns.start
                    {
                        down = later;
                        let rest = start..band.columns.end;
                        if is_lively(&rest, awake) {
                            cross(band, band.fronts(), (rest, AHEAD), shard, awake, group)?;
                            cursor = Cursor::Down(band.columns.end);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

fn is_lively(columns: &Range<usize>, awake: &Bits) -> bool {
    !columns.is_empty() && awake.count(columns.clone()) * SPARSEST >= columns.len()
}

/// Fires those of `columns` that are awake when their front comes.
fn cross<'a>(
    band: &Band,
    fronts: impl Iterator<Item = &'a [u16]>,
    (columns, ahead): (Range<usize>, isize),
    shard: &mut Shard,
    awake: &mut Bits,
    group: &mut Vec<u32>,
) -> Result<(), Failure> {
    let most = shard.batch_size(columns.start);
    for front in fronts.flat_map(|front| front.chunks(most)) {
        group.resize(group.len().max(front.len()), 0);
        let mut count = 0;
        for column in front.iter().map(|&at| band.columns.start + usize::from(at)) {
            group[count] = column as u32;
            count += usize::from(columns.contains(&column) && awake.remove(column));
        }
        if count > 0 {
            shard.prefetch(&group[..count], ahead);
            shard.activate(&group[..count], awake)?;
        }
    }
    Ok(())
}

impl Scheduler for Sweep {
    fn step(&mut self, shards: &mut [Shard], _: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let mut awake = mem::take(&mut shard.awake);
        let swept = self.sweep(shard, &mut awake);
        shard.tally.busy = !awake.is_empty();
        shard.awake = awake;
        Ok(swept?)
    }
}
