//! BESOM's family: P(x | u₁…uₘ) = (1/m) Σₖ Wₖ\[uₖ\]\[x\].
//!
//! Each message from above sums to 1, so summing out the other parents leaves a constant, and
//! Pearl's messages cost one pass over each table.

use std::iter::zip;

use isocortex_core::actor::Inbox;
use isocortex_kernels::{Width, matrix, vector};

/// Adds the prediction to `p`, and writes the messages to the parents end to end into `up`.
///
/// With `keeps_own`, the constant keeps the receiver's own term, as Ichisugi's rule has it.
#[inline(always)]
pub fn fire<'a>(
    width: impl Width,
    (table, keeps_own): (impl Fn(usize) -> &'a [f64], bool),
    parents: Inbox,
    o: &[f64],
    p: &mut [f64],
    up: &mut [f64],
    scratch: &mut [f64],
) {
    let mut start = 0;
    for (parent, down) in parents.iter().enumerate() {
        // k = Wᵀ b and p = Σ k; the likelihood is W o.
        matrix::add_rows_and_dot(width, table(parent), (down, p), (o, &mut up[start..]));
        start += down.len();
    }
    add_other_parents(keeps_own, parents, up, scratch);
}

/// Turns each parent's W o in `up` into its message.
#[inline(always)]
pub fn add_other_parents(keeps_own: bool, parents: Inbox, mut up: &mut [f64], scratch: &mut [f64]) {
    let terms = &mut scratch.as_chunks_mut::<2>().0[..parents.len()];
    let (mut z, mut start) = (0.0, 0);
    for (down, term) in zip(parents.iter(), &mut *terms) {
        *term = [z, vector::dot(down, &up[start..])];
        z += term[1]; // Z = o · p
        start += down.len();
    }
    // Adding up the other terms, unlike subtracting from Z, cannot cancel to a false zero.
    let mut later = 0.0;
    for (down, &[earlier, own]) in zip(parents.iter(), &*terms).rev() {
        let constant = if keeps_own { z } else { earlier + later };
        let message = super::fire::last(&mut up, down.len());
        message.iter_mut().for_each(|entry| *entry += constant); // l = z + W o
        vector::normalize(message);
        later += own;
    }
}
