//! The columns of MILN (Weng, Luwang, Lu and Xue 2008): layers of neurons that learn in place.
//!
//! An [`Input`] sends what it is shown. [`Lca`] layers, alone or paired in a [`Laminar`] column,
//! compete for it and learn by Hebb's rule. A [`Pool`] sums their activity over a field, and a
//! [`Readout`] is the motor layer. Equation numbers are the paper's.

mod amnesia;
mod input;
mod lca;
mod pool;
mod ports;
mod readout;

pub use amnesia::Amnesia;
pub use input::Input;
pub use lca::{Laminar, Lca, Origin, Strength};
pub use pool::Pool;
pub use readout::{Readout, ReadoutRule};

use isocortex_core::{
    ModelError,
    actor::{Failure, Visitor},
    model::MAX_STATES,
};
use isocortex_kernels::single;
use ndarray::ArrayViewMut;

fn check_units(units: usize, field: &str) -> Result<(), ModelError> {
    let holds = (1..=MAX_STATES).contains(&units);
    ModelError::require(holds, field, format_args!("must be 1 to {MAX_STATES}"))
}

/// The squared length of a column's input.
fn energy(input: &[f32]) -> Result<f32, Failure> {
    Some(single::dot(input, input))
        .filter(|energy| energy.is_finite())
        .ok_or_else(|| "a column's input is longer than 1e19: scale the data down".into())
}

/// Shows `visit` a list of numbers.
fn visit_list(visit: &mut Visitor, name: &str, list: &mut [f64]) {
    visit(name, ArrayViewMut::from(list).into_dyn());
}
