//! Vector arithmetic with run-time CPU dispatch, and counter-based random numbers.
//!
//! A kernel is written once, `#[inline(always)]`, over slices. [`vectorized!`] compiles it for each
//! instruction set and [`with_width!`] for each common vector length.

pub mod dispatch;
pub mod lanes;
pub mod matrix;
pub mod memory;
mod random;
pub mod single;
pub mod vector;
mod width;

pub use fearless_simd as simd;
pub use random::{Key, Stream};
pub use width::{Fixed, Width};
