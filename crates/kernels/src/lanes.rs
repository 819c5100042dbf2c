//! Vectors too short to fill a register, alone or four at a time in its lanes.

use std::ops::Mul;

use fearless_simd::{f64x2, f64x4, prelude::*};

/// Two to four numbers, `N` in all, in `PAIRS` registers.
#[derive(Clone, Copy, Debug)]
pub struct Short<S: Simd, const N: usize, const PAIRS: usize>([f64x2<S>; PAIRS]);

impl<S: Simd, const N: usize, const PAIRS: usize> Short<S, N, PAIRS> {
    /// The first `N` of `numbers`.
    #[inline(always)]
    pub fn load(simd: S, numbers: &[f64]) -> Self {
        const { assert!(2 <= N && N <= 4 && PAIRS == N.div_ceil(2)) };
        let mut pairs = [f64x2::from_slice(simd, &numbers[..2]); PAIRS];
        match N {
            2 => {}
            3 => pairs[PAIRS - 1] = f64x2::splat(simd, numbers[2]),
            _ => pairs[PAIRS - 1] = f64x2::from_slice(simd, &numbers[2..4]),
        }
        Short(pairs)
    }

    /// Overwrites the first `N` of `numbers`.
    #[inline(always)]
    pub fn store(self, numbers: &mut [f64]) {
        self.0[0].store_slice(&mut numbers[..2]);
        match N {
            2 => {}
            3 => numbers[2] = self.0[PAIRS - 1].to_array()[0],
            _ => self.0[PAIRS - 1].store_slice(&mut numbers[2..4]),
        }
    }

    /// Whether none is less than `least`, or NaN.
    #[inline(always)]
    pub fn all_reach(self, least: f64) -> bool {
        (self.0[0].simd_ge(least) & self.0[PAIRS - 1].simd_ge(least)).all_true()
    }

    /// Gives each of one to four vectors a lane.
    #[inline(always)]
    pub fn gather(vectors: &[Self]) -> Lanes<S, N> {
        let [a, b, c, d] = or_last(vectors.len());
        let ([a, b, c, d], last) =
            ([vectors[a].0, vectors[b].0, vectors[c].0, vectors[d].0], PAIRS - 1);
        let low = transpose(a[0].combine(b[0]), c[0].combine(d[0]));
        let high = transpose(a[last].combine(b[last]), c[last].combine(d[last]));
        let mut places = [low.0; N];
        places.copy_from_slice(&[low.0, low.1, high.0, high.1][..N]);
        Lanes(places)
    }
}

impl<S: Simd, const N: usize, const PAIRS: usize> Mul for Short<S, N, PAIRS> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, other: Self) -> Self {
        for pair in 0..PAIRS {
            self.0[pair] *= other.0[pair];
        }
        self
    }
}

/// Up to four vectors, a lane each, with a register for each place in them. Lanes that are left
/// over repeat the last vector.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd, const N: usize>(pub [f64x4<S>; N]);

impl<S: Simd> Lanes<S, 2> {
    /// Gives each of one to four pairs a lane, as [`Short::gather`] does.
    #[inline(always)]
    pub fn load(simd: S, pairs: &[[f64; 2]]) -> Self {
        if let Some(four) = pairs.first_chunk::<4>() {
            let (low, high) = four.as_flattened().split_at(4);
            let places = transpose(f64x4::from_slice(simd, low), f64x4::from_slice(simd, high));
            return Lanes([places.0, places.1]);
        }
        let [a, b, c, _] = or_last(pairs.len());
        let load = Short::<S, 2, 1>::load;
        Short::gather(&[load(simd, &pairs[a]), load(simd, &pairs[b]), load(simd, &pairs[c])])
    }
}

impl<S: Simd, const N: usize> Lanes<S, N> {
    /// Writes as many of the vectors as `numbers` has room for, end to end.
    #[inline(always)]
    pub fn store(self, numbers: &mut [f64]) {
        let low = transpose(self.0[0], self.0[1]);
        if N == 2 && numbers.len() == 8 {
            low.0.store_slice(&mut numbers[..4]);
            return low.1.store_slice(&mut numbers[4..]);
        }
        let high = transpose(self.0[2 % N], self.0[N - 1]);
        let ((a, b), (c, d)) = (low.0.split(), low.1.split());
        let ((e, f), (g, h)) = (high.0.split(), high.1.split());
        let vectors = [[a, e], [b, f], [c, g], [d, h]];
        for (lane, place) in or_last(numbers.len() / N).into_iter().enumerate() {
            Short::<S, N, 2>(vectors[lane]).store(&mut numbers[place * N..]);
        }
    }
}

/// The indices of four lanes, of which only `count` are in use.
#[inline(always)]
fn or_last(count: usize) -> [usize; 4] {
    [0, 1.min(count - 1), 2.min(count - 1), 3.min(count - 1)]
}

/// `[a₀ b₀ a₂ b₂]` and `[a₁ b₁ a₃ b₃]`, which compile to one instruction each.
#[inline(always)]
fn transpose<S: Simd>(a: f64x4<S>, b: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
    let (low, high) = a.interleave(b);
    let (low, high) = (low.split(), high.split());
    (low.0.combine(high.0), low.1.combine(high.1))
}
