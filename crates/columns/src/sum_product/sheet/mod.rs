//! Columns that have only diagonal couplings, as in Ising and Potts sheets.
//!
//! They need no table and few ports, so a firing stays in registers. It has the bits of the general
//! path, which takes over when a product may have underflowed or is zero.

mod long;
mod short;

use std::{iter::zip, ops::Mul};

use isocortex_core::actor::Group;
use isocortex_kernels::vector::FLOOR;

use super::{
    Column, Family, SumProduct,
    coupling::{Coupling, is_diagonal},
};

/// The most states that fit one register.
pub const SHORT: usize = 4;
/// The most neighbours.
const DEGREE: usize = 8;

/// What decides the kernel of a column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(align(2))]
pub struct Shape {
    /// Zero for a column that belongs to no sheet, and at most one more than [`SHORT`].
    pub states: u8,
    neighbours: u8,
}

impl Shape {
    /// That of a column with `inputs` inputs and these couplings.
    pub fn of(column: &Column, inputs: usize, couplings: &[Coupling]) -> Self {
        let fits = column.states >= 2
            && inputs <= DEGREE
            && matches!(column.family, Family::Root)
            && [inputs, couplings.len()] == [column.neighbours as usize; 2]
            && couplings.iter().all(is_diagonal);
        let states = if fits { column.states.min(SHORT as u32 + 1) } else { 0 };
        Shape { states: states as u8, neighbours: inputs as u8 }
    }

    #[inline(always)]
    pub fn is_sheet(self) -> bool {
        self.states > 0
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        usize::from(self.states) > SHORT
    }
}

impl SumProduct {
    /// Fires the next columns of `group` for as long as it can, and returns whether there were any.
    #[inline(always)]
    pub(super) fn fire_sheet(&mut self, shape: Shape, group: &mut Group) -> bool {
        let before = group.columns.len();
        match shape.states {
            2 => self.fire_short::<2, 1>(group),
            3 => self.fire_short::<3, 2>(group),
            4 => self.fire_short::<4, 2>(group),
            _ => self.fire_long(group),
        }
        group.columns.len() < before
    }
}

/// The product of `local` and `degree` messages; and for each message, that of all the others.
#[inline(always)]
fn products<T: Copy + Mul<Output = T>, const ROOM: usize>(
    (local, one): (T, T),
    degree: usize,
    message: impl Fn(usize) -> T,
) -> (T, [T; ROOM]) {
    let (mut product, mut cavities, mut messages) = (local, [local; ROOM], [local; ROOM]);
    for port in 0..degree {
        messages[port] = message(port);
        (cavities[port], product) = (product, product * messages[port]);
    }
    let mut suffix = one;
    for port in (0..degree).rev() {
        (cavities[port], suffix) = (cavities[port] * suffix, suffix * messages[port]);
    }
    (product, cavities)
}

/// Whether a product is small only where the evidence is.
#[inline(always)]
fn is_safe(product: &[f64], local: &[f64]) -> bool {
    product.iter().sum::<f64>() >= FLOOR
        && zip(product, local).all(|(&product, &local)| product >= FLOOR * local)
}
