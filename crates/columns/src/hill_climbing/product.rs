//! The logarithm of a long product, for every unit at once.
//!
//! Multiplying, and taking one logarithm at the end, leaves learning no logarithms to keep up to
//! date, and lets other parents' shares be added to each factor.

use std::{
    f64::consts::{LN_2, SQRT_2},
    iter::zip,
};

/// The least that a factor may be: the product of [`GROUP`] of them is still a normal `f64`.
pub const LEAST: f64 = 1e-75;
/// Factors taken together before the exponents are split off.
pub const GROUP: usize = 4;

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: f64 = (f64::MAX_EXP - 1) as f64;

/// For each unit, `mantissa · 2^exponent` with the mantissa between 1 and 2.
#[derive(Default)]
pub struct Product {
    mantissas: Vec<f64>,
    /// Sums of biased exponents.
    exponents: Vec<u64>,
    groups: u32,
}

impl Product {
    #[inline(always)]
    pub fn start(&mut self, units: usize) {
        self.mantissas.clear();
        self.mantissas.resize(units, 1.0);
        self.exponents.clear();
        self.exponents.resize(units, 0);
        self.groups = 0;
    }

    /// Multiplies each unit by `row · scale + constant`, for each row and constant.
    #[inline(always)]
    pub fn multiply(&mut self, scales: &[f64], rows: [&[f64]; GROUP], constants: [f64; GROUP]) {
        multiply(&mut self.mantissas, &mut self.exponents, scales, rows, constants);
        self.groups += 1;
    }

    /// Adds the logarithm of each unit's product.
    #[inline(always)]
    pub fn add_logarithms(&self, logarithms: &mut [f64]) {
        const TWO_TO_52: f64 = (1u64 << FRACTION_BITS) as f64;
        let offset = TWO_TO_52 + f64::from(self.groups) * EXPONENT_BIAS;
        for (out, (&mantissa, &exponent)) in zip(logarithms, zip(&self.mantissas, &self.exponents))
        {
            // An integer put into the fraction of 2^52 converts without a scalar instruction.
            let exponent = f64::from_bits(exponent | TWO_TO_52.to_bits()) - offset;
            // ln m = ln √2 + 2 artanh z, whose series has converged by z^15.
            let z = (mantissa - SQRT_2) / (mantissa + SQRT_2);
            let terms = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
            let series = terms.iter().fold(2.0 / 15.0, |sum, n| sum * (z * z) + 2.0 / n);
            *out += (exponent + 0.5) * LN_2 + z * series;
        }
    }
}

#[inline(always)]
fn multiply(
    mantissas: &mut [f64],
    exponents: &mut [u64],
    scales: &[f64],
    [a, b, c, d]: [&[f64]; GROUP],
    constants: [f64; GROUP],
) {
    let n = mantissas.len();
    let (exponents, scales) = (&mut exponents[..n], &scales[..n]);
    let (a, b, c, d) = (&a[..n], &b[..n], &c[..n], &d[..n]);
    for unit in 0..n {
        let factor = |row: &[f64], at: usize| row[unit] * scales[unit] + constants[at];
        let group = (factor(a, 0) * factor(b, 1)) * (factor(c, 2) * factor(d, 3));
        let bits = (mantissas[unit] * group).to_bits();
        exponents[unit] = exponents[unit].wrapping_add(bits >> FRACTION_BITS);
        mantissas[unit] = f64::from_bits(bits & ((1 << FRACTION_BITS) - 1) | 1f64.to_bits());
    }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;

    use super::*;

    #[test]
    fn it_matches_a_sum_of_logarithms_far_below_the_least_float() {
        let draw = |at: usize| Key::new(at as u64).uniform().powi(200);
        let entries: Vec<f64> = (0..400 * 7).map(draw).collect();
        let rows: Vec<_> = entries.chunks(7).collect();
        let (mut product, mut found) = (Product::default(), [0.0; 7]);
        product.start(7);
        for group in rows.as_chunks::<GROUP>().0 {
            product.multiply(&[3.0; 7], *group, [LEAST; GROUP]);
        }
        product.add_logarithms(&mut found);
        for (unit, found) in found.into_iter().enumerate() {
            let expected: f64 = rows.iter().map(|row| (3.0 * row[unit] + LEAST).ln()).sum();
            assert!(expected < -1e4 && (found - expected).abs() < 1e-9, "{found} {expected}");
        }
    }
}
