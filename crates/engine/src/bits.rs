//! A set of columns.

use std::ops::Range;

/// A set of indices below a fixed bound, which is quick to walk in either direction.
#[derive(Clone, Default)]
pub struct Bits {
    words: Vec<u64>,
    bound: usize,
}

impl Bits {
    pub fn new(bound: usize) -> Self {
        Bits { words: vec![0; bound.div_ceil(64)], bound }
    }

    #[inline(always)]
    pub fn contains(&self, index: usize) -> bool {
        self.words[index / 64] >> (index % 64) & 1 == 1
    }

    /// Returns whether the index is new.
    #[inline(always)]
    pub fn insert(&mut self, index: usize) -> bool {
        let new = !self.contains(index);
        self.words[index / 64] |= 1 << (index % 64);
        new
    }

    /// Returns whether the index was there.
    #[inline(always)]
    pub fn remove(&mut self, index: usize) -> bool {
        let present = self.contains(index);
        self.words[index / 64] &= !(1 << (index % 64));
        present
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// How many members there are in `range`, and in the words at its ends.
    pub fn count(&self, range: Range<usize>) -> usize {
        self.words[range.start / 64..range.end.div_ceil(64)]
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// Becomes equal to a set with the same bound.
    pub fn copy_from(&mut self, other: &Bits) {
        self.words.copy_from_slice(&other.words);
    }

    pub fn fill(&mut self) {
        self.words.fill(u64::MAX);
        let unused = self.words.len() * 64 - self.bound;
        if let Some(last) = self.words.last_mut() {
            *last >>= unused;
        }
    }

    /// The least member that is at least `start`.
    #[inline(always)]
    pub fn first_from(&self, start: usize) -> Option<usize> {
        let mut at = start / 64;
        let mut word = self.words.get(at)? & u64::MAX << (start % 64);
        while word == 0 {
            at += 1;
            word = *self.words.get(at)?;
        }
        Some(at * 64 + word.trailing_zeros() as usize)
    }

    /// The greatest member that is less than `end`.
    #[inline(always)]
    pub fn last_before(&self, end: usize) -> Option<usize> {
        let last = end.checked_sub(1)?;
        let mut at = last / 64;
        let mut word = self.words[at] & u64::MAX >> (63 - last % 64);
        while word == 0 {
            at = at.checked_sub(1)?;
            word = self.words[at];
        }
        Some(at * 64 + word.ilog2() as usize)
    }

    /// Moves the members in `range`, which is not empty, to the end of `list` in rising order.
    #[inline(always)]
    pub fn take(&mut self, range: Range<usize>, list: &mut Vec<u32>) {
        let (mut at, last) = (range.start / 64, range.end - 1);
        let mut mask = u64::MAX << (range.start % 64);
        while at < last / 64 {
            self.take_word(at, mask, list);
            (at, mask) = (at + 1, u64::MAX);
        }
        self.take_word(at, mask & u64::MAX >> (63 - last % 64), list);
    }

    #[inline(always)]
    fn take_word(&mut self, at: usize, mask: u64, list: &mut Vec<u32>) {
        let mut word = self.words[at] & mask;
        self.words[at] &= !mask;
        while word != 0 {
            list.push(64 * at as u32 + word.trailing_zeros());
            word &= word - 1;
        }
    }

    /// Empties the set, in rising order.
    pub fn drain(&mut self, mut visit: impl FnMut(usize)) {
        for (at, word) in self.words.iter_mut().enumerate() {
            while *word != 0 {
                visit(at * 64 + word.trailing_zeros() as usize);
                *word &= *word - 1;
            }
        }
    }
}

/// [`Bits`] that is emptied in time proportional to its members, however large its bound.
pub struct SparseBits {
    bits: Bits,
    /// The words that have members.
    used: Vec<usize>,
}

impl SparseBits {
    pub fn new(bound: usize) -> Self {
        SparseBits { bits: Bits::new(bound), used: Vec::new() }
    }

    #[inline(always)]
    pub fn insert(&mut self, index: usize) {
        if self.bits.words[index / 64] == 0 {
            self.used.push(index / 64);
        }
        self.bits.insert(index);
    }

    #[inline(never)]
    pub fn extend(&mut self, indices: impl Iterator<Item = usize>) {
        indices.for_each(|index| self.insert(index));
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|word| self.bits.words[word] = 0);
    }

    /// Moves all members to the end of `list`, in rising order.
    pub fn take(&mut self, list: &mut Vec<u32>) {
        self.used.sort_unstable();
        self.used.drain(..).for_each(|word| self.bits.take_word(word, u64::MAX, list));
    }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;

    use super::*;

    #[test]
    fn walks_agree_with_a_plain_list() {
        for bound in [1, 63, 64, 65, 200] {
            let members: Vec<_> = (0..bound).filter(|&i| Key::new(i as u64).below(9) < 2).collect();
            let mut bits = Bits::new(bound);
            bits.fill();
            (0..bound).filter(|i| !members.contains(i)).for_each(|i| assert!(bits.remove(i)));
            for at in 0..=bound {
                assert_eq!(bits.first_from(at), members.iter().copied().find(|&i| i >= at));
                assert_eq!(bits.last_before(at), members.iter().copied().rfind(|&i| i < at));
            }
            for (start, end) in
                (0..bound).flat_map(|start| (start + 1..=bound).map(move |end| (start, end)))
            {
                let (mut left, mut taken) = (bits.clone(), Vec::new());
                left.take(start..end, &mut taken);
                let inside = |index: &usize| (start..end).contains(index);
                assert!(
                    taken
                        .iter()
                        .map(|&index| index as usize)
                        .eq(members.iter().copied().filter(inside))
                );
                assert!(members.iter().all(|index| left.contains(*index) != inside(index)));
            }
            let mut drained = Vec::new();
            bits.drain(|index| drained.push(index));
            assert!(drained == members && bits.is_empty());
        }
    }
}
