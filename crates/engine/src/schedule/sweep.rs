//! Up the hierarchy and down again, in place, skipping columns whose inputs stood still.

use std::{mem, ops::Range};

use isocortex_core::actor::Failure;

use super::{Scheduler, Step, bands::Band};
use crate::{
    Error,
    bits::Bits,
    shard::{Courier, Shard},
};

/// A band is crossed in fronts if at least one in this many of its columns is awake.
const SPARSEST: usize = 32;

/// Along each row, what this many ports further on need is fetched early.
const AHEAD: isize = 16;
/// And the long messages of the column this many further on.
const LEAD: usize = 4;

/// The awake columns, and whatever else a schedule does with news.
pub trait Sweeping: Courier {
    fn awake(&mut self) -> &mut Bits;
}

impl Sweeping for Bits {
    #[inline(always)]
    fn awake(&mut self) -> &mut Bits {
        self
    }
}

/// Aligned as a [`Shard`] is.
#[repr(align(128))]
pub struct Sweep {
    cursor: Cursor,
    bands: Vec<Band>,
    /// Columns where no band is worth crossing on this pass.
    dull: Range<usize>,
    group: Vec<u32>,
}

/// A place in a sweep. Columns are numbered from the top down, so going up counts backwards.
#[derive(Clone, Copy)]
enum Cursor {
    /// Going up, with the columns before this one still to come.
    Up(usize),
    /// Going down, with this column and those after it still to come.
    Down(usize),
}

impl Sweep {
    pub fn new(shard: &Shard) -> Self {
        let cursor = Cursor::Up(shard.wiring.columns());
        Sweep { cursor, bands: Band::all(shard), dull: 0..0, group: Vec::new() }
    }

    /// Goes to the bottom.
    pub fn rewind(&mut self, shard: &Shard) {
        (self.cursor, self.dull) = (Cursor::Up(shard.wiring.columns()), 0..0);
    }

    /// The next column that is awake, or `None` when the sweep is back at the bottom.
    #[inline(always)]
    pub fn peek(&mut self, awake: &Bits) -> Option<usize> {
        match self.cursor {
            Cursor::Up(end) => awake.last_before(end).or_else(|| {
                (self.cursor, self.dull) = (Cursor::Down(0), 0..0);
                awake.first_from(0)
            }),
            Cursor::Down(start) => awake.first_from(start),
        }
    }

    /// Fires the awake columns of a wave from the `next` on, and returns how many. Once it has
    /// `enough`, it stops at the first that is asleep.
    #[inline(always)]
    pub fn fire_wave(
        &mut self,
        (next, enough): (usize, usize),
        shard: &mut Shard,
        courier: &mut impl Sweeping,
    ) -> Result<usize, Failure> {
        let (group, awake) = (&mut self.group, courier.awake());
        group.clear();
        let is_gap = |group: &[u32], at: usize| group[at - 1] + 1 != group[at];
        self.cursor = if let Cursor::Up(_) = self.cursor {
            awake.take(shard.wave_start(next)..next + 1, group);
            let spare = group.len().saturating_sub(enough);
            if let Some(cut) = (1..=spare).rfind(|&at| is_gap(group, at)) {
                group.drain(..cut).for_each(|column| _ = awake.insert(column as usize));
            }
            shard.expect((group[0] as usize).wrapping_sub(LEAD));
            Cursor::Up(group[0] as usize)
        } else {
            awake.take(next..shard.wave_end(next), group);
            if let Some(cut) = (enough..group.len()).find(|&at| is_gap(group, at)) {
                group.drain(cut..).for_each(|column| _ = awake.insert(column as usize));
            }
            let last = group[group.len() - 1] as usize;
            shard.expect(last + LEAD);
            Cursor::Down(last + 1)
        };
        shard.activate(group, courier)?;
        Ok(group.len())
    }

    /// Fires the rest of the band that the `next` column is in, if that pays and is at `most` so
    /// many columns. Returns how many fired.
    #[inline(always)]
    pub fn cross_band(
        &mut self,
        (next, most): (usize, usize),
        shard: &mut Shard,
        courier: &mut impl Sweeping,
    ) -> Result<usize, Failure> {
        if self.dull.contains(&next) { Ok(0) } else { self.try_band((next, most), shard, courier) }
    }

    #[inline(never)]
    fn try_band(
        &mut self,
        (next, most): (usize, usize),
        shard: &mut Shard,
        courier: &mut impl Sweeping,
    ) -> Result<usize, Failure> {
        let Sweep { cursor, bands, dull, group } = self;
        let (earlier, later) =
            bands.split_at(bands.partition_point(|band| band.columns.end <= next));
        let Some(band) = later.first().filter(|band| band.columns.contains(&next)) else {
            *dull = earlier.last().map_or(0, |band| band.columns.end)
                ..later.first().map_or(usize::MAX, |band| band.columns.start);
            return Ok(0);
        };
        let is_up = matches!(cursor, Cursor::Up(_));
        let rest = if is_up { band.columns.start..next + 1 } else { next..band.columns.end };
        if rest.len() > most || courier.awake().count(rest.clone()) * SPARSEST < rest.len() {
            *dull = rest;
            Ok(0)
        } else if is_up {
            *cursor = Cursor::Up(rest.start);
            cross(band, band.fronts().rev(), (rest, -AHEAD), shard, courier, group)
        } else {
            *cursor = Cursor::Down(rest.end);
            cross(band, band.fronts(), (rest, AHEAD), shard, courier, group)
        }
    }

    fn sweep(&mut self, shard: &mut Shard, awake: &mut Bits) -> Result<(), Failure> {
        self.rewind(shard);
        while let Some(next) = self.peek(awake) {
            if self.cross_band((next, usize::MAX), shard, awake)? == 0 {
                self.fire_wave((next, usize::MAX), shard, awake)?;
            }
        }
        Ok(())
    }
}

/// Fires those of `columns` that are awake when their front comes, and returns how many.
fn cross<'a>(
    band: &Band,
    fronts: impl Iterator<Item = &'a [u16]>,
    (columns, ahead): (Range<usize>, isize),
    shard: &mut Shard,
    courier: &mut impl Sweeping,
    group: &mut Vec<u32>,
) -> Result<usize, Failure> {
    let (most, mut fired) = (shard.batch_size(columns.start), 0);
    for front in fronts.flat_map(|front| front.chunks(most)) {
        group.resize(group.len().max(front.len()), 0);
        let (awake, mut count) = (courier.awake(), 0);
        for column in front.iter().map(|&at| band.columns.start + usize::from(at)) {
            group[count] = column as u32;
            count += usize::from(columns.contains(&column) && awake.remove(column));
        }
        if count > 0 {
            shard.prefetch(&group[..count], ahead);
            shard.activate(&group[..count], courier)?;
            fired += count;
        }
    }
    Ok(fired)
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
