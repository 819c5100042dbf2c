//! Columns of few states that have only diagonal couplings, as in Ising and Potts sheets.
//!
//! Their vectors are too short to fill a register, so four messages share one, a lane each. Those
//! are one column's: that beats a lane per column by a fifth, and needs no four columns alike.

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

use super::{
    Column, Family, Places, SumProduct,
    coupling::{Coupling, is_diagonal},
};

/// The most states that such a column has.
pub const WIDEST: usize = 4;
/// The most neighbours.
const DEGREE: usize = 8;

/// What decides the kernel of a column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(align(2))]
pub struct Shape {
    /// Zero for a column that belongs to no sheet.
    pub states: u8,
    neighbours: u8,
}

impl Shape {
    /// That of a column with `inputs` inputs and these couplings.
    pub fn of(column: &Column, inputs: usize, couplings: &[Coupling]) -> Self {
        let fits = (2..=WIDEST).contains(&(column.states as usize))
            && inputs <= DEGREE
            && matches!(column.family, Family::Root)
            && [inputs, couplings.len()] == [column.neighbours as usize; 2]
            && couplings.iter().all(is_diagonal);
        Shape { states: if fits { column.states as u8 } else { 0 }, neighbours: inputs as u8 }
    }

    #[inline(always)]
    pub fn is_sheet(self) -> bool {
        self.states > 0
    }
}

impl SumProduct {
    /// Notes the beliefs of `columns`, as far as they belong to a sheet. Returns how far that is.
    pub(super) fn remember_beliefs(
        &mut self,
        columns: impl ExactSizeIterator<Item = usize>,
    ) -> usize {
        let (all, vectors, beliefs) = (&self.places[..], &self.vectors[..], &self.beliefs[..]);
        let couplings = self.couplings.all();
        self.remembered.resize(self.remembered.len().max(columns.len()), [0.0; WIDEST]);
        let mut count = 0;
        for (column, remembered) in zip(columns, &mut self.remembered) {
            let Places { local, belief, first_coupling, shape } = all[column];
            if !shape.is_sheet() {
                break;
            }
            memory::prefetch(vectors, local as usize);
            memory::prefetch(couplings, first_coupling as usize);
            memory::prefetch(couplings, first_coupling as usize + 3);
            match beliefs.get(belief as usize..belief as usize + WIDEST) {
                Some(more) => remembered.copy_from_slice(more),
                None => {
                    zip(remembered, &beliefs[belief as usize..]).for_each(|(to, from)| *to = *from)
                }
            }
            count += 1;
        }
        count
    }

    /// Fires the next columns of `group`, and returns whether there were any. It stops at one whose
    /// product may have underflowed or is zero, which needs the general path.
    #[inline(always)]
    pub(super) fn fire_sheet(&mut self, shape: Shape, group: &mut Group) -> bool {
        let before = group.columns.len();
        match shape.states {
            2 => self.fire_states::<2, 1>(group),
            3 => self.fire_states::<3, 2>(group),
            _ => self.fire_states::<4, 2>(group),
        }
        group.columns.len() < before
    }

    #[inline(never)]
    fn fire_states<const N: usize, const PAIRS: usize>(&mut self, group: &mut Group) {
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
    let mut product = Short::<S, N, PAIRS>::load(simd, local);
    let (degree, mut cavities, mut messages) = (inputs.len(), [product; ROOM], [product; ROOM]);
    for (port, slot) in inputs.iter().enumerate() {
        messages[port] = Short::load(simd, &sent[slot.offset()..slot.offset() + N]);
        (cavities[port], product) = (product, product * messages[port]);
    }
    product.store(belief);
    if !(product.all_reach(FLOOR) || is_safe(belief, local)) {
        return false;
    }
    let mut suffix = Short::load(simd, &[1.0; N]);
    for port in (0..degree).rev() {
        (cavities[port], suffix) = (cavities[port] * suffix, suffix * messages[port]);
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

/// Whether a product is small only where the evidence is.
#[inline(always)]
fn is_safe(product: &[f64], local: &[f64]) -> bool {
    product.iter().sum::<f64>() >= FLOOR
        && zip(product, local).all(|(&product, &local)| product >= FLOOR * local)
}
