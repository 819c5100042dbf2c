//! A matrix with a row per input, so that an input of 0 costs nothing.
//!
//! Both products add each sum's terms in the order of the inputs, so they give the same bits.

use std::iter::zip;

use fearless_simd::{f32x16, prelude::*};

use super::{LANES, Sparse};
use crate::vectorized;

/// Rows that are read side by side: each is a stream that the processor fetches ahead.
const STREAMS: usize = 6;

/// The weights of some units on some inputs.
#[derive(Debug)]
pub struct Weights {
    entries: Vec<f32>,
    /// Where the first row starts, at the start of a cache line.
    start: usize,
    inputs: usize,
    width: usize,
}

/// A copy has its own place where a cache line starts.
impl Clone for Weights {
    fn clone(&self) -> Self {
        let (mut copy, count) = (Weights::new(self.inputs, self.width), self.inputs * self.width);
        copy.entries[copy.start..][..count].copy_from_slice(&self.entries[self.start..][..count]);
        copy
    }
}

impl Weights {
    /// How many inputs [`apply_to_many`](Self::apply_to_many) takes: their sums fill the registers.
    pub const MANY: usize = 6;

    /// Weights of 0.
    pub fn new(inputs: usize, units: usize) -> Self {
        let width = Self::width_for(units);
        let entries = vec![0.0f32; inputs * width + LANES];
        let start = entries.as_ptr().align_offset(LANES * size_of::<f32>()).min(LANES);
        Weights { entries, start, inputs, width }
    }

    /// The length of a row, and of the sums that the products write: `units`, rounded up.
    pub fn width_for(units: usize) -> usize {
        units.next_multiple_of(LANES)
    }

    /// The weights of all units on one input.
    #[inline(always)]
    pub fn row(&self, input: usize) -> &[f32] {
        &self.entries[self.start + input * self.width..][..self.width]
    }

    /// The weights of one unit, to change.
    pub fn unit_mut(&mut self, unit: usize) -> impl Iterator<Item = &mut f32> {
        self.entries[self.start + unit..].iter_mut().step_by(self.width).take(self.inputs)
    }

    /// Adds `gain · input` to the weights of each (unit, gain).
    pub fn add(&mut self, gains: &Sparse, input: &Sparse) {
        let (entries, width) = (&mut self.entries[self.start..], self.width);
        if let (&[unit], &[gain]) = (gains.indices(), gains.values()) {
            let weights = &mut entries[unit as usize..];
            return input.iter().for_each(|(index, value)| weights[index * width] += gain * value);
        }
        // A few rows at a time, from the last, which a product has left in cache.
        let (first_indices, indices) = input.indices().as_rchunks::<4>();
        let (first_values, values) = input.values().as_rchunks::<4>();
        for (&indices, &values) in zip(indices, values).rev() {
            add_to_rows(entries, indices.map(|index| index as usize * width), values, gains);
        }
        for (&index, &value) in zip(first_indices, first_values) {
            add_to_rows(entries, [index as usize * width], [value], gains);
        }
    }

    /// `sums[unit]` = the unit's weights · `input`.
    pub fn apply(&self, input: &Sparse, sums: &mut [f32]) {
        let sums = sums[..self.width].as_chunks_mut::<LANES>().0;
        let (indices, last_indices) = input.indices().as_chunks::<STREAMS>();
        let (values, last_values) = input.values().as_chunks::<STREAMS>();
        vectorized!(simd => {
            sums.fill([0.0; LANES]);
            for (&indices, &values) in zip(indices, values) {
                self.add_rows(simd, indices, values, sums);
            }
            for (&index, &value) in zip(last_indices, last_values) {
                self.add_rows(simd, [index], [value], sums);
            }
        });
    }

