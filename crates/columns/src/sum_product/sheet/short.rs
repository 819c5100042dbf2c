//! Vectors too short to fill a register, so that four messages share one, a lane each.
//!
//! Those are one column's: that beats a lane per column by a fifth, and needs no four columns alike.

use std::{iter::zip, mem};

use isocortex_core::{
    actor::{Group, Rows},
    wiring::Slot,
};
use isocortex_kernels::{
    lanes::{Lanes, Short},
    memory,
    simd::Simd,
    vector::FLOOR,
    vectorized,
};

use super::{Coupling, DEGREE, SHORT, Shape, SumProduct, is_safe, products};
use crate::sum_product::Places;

impl SumProduct {
    /// Notes the beliefs of `columns`, as far as they are short ones of a sheet. Returns how far that is.
    pub(in crate::sum_product) fn remember_beliefs(
        &mut self,
        columns: impl ExactSizeIterator<Item = usize>,
    ) -> usize {
        let (all, vectors, beliefs) = (&self.places[..], &self.vectors[..], &self.beliefs[..]);
        let couplings = self.couplings.all();
        self.remembered.resize(self.remembered.len().max(columns.len()), [0.0; SHORT]);
        let mut count = 0;
        for (column, remembered) in zip(columns, &mut self.remembered) {
            let Places { local, belief, first_coupling, shape } = all[column];
            if !shape.is_sheet() || shape.is_long() {
                break;
            }
            memory::prefetch(vectors, local as usize);
            memory::prefetch(couplings, first_coupling as usize);
            memory::prefetch(couplings, first_coupling as usize + 3);
            remembered.copy_from_slice(&beliefs[belief as usize..belief as usize + SHORT]);
            count += 1;
        }
        count
    }

    #[inline(never)]
    pub(super) fn fire_short<const N: usize, const PAIRS: usize>(&mut self, group: &mut Group) {
        vectorized!(simd => {
            let mut sheet = Sheet::<_, N, PAIRS> {
                simd,
                places: &self.places,
                vectors: &self.vectors,
                couplings: self.couplings.all(),
                beliefs: &mut self.beliefs,
                rows: group.rows,
                columns: group.columns,
                values: mem::take(&mut group.values),
            };
            sheet.fire_all(group.first);
            (group.columns, group.values) = (sheet.columns, sheet.values);
        });
    }
}

/// What is left of a group, and what it needs of the block, where registers can hold them.
struct Sheet<'a, 'b, S, const N: usize, const PAIRS: usize> {
    simd: S,
    places: &'b [Places],
    vectors: &'b [f64],
    couplings: &'b [Coupling],
    beliefs: &'b mut [f64],
    rows: Rows<'a>,
    columns: &'a [u32],
    values: &'a mut [f64],
}

impl<S: Simd, const N: usize, const PAIRS: usize> Sheet<'_, '_, S, N, PAIRS> {
    /// Fires for as long as it can. The block's columns are numbered from `first`.
    #[inline(always)]
    fn fire_all(&mut self, first: usize) {
        let unbroken = match *self.columns {
            [start, _, .., end] => end.wrapping_sub(start) as usize + 1 == self.columns.len(),
            _ => false,
        };
        while let Some(&column) = self.columns.first()
            && let index = column as usize - first
            && let Shape { states, neighbours } = self.places[index].shape
            && usize::from(states) == N
            && match neighbours {
                2 if unbroken => self.fire_run::<2>(index),
                4 if unbroken => self.fire_run::<4>(index),
                3 => self.fire_one::<3>(index, 3),
                4 => self.fire_one::<4>(index, 4),
                degree => self.fire_one::<DEGREE>(index, degree.into()),
            }
        {}
    }

    /// Fires the next column, which is at `index`. Returns whether it could.
    #[inline(always)]
    fn fire_one<const ROOM: usize>(&mut self, index: usize, degree: usize) -> bool {
        let Places { local, belief, first_coupling, .. } = self.places[index];
        let part = |start: u32, count: usize| start as usize..start as usize + count;
        let fired = fire::<S, N, PAIRS, ROOM>(
            self.simd,
            &self.vectors[part(local, N)],
            (&self.rows.inputs[part(self.rows.heads[index].input, degree)], self.rows.messages),
            &self.couplings[part(first_coupling, degree)],
            &mut self.beliefs[part(belief, N)],
            &mut self.values[..degree * N],
        );
        if fired {
            self.advance(1, degree);
        }
        fired
    }

    /// The same for as many neighbours as have one shape. All that they need lies end to end.
    #[inline(always)]
    fn fire_run<const D: usize>(&mut self, index: usize) -> bool {
        let Places { belief, first_coupling, shape, .. } = self.places[index];
        let inputs = self.rows.inputs[self.rows.heads[index].input as usize..].chunks_exact(D);
        let couplings = self.couplings[first_coupling as usize..].chunks_exact(D);
        let written = zip(
            self.beliefs[belief as usize..].chunks_exact_mut(N),
            self.values.chunks_exact_mut(D * N),
        );
        let (start, mut count) = (self.columns[0], 0);
        let columns = zip(self.columns, &self.places[index..]);
        for (((&column, places), (inputs, couplings)), (belief, outputs)) in
            zip(zip(columns, zip(inputs, couplings)), written)
        {
            if column != start + count as u32 || places.shape != shape {
                break;
            }
            let local = &self.vectors[places.local as usize..places.local as usize + N];
            let inbox = (inputs, self.rows.messages);
            if !fire::<S, N, PAIRS, D>(self.simd, local, inbox, couplings, belief, outputs) {
                break;
            }
            count += 1;
        }
        self.advance(count, D);
        count > 0
    }

    #[inline(always)]
    fn advance(&mut self, count: usize, degree: usize) {
        self.columns = &self.columns[count..];
        self.values = &mut mem::take(&mut self.values)[count * degree * N..];
    }
}

/// Fires a column with at most `ROOM` neighbours, unless its product is unsafe.
#[inline(always)]
fn fire<S: Simd, const N: usize, const PAIRS: usize, const ROOM: usize>(
    simd: S,
    local: &[f64],
    (inputs, sent): (&[Slot], &[f64]),
    couplings: &[Coupling],
    belief: &mut [f64],
    outputs: &mut [f64],
) -> bool {
    let (degree, load) =
        (inputs.len(), |numbers: &[f64]| Short::<S, N, PAIRS>::load(simd, numbers));
    let message = |port: usize| load(&sent[inputs[port].offset()..inputs[port].offset() + N]);
    let (product, cavities) = products::<_, ROOM>((load(local), load(&[1.0; N])), degree, message);
    product.store(belief);
    if !(product.all_reach(FLOOR) || is_safe(belief, local)) {
        return false;
    }
    for first in (0..ROOM).step_by(4).take_while(|&first| first < degree) {
        let ports = first..degree.min(first + 4);
        let Lanes(mut states) = Short::gather(&cavities[ports.clone()]);
        let Lanes([keep, spread]) = Lanes::load(simd, &couplings[ports.clone()]);
        let mut total = states[0];
        for &weights in &states[1..] {
            total += weights;
        }
        let keep = keep / total;
        for weights in &mut states {
            *weights = keep * *weights + spread;
        }
        Lanes(states).store(&mut outputs[ports.start * N..ports.end * N]);
    }
    true
}
