//! The weights of one layer.
//!
//! Eq 12 shrinks a whole weight vector and adds the input. Here a vector is a scale times a stored
//! direction, whose length is tracked, so an update touches only the inputs that are not 0.

use std::iter::zip;

use isocortex_core::actor::Visitor;
use isocortex_kernels::{
    Key,
    single::{self, Sparse, Weights},
};
use ndarray::Array2;
use rand_distr::{Distribution, StandardNormal};

use super::{Lca, Origin, directions::Directions};
use crate::miln::{Amnesia, visit_list};

/// A scale below this is folded into the direction.
const SMALLEST_SCALE: f64 = 1e-4;

/// What one neuron is to learn from an input.
#[derive(Clone, Copy, Debug)]
pub struct Lesson {
    pub unit: usize,
    /// The weight of the input: z of Eq 12.
    pub share: f32,
    /// The input's product with the neuron's weights, if those had length 1.
    pub overlap: f32,
}

/// The lobe components of a layer's neurons.
#[derive(Clone)]
pub struct Lobes {
    pub directions: Directions,
    inputs: usize,
    /// One over the length of each direction, as long as a row of them.
    pub inverse_lengths: Vec<f32>,
    /// How often each neuron has learned; 0 until it has weights.
    pub ages: Vec<f64>,
    scales: Vec<f64>,
    /// The squared length of each direction.
    squares: Vec<f64>,
    /// How many neurons have weights.
    filled: usize,
    /// The squared length of each input's fan-out, or nothing if the weights have changed since.
    fan_out: Vec<f32>,
    gains: Sparse,
}

impl Lobes {
    pub fn new(kind: &Lca, inputs: usize, sketched: bool, key: Key) -> Self {
        let mut lobes = Lobes {
            directions: Directions::new(inputs, kind.units, sketched),
            inputs,
            inverse_lengths: vec![0.0; Weights::width_for(kind.units)],
            ages: vec![0.0; kind.units],
            scales: vec![1.0; kind.units],
            squares: vec![0.0; kind.units],
            filled: 0,
            fan_out: Vec::new(),
            gains: Sparse::default(),
        };
        let (mut random, mut noise) = (key.stream(), Sparse::default());
        while kind.origin == Origin::Random && !lobes.is_full() {
            noise.clear();
            noise.extend(zip(0..inputs, StandardNormal.sample_iter(&mut random)));
            let length = single::dot(noise.values(), noise.values()).sqrt();
            single::scale(noise.values_mut(), 1.0 / length);
            lobes.seed(&noise);
        }
        lobes
    }

    pub fn is_full(&self) -> bool {
        self.filled == self.ages.len()
    }

    /// Makes `input` the weights of the next neuron that has none.
    pub fn seed(&mut self, input: &Sparse) {
        let unit = self.filled;
        self.gains.clear();
        self.gains.push(unit, 1.0);
        self.directions.add(&self.gains, input);
        self.ages[unit] = 1.0;
        self.filled += 1;
        self.measure(unit);
    }

    fn measure(&mut self, unit: usize) {
        let square =
            (0..self.inputs).map(|line| f64::from(self.directions.get(unit, line)).powi(2)).sum();
        self.set_square(unit, square);
    }

    fn set_square(&mut self, unit: usize, square: f64) {
        self.squares[unit] = square.max(0.0);
        self.inverse_lengths[unit] =
            if square > 1e-60 { square.sqrt().recip() as f32 } else { 0.0 };
    }

    /// The [overlap](Lesson::overlap) of one neuron with `input`.
    pub fn overlap(&self, unit: usize, input: &Sparse) -> f32 {
        let terms = input.iter().map(|(line, value)| value * self.directions.get(unit, line));
        terms.sum::<f32>() * self.inverse_lengths[unit]
    }

    /// Eq 12, for distinct neurons.
    pub fn learn(&mut self, lessons: &[Lesson], input: &Sparse, amnesia: &Amnesia) {
        let energy = f64::from(single::dot(input.values(), input.values()));
        self.gains.clear();
        for &Lesson { unit, share, overlap } in lessons {
            // The age rises first, or the first update would erase the seed.
            self.ages[unit] += 1.0;
            let rate = amnesia.rate(self.ages[unit]);
            self.scales[unit] *= 1.0 - rate;
            if self.scales[unit] < SMALLEST_SCALE {
                self.directions.scale(unit, std::mem::replace(&mut self.scales[unit], 1.0) as f32);
                self.measure(unit);
            }
            let (gain, square) = (rate * f64::from(share) / self.scales[unit], self.squares[unit]);
            let product = f64::from(overlap) * square.sqrt();
            self.set_square(unit, square + gain * (2.0 * product + gain * energy));
            self.gains.push(unit, gain as f32);
        }
        self.directions.add(&self.gains, input);
        self.fan_out.clear();
    }

    /// Writes, for each input, the cosine between its fan-out and `response` (Eq 16).
    pub fn feed_back(&mut self, response: &Sparse, feedback: &mut [f32]) {
        if self.fan_out.is_empty() {
            self.fan_out.resize(feedback.len(), 0.0);
            self.directions.plain().square_rows(&self.inverse_lengths, &mut self.fan_out);
        }
        let length =
            single::dot(response.values(), response.values()).sqrt().max(f32::MIN_POSITIVE);
        self.gains.clear();
        let gain =
            |(unit, value): (usize, f32)| (unit, value / length * self.inverse_lengths[unit]);
        self.gains.extend(response.iter().map(gain));
        for (line, sum) in feedback.iter_mut().enumerate() {
            let row = self.directions.plain().row(line);
            *sum = self.gains.iter().map(|(unit, gain)| gain * row[unit]).sum();
        }
        single::divide_by_roots(feedback, &self.fan_out);
    }

    /// One weight of one neuron.
    pub fn weight(&self, unit: usize, line: usize) -> f64 {
        self.scales[unit] * f64::from(self.directions.get(unit, line))
    }

    /// Shows `visit` the state as it is kept, so that training goes on from it with the same bits.
    pub fn visit(&mut self, prefix: &str, visit: &mut Visitor) {
        let shape = (self.ages.len(), self.inputs);
        let mut directions =
            Array2::from_shape_fn(shape, |(unit, line)| self.directions.get(unit, line).into());
        visit(&format!("{prefix}directions"), directions.view_mut().into_dyn());
        visit_list(visit, &format!("{prefix}scales"), &mut self.scales);
        visit_list(visit, &format!("{prefix}squares"), &mut self.squares);
        visit_list(visit, &format!("{prefix}ages"), &mut self.ages);
        for (unit, row) in directions.outer_iter().enumerate() {
            self.directions.change(unit, |line, _| row[line] as f32);
            self.set_square(unit, self.squares[unit]);
        }
        self.filled = self.ages.iter().take_while(|&&age| age > 0.0).count();
        self.fan_out.clear();
    }
}