    #[inline(always)]
    fn add_rows<S: Simd, const N: usize>(
        &self,
        simd: S,
        indices: [u32; N],
        values: [f32; N],
        sums: &mut [[f32; LANES]],
    ) {
        let mut rows: [&[[f32; LANES]]; N] = [&[]; N];
        for (row, index) in zip(&mut rows, indices) {
            *row = &self.row(index as usize).as_chunks().0[..sums.len()];
        }
        for (at, sum) in sums.iter_mut().enumerate() {
            let mut running = f32x16::load_array_ref(simd, sum);
            for row in 0..N {
                running =
                    f32x16::load_array_ref(simd, &rows[row][at]).mul_add(values[row], running);
            }
            running.store_array(sum);
        }
    }

    /// [`apply`](Self::apply) for several dense inputs, with each weight read once for all.
    pub fn apply_to_many(&self, inputs: [&[f32]; Self::MANY], sums: [&mut [f32]; Self::MANY]) {
        let entries = self.entries[self.start..].as_chunks::<LANES>().0;
        let (count, steps) = (self.inputs, self.width / LANES);
        vectorized!(simd => {
            let [a, b, c, d, e, f] = inputs;
            let inputs = [&a[..count], &b[..count], &c[..count], &d[..count], &e[..count], &f[..count]];
            for step in 0..steps {
                let mut running = [f32x16::splat(simd, 0.0); Self::MANY];
                for index in 0..count {
                    let weights = f32x16::load_array_ref(simd, &entries[index * steps + step]);
                    for (running, input) in zip(&mut running, inputs) {
                        *running = weights.mul_add(input[index], *running);
                    }
                }
                for at in 0..Self::MANY {
                    running[at].store_slice(&mut sums[at][step * LANES..][..LANES]);
                }
            }
        });
    }

    /// `squares[input]` = Σ (`factors[unit]` · weight)² over the units.
    pub fn square_rows(&self, factors: &[f32], squares: &mut [f32]) {
        let factors = factors[..self.width].as_chunks::<LANES>().0;
        vectorized!(simd => for (input, square) in squares.iter_mut().enumerate() {
            let mut sums = f32x16::splat(simd, 0.0);
            for (weights, factors) in zip(self.row(input).as_chunks().0, factors) {
                let scaled = f32x16::load_array_ref(simd, weights) * f32x16::load_array_ref(simd, factors);
                sums = scaled.mul_add(scaled, sums);
            }
            *square = sums.reduce_sum();
        });
    }
}

#[inline(always)]
fn add_to_rows<const N: usize>(
    entries: &mut [f32],
    starts: [usize; N],
    values: [f32; N],
    gains: &Sparse,
) {
    for (unit, gain) in gains.iter() {
        for row in 0..N {
            entries[starts[row] + unit] += gain * values[row];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn both_products_match_the_definition_and_each_other_bit_for_bit() {
        for (inputs, units) in [(1, 1), (7, 16), (25, 33), (50, 100)] {
            let mut random = Key::new(units as u64).stream();
            let mut draw = || random.draw().uniform() as f32 - 0.3;
            let mut weights = Weights::new(inputs, units);
            (0..units).for_each(|unit| weights.unit_mut(unit).for_each(|weight| *weight = draw()));
            let dense: [Vec<f32>; 6] =
                std::array::from_fn(|_| (0..inputs).map(|_| draw().max(0.0)).collect());
            let mut together = [(); 6].map(|()| vec![0.0; Weights::width_for(units)]);
            weights.apply_to_many(
                dense.each_ref().map(|x| &x[..]),
                together.each_mut().map(|x| &mut x[..]),
            );
            for (dense, together) in zip(dense, together) {
                let (mut input, mut alone) = (Sparse::default(), vec![1.0; together.len()]);
                input.keep_nonzero(&dense);
                weights.apply(&input, &mut alone);
                assert_eq!(alone, together);
                for (unit, sum) in alone[..units].iter().enumerate() {
                    let expected: f32 =
                        dense.iter().enumerate().map(|(at, x)| weights.row(at)[unit] * x).sum();
                    assert!((sum - expected).abs() < 1e-5);
                }
            }
        }
    }
}
