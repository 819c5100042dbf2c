//! What a group of columns has written, and which of it is news.

use std::{hint, iter::zip, ops::Range};

use isocortex_core::{
    actor::{Activity, Failure, Payload},
    wiring::{Delivery, Output, Reader},
};
use isocortex_kernels::{
    simd::{f64x4, i64x4, mask64x4, prelude::*, u64x4},
    vectorized,
};

use super::{
    Shard,
    compare::{allowance, compare_any},
};

/// Outputs are judged four at a time, so this many numbers past the last must be readable.
pub const SPARE: usize = 12;

/// The firings of a group, before anything is sent.
#[derive(Default)]
pub struct Draft {
    /// The outputs, end to end.
    pub(super) values: Vec<f64>,
    pub(super) moved: Moved,
    /// An entry that starts the first column's, and then one for each column.
    pub(super) firings: Vec<Firing>,
    /// The columns that did not simply settle.
    pub reports: Vec<(usize, Activity)>,
}

/// The outputs that differ from the value last *sent*, and by how much. Then comes spare room.
#[derive(Default)]
pub struct Moved {
    places: Vec<u64>,
    changes: Vec<f64>,
}

impl Moved {
    #[inline(always)]
    pub fn of(&self, range: Range<usize>) -> impl Iterator<Item = (Place, f64)> {
        zip(&self.places[range.clone()], &self.changes[range]).map(|(&at, &by)| (Place(at), by))
    }
}

/// An output's index, and where it starts in a draft's values, as one number for a vector lane.
#[derive(Clone, Copy)]
pub struct Place(u64);

impl Place {
    #[inline(always)]
    fn new(output: usize, start: usize) -> Self {
        Place((start as u64) << 32 | output as u64)
    }

    #[inline(always)]
    pub fn output(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0 >> 32) as usize
    }
}

#[derive(Clone, Copy, Default)]
pub struct Firing {
    /// Where the column's entries end among those that moved. It has none unless all is finite.
    pub end: usize,
    /// The largest change of any output; infinite if any is NaN.
    pub change: f64,
}

impl Draft {
    /// For each column: how many outputs moved before its own, and its largest change.
    #[inline(always)]
    pub fn firings(&self) -> impl Iterator<Item = (usize, f64)> {
        zip(&self.firings, &self.firings[1..]).map(|(last, this)| (last.end, this.change))
    }

    /// Makes room for `columns` columns with at most so many outputs and numbers each.
    pub(super) fn reserve(&mut self, columns: usize, outputs: usize, numbers: usize) {
        self.values.resize(self.values.len().max(columns * numbers + SPARE), 0.0);
        let room = self.moved.places.len().max(columns * outputs + SPARE);
        self.moved.places.resize(room, 0);
        self.moved.changes.resize(room, 0.0);
        self.firings.resize(self.firings.len().max(columns + 1), Firing::default());
    }
}

impl Shard {
    /// Fires columns of one block into `draft`, and judges what they wrote.
    #[inline(always)]
    pub fn draft(&mut self, columns: &[u32], draft: &mut Draft) -> Result<(), Failure> {
        self.fire(columns, &mut draft.values, &mut draft.reports)?;
        if !self.treatments.is_empty() {
            self.silence_all(columns.iter().map(|&column| column as usize), &mut draft.values);
        }
        let judge = match self.regular_width {
            Some(2) => Self::judge_regular::<2>,
            Some(3) => Self::judge_regular::<3>,
            _ => Self::judge,
        };
        judge(self, columns, draft);
        Ok(())
    }

    /// Shows `visit` whom committing a draft of `count` columns would wake, each after the number
    /// of the output among those that moved.
    #[inline(always)]
    pub fn foresee(&self, draft: &Draft, count: usize, mut visit: impl FnMut(usize, usize)) {
        let (wiring, is_regular) = (&self.wiring, self.regular_width.is_some());
        for (number, (place, _)) in draft.moved.of(0..draft.firings[count].end).enumerate() {
            let mut visit = |reader: &Reader| {
                if let Delivery::InPlace(reader) = reader.delivery() {
                    visit(number, reader)
                }
            };
            match is_regular {
                true => visit(&wiring.readers[place.output()]),
                false => wiring.readers_of(place.output()).iter().for_each(visit),
            }
        }
    }

