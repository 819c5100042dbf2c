//! Products of many messages, and of all but each one.
//!
//! Plain multiplication is tried first. If any entry gets so small that it may have underflowed,
//! the work is done again with an exponent per entry, which no number of messages can exhaust.

use std::iter::zip;

use isocortex_kernels::vector::{self, FLOOR};

/// The depth that a true zero adds: more than any number of small factors could.
const ZERO: f64 = 1e12;

/// Whether the product of the non-zero entries of `factors` stays above [`FLOOR`] in every state.
/// If so, every zero in any product of them is a true one.
#[inline(always)]
pub fn is_safe<'a>(factors: impl Iterator<Item = &'a [f64]>, lowest: &mut [f64]) -> bool {
    lowest.fill(1.0);
    for factor in factors {
        zip(&mut *lowest, factor).for_each(|(low, &entry)| *low *= non_zero(entry));
    }
    vector::min(lowest) >= FLOOR
}

#[inline(always)]
fn non_zero(entry: f64) -> f64 {
    if entry == 0.0 { 1.0 } else { entry }
}

#[inline(always)]
fn zero_depth(entry: f64) -> f64 {
    if entry == 0.0 { ZERO } else { 0.0 }
}

/// A product whose entries are `mantissa · FLOOR^depth`.
pub struct Wide<'a> {
    mantissas: &'a mut [f64],
    depths: &'a mut [f64],
}

impl<'a> Wide<'a> {
    /// The product of `factors`, kept in `room`, which is twice as long as each.
    #[inline(always)]
    pub fn product<'f>(factors: impl Iterator<Item = &'f [f64]>, room: &'a mut [f64]) -> Self {
        let (mantissas, depths) = room.split_at_mut(room.len() / 2);
        mantissas.fill(1.0);
        depths.fill(0.0);
        for factor in factors {
            for ((mantissa, depth), &entry) in zip(zip(&mut *mantissas, &mut *depths), factor) {
                let product = *mantissa * non_zero(entry);
                let small = product < FLOOR;
                *mantissa = product * if small { 1.0 / FLOOR } else { 1.0 };
                *depth += zero_depth(entry) + if small { 1.0 } else { 0.0 };
            }
        }
        Wide { mantissas, depths }
    }

    /// Writes the product without one of its factors, normalised unless it is all zero.
    #[inline(always)]
    pub fn without(&self, factor: &[f64], product: &mut [f64]) {
        let remaining = |depth: f64, entry: f64| depth - zero_depth(entry);
        let least = vector::fold(self.depths, factor, remaining, f64::INFINITY, vector::smaller);
        for ((out, &entry), (mantissa, &depth)) in
            zip(zip(&mut *product, factor), zip(&*self.mantissas, &*self.depths))
        {
            let (value, depth) = (mantissa / non_zero(entry), remaining(depth, entry));
            let scale = if depth == least { 1.0 } else { FLOOR };
            let scale = if depth > least + 1.0 { FLOOR * FLOOR } else { scale };
            let value = if depth > least + 2.0 { FLOOR } else { value };
            *out = if depth >= ZERO { 0.0 } else { value * scale };
        }
        if least < ZERO {
            vector::normalize(product);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_of_four_hundred_decades_can_be_lost_again() {
        let (first, second, veto) = ([1.0, 0.1, 1.0], [0.1, 1.0, 1.0], [1.0, 1.0, 0.0]);
        let factors = [vec![&first[..]; 400], vec![&second[..]; 399], vec![&veto[..]]].concat();
        assert!(!is_safe(factors.iter().copied(), &mut [0.0; 3]));
        let (mut room, mut product) = ([0.0; 6], [0.0; 3]);
        let wide = Wide::product(factors.into_iter(), &mut room);
        wide.without(&first, &mut product);
        assert!((product[0] - 0.5).abs() < 1e-12 && product[2] == 0.0, "{product:?}");
        wide.without(&veto, &mut product);
        assert_eq!(product, [FLOOR, FLOOR, 1.0]);
    }
}
