//! A table with a row per combination of the parents' states.
//!
//! One pass over the table gives the prediction and each row's likelihood. The messages to the
//! parents then come from contracting those likelihoods, one parent at a time from the last.

use std::iter::{once, zip};

use isocortex_core::{actor::Inbox, model::Table};
use isocortex_kernels::{
    Width, matrix,
    simd::{Simd, f64x4, prelude::*},
    vector::{self, FLOOR},
    vectorized, with_width,
};

use super::{fire::last, product::Wide};
use crate::tables;

const LANES: usize = 4;

pub struct FullTable {
    source: Table,
    parents: usize,
    /// Whether each row sums to 1.
    conditional: bool,
    /// Whether every parent has as many states as the column.
    alike: bool,
    /// Every row, for a column of up to [`LANES`] states.
    narrow: Vec<f64>,
    /// For a wider one, strips of `LANES` states, each with only the rows that are not zero there.
    strips: Vec<Strip>,
}

#[derive(Default)]
struct Strip {
    rows: Vec<u32>,
    values: Vec<[f64; LANES]>,
}

impl FullTable {
    pub fn new(source: Table, (parents, alike): (usize, bool), conditional: bool) -> Self {
        let values: Vec<f64> = match conditional {
            true => source.entries().iter().map(|&entry| vector::floored(entry)).collect(),
            false => tables::scaled(source.entries()).collect(),
        };
        if source.width() <= LANES {
            return FullTable {
                source,
                parents,
                conditional,
                alike,
                narrow: values,
                strips: Vec::new(),
            };
        }
        let mut strips: Vec<_> =
            (0..source.width().div_ceil(LANES)).map(|_| Strip::default()).collect();
        for (index, row) in values.chunks(source.width()).enumerate() {
            for (strip, part) in zip(&mut strips, row.chunks(LANES)) {
                if part.iter().any(|&entry| entry > 0.0) {
                    strip.rows.push(index as u32);
                    strip.values.push(padded(part));
                }
            }
        }
        FullTable { source, parents, conditional, alike, narrow: Vec::new(), strips }
    }

    pub fn is(&self, source: &Table, parents: (usize, bool), conditional: bool) -> bool {
        ((self.parents, self.alike), self.conditional) == (parents, conditional)
            && self.source == *source
    }

    pub fn source(&self) -> &Table {
        &self.source
    }

    /// The working space that [`fire`](Self::fire) needs.
    pub fn scratch(&self) -> usize {
        // Parents of one state add a level without making it longer.
        (self.parents + 1) * self.source.height()
    }

    /// Adds the prediction to `p`, and writes the messages to the parents end to end into `up`.
    /// The prediction is left out for some states that `local` rules out.
    #[inline(always)]
    pub fn fire(
        &self,
        width: impl Width,
        parents: Inbox,
        evidence: (&[f64], &[f64]),
        p: &mut [f64],
        up: &mut [f64],
        scratch: &mut [f64],
    ) {
        let n = width.get();
        // Where every size is a constant, the loops unroll into straight arithmetic.
        if n <= LANES && self.alike {
            with_width!(self.parents, [1, 2, 3], count => {
                let down = |parent| parents.get_sized(parent, n);
                let rows = if count.get() <= 3 { n.pow(count.get() as u32) } else { self.source.height() };
                self.pass(width, (rows, count.get(), down), evidence, p, up, scratch);
            });
        } else {
            let down = |parent| parents.get(parent);
            self.pass(width, (self.source.height(), self.parents, down), evidence, p, up, scratch);
        }
    }

    #[inline(always)]
    fn pass<'a>(
        &self,
        width: impl Width,
        (rows, parents, down): (usize, usize, impl Fn(usize) -> &'a [f64]),
        (local, o): (&[f64], &[f64]),
        p: &mut [f64],
        mut up: &mut [f64],
        scratch: &mut [f64],
    ) {
        let (likelihoods, levels) = scratch.split_at_mut(rows);
        // Level k holds the probability of each combination of the first k parents.
        let first = down(0);
        let (mut start, mut length) = (0, first.len());
        zip(&mut levels[..length], first).for_each(|(level, &down)| *level = down);
        let deep = parents > 2;
        for down in (1..parents).map(&down) {
            let (level, next) = levels[start..].split_at_mut(length);
            let next = &mut next[..length * down.len()];
            with_width!(down.len(), states => outer(states, level, down, next));
            if deep {
                next.iter_mut().for_each(|weight| *weight = vector::floored(*weight));
            }
            (start, length) = (start + length, next.len());
        }
        let weights = &levels[start..start + rows];

        // With no evidence below, a conditional table has nothing to tell its parents.
        let barren = self.conditional && o.iter().all(|&entry| entry == o[0]);
        match (width.get() <= LANES, barren) {
            (true, true) => matrix::add_rows(width, &self.narrow, weights, p),
            (true, false) => {
                matrix::add_rows_and_dot(width, &self.narrow, (weights, p), (o, likelihoods))
            }
            (false, _) => self.through_strips(weights, (local, o), barren, p, likelihoods),
        }

        for down in (1..parents).rev().map(&down) {
            let message = last(&mut up, down.len());
            length /= down.len();
            start -= length;
            with_width!(down.len(), states => {
                let message = &mut message[..states.get()];
                if barren {
                    message.fill(1.0 / states.get() as f64);
                } else {
                    contract(states, &levels[start..start + length], down, likelihoods, message);
                }
            });
            if deep && !barren {
                let keep = |entry: f64| {
                    if entry > 0.0 { vector::larger(entry, FLOOR * FLOOR) } else { 0.0 }
                };
                likelihoods[..length].iter_mut().for_each(|entry| *entry = keep(*entry));
            }
        }
        with_width!(first.len(), states => {
            let message = &mut up[..states.get()];
            if barren {
                message.fill(1.0 / states.get() as f64);
            } else {
                message.copy_from_slice(&likelihoods[..states.get()]);
                vector::normalize(message);
            }
        });
    }

