//! Weights too many for the cache, of which only the best few products matter.
//!
//! Multiplying is bound by the bytes read. So a sketch with a byte for each weight gives every
//! product to within a known error, and only those that may be among the best are worked out
//! exactly. Those have the bits that [`Weights`](super::Weights) gives.

use std::{
    iter::{repeat_n, zip},
    sync::Arc,
};

use fearless_simd::{f32x4, f32x16, i16x16, prelude::*};

use super::{LANES, Sparse};
use crate::vectorized;

/// Exact products that are worked out side by side, so that none waits for its last term.
const ABREAST: usize = 8;
/// Rows of the sketch that are read side by side.
const STREAMS: usize = 6;
/// Rows whose sums share 16 bits. More would leave each too few.
const PILE: usize = 16 * STREAMS;
/// How far a unit's weights may grow before they are sketched anew.
const HEADROOM: f32 = 1.25;

/// The weights of some units on some inputs, with their sketch. Copies share both until one changes.
#[derive(Clone, Debug)]
pub struct Sketched {
    /// A row per unit.
    exact: Arc<[f32]>,
    /// A row per input. A weight is within half a step of its unit's middle plus its byte in steps.
    sketch: Arc<[Chunk]>,
    middles: Vec<f32>,
    steps: Vec<f32>,
    inputs: usize,
    /// Room for the sums of a pile, and of all piles.
    sums: Vec<[i16; LANES]>,
    totals: Vec<[f32; LANES]>,
}

/// The bytes of 32 units. Each word is one of the first half, plus 256 times one of the last.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
struct Chunk([i16; LANES]);

/// A small number plus this has its nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The nearest integer to a small number, modulo 2¹⁶, in one addition.
#[inline(always)]
fn rounded(value: f32) -> i16 {
    (value + ROUNDER).to_bits() as i16
}

impl Sketched {
    /// Weights of 0.
    pub fn new(inputs: usize, units: usize) -> Self {
        let width = units.div_ceil(2 * LANES);
        Sketched {
            exact: repeat_n(0.0, units * inputs).collect(),
            sketch: repeat_n(Chunk::default(), inputs * width).collect(),
            middles: vec![0.0; units],
            steps: vec![f32::MIN_POSITIVE; units],
            inputs,
            sums: vec![[0; LANES]; 2 * width],
            totals: vec![[0.0; LANES]; 2 * width],
        }
    }

    /// How many inputs there are, and how many units.
    pub fn shape(&self) -> (usize, usize) {
        (self.inputs, self.steps.len())
    }

    /// The weights of one unit.
    #[inline(always)]
    pub fn unit(&self, unit: usize) -> &[f32] {
        &self.exact[unit * self.inputs..][..self.inputs]
    }

    /// Gives each weight of a unit the value that `change` returns for its input and old value.
    pub fn change(&mut self, unit: usize, change: impl Fn(usize, f32) -> f32) {
        let weights = &mut Arc::make_mut(&mut self.exact)[unit * self.inputs..][..self.inputs];
        weights.iter_mut().enumerate().for_each(|(input, old)| *old = change(input, *old));
        self.sketch_anew(unit);
    }

    /// Adds `gain · input` to the weights of a unit.
    pub fn add(&mut self, unit: usize, gain: f32, input: &Sparse) {
        if !self.sketch_each(unit, input.iter(), |weight, value| *weight += gain * value) {
            self.sketch_anew(unit);
        }
    }

    fn sketch_anew(&mut self, unit: usize) {
        // As integers, which vectorize, the bits of numbers of one sign are in their order.
        let largest = |sign: f32| {
            let bits = self.unit(unit).iter().map(|weight| (sign * weight).to_bits().cast_signed());
            HEADROOM * f32::from_bits(vectorized!(_simd => bits.fold(0, i32::max)).cast_unsigned())
        };
        let (above, below) = (largest(1.0), largest(-1.0));
        let step = (above / 253.0 + below / 253.0).max(f32::MIN_POSITIVE);
        (self.steps[unit], self.middles[unit]) =
            (step, step * ((above / 2.0 - below / 2.0) / step).round());
        self.sketch_each(unit, (0..self.inputs).map(|input| (input, ())), |_, ()| {});
    }

