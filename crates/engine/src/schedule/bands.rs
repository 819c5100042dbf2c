//! Lets a sweep cross a sheet along its diagonals.
//!
//! Row by row, each column waits for the one before. But only the order of columns that are linked
//! matters, so a band of rows can fire in fronts, of which no column reads another.

use std::ops::Range;

use isocortex_core::wiring::Delivery;

use crate::shard::Shard;

/// The most columns in a band, which are numbered in 16 bits.
const BAND: usize = 60_000;
/// Fronts must be this many times fewer than the waves that they replace.
const LEAST_GAIN: usize = 3;

/// Neighbouring columns of one block.
pub struct Band {
    pub columns: Range<usize>,
    /// The columns, counted from the first, front by front.
    order: Vec<u16>,
    /// Where each front starts among them, and where the last ends.
    starts: Vec<u16>,
}

impl Band {
    /// Those of a shard that pay, in order. Wide messages lose too much by being read out of turn.
    pub fn all(shard: &Shard) -> Vec<Band> {
        let blocks =
            shard.blocks.iter().filter(|_| shard.is_narrow()).map(|placed| placed.columns.clone());
        let bands = blocks.flat_map(|all| {
            all.clone().step_by(BAND).map(move |first| first..all.end.min(first + BAND))
        });
        bands.filter_map(|columns| Band::new(shard, columns)).collect()
    }

    fn new(shard: &Shard, columns: Range<usize>) -> Option<Self> {
        let waves = shard.count_waves(columns.clone());
        if waves * LEAST_GAIN < columns.len() {
            return None;
        }
        // A column's front comes after those of all earlier columns that it reads, or that read it.
        let (wiring, mut fronts) = (&shard.wiring, vec![0u16; columns.len()]);
        for (at, column) in columns.clone().enumerate() {
            let readers =
                wiring.outputs_of(column..column + 1).flat_map(|it| wiring.readers_of(it));
            let readers = readers.filter_map(|reader| match reader.delivery() {
                Delivery::InPlace(reader) if columns.contains(&reader) => {
                    Some(reader - columns.start)
                }
                _ => None,
            });
            let earlier = readers.clone().filter(|&reader| reader < at);
            let front = earlier.map(|reader| fronts[reader] + 1).fold(fronts[at], u16::max);
            readers
                .filter(|&reader| reader > at)
                .for_each(|it| fronts[it] = fronts[it].max(front + 1));
            fronts[at] = front;
        }
        let count = usize::from(*fronts.iter().max()?) + 1;
        (count * LEAST_GAIN <= waves).then(|| {
            let mut starts = vec![0u16; count + 1];
            fronts.iter().for_each(|&front| starts[usize::from(front) + 1] += 1);
            (0..count).for_each(|front| starts[front + 1] += starts[front]);
            let (mut order, mut next) = (vec![0; columns.len()], starts.clone());
            for (at, &front) in std::iter::zip(0.., &fronts) {
                order[usize::from(next[usize::from(front)])] = at;
                next[usize::from(front)] += 1;
            }
            Band { columns, order, starts }
        })
    }

    /// The columns of each front, counted from the band's first.
    pub fn fronts(&self) -> impl DoubleEndedIterator<Item = &[u16]> {
        self.starts.windows(2).map(|ends| &self.order[ends[0].into()..ends[1].into()])
    }
}
