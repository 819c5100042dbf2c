//! One layer of each of a block's columns, from its input to its matches.

mod compete;
mod learn;
#[cfg(test)]
mod tests;

use std::{iter::zip, ops::Range};

pub use compete::Context;
use isocortex_core::actor::Failure;
use isocortex_kernels::{
    Key,
    single::{self, Ranking, Sparse, Weights},
};

use super::{
    Lca,
    lobes::{Lesson, Lobes},
    matches::Matches,
};
use crate::miln::energy;

/// What a column's layer has made of its latest input.
#[derive(Clone, Default)]
pub struct Response {
    /// The input as it came.
    heard: Vec<f32>,
    /// The input, scaled. Empty if the layer is silent.
    input: Sparse,
    matches: Matches,
    /// The [`Layer::version`] of the weights that gave the matches.
    matched: Option<u64>,
    /// The best neurons with their potentials, the best first.
    ranked: Vec<(usize, f32)>,
    /// The neurons that fire, the best first.
    pub output: Sparse,
}

#[derive(Clone)]
pub struct Layer {
    pub kind: Lca,
    pub inputs: usize,
    pub responses: Vec<Response>,
    /// One for each column, or one for all.
    lobes: Vec<Lobes>,
    shared: bool,
    winners: usize,
    learners: usize,
    /// Counts the changes to any weights.
    version: u64,
    ranking: Ranking,
    potentials: Vec<f32>,
    highest: Vec<f32>,
    gathered: [Vec<f32>; 2],
    lessons: Vec<Lesson>,
    spare: Sparse,
}

impl Layer {
    pub fn new(kind: &Lca, inputs: usize, shared: bool) -> Self {
        Layer {
            kind: kind.clone(),
            inputs,
            responses: Vec::new(),
            lobes: Vec::new(),
            shared,
            winners: kind.winners(),
            learners: kind.learners(),
            version: 0,
            ranking: Ranking::default(),
            potentials: Vec::new(),
            highest: Vec::new(),
            gathered: Default::default(),
            lessons: Vec::new(),
            spare: Sparse::default(),
        }
    }

    /// Adds a column, whose weights, unless they exist, are drawn from `key`.
    pub fn add(&mut self, key: Key, feeds_back: bool) {
        self.responses.push(Response {
            heard: vec![0.0; self.inputs],
            matches: Matches::new(self.kind.units),
            ..Response::default()
        });
        if !self.shared || self.lobes.is_empty() {
            let sketched = !self.shared && !feeds_back && self.kind.may_sketch(self.inputs);
            self.lobes.push(Lobes::new(&self.kind, self.inputs, sketched, key));
        }
    }

    /// Each neuron's match with a column's input.
    pub fn matches(&mut self, column: usize) -> Vec<f64> {
        let (lobes, units) = (&self.lobes[self.owner(column)], 0..self.kind.units);
        let Response { input, matches, .. } = &mut self.responses[column];
        if input.is_empty() {
            return vec![0.0; units.len()];
        }
        matches.refine(units.clone(), lobes, input);
        matches.values[units].iter().map(|&value| value.into()).collect()
    }

    fn owner(&self, column: usize) -> usize {
        if self.shared { 0 } else { column }
    }

    pub fn lobes(&self, column: usize) -> &Lobes {
        &self.lobes[self.owner(column)]
    }

    pub fn lobes_mut(&mut self, column: usize) -> &mut Lobes {
        self.version += 1;
        let owner = self.owner(column);
        &mut self.lobes[owner]
    }

    pub fn reset(&mut self) {
        for response in &mut self.responses {
            response.input.clear();
            response.output.clear();
            response.matched = None;
        }
    }

    /// Gives a column the bottom-up input that `gather` writes. If that has not changed, the
    /// matches still hold. `spare` is as long as the input.
    #[inline]
    pub fn listen(
        &mut self,
        column: usize,
        spare: &mut [f32],
        gather: impl FnOnce(&mut [f32]),
    ) -> Result<(), Failure> {
        let Response { heard, input, matched, .. } = &mut self.responses[column];
        if matched.is_none() {
            gather(heard);
        } else {
            gather(spare);
            if single::equal(heard, spare) {
                return Ok(());
            }
            heard.copy_from_slice(spare);
            *matched = None;
        }
        let mut lines = &heard[..];
        if self.kind.centre {
            spare.copy_from_slice(heard);
            single::centre(spare);
            lines = spare;
        }
        input.keep_nonzero(lines);
        let energy = energy(input.values())?;
        if energy < f32::MIN_POSITIVE.max(self.kind.threshold.powi(2) as f32) {
            input.clear();
        }
        single::scale(input.values_mut(), (energy + self.kind.softening as f32).sqrt().recip());
        Ok(())
    }

    /// Brings the matches of some columns up to date. Most of the time is spent here.
    pub fn match_inputs(&mut self, columns: Range<usize>) {
        let mut waiting = Vec::new();
        for (column, response) in zip(columns.clone(), &mut self.responses[columns]) {
            let lobes = &mut self.lobes[if self.shared { 0 } else { column }];
            if response.input.is_empty()
                || response.matched.replace(self.version) == Some(self.version)
            {
                continue;
            }
            if self.shared && response.input.len() == self.inputs {
                waiting.push(response);
            } else {
                response.matches.find(lobes, &response.input);
            }
        }
        let (groups, rest) = waiting.as_chunks_mut::<{ Weights::MANY }>();
        for group in groups {
            let lobes = &self.lobes[0];
            let mut inputs = [&[][..]; Weights::MANY];
            let mut slots = inputs.iter_mut();
            let sums = group.each_mut().map(|response| {
                *slots.next().expect("there is one for each") = response.input.values();
                &mut response.matches.values[..]
            });
            lobes.directions.plain().apply_to_many(inputs, sums);
            group.iter_mut().for_each(|each| {
                single::multiply(&mut each.matches.values, &lobes.inverse_lengths)
            });
        }
        rest.iter_mut()
            .for_each(|response| response.matches.find(&mut self.lobes[0], &response.input));
    }

    /// Writes the column's message to the lines below it.
    pub fn feed_back(&mut self, column: usize, feedback: &mut [f32]) {
        let owner = self.owner(column);
        self.lobes[owner].feed_back(&self.responses[column].output, feedback);
    }
}
