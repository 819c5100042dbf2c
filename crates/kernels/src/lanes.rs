//! One number per column, for kernels that fire several columns in the lanes of a register.

use std::ops::{Add, Div, Mul};

use fearless_simd::{f64x4, prelude::*};

/// How many columns a kernel takes at once. Each lane's bits are the same for any number.
pub trait Lanes: Copy {
    /// The number of lanes.
    const COUNT: usize;

    /// A number in each lane.
    type Vector: Copy
        + Add<Output = Self::Vector>
        + Mul<Output = Self::Vector>
        + Div<Output = Self::Vector>;

    /// The vector of `value(lane)`.
    fn gather(self, value: impl Fn(usize) -> f64) -> Self::Vector;

    /// The number in one lane.
    fn lane(vector: Self::Vector, lane: usize) -> f64;

    /// Whether `a` is at least `b` in every lane.
    fn all_at_least(a: Self::Vector, b: Self::Vector) -> bool;
}

/// A single column.
#[derive(Clone, Copy, Debug)]
pub struct One;

impl Lanes for One {
    const COUNT: usize = 1;
    type Vector = f64;

    #[inline(always)]
    fn gather(self, value: impl Fn(usize) -> f64) -> f64 {
        value(0)
    }

    #[inline(always)]
    fn lane(vector: f64, _: usize) -> f64 {
        vector
    }

    #[inline(always)]
    fn all_at_least(a: f64, b: f64) -> bool {
        a >= b
    }
}

/// Four columns, on the instruction set `S`.
#[derive(Clone, Copy, Debug)]
pub struct Four<S>(pub S);

impl<S: Simd> Lanes for Four<S> {
    const COUNT: usize = 4;
    type Vector = f64x4<S>;

    #[inline(always)]
    fn gather(self, value: impl Fn(usize) -> f64) -> f64x4<S> {
        f64x4::load_array(self.0, [value(0), value(1), value(2), value(3)])
    }

    #[inline(always)]
    fn lane(vector: f64x4<S>, lane: usize) -> f64 {
        vector.to_array()[lane]
    }

    #[inline(always)]
    fn all_at_least(a: f64x4<S>, b: f64x4<S>) -> bool {
        a.simd_ge(b).all_true()
    }
}
