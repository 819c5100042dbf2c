//! Arithmetic on slices. Sums run in four lanes whatever the processor, so their bits do too.

use std::iter::zip;

use fearless_simd::{f64x8, prelude::*};

/// The least weight, relative to the largest, that a possible state can have.
///
/// It keeps an underflow apart from a true zero. The product of three such weights is still a
/// normal `f64`.
pub const FLOOR: f64 = 1e-100;

const LANES: usize = 4;

/// Combines `term(a[i], b[i])` over all `i`, lane by lane.
#[inline(always)]
pub fn fold(
    a: &[f64],
    b: &[f64],
    term: impl Fn(f64, f64) -> f64,
    start: f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (a_lanes, a_rest) = a.as_chunks::<LANES>();
    let (b_lanes, b_rest) = b[..a.len()].as_chunks::<LANES>();
    let mut total = start;
    if !a_lanes.is_empty() {
        let mut lanes = [start; LANES];
        for (a, b) in zip(a_lanes, b_lanes) {
            for lane in 0..LANES {
                lanes[lane] = combine(lanes[lane], term(a[lane], b[lane]));
            }
        }
        total = combine(combine(lanes[0], lanes[2]), combine(lanes[1], lanes[3]));
    }
    for (&a, &b) in zip(a_rest, b_rest) {
        total = combine(total, term(a, b));
    }
    total
}

/// The larger of two numbers, in one instruction. Unlike [`f64::max`] it makes no promise on NaN.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The smaller of two numbers; see [`larger`].
#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The sum of the entries.
#[inline(always)]
pub fn sum(a: &[f64]) -> f64 {
    // Adding -0.0 changes no number, so the compiler drops that addition.
    fold(a, a, |a, _| a, -0.0, |a, b| a + b)
}

/// The dot product.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    fold(a, b, |a, b| a * b, -0.0, |a, b| a + b)
}

/// The largest entry.
#[inline(always)]
pub fn max(a: &[f64]) -> f64 {
    fold(a, a, |a, _| a, f64::NEG_INFINITY, larger)
}

/// The smallest entry.
#[inline(always)]
pub fn min(a: &[f64]) -> f64 {
    fold(a, a, |a, _| a, f64::INFINITY, smaller)
}

/// The largest difference between corresponding entries, or NaN if any is NaN.
#[inline(always)]
pub fn largest_gap(a: &[f64], b: &[f64]) -> f64 {
    // As integers, the bits of NaN are the greatest.
    let gap = |(a, b): (&f64, &f64)| (a - b).abs().to_bits().cast_signed();
    f64::from_bits(zip(a, b).map(gap).fold(0, i64::max).cast_unsigned())
}

/// [`largest_gap`] for long vectors, where comparing floats beats comparing integers.
#[inline(always)]
pub fn largest_gap_wide<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) =
        (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let (mut most, mut total) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (a, b) in zip(a_lanes, b_lanes) {
        let gaps = (f64x8::load_array_ref(simd, a) - f64x8::load_array_ref(simd, b)).abs();
        (most, total) = (most.max(gaps), total + gaps);
    }
    let rest = largest_gap(a_rest, b_rest);
    if (total.reduce_sum() + rest).is_nan() { f64::NAN } else { larger(most.reduce_max(), rest) }
}

/// The index of the first largest entry.
#[inline(always)]
pub fn argmax(a: &[f64]) -> usize {
    let best = max(a);
    a.iter().position(|&value| value == best).unwrap_or(0)
}

/// `a = b`, without the call to `memcpy` that would dwarf a short copy.
#[inline(always)]
pub fn copy(a: &mut [f64], b: &[f64]) {
    match (a, b) {
        ([a0, a1], &[b0, b1]) => (*a0, *a1) = (b0, b1),
        ([a0, a1, a2], &[b0, b1, b2]) => (*a0, *a1, *a2) = (b0, b1, b2),
        ([a0, a1, a2, a3], &[b0, b1, b2, b3]) => (*a0, *a1, *a2, *a3) = (b0, b1, b2, b3),
        (a, b) if a.len() > PIECE => copy_long(a, b),
        (a, b) => a.copy_from_slice(b),
    }
}

/// On more bytes than this, the C library uses instructions that some processors run ten times
/// slower at unlucky addresses.
const PIECE: usize = 2048 / size_of::<f64>();

#[inline(never)]
fn copy_long(a: &mut [f64], b: &[f64]) {
    assert_eq!(a.len(), b.len());
    zip(a.chunks_mut(PIECE), b.chunks(PIECE)).for_each(|(a, b)| a.copy_from_slice(b));
}

/// Sets every entry, as fast as the processor stores.
#[inline]
pub fn fill(a: &mut [f64], value: f64) {
    if a.len() <= 32 {
        return a.fill(value);
    }
    crate::vectorized!(_simd => a.fill(std::hint::black_box(value)));
}

/// `a *= b`, entry by entry.
#[inline(always)]
pub fn multiply(a: &mut [f64], b: &[f64]) {
    let b = &b[..a.len()];
    zip(a, b).for_each(|(a, b)| *a *= b);
}

/// `a *= factor`.
#[inline(always)]
pub fn scale(a: &mut [f64], factor: f64) {
    a.iter_mut().for_each(|a| *a *= factor);
}

/// `a += factor * b`.
#[inline(always)]
pub fn add_scaled(a: &mut [f64], factor: f64, b: &[f64]) {
    let b = &b[..a.len()];
    zip(a, b).for_each(|(a, b)| *a += factor * b);
}

/// Raises a positive number to at least [`FLOOR`], and leaves a zero alone.
#[inline(always)]
pub fn floored(value: f64) -> f64 {
    if value > 0.0 { larger(value, FLOOR) } else { 0.0 }
}

/// Scales weights to sum to 1, [`floored`]. If all are zero it makes them uniform and returns false.
#[inline(always)]
pub fn normalize(weights: &mut [f64]) -> bool {
    let total = sum(weights);
    if total > 0.0 {
        let factor = 1.0 / total;
        weights.iter_mut().for_each(|weight| *weight = floored(*weight * factor));
    } else {
        weights.fill(1.0 / weights.len() as f64);
    }
    total > 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_match_closed_forms_at_every_length() {
        for length in 1..20 {
            let a: Vec<f64> = (1..=length).map(f64::from).collect();
            let n = f64::from(length);
            assert_eq!(sum(&a), n * (n + 1.0) / 2.0);
            assert_eq!(dot(&a, &a), n * (n + 1.0) * (2.0 * n + 1.0) / 6.0);
            assert_eq!((min(&a), max(&a), argmax(&a)), (1.0, n, a.len() - 1));
        }
    }

    #[test]
    fn no_gap_hides_a_nan() {
        for (length, at) in (1..20).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let (mut a, b) = (vec![1.5; length], vec![1.0; length]);
            let gaps = |a: &[f64]| {
                [largest_gap(a, &b), crate::vectorized!(simd => largest_gap_wide(simd, a, &b))]
            };
            a[at] = -2.0;
            assert_eq!(gaps(&a), [3.0; 2]);
            a[at] = -f64::NAN;
            assert!(gaps(&a).iter().all(|gap| gap.is_nan()));
        }
    }

    #[test]
    fn normalizing_keeps_a_zero_apart_from_an_underflow() {
        let mut weights = [0.0, 1e-300, 4.0];
        assert!(normalize(&mut weights));
        assert_eq!(weights, [0.0, FLOOR, 1.0]);
        assert!(!normalize(&mut [0.0, 0.0]));
    }
}