    /// Changes some weights of a unit, and their bytes. Returns whether those could hold them.
    #[inline(always)]
    fn sketch_each<T>(
        &mut self,
        unit: usize,
        inputs: impl Iterator<Item = (usize, T)>,
        change: impl Fn(&mut f32, T),
    ) -> bool {
        let (lane, is_upper) = (unit % LANES, unit % (2 * LANES) >= LANES);
        let (sketch, width) =
            (&mut Arc::make_mut(&mut self.sketch)[unit / (2 * LANES)..], self.sums.len() / 2);
        let weights = &mut Arc::make_mut(&mut self.exact)[unit * self.inputs..][..self.inputs];
        // The middle is a whole number of steps, so one addition takes it off and rounds.
        let per_step = 1.0 / self.steps[unit];
        let (shift, mut furthest) = (ROUNDER - (self.middles[unit] * per_step).round(), 0);
        for (input, by) in inputs {
            change(&mut weights[input], by);
            let byte =
                (weights[input] * per_step + shift).to_bits().wrapping_sub(ROUNDER.to_bits());
            furthest = furthest.max(byte.wrapping_add(127));
            let (word, byte) = (&mut sketch[input * width].0[lane], i16::from(byte as i8));
            let lower = i16::from(*word as i8);
            *word = if is_upper {
                (byte << 8).wrapping_add(lower)
            } else {
                word.wrapping_sub(lower).wrapping_add(byte)
            };
        }
        furthest <= 2 * 127
    }

    /// For each unit: its factor times its weights · `input`, and the most by which that is off.
    pub fn estimate(
        &mut self,
        input: &Sparse,
        factors: &[f32],
        products: &mut [f32],
        errors: &mut [f32],
    ) {
        let (total, lost, error) = vectorized!(simd => self.add_piles(simd, input));
        let (units, totals) = (self.steps.len(), self.totals.as_flattened());
        let (middles, steps, totals) = (&self.middles[..units], &self.steps[..], &totals[..units]);
        let (products, errors) = (&mut products[..units], &mut errors[..units]);
        vectorized!(_simd => for (unit, factor) in factors[..units].iter().enumerate() {
            let (middle, step) = (middles[unit], steps[unit]);
            products[unit] = factor * (middle * total + step * (totals[unit] + lost));
            errors[unit] = factor * step * error;
        });
    }

    /// Makes the totals the products of `input` with the bytes. Returns the sum of its values, and
    /// in steps what the totals have lost on average and the most by which they are then off.
    #[inline(always)]
    fn add_piles<S: Simd>(&mut self, simd: S, input: &Sparse) -> (f32, f32, f32) {
        self.totals.fill([0.0; LANES]);
        let (mut total, mut lost, mut error) = (0.0, 0.0, 0.0);
        // A byte is off by half a step, and the exact product has its own rounding.
        let off = 0.51 + 512.0 * f32::EPSILON * input.len() as f32;
        for (indices, values) in zip(input.indices().chunks(PILE), input.values().chunks(PILE)) {
            let (sum, size, grain) = self.add_pile(simd, indices, values);
            // A term loses up to a grain, and rounding its input a quarter either way.
            let grains = grain * indices.len() as f32;
            total += sum;
            lost += grains / 2.0;
            error += 0.76 * grains + off * size;
        }
        (total, lost, error)
    }

    /// Adds the bytes of some rows, each times its value, to the totals. Returns the sum of the
    /// values, that of their sizes, and the least that a term can tell apart.
    #[inline(always)]
    fn add_pile<S: Simd>(&mut self, simd: S, indices: &[u32], values: &[f32]) -> (f32, f32, f32) {
        let (mut padded, mut starts, mut scaled) = ([0.0; PILE], [0; PILE], [0; PILE]);
        let sums = self.sums.as_chunks_mut::<2>().0;
        padded[..values.len()].copy_from_slice(values);
        zip(&mut starts, indices).for_each(|(start, index)| *start = index * sums.len() as u32);
        let (sum, size, largest) = measure(simd, &padded);
        // A term is the upper half of a product of 16-bit numbers, and their sum must fit too.
        let scale = 64_000.0 / size.max(2.0 * largest).max(1e-20);
        zip(&mut scaled, padded).for_each(|(scaled, value)| *scaled = rounded(scale * value));
        sums.fill([[0; LANES]; 2]);
        let streams = zip(starts.as_chunks().0, scaled.as_chunks().0);
        for (&starts, &scaled) in streams.take(indices.len().div_ceil(STREAMS)) {
            add_rows(simd, &self.sketch, starts, scaled, sums);
        }
        let grain = 256.0 / scale;
        for (totals, &[lower, both]) in zip(self.totals.as_chunks_mut().0, &*sums) {
            let (lower, both) = (floats(simd, lower), floats(simd, both));
            for (total, sum) in zip::<&mut [_; 2], _>(totals, [lower, both - lower * (1.0 / 256.0)])
            {
                sum.mul_add(grain, f32x16::load_array_ref(simd, total)).store_array(total);
            }
        }
        (sum, size, grain)
    }

