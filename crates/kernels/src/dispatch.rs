//! Chooses the instruction set once, at run time.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The environment variable that caps the instruction set: `avx512`, `avx2` or `plain`.
pub const CAP_VARIABLE: &str = "ISOCORTEX_SIMD";

static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var(CAP_VARIABLE).as_deref() {
    Ok("plain") => Level::baseline(),
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
    _ => Level::new(),
});

/// The best instruction set that this processor has and [`CAP_VARIABLE`] allows.
#[inline]
pub fn level() -> Level {
    *LEVEL
}

/// The name of the instruction set in use.
pub fn name() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        _ => "plain",
    }
}

/// Runs `body` compiled for the instruction set in use. All that it calls must be
/// `#[inline(always)]` to gain.
///
/// ```
/// use isocortex_kernels::{vector, vectorized};
/// assert_eq!(vectorized!(_simd => vector::dot(&[1.0, 2.0], &[3.0, 4.0])), 11.0);
/// ```
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! vectorized {
    // Three copies rather than `fearless_simd`'s four: SSE4.2 adds nothing for floats.
    ($simd:ident => $body:expr) => {
        match $crate::dispatch::level() {
            $crate::simd::Level::Avx512($simd) => $crate::vectorized!(@with $simd, $body),
            $crate::simd::Level::Avx2($simd) => $crate::vectorized!(@with $simd, $body),
            level => {
                let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                $crate::vectorized!(@with $simd, $body)
            }
        }
    };
    (@with $simd:ident, $body:expr) => {
        $crate::simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}

/// Runs `body` compiled for the instruction set in use.
#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        $crate::simd::dispatch!($crate::dispatch::level(), $simd => $body)
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cap falls back in silence, so a run of the tests could pass on code that it never ran.
    #[test]
    fn the_instruction_set_that_is_asked_for_is_in_use() {
        let asked = std::env::var(CAP_VARIABLE).unwrap_or_else(|_| name().into());
        assert_eq!(name(), asked, "this processor lacks what {CAP_VARIABLE} names");

        let floats = match name() {
            "avx512" => 16,
            "avx2" => 8,
            _ => 4,
        };
        assert_eq!(vectorized!(simd => floats_per_vector(simd)), floats);
    }

    fn floats_per_vector<S: fearless_simd::Simd>(_: S) -> usize {
        <S::f32s as fearless_simd::SimdBase<S>>::LEN
    }
}
