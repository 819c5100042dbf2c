//! Which shard holds which columns.

use std::ops::Range;

use crate::Network;

/// A division of a network into shards.
///
/// Every area is cut into bands of rows at the same fractions of its height, so that topographic
/// links seldom cross. Areas too small to cut are dealt out whole, neighbours in order together.
#[derive(Clone, Debug)]
pub struct Partition {
    shards: usize,
    /// The processes, each of which has a run of as many shards.
    ranks: usize,
    /// By area: its size, and its shard if it is whole.
    areas: Vec<(usize, Option<usize>)>,
}

/// The part of an area on one shard.
#[derive(Clone, Debug, Default)]
pub struct Span {
    /// The indices in the area. It may be empty.
    pub indices: Range<usize>,
    /// The number in the shard of the first of them.
    pub first: usize,
}

impl Span {
    /// The number in the shard of the area's column `index`, if it is here.
    #[inline]
    pub fn local(&self, index: usize) -> Option<usize> {
        self.indices.contains(&index).then(|| self.first + index - self.indices.start)
    }

    /// The numbers in the shard of its columns.
    #[inline]
    pub fn columns(&self) -> Range<usize> {
        self.first..self.first + self.indices.len()
    }
}

impl Partition {
    /// Divides `network` into `shards` parts.
    pub fn new(network: &Network, shards: usize) -> Self {
        Self::over(network, 1, shards)
    }

    /// Divides `network` among `ranks` processes with `each` shards. The rank of a column depends
    /// on neither `each` nor the links, so its weights stay where they are when those change.
    pub fn over(network: &Network, ranks: usize, each: usize) -> Self {
        let shards = ranks * each;
        let mut areas: Vec<_> = network.areas().iter().map(|area| (area.count(), None)).collect();
        let small: Vec<usize> = match ranks {
            1 => network.order().iter().copied().filter(|&id| areas[id].0 < shards).collect(),
            _ => (0..areas.len()).filter(|&id| areas[id].0 < ranks).collect(),
        };
        for (place, &id) in small.iter().enumerate() {
            areas[id].1 = Some(place * shards / small.len());
        }
        Partition { shards, ranks, areas }
    }

    /// How many shards there are.
    pub fn shards(&self) -> usize {
        self.shards
    }

    /// The shard of an area's column `index`.
    #[inline]
    pub fn shard_of(&self, area: usize, index: usize) -> usize {
        let (count, whole) = self.areas[area];
        whole.unwrap_or_else(|| index * self.shards / count)
    }

    /// The rank of an area's column `index`.
    #[inline]
    pub fn rank_of(&self, area: usize, index: usize) -> usize {
        self.shard_of(area, index) * self.ranks / self.shards
    }

    /// The ranks that hold some of an area, in order, each with its indices there.
    pub fn bands(&self, area: usize) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let ((count, whole), first) = (self.areas[area], self.rank_of(area, 0));
        let bands = if whole.is_some() { 1 } else { self.ranks };
        let cut = move |band: usize| (band * count).div_ceil(bands);
        (0..bands).map(move |band| (first + band, cut(band)..cut(band + 1)))
    }

    /// The part of each area that is on `shard`, by area.
    pub fn spans(&self, network: &Network, shard: usize) -> Vec<Span> {
        let mut spans = vec![Span::default(); self.areas.len()];
        let mut first = 0;
        for &area in network.order() {
            let (count, whole) = self.areas[area];
            let cut = |shard: usize| (shard * count).div_ceil(self.shards);
            let indices = match whole {
                Some(home) => 0..if home == shard { count } else { 0 },
                None => cut(shard)..cut(shard + 1),
            };
            spans[area] = Span { indices, first };
            first = spans[area].columns().end;
        }
        spans
    }
}
