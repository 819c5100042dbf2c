//! Studies: many runs of one model, under every combination of some settings and several seeds.
//!
//! The three jobs are kept apart, so that runs can be done anywhere and in any order. A [`Design`]
//! says what run `i` is. Doing it gives a [`Row`] that depends on nothing but `i`. A [`Folder`]
//! stores rows as they come, and a [`Study`] is all of them together.

mod axis;
mod curve;
mod design;
mod folder;
mod row;
mod signature;
mod summary;

use std::collections::HashMap;

pub use axis::Axis;
pub use curve::Curve;
pub use design::{Design, MAX_RUNS, Run};
pub use folder::{Folder, Manifest};
pub use row::{Cell, Ending, Row};
pub use signature::Signature;
pub use summary::Summary;

/// A design and the runs of it that have been done.
#[derive(Clone, Debug, PartialEq)]
pub struct Study {
    /// What the model is called.
    pub name: String,
    /// What is varied.
    pub design: Design,
    /// A row for each finished run, in order of [`Row::run`].
    pub rows: Vec<Row>,
    /// The residual curves of the runs that [keep one](Design::keeps_curve), in the same order.
    pub curves: Vec<Curve>,
}

impl Study {
    /// Whether every run has been done.
    pub fn is_complete(&self) -> bool {
        self.rows.len() == self.design.runs()
    }

    /// Puts the rows in order, and numbers each network's fixed points as they first appear.
    pub fn arrange(&mut self) {
        self.rows.sort_by_key(|row| row.run);
        self.curves.sort_by_key(|curve| curve.run);
        let mut known: HashMap<u64, Vec<Signature>> = HashMap::new();
        for row in &mut self.rows {
            row.fixed_point = row.signature.map(|signature| {
                let known = known.entry(row.network).or_default();
                let index = known.iter().position(|other| other.matches(&signature));
                1 + index.unwrap_or_else(|| {
                    known.push(signature);
                    known.len() - 1
                }) as u64
            });
        }
    }
}
