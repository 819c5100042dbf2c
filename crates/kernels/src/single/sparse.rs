//! Vectors kept as their entries that matter.

use std::iter::zip;

use fearless_simd::{f32x8, prelude::*, u32x8};

use crate::vectorized;

const STEP: usize = 8;

/// Some entries of a vector, each with its index.
#[derive(Clone, Debug, Default)]
pub struct Sparse {
    /// Both lists keep their room beyond `len`, so that whole registers can be stored.
    indices: Vec<u32>,
    values: Vec<f32>,
    len: usize,
}

impl Sparse {
    /// The indices of the entries.
    #[inline(always)]
    pub fn indices(&self) -> &[u32] {
        &self.indices[..self.len]
    }

    /// The entries.
    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        &self.values[..self.len]
    }

    /// The entries, to change.
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values[..self.len]
    }

    /// The indices, and the entries to change.
    #[inline(always)]
    pub fn split_mut(&mut self) -> (&[u32], &mut [f32]) {
        (&self.indices[..self.len], &mut self.values[..self.len])
    }

    /// Each index with its entry.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, f32)> + Clone {
        zip(self.indices(), self.values()).map(|(&index, &value)| (index as usize, value))
    }

    /// How many entries there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Removes them all.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds an entry at the end.
    #[inline(always)]
    pub fn push(&mut self, index: usize, value: f32) {
        self.make_room(self.len + 1);
        (self.indices[self.len], self.values[self.len]) = (index as u32, value);
        self.len += 1;
    }

    #[inline(always)]
    fn make_room(&mut self, room: usize) {
        if self.indices.len() < room {
            self.indices.resize(room, 0);
            self.values.resize(room, 0.0);
        }
    }

    /// Becomes the entries of `dense` that are not 0.
    pub fn keep_nonzero(&mut self, dense: &[f32]) {
        self.make_room(dense.len());
        self.len = vectorized!(simd => {
            let (indices, values) = (&mut self.indices[..dense.len()], &mut self.values[..dense.len()]);
            let (steps, rest) = dense.as_chunks::<STEP>();
            let (mut places, mut len) = (u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]), 0u32);
            for step in steps {
                let (step, room) = (f32x8::load_array_ref(simd, step), len as usize..len as usize + STEP);
                let kept = step.simd_ne(0.0);
                places.compress(kept).store_slice(&mut indices[room.clone()]);
                f32x8::from_bits(step.to_bits().compress(kept)).store_slice(&mut values[room]);
                len += kept.to_bitmask().count_ones();
                places += STEP as u32;
            }
            let mut len = len as usize;
            for (index, &value) in zip(steps.len() * STEP.., rest) {
                (indices[len], values[len]) = (index as u32, value);
                len += usize::from(value != 0.0);
            }
            len
        });
    }

    /// Becomes the entries of `dense` that reach `least`. It is fast if they are few.
    #[inline(always)]
    pub(super) fn keep_from<S: Simd>(&mut self, simd: S, dense: &[f32], least: f32) {
        self.clear();
        let (steps, rest) = dense.as_chunks::<STEP>();
        for (word, steps) in steps.chunks(64 / STEP).enumerate() {
            let mut marks = 0;
            for (at, step) in steps.iter().enumerate() {
                marks |=
                    f32x8::load_array_ref(simd, step).simd_ge(least).to_bitmask() << (at * STEP);
            }
            while marks != 0 {
                let index = 64 * word + marks.trailing_zeros() as usize;
                self.push(index, dense[index]);
                marks &= marks - 1;
            }
        }
        self.extend(
            zip(steps.len() * STEP.., rest.iter().copied()).filter(|&(_, value)| value >= least),
        );
    }
}

impl Extend<(usize, f32)> for Sparse {
    #[inline]
    fn extend<I: IntoIterator<Item = (usize, f32)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(index, value)| self.push(index, value));
    }
}
