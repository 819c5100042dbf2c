//! The largest few of many numbers, with hardly a branch that depends on them.
//!
//! The numbers are dealt into a few groups. The k-th largest of the groups' maxima is a floor that
//! little more than k numbers reach, and those are put in order by counting who beats whom.

use std::iter::zip;

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::{LANES, Sparse};
use crate::vectorized;

/// Counting is quadratic, so a longer list is sorted.
const MOST_COUNTED: usize = 256;

/// Working space for [`Ranking::top`].
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    maxima: Vec<[f32; LANES]>,
    candidates: Sparse,
    padded: Vec<[f32; LANES]>,
    ordered: Vec<(usize, f32)>,
}

impl Ranking {
    /// The `count` largest of `values`, which must not be NaN, each with its index: the largest
    /// first, and of equals the earlier.
    pub fn top(&mut self, values: &[f32], count: usize) -> &[(usize, f32)] {
        self.shortlist(values, values, count);
        self.best(count)
    }

    /// The first half of [`top`](Self::top), for values known only to lie between `low` and `high`:
    /// all that can be among the largest, to be corrected.
    pub fn shortlist(&mut self, low: &[f32], high: &[f32], count: usize) -> &mut Sparse {
        vectorized!(simd => {
            let floor = self.floor(simd, low, count);
            self.candidates.keep_from(simd, high, floor);
        });
        &mut self.candidates
    }

    /// The second half: the `count` largest of the shortlist.
    pub fn best(&mut self, count: usize) -> &[(usize, f32)] {
        vectorized!(simd => self.order(simd));
        &self.ordered[..count.min(self.candidates.len())]
    }

    /// A number that at least `count` of the values reach.
    #[inline(always)]
    fn floor<S: Simd>(&mut self, simd: S, values: &[f32], count: usize) -> f32 {
        let lanes = values.as_chunks::<LANES>().0;
        let groups = (2 * count).div_ceil(LANES);
        if !(1..=lanes.len()).contains(&groups) || count > MOST_COUNTED {
            return f32::NEG_INFINITY;
        }
        self.maxima.clear();
        for group in 0..groups {
            let mut most = f32x16::load_array_ref(simd, &lanes[group]);
            for lanes in lanes[group..].iter().step_by(groups) {
                most = most.max(f32x16::load_array_ref(simd, lanes));
            }
            self.maxima.push(most.to_array());
        }
        let mut floor = f32x16::splat(simd, f32::NEG_INFINITY);
        for own in &self.maxima {
            let own = f32x16::load_array_ref(simd, own);
            let mut reached = i32x16::splat(simd, 0);
            for &other in self.maxima.as_flattened() {
                reached -= own.simd_le(other).to_vector();
            }
            floor = reached.simd_ge(count as i32).select(floor.max(own), floor);
        }
        floor.reduce_max()
    }

    #[inline(always)]
    fn order<S: Simd>(&mut self, simd: S) {
        let Ranking { candidates, padded, ordered, .. } = self;
        let values = candidates.values();
        if values.len() > MOST_COUNTED {
            ordered.clear();
            ordered.extend(candidates.iter());
            // Adding 0 makes −0 equal to 0.
            return ordered.sort_by(|a, b| (b.1 + 0.0).total_cmp(&(a.1 + 0.0)));
        }
        ordered.resize(ordered.len().max(values.len()), (0, 0.0));
        padded.resize(values.len().div_ceil(LANES), [0.0; LANES]);
        padded.as_flattened_mut()[..values.len()].copy_from_slice(values);
        let mut entries = candidates.iter();
        let mut places = i32x16::from_fn(simd, |lane| lane as i32);
        for own in &*padded {
            let own = f32x16::load_array_ref(simd, own);
            let mut beaten = i32x16::splat(simd, 0);
            for (place, &other) in zip(0.., values) {
                let tied = own.simd_eq(other) & places.simd_gt(place);
                beaten -= (own.simd_lt(other) | tied).to_vector();
            }
            for (rank, entry) in zip(beaten.to_array(), &mut entries) {
                ordered[rank as usize] = entry;
            }
            places += LANES as i32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn the_top_is_the_start_of_a_stable_sort() {
        let mut ranking = Ranking::default();
        for case in 0..3000 {
            let mut random = Key::new(case).stream();
            let length = 1 + random.draw().below(700);
            let count = 1 + random.draw().below([3, 40, 800][case as usize % 3]);
            let levels = [1, 5, 1 << 20][random.draw().below(3)];
            let values: Vec<_> =
                (0..length).map(|_| random.draw().below(levels) as f32 - 3.0).collect();
            let mut sorted: Vec<_> = values.iter().copied().enumerate().collect();
            sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
            assert_eq!(ranking.top(&values, count), &sorted[..count.min(length)]);
        }
    }
}
