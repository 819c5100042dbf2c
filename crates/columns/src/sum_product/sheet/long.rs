//! Vectors longer than a register, taken four states at a time.

use std::{iter::zip, mem};

use isocortex_core::actor::{Group, Inbox};
use isocortex_kernels::{
    simd::{f64x4, prelude::*},
    vector::{self, FLOOR},
    vectorized,
};

use super::{Coupling, DEGREE, SumProduct, is_safe, products};
use crate::sum_product::Places;

impl SumProduct {
    #[inline(never)]
    pub(super) fn fire_long(&mut self, group: &mut Group) {
        vectorized!(simd => while let Some(index) = group.peek()
            && let Places { local, belief, first_coupling, shape } = self.places[index]
            && shape.is_long()
        {
            let (states, inbox) = (self.columns[index].states as usize, group.rows.inbox(index));
            let local = &self.vectors[local as usize..][..states];
            let couplings = &self.couplings.all()[first_coupling as usize..];
            let written = (&mut self.beliefs[belief as usize..][..states], &mut *group.values);
            let fired = match inbox.len() {
                4 => fire::<_, 4>(simd, local, inbox, couplings, written),
                _ => fire::<_, DEGREE>(simd, local, inbox, couplings, written),
            };
            if !fired {
                break;
            }
            group.columns = &group.columns[1..];
            group.values = &mut mem::take(&mut group.values)[inbox.len() * states..];
        });
    }
}

/// Fires a column with at most `ROOM` neighbours, unless its product is unsafe.
#[inline(always)]
fn fire<S: Simd, const ROOM: usize>(
    simd: S,
    local: &[f64],
    inbox: Inbox,
    couplings: &[Coupling],
    (belief, outputs): (&mut [f64], &mut [f64]),
) -> bool {
    let (n, degree) = (local.len(), inbox.len());
    let (whole, mut messages) = (n / 4 * 4, [local; ROOM]);
    for (message, heard) in zip(&mut messages, inbox.iter_sized(n)) {
        *message = heard;
    }

    let one = f64x4::splat(simd, 1.0);
    let (mut least, mut sums) = (one, [f64x4::splat(simd, 0.0); ROOM]);
    for at in (0..n / 4).map(|part| 4 * part) {
        let load = |vector: &[f64]| f64x4::from_slice(simd, &vector[at..at + 4]);
        let (product, cavities) =
            products::<_, ROOM>((load(local), one), degree, |port| load(messages[port]));
        product.store_slice(&mut belief[at..at + 4]);
        least = least.min(product);
        for port in 0..degree {
            cavities[port].store_slice(&mut outputs[port * n + at..port * n + at + 4]);
            sums[port] += cavities[port];
        }
    }
    let (mut ample, mut totals) = (least.simd_ge(FLOOR).all_true(), [0.0; ROOM]);
    for port in 0..degree {
        totals[port] = vector::sum(sums[port].as_slice());
    }
    for at in whole..n {
        let (product, cavities) =
            products::<_, ROOM>((local[at], 1.0), degree, |port| messages[port][at]);
        (belief[at], ample) = (product, ample & (product >= FLOOR));
        for port in 0..degree {
            outputs[port * n + at] = cavities[port];
            totals[port] += cavities[port];
        }
    }

    for port in 0..degree {
        let [keep, spread] = couplings[port];
        let (keep, (parts, rest)) = (keep / totals[port], outputs[port * n..][..n].as_chunks_mut());
        for part in parts {
            (f64x4::load_array_ref(simd, part) * keep + spread).store_array(part);
        }
        rest.iter_mut().for_each(|weight| *weight = *weight * keep + spread);
    }
    ample || is_safe(belief, local)
}