    /// `sums[unit]` = the unit's weights · `input`, for each of `units`.
    pub fn apply_to(&self, units: &[u32], input: &Sparse, sums: &mut [f32]) {
        vectorized!(simd => for units in units.chunks(ABREAST) {
            let mut rows = [self.unit(units[0] as usize); ABREAST];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = self.unit(units[at.min(units.len() - 1)] as usize);
            }
            // Vectors, so that a sum is fused exactly where the dense product's is.
            let mut running = [f32x4::splat(simd, 0.0); ABREAST];
            for (index, value) in input.iter() {
                for at in 0..ABREAST {
                    running[at] = f32x4::splat(simd, rows[at][index]).mul_add(value, running[at]);
                }
            }
            for (&unit, sum) in zip(units, running) {
                sums[unit as usize] = sum.to_array()[0];
            }
        });
    }
}

/// The sum of some numbers, that of their sizes, and the largest size.
#[inline(always)]
fn measure<S: Simd>(simd: S, values: &[f32; PILE]) -> (f32, f32, f32) {
    let [mut sum, mut size, mut largest] = [f32x16::splat(simd, 0.0); 3];
    for values in values.as_chunks().0 {
        let values = f32x16::load_array_ref(simd, values);
        (sum, size, largest) = (sum + values, size + values.abs(), largest.max(values.abs()));
    }
    (sum.reduce_sum(), size.reduce_sum(), largest.reduce_max())
}

#[inline(always)]
fn add_rows<S: Simd>(
    simd: S,
    sketch: &[Chunk],
    starts: [u32; STREAMS],
    values: [i16; STREAMS],
    sums: &mut [[[i16; LANES]; 2]],
) {
    let mut rows: [&[Chunk]; STREAMS] = [&[]; STREAMS];
    for (row, start) in zip(&mut rows, starts) {
        *row = &sketch[start as usize..start as usize + sums.len()];
    }
    for at in 0..sums.len() {
        let mut running = sums[at].map(|sums| i16x16::load_array(simd, sums));
        for row in 0..STREAMS {
            let words = i16x16::load_array_ref(simd, &rows[row][at].0);
            running[0] += upper_product(words << 8, values[row]);
            running[1] += upper_product(words, values[row]);
        }
        sums[at] = [running[0].to_array(), running[1].to_array()];
    }
}

#[inline(always)]
fn floats<S: Simd>(simd: S, words: [i16; LANES]) -> f32x16<S> {
    let (low, high) = i16x16::load_array(simd, words).widen();
    low.combine(high).to_float()
}

/// One instruction, once compiled.
#[inline(always)]
fn upper_product<S: Simd>(words: i16x16<S>, factor: i16) -> i16x16<S> {
    let mut lanes = words.to_array();
    for lane in &mut lanes {
        *lane = ((i32::from(*lane) * i32::from(factor)) >> 16) as i16;
    }
    i16x16::load_array(words.simd, lanes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, single::Weights};

    #[test]
    fn estimates_keep_their_bound_and_exact_products_their_bits() {
        let mut closest = 0.0f32;
        for case in 0..300 {
            let mut random = Key::new(case).stream();
            let (inputs, units) =
                (1 + random.draw().below([4, 300][case as usize % 2]), 1 + random.draw().below(70));
            let (offset, size) = (
                [0.0, 0.5, 1.0][random.draw().below(3)],
                [1e-12, 1.0, 1e12][random.draw().below(3)],
            );
            let mut draw =
                || (random.draw().uniform() as f32).powi([1, 8][case as usize / 2 % 2]) - offset;
            let (mut sketched, mut plain) =
                (Sketched::new(inputs, units), Weights::new(inputs, units));
            let (mut input, mut gains) = (Sparse::default(), Sparse::default());
            for unit in (0..3 * units).map(|turn| turn % units) {
                let dense: Vec<_> =
                    (0..inputs).map(|_| if draw() + offset < 0.1 { 0.0 } else { draw() }).collect();
                input.keep_nonzero(&dense);
                gains.clear();
                gains.push(unit, size * draw());
                sketched.add(unit, gains.values()[0], &input);
                plain.add(&gains, &input);
            }
            let [mut rough, mut errors, mut exact, mut expected] =
                [(); 4].map(|()| vec![0.0; Weights::width_for(units)]);
            sketched.estimate(&input, &vec![2.0; units], &mut rough, &mut errors);
            sketched.apply_to(&(0..units as u32).rev().collect::<Vec<_>>(), &input, &mut exact);
            plain.apply(&input, &mut expected);
            assert_eq!(exact, expected);
            for unit in 0..units {
                let error = (rough[unit] - 2.0 * exact[unit]).abs();
                assert!(error <= errors[unit], "case {case}: {error} of {}", errors[unit]);
                closest = closest.max(error / errors[unit]);
            }
        }
        assert!(closest > 0.9, "the bound is loose: {closest}");
    }
}
