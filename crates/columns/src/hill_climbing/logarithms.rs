//! The logarithms of a field that is not learning.
//!
//! Most pixels are off. So each unit's score starts as if every child were in its first state, and
//! only the other children cost anything.

use std::iter::zip;

use isocortex_kernels::vector;

use super::field::Field;

pub struct Logarithms {
    /// By unit, the log-probability that every child is in its first state.
    blank: Vec<f64>,
    /// By child's place, state and unit, what that state adds to `blank`. The row of the first
    /// state holds what the child's silence adds.
    changes: Vec<f64>,
    states: usize,
}

impl Logarithms {
    /// With fewer children than this, a product is as fast.
    pub const LEAST_CHILDREN: usize = 8;

    pub fn new(field: &Field, units: usize) -> Self {
        let (mut blank, mut changes) = (vec![0.0; units], Vec::new());
        for place in 0..field.kept.len() {
            let log = |state, unit| field.probability(place, state, unit).ln();
            let first: Vec<_> = (0..units).map(|unit| log(0, unit)).collect();
            vector::add_scaled(&mut blank, 1.0, &first);
            changes.extend(first.iter().map(|first| -first));
            for state in 1..field.states {
                changes
                    .extend(first.iter().enumerate().map(|(unit, first)| log(state, unit) - first));
            }
        }
        Logarithms { blank, changes, states: field.states }
    }

    /// Adds each unit's log-probability of these states, one for each place in turn, to `fits`.
    /// Returns how many children are silent.
    #[inline(always)]
    pub fn add(&self, states: impl Iterator<Item = f64>, fits: &mut [f64]) -> usize {
        let (units, mut silent) = (self.blank.len(), 0);
        zip(&mut *fits, &self.blank).for_each(|(fit, blank)| *fit += blank);
        for (place, state) in states.enumerate() {
            if state != 0.0 {
                let state = super::state_in(state, self.states);
                silent += usize::from(state.is_none());
                let row = &self.changes[(place * self.states + state.unwrap_or(0)) * units..];
                zip(&mut fits[..units], &row[..units]).for_each(|(fit, change)| *fit += change);
            }
        }
        silent
    }
}