    /// Lists the outputs that moved, with no branch on the messages, since no processor could
    /// predict them.
    fn judge(&self, columns: &[u32], draft: &mut Draft) {
        vectorized!(simd => self.judge_each(simd, columns, draft));
    }

    #[inline(always)]
    fn judge_each<S: Simd>(&self, simd: S, columns: &[u32], draft: &mut Draft) {
        let (places, changes) = (&mut draft.moved.places[..], &mut draft.moved.changes[..]);
        let (mut start, mut count) = (0, 0);
        for (&column, firing) in zip(columns, &mut draft.firings[1..]) {
            let outputs = self.wiring.outputs_of(column as usize..column as usize + 1);
            let (before, mut most) = (count, 0);
            for (output, Output { slot, .. }) in zip(outputs.start.., &self.wiring.outputs[outputs])
            {
                let (new, old) =
                    (&draft.values[start..start + slot.width()], &self.messages[slot.range()]);
                let (change, has_moved) =
                    compare_any(simd, new, old, slot.payload(), self.tolerance);
                (places[count], changes[count]) = (Place::new(output, start).0, change);
                (start, count) = (start + slot.width(), count + usize::from(has_moved));
                most = change.to_bits().max(most);
            }
            let change = f64::from_bits(most.min(f64::INFINITY.to_bits()));
            count = if change.is_finite() { count } else { before };
            *firing = Firing { end: count, change };
        }
    }

    /// The same for a [regular width](Self::regular_width) of `N`, with an output in each lane.
    fn judge_regular<const N: usize>(&self, columns: &[u32], draft: &mut Draft) {
        vectorized!(simd => self.judge_in_lanes::<_, N>(simd, columns, draft));
    }

    #[inline(always)]
    fn judge_in_lanes<S: Simd, const N: usize>(&self, simd: S, columns: &[u32], draft: &mut Draft) {
        let (heads, sent, written) =
            (&self.wiring.heads[..], &self.messages[..], &draft.values[..]);
        let places = &mut draft.moved.places[..];
        let (changes, tolerance) = (&mut draft.moved.changes[..places.len()], self.tolerance);
        let steps = u64x4::from_fn(simd, |lane| Place::new(lane, N * lane).0);
        let (lanes, zero) = (i64x4::from_fn(simd, |lane| lane as i64), f64x4::splat(simd, 0.0));
        let (mut start, mut count) = (0u32, 0u32);
        for (&column, firing) in zip(columns, &mut draft.firings[1..]) {
            let (end, mut next) =
                (heads[column as usize + 1].output, heads[column as usize].output);
            let (before, mut most, mut total) = (count, zero, zero);
            while next < end {
                let (output, at, listed) = (next as usize, start as usize, count as usize);
                let (new, old) = (&written[at..at + 4 * N], &sent[N * output..N * output + 4 * N]);
                let own = lanes.simd_lt(i64::from(end - next));
                let (mut change, mut moved) = (zero, mask64x4::splat(simd, false));
                for state in 0..N {
                    let (mut news, mut olds, mut allowed) = ([0.0; 4], [0.0; 4], [0.0; 4]);
                    for lane in 0..4 {
                        (news[lane], olds[lane]) = (new[N * lane + state], old[N * lane + state]);
                        allowed[lane] =
                            allowance(news[lane], olds[lane], Payload::Distribution, tolerance);
                    }
                    let gap = f64x4::load_array(simd, news) - f64x4::load_array(simd, olds);
                    let gap = own.select(gap.abs(), zero);
                    moved |= gap.simd_gt(f64x4::load_array(simd, allowed));
                    (change, total) = (change.max(gap), total + gap);
                }
                let (place, bits) = (steps + Place::new(output, at).0, change.to_bits());
                place.compress(moved).store_slice(&mut places[listed..listed + 4]);
                f64x4::from_bits(bits.compress(moved))
                    .store_slice(&mut changes[listed..listed + 4]);
                count += moved.to_bitmask().count_ones();
                (start, next, most) =
                    (start + N as u32 * (end - next).min(4), next + 4, most.max(change));
            }
            // A maximum loses NaN, and a sum does not.
            let is_finite = total.simd_lt(f64::INFINITY).all_true();
            if !is_finite {
                hint::cold_path();
                (count, most) = (before, f64x4::splat(simd, f64::INFINITY));
            }
            *firing = Firing { end: count as usize, change: most.reduce_max() };
        }
    }
}