    fn through_strips(
        &self,
        weights: &[f64],
        (local, o): (&[f64], &[f64]),
        barren: bool,
        p: &mut [f64],
        likelihoods: &mut [f64],
    ) {
        likelihoods.fill(0.0);
        vectorized!(simd => for (at, strip) in self.strips.iter().enumerate() {
            let states = at * LANES..(at * LANES + LANES).min(o.len());
            if padded(&local[states.clone()]) != [0.0; LANES] {
                let o = (!barren).then(|| padded(&o[states.clone()]));
                let sums = strip.fire(simd, weights, o, likelihoods);
                zip(&mut p[states], sums).for_each(|(p, sum)| *p += sum);
            }
        });
    }
}

#[inline(always)]
fn padded(part: &[f64]) -> [f64; LANES] {
    std::array::from_fn(|lane| part.get(lane).copied().unwrap_or(0.0))
}

#[inline(always)]
fn outer(states: impl Width, level: &[f64], down: &[f64], next: &mut [f64]) {
    let down = &down[..states.get()];
    for (row, &weight) in zip(next.chunks_exact_mut(states.get()), level) {
        zip(row, down).for_each(|(entry, down)| *entry = weight * down);
    }
}

/// Writes the message to the last parent left, and sums that parent out of `likelihoods`.
#[inline(always)]
fn contract(
    states: impl Width,
    level: &[f64],
    down: &[f64],
    likelihoods: &mut [f64],
    message: &mut [f64],
) {
    let n = states.get();
    message.fill(0.0);
    for (index, &weight) in level.iter().enumerate() {
        let row = &likelihoods[index * n..index * n + n];
        vector::add_scaled(message, weight, row);
        likelihoods[index] = vector::dot(row, down);
    }
    vector::normalize(message);
}

impl Strip {
    /// Returns the strip's part of the prediction, and adds its part to each row's likelihood.
    #[inline(always)]
    fn fire<S: Simd>(
        &self,
        simd: S,
        weights: &[f64],
        o: Option<[f64; LANES]>,
        likelihoods: &mut [f64],
    ) -> [f64; LANES] {
        let likelihoods = &mut likelihoods[..weights.len()];
        // Two sums in turn, so that each addition need not wait for the last.
        let (mut sum, mut other) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, 0.0));
        for (&row, values) in zip(&self.rows, &self.values) {
            let values = f64x4::load_array_ref(simd, values);
            (sum, other) = (other, values.mul_add(weights[row as usize], sum));
            if let Some(o) = o {
                likelihoods[row as usize] += (values * f64x4::load_array(simd, o)).reduce_sum();
            }
        }
        (sum + other).to_array()
    }
}

/// [`FullTable::fire`] for a column that owns several tables: each hears the others' predictions
/// as evidence.
pub fn fire_several<'a>(
    tables: impl ExactSizeIterator<Item = &'a FullTable> + Clone,
    parents: Inbox,
    (local, o): (&[f64], &[f64]),
    p: &mut [f64],
    up: &mut [f64],
    scratch: &mut [f64],
) {
    let n = o.len();
    let (predictions, scratch) = scratch.split_at_mut(tables.len() * n);
    let (room, scratch) = scratch.split_at_mut(2 * n);
    let (evidence, scratch) = scratch.split_at_mut(n);
    // The first pass is for the predictions, and the second for the messages to the parents.
    for first_pass in [true, false] {
        let wide = (!first_pass).then(|| Wide::product(once(o).chain(predictions.chunks(n)), room));
        let (mut port, mut up) = (0, &mut *up);
        for (table, prediction) in zip(tables.clone(), predictions.chunks_mut(n)) {
            let parents = parents.slice(port..port + table.parents);
            port += table.parents;
            let messages;
            (messages, up) = up.split_at_mut(parents.iter().map(<[f64]>::len).sum());
            match &wide {
                Some(wide) => wide.without(prediction, evidence),
                None => evidence.fill(1.0),
            }
            prediction.fill(0.0);
            table.fire(n, parents, (local, evidence), prediction, messages, scratch);
            prediction.iter_mut().for_each(|entry| *entry = vector::floored(*entry));
        }
        if let Some(wide) = wide {
            wide.without(o, p);
        }
    }
}
