//! A binary variable that each parent may switch on, independently of the others.

use std::iter::zip;

use isocortex_core::actor::Inbox;
use isocortex_kernels::{Fixed, matrix, vector};

/// The chances that some causes leave the variable off, and switch it on. Keeping both, in place
/// of taking one from 1, keeps a rare cause from rounding to an impossible one.
type Chances = [f64; 2];

fn either([off, on]: Chances, [other_off, other_on]: Chances) -> Chances {
    [off * other_off, on + off * other_on].map(vector::floored)
}

/// Returns the prediction, and writes the messages to the parents end to end into `up`.
pub fn fire<'a>(
    (table, leak): (impl Fn(usize) -> &'a [f64], f64),
    parents: Inbox,
    o: [f64; 2],
    mut up: &mut [f64],
    scratch: &mut [f64],
) -> Chances {
    let terms = &mut scratch.as_chunks_mut::<2>().0.as_chunks_mut::<2>().0[..parents.len()];
    let mut p = [1.0 - leak, leak];
    for (parent, (down, term)) in zip(parents.iter(), &mut *terms).enumerate() {
        let mut own = [0.0; 2];
        matrix::add_rows(Fixed::<2>, table(parent), down, &mut own);
        *term = [p, own];
        p = either(p, own);
    }
    let mut later = [1.0, 0.0];
    for (parent, (down, &[earlier, own])) in zip(parents.iter(), &*terms).enumerate().rev() {
        let others = either(earlier, later);
        let message = super::fire::last(&mut up, down.len());
        for (entry, &[miss, hit]) in zip(&mut *message, table(parent).as_chunks().0) {
            *entry = o[0] * others[0] * miss + o[1] * (others[1] + others[0] * hit);
        }
        vector::normalize(message);
        later = either(own, later);
    }
    p
}
