//! Whether a message has changed enough to be sent.

use std::iter::zip;

use isocortex_core::actor::Payload;
use isocortex_kernels::{
    simd::{f64x4, mask64x4, prelude::*},
    vector, vectorized,
};

/// A probability under 1/`MAGNIFY` is judged against its own size, since other evidence can
/// multiply it back up.
const MAGNIFY: f64 = 1e3;
/// But never more finely than this share of the tolerance, or a vanishing entry would never rest.
const FINEST: f64 = 1e-6;

/// The largest change in a message, and whether it is enough to send.
#[inline(always)]
pub fn compare_any<S: Simd>(
    simd: S,
    new: &[f64],
    old: &[f64],
    payload: Payload,
    tolerance: f64,
) -> (f64, bool) {
    use Payload::{Distribution, Sparse, State};
    match (new.len(), payload) {
        (2, Distribution) => compare::<2>(new, old, Distribution, tolerance),
        (3, Distribution) => compare::<3>(new, old, Distribution, tolerance),
        (4, Distribution) => compare::<4>(new, old, Distribution, tolerance),
        (1, State) => ((new[0] - old[0]).abs(), new[0] != old[0]),
        (2, Sparse) => compare::<2>(new, old, Sparse, tolerance),
        (3, Sparse) => compare::<3>(new, old, Sparse, tolerance),
        (5.., Distribution) => compare_fused(simd, new, old, tolerance),
        _ => compare_wide(new, old, payload, tolerance),
    }
}

#[inline(always)]
fn compare<const N: usize>(new: &[f64], old: &[f64], as_a: Payload, tolerance: f64) -> (f64, bool) {
    let (new, old) = (&new[..N], &old[..N]);
    (vector::largest_gap(new, old), has_moved(new, old, as_a, tolerance))
}

/// The last four entries overlap those before, which changes no maximum.
#[inline(always)]
fn compare_fused<S: Simd>(simd: S, new: &[f64], old: &[f64], tolerance: f64) -> (f64, bool) {
    let (zero, last) = (f64x4::splat(simd, 0.0), new.len() - 4);
    let (old, mut change, mut total, mut moved) =
        (&old[..new.len()], zero, zero, mask64x4::splat(simd, false));
    for part in 0..new.len().div_ceil(4) {
        let at = last.min(4 * part);
        let (new, old, mut allowed) = (&new[at..at + 4], &old[at..at + 4], [0.0; 4]);
        for lane in 0..4 {
            allowed[lane] = allowance(new[lane], old[lane], Payload::Distribution, tolerance);
        }
        let gap = (f64x4::from_slice(simd, new) - f64x4::from_slice(simd, old)).abs();
        moved |= gap.simd_gt(f64x4::load_array(simd, allowed));
        (change, total) = (change.max(gap), total + gap);
    }
    let is_finite = total.simd_lt(f64::INFINITY).all_true();
    (if is_finite { change.reduce_max() } else { f64::INFINITY }, moved.any_true())
}

#[inline(never)]
fn compare_wide(new: &[f64], old: &[f64], payload: Payload, tolerance: f64) -> (f64, bool) {
    vectorized!(simd => {
        let change = vector::largest_gap_wide(simd, new, old);
        (change, change > tolerance || (change > 0.0 && has_moved(new, old, payload, tolerance)))
    })
}

#[inline(always)]
pub fn has_moved(new: &[f64], old: &[f64], payload: Payload, tolerance: f64) -> bool {
    zip(new, old).fold(false, |moved, (&new, &old)| {
        moved | ((new - old).abs() > allowance(new, old, payload, tolerance))
    })
}

/// How far an entry may move without being news.
#[inline(always)]
pub fn allowance(new: f64, old: f64, payload: Payload, tolerance: f64) -> f64 {
    let distribution = payload == Payload::Distribution;
    let finest = if distribution { FINEST * tolerance } else { tolerance };
    let scaled = MAGNIFY * tolerance * vector::larger(new, old);
    let allowed = vector::smaller(vector::larger(scaled, finest), tolerance);
    // A probability that becomes zero is news. So is a value that leaves rest, in any units.
    let is_news = if distribution { new } else { old } == 0.0;
    if is_news { 0.0 } else { allowed }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;

    use super::*;

    #[test]
    fn every_width_judges_a_single_entry_by_the_documented_rules() {
        let tolerance = 1e-6;
        // The old entry, the new one, and whether that is news.
        let cases = [
            (0.5, 0.5 + 2e-6, true),
            (0.5, 0.5 + 5e-7, false),
            (1e-5, 1.01e-5, true),
            (1e-5, 1.0001e-5, false),
            (1e-13, 2e-13, false),
            (1e-90, 0.0, true),
        ];
        for (width, at) in (1..20).flat_map(|width| (0..width).map(move |at| (width, at))) {
            let judge = |before, after| {
                let mut old: Vec<_> = (0..width).map(|at| Key::new(at as u64).uniform()).collect();
                let mut new = old.clone();
                (old[at], new[at]) = (before, after);
                vectorized!(simd => compare_any(simd, &new, &old, Payload::Distribution, tolerance))
            };
            for (before, after, is_news) in cases {
                assert_eq!(judge(before, after), (f64::abs(after - before), is_news));
            }
            assert!(!judge(0.5, f64::NAN).0.is_finite());
        }
    }
}
