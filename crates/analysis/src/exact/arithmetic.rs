//! The three ways of multiplying and adding weights.

use isocortex_kernels::vector;

/// How weights are stored and combined. A greater number is always a greater weight.
pub trait Arithmetic {
    const ZERO: f64;
    const ONE: f64;
    /// Whether a product of positive weights can round to zero.
    const UNDERFLOWS: bool = false;

    fn from_weight(weight: f64) -> f64;
    fn to_weight(value: f64) -> f64;
    fn ln(value: f64) -> f64;
    fn times(a: f64, b: f64) -> f64;
    fn over(a: f64, b: f64) -> f64;
    fn plus(a: f64, b: f64) -> f64;

    #[inline(always)]
    fn total(values: &[f64]) -> f64 {
        vector::fold(values, values, |value, _| value, Self::ZERO, Self::plus)
    }
}

/// Plain numbers: the fastest.
pub struct Linear;

impl Arithmetic for Linear {
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;
    const UNDERFLOWS: bool = true;

    fn from_weight(weight: f64) -> f64 {
        weight
    }

    fn to_weight(value: f64) -> f64 {
        value
    }

    fn ln(value: f64) -> f64 {
        value.ln()
    }

    #[inline(always)]
    fn times(a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn over(a: f64, b: f64) -> f64 {
        a / b
    }

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        a + b
    }
}

/// Logarithms, whose sum is their maximum if `MAX`.
pub struct Log<const MAX: bool>;
/// For marginals whose weights span more than an `f64` can.
pub type LogSum = Log<false>;
/// For the most probable explanation.
pub type LogMax = Log<true>;

impl<const MAX: bool> Arithmetic for Log<MAX> {
    const ZERO: f64 = f64::NEG_INFINITY;
    const ONE: f64 = 0.0;

    fn from_weight(weight: f64) -> f64 {
        weight.ln()
    }

    fn to_weight(value: f64) -> f64 {
        value.exp()
    }

    fn ln(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn times(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn over(a: f64, b: f64) -> f64 {
        a - b
    }

    #[inline(always)]
    fn plus(a: f64, b: f64) -> f64 {
        let (high, low) = (vector::larger(a, b), vector::smaller(a, b));
        if MAX || low == Self::ZERO { high } else { high + (low - high).exp().ln_1p() }
    }
}
