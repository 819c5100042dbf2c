//! How well each neuron's weights match an input (Eq 8).

use isocortex_kernels::single::{self, Sparse, Weights};

use super::{directions::Directions, lobes::Lobes};

/// A sketch costs more than it saves if more than one in this many matches must be refined.
const BREAK_EVEN: isize = 8;
/// It is given up when its losses come to refining all of them this many times.
const PATIENCE: isize = 64;

#[derive(Clone, Default)]
pub struct Matches {
    pub values: Vec<f32>,
    /// The most by which each is off, until it is [refined](Self::refine); empty if all are exact.
    pub errors: Vec<f32>,
    /// Room to list those that are being refined.
    waiting: Vec<u32>,
    /// How many more were refined lately than break even.
    excess: isize,
}

impl Matches {
    pub fn new(units: usize) -> Self {
        Matches { values: vec![0.0; Weights::width_for(units)], ..Self::default() }
    }

    pub fn find(&mut self, lobes: &mut Lobes, input: &Sparse) {
        let units = lobes.ages.len() as isize;
        if self.excess > PATIENCE * units {
            lobes.directions.make_plain();
        }
        match &mut lobes.directions {
            Directions::Plain(weights) => {
                self.errors.clear();
                weights.apply(input, &mut self.values);
                single::multiply(&mut self.values, &lobes.inverse_lengths);
            }
            Directions::Sketched(weights) => {
                self.errors.resize(lobes.ages.len(), 0.0);
                weights.estimate(input, &lobes.inverse_lengths, &mut self.values, &mut self.errors);
                self.excess = (self.excess - units / BREAK_EVEN).max(0);
            }
        }
    }

    /// Makes those of some neurons exact.
    #[inline]
    pub fn refine(&mut self, units: impl Iterator<Item = usize>, lobes: &Lobes, input: &Sparse) {
        let Directions::Sketched(weights) = &lobes.directions else { return };
        self.waiting.clear();
        let rough = units.filter(|&unit| std::mem::take(&mut self.errors[unit]) != 0.0);
        self.waiting.extend(rough.map(|unit| unit as u32));
        if !self.waiting.is_empty() {
            weights.apply_to(&self.waiting, input, &mut self.values);
            for unit in self.waiting.iter().map(|&unit| unit as usize) {
                self.values[unit] *= lobes.inverse_lengths[unit];
            }
            self.excess += self.waiting.len() as isize;
        }
    }
}
