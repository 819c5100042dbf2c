//! Arithmetic in single precision, for weights so many that memory traffic sets the speed.
//!
//! Each function here chooses the instruction set itself, since it does enough work to pay for it.

mod rank;
mod sketched;
mod sparse;
mod weights;

use std::iter::zip;

use fearless_simd::{f32x16, prelude::*};
pub use rank::Ranking;
pub use sketched::Sketched;
pub use sparse::Sparse;
pub use weights::Weights;

use crate::vectorized;

const LANES: usize = 16;

/// A weight below this becomes 0 as it decays, before its square is subnormal and slow.
const NEGLIGIBLE: f32 = 1e-18;

/// 0 in place of a negligible number.
#[inline(always)]
pub fn flushed(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

/// The dot product.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorized!(simd => {
        // Four sums, so that none waits for the last.
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        let (a_lanes, a_rest) = a.as_chunks::<LANES>();
        let (b_lanes, b_rest) = b[..a.len()].as_chunks::<LANES>();
        let (a_fours, a_lanes) = a_lanes.as_chunks::<4>();
        let (b_fours, b_lanes) = b_lanes.as_chunks::<4>();
        for (a, b) in zip(a_fours, b_fours) {
            for at in 0..4 {
                let a = f32x16::load_array_ref(simd, &a[at]);
                sums[at] = a.mul_add(f32x16::load_array_ref(simd, &b[at]), sums[at]);
            }
        }
        for (a, b) in zip(a_lanes, b_lanes) {
            let a = f32x16::load_array_ref(simd, a);
            sums[0] = a.mul_add(f32x16::load_array_ref(simd, b), sums[0]);
        }
        let total = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
        zip(a_rest, b_rest).fold(total, |total, (a, b)| total + a * b)
    })
}

/// Subtracts the mean from every entry.
pub fn centre(a: &mut [f32]) {
    vectorized!(simd => {
        let (lanes, rest) = a.as_chunks::<LANES>();
        let mut sums = f32x16::splat(simd, 0.0);
        for lanes in lanes {
            sums += f32x16::load_array_ref(simd, lanes);
        }
        let mean = (sums.reduce_sum() + rest.iter().sum::<f32>()) / a.len() as f32;
        a.iter_mut().for_each(|a| *a -= mean);
    });
}

/// Whether two vectors of one length are equal.
pub fn equal(a: &[f32], b: &[f32]) -> bool {
    vectorized!(_simd => zip(a, b).fold(0, |differ, (a, b)| differ | (a.to_bits() ^ b.to_bits())) == 0)
}

/// `a *= factor`.
pub fn scale(a: &mut [f32], factor: f32) {
    vectorized!(_simd => a.iter_mut().for_each(|a| *a *= factor));
}

/// `a *= b`, entry by entry.
pub fn multiply(a: &mut [f32], b: &[f32]) {
    vectorized!(_simd => zip(&mut *a, b).for_each(|(a, b)| *a *= b));
}

/// `a = keep · a + gain · b`.
pub fn blend(keep: f32, a: &mut [f32], gain: f32, b: &[f32]) {
    vectorized!(_simd => zip(&mut *a, b).for_each(|(a, b)| *a = flushed(keep * *a + gain * b)));
}

/// Moves `low` down and `high` up from `low` by `factor · errors`, and a little more for rounding.
pub fn bracket(low: &mut [f32], high: &mut [f32], factor: f32, errors: &[f32]) {
    vectorized!(_simd => for ((low, high), error) in zip(zip(&mut *low, &mut *high), errors) {
        let reach = factor * error + 8.0 * f32::EPSILON * low.abs();
        (*low, *high) = (*low - reach, *low + reach);
    });
}

/// For each column of a matrix with its rows end to end: its product with `mix`, over its length.
/// Each row counts as scaled by its entry in `factors`, which those of `mix` already hold.
pub fn column_cosines(rows: &[f32], factors: &[f32], mix: &Sparse, cosines: &mut [f32]) {
    #[inline(always)]
    fn some<const N: usize>(
        rows: &[f32],
        factors: &[f32],
        mix: &Sparse,
        width: usize,
        cosines: &mut [f32; N],
    ) {
        let (mut squares, mut products) = ([0.0; N], [0.0; N]);
        for (row, &factor) in factors.iter().enumerate() {
            for (square, weight) in zip(&mut squares, &rows[row * width..row * width + N]) {
                *square += (factor * weight) * (factor * weight);
            }
        }
        for (row, gain) in mix.iter() {
            for (product, weight) in zip(&mut products, &rows[row * width..row * width + N]) {
                *product = flushed(*product + gain * weight);
            }
        }
        for at in 0..N {
            cosines[at] = over_root(products[at], squares[at]);
        }
    }
    const WIDE: usize = 40;
    let width = cosines.len();
    vectorized!(_simd => {
        let (wide, rest) = cosines.as_chunks_mut::<WIDE>();
        for (at, cosines) in wide.iter_mut().enumerate() {
            some(&rows[at * WIDE..], factors, mix, width, cosines);
        }
        for (at, cosine) in zip(wide.len() * WIDE.., rest) {
            some(&rows[at..], factors, mix, width, std::array::from_mut(cosine));
        }
    });
}

#[inline(always)]
fn over_root(a: f32, square: f32) -> f32 {
    if square > 0.0 { a / square.sqrt() } else { 0.0 }
}

/// `a /= √squares`, and 0 where that is 0.
pub fn divide_by_roots(a: &mut [f32], squares: &[f32]) {
    vectorized!(_simd => for (a, &square) in zip(&mut *a, squares) {
        *a = over_root(*a, square);
    });
}

/// `a = √|a|`, with the sign kept.
pub fn root(a: &mut [f32]) {
    vectorized!(_simd => a.iter_mut().for_each(|a| *a = a.abs().sqrt().copysign(*a)));
}

/// Copies double precision into single.
pub fn narrow(to: &mut [f32], from: &[f64]) {
    vectorized!(_simd => zip(&mut *to, from).for_each(|(to, &from)| *to = from as f32));
}

/// Copies single precision into double.
pub fn widen(to: &mut [f64], from: &[f32]) {
    vectorized!(_simd => zip(&mut *to, from).for_each(|(to, &from)| *to = from.into()));
}

/// `a += factor · b`, from double precision.
pub fn add_narrowed(a: &mut [f32], factor: f32, b: &[f64]) {
    vectorized!(_simd => zip(&mut *a, b).for_each(|(a, &b)| *a += factor * b as f32));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_match_closed_forms_at_every_length() {
        for length in 1..150 {
            let mut a: Vec<f32> = (1..=length).map(|i| i as f32).collect();
            let n = length as f32;
            assert_eq!(dot(&a, &a), n * (n + 1.0) * (2.0 * n + 1.0) / 6.0);
            centre(&mut a);
            assert_eq!(a[0], (1.0 - n) / 2.0);
        }
    }
}
