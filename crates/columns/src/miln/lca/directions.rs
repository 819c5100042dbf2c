//! How a layer keeps the directions of its weights.

use std::sync::Arc;

use isocortex_kernels::single::{self, Sketched, Sparse, Weights};

/// Fewer weights than this stay in the cache.
const FEWEST_SKETCHED: usize = 1 << 17;
/// A sketch pays if there are this many neurons for each that fires or learns.
const SELECTIVITY: usize = 32;
/// And if those that fire are few enough to be shortlisted.
const MOST_SKETCHED_WINNERS: usize = 200;

/// Copies share their weights until one learns, so that threads which only test need none of their own.
#[derive(Clone)]
pub enum Directions {
    Plain(Arc<Weights>),
    /// Most matches are then only estimated. No result differs.
    Sketched(Sketched),
}

impl Directions {
    /// Whether to sketch the weights of `units` neurons, of which `chosen` fire or learn.
    pub fn are_worth_sketching(inputs: usize, units: usize, chosen: usize) -> bool {
        inputs * units >= FEWEST_SKETCHED
            && chosen <= MOST_SKETCHED_WINNERS.min(units / SELECTIVITY)
    }

    pub fn new(inputs: usize, units: usize, sketched: bool) -> Self {
        match sketched {
            true => Directions::Sketched(Sketched::new(inputs, units)),
            false => Directions::Plain(Weights::new(inputs, units).into()),
        }
    }

    /// The weights of a layer that shares them or feeds back, which are never sketched.
    pub fn plain(&self) -> &Weights {
        let Directions::Plain(weights) = self else {
            unreachable!("the layer asked for no sketch")
        };
        weights
    }

    #[inline]
    pub fn get(&self, unit: usize, line: usize) -> f32 {
        match self {
            Directions::Plain(weights) => weights.row(line)[unit],
            Directions::Sketched(weights) => weights.unit(unit)[line],
        }
    }

    /// Gives each weight of a neuron the value that `change` returns for its line and old value.
    pub fn change(&mut self, unit: usize, change: impl Fn(usize, f32) -> f32) {
        match self {
            Directions::Plain(weights) => {
                Arc::make_mut(weights)
                    .unit_mut(unit)
                    .enumerate()
                    .for_each(|(line, old)| *old = change(line, *old));
            }
            Directions::Sketched(weights) => weights.change(unit, change),
        }
    }

    pub fn scale(&mut self, unit: usize, factor: f32) {
        self.change(unit, |_, weight| single::flushed(weight * factor));
    }

    /// Adds `gain · input` to the weights of each (neuron, gain).
    pub fn add(&mut self, gains: &Sparse, input: &Sparse) {
        match self {
            Directions::Plain(weights) => Arc::make_mut(weights).add(gains, input),
            Directions::Sketched(weights) => {
                gains.iter().for_each(|(unit, gain)| weights.add(unit, gain, input))
            }
        }
    }

    /// Gives up the sketch.
    pub fn make_plain(&mut self) {
        if let Directions::Sketched(sketched) = self {
            let (inputs, units) = sketched.shape();
            let mut plain = Directions::new(inputs, units, false);
            (0..units).for_each(|unit| plain.change(unit, |line, _| sketched.unit(unit)[line]));
            *self = plain;
        }
    }
}
