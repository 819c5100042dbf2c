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

    /// Removes the unbroken run of members that starts at `first`, as far as `end`.
    #[inline(always)]
    pub fn take_rising(&mut self, first: usize, end: usize) -> Range<usize> {
        let mut next = first;
        loop {
            let (word, bit) = (&mut self.words[next / 64], next % 64);
            let count = ((*word >> bit).trailing_ones() as usize).min(end - next);
            *word &= !(ones(count) << bit);
            next += count;
            if bit + count < 64 || next == end {
                return first..next;
            }
        }
    }

    /// Removes the unbroken run of members that ends at `last`, as far back as `start`.
    #[inline(always)]
    pub fn take_falling(&mut self, start: usize, last: usize) -> Range<usize> {
        let mut first = last + 1;
        loop {
            let (word, above) = (&mut self.words[(first - 1) / 64], 63 - (first - 1) % 64);
            let count = ((*word << above).leading_ones() as usize).min(first - start);
            first -= count;
            *word &= !(ones(count) << (first % 64));
            if above + count < 64 || first == start {
                return first..last + 1;
            }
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

#[inline(always)]
fn ones(count: usize) -> u64 {
    u64::MAX.unbounded_shr(64 - count as u32)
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

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|word| self.bits.words[word] = 0);
    }

    /// Makes runs come out in rising order.
    pub fn sort(&mut self) {
        self.used.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// Removes a run of members, which stops at `end(first)` if not before.
    #[inline(always)]
    pub fn take_run(&mut self, end: impl FnOnce(usize) -> usize) -> Option<Range<usize>> {
        while self.bits.words[*self.used.last()?] == 0 {
            self.used.pop();
        }
        let first = self.bits.first_from(self.used.last()? * 64)?;
        Some(self.bits.take_rising(first, end(first)))
    }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;

    use super::*;

    #[test]
    fn runs_stop_at_gaps_and_limits() {
        for (gap, limit) in [(0, 199), (63, 130), (64, 128), (127, 70), (150, 191)] {
            let mut bits = Bits::new(200);
            bits.fill();
            bits.remove(gap);
            let mut other = bits.clone();
            let end = if gap > 3 { gap.min(limit) } else { limit };
            assert_eq!(
                (bits.take_rising(3, limit), bits.first_from(3)),
                (3..end, Some(end + usize::from(end == gap)))
            );
            let start = (gap + 1).max(limit - 60);
            assert_eq!(
                (other.take_falling(limit - 60, 198), other.first_from(start)),
                (start..199, Some(199))
            );
        }
    }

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
            let mut drained = Vec::new();
            bits.drain(|index| drained.push(index));
            assert!(drained == members && bits.is_empty());
        }
    }
}
