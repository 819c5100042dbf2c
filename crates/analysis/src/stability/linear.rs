//! The round, linearised at the present messages by central differences, so that any kind will do.

use std::iter::zip;

use isocortex_core::actor::Payload;
use isocortex_engine::{Error, Sent, Simulation};
use isocortex_kernels::{Key, vector};

/// The largest relative nudge. It balances rounding against curvature.
const NUDGE: f64 = 1e-5;
/// A chance below this has not been settled relative to its size, and is held still.
const NEGLIGIBLE: f64 = 1e-13;

/// Vectors measure each number in units of its own size, which changes no eigenvalue, and lets one
/// nudge suit chances of any size.
pub struct Linearised<'a> {
    simulation: &'a mut Simulation,
    pub layout: Vec<Sent>,
    point: Vec<f64>,
    /// Zero for what is held still.
    units: Vec<f64>,
    shift: Vec<f64>,
    nudged: Vec<f64>,
    behind: Vec<f64>,
}

impl<'a> Linearised<'a> {
    pub fn new(simulation: &'a mut Simulation) -> Self {
        let (point, layout) = (simulation.messages(), simulation.message_layout());
        let mut units = vec![0.0; point.len()];
        for sent in &layout {
            for (unit, &value) in zip(&mut units[sent.range.clone()], &point[sent.range.clone()]) {
                *unit = match sent.payload {
                    Payload::Distribution if value > NEGLIGIBLE => value,
                    Payload::Values => 1.0 + value.abs(),
                    _ => 0.0,
                };
            }
        }
        let [shift, nudged, behind] = [(); 3].map(|()| point.clone());
        Linearised { simulation, layout, point, units, shift, nudged, behind }
    }

    pub fn random_vector(&self) -> Vec<f64> {
        let mut random = Key::new(0).stream();
        self.point.iter().map(|_| random.draw().uniform() - 0.5).collect()
    }

    /// Writes what becomes of the small disturbance `vector` in a round with this damping.
    pub fn apply(&mut self, damping: f64, vector: &[f64], image: &mut [f64]) -> Result<(), Error> {
        let step = NUDGE / vector::max(vector).max(-vector::min(vector)).max(1e-200);
        for ((shift, entry), unit) in zip(zip(&mut self.shift, vector), &self.units) {
            *shift = step * entry * unit;
        }
        // A distribution stays on its simplex.
        for sent in self.layout.iter().filter(|sent| sent.payload == Payload::Distribution) {
            let shift = &mut self.shift[sent.range.clone()];
            let excess = vector::sum(shift);
            vector::add_scaled(shift, -excess, &self.units[sent.range.clone()]);
        }
        for (sign, answers) in [(1.0, &mut *image), (-1.0, &mut self.behind)] {
            self.nudged.copy_from_slice(&self.point);
            vector::add_scaled(&mut self.nudged, sign, &self.shift);
            self.simulation.round(&self.nudged, answers)?;
        }
        for ((entry, behind), (shift, &unit)) in
            zip(zip(&mut *image, &self.behind), zip(&self.shift, &self.units))
        {
            let change = damping * shift + (1.0 - damping) * (*entry - behind) / 2.0;
            *entry = if unit > 0.0 { change / (step * unit) } else { 0.0 };
        }
        if vector::sum(image).is_finite() {
            return Ok(());
        }
        Err(Error::Column("near the fixed point, a column sent a number that is not finite".into()))
    }

    /// Whether the answers depend on the messages alone, and not on what came before them.
    pub fn is_memoryless(&mut self) -> Result<bool, Error> {
        let (mut before, mut after) = (self.point.clone(), self.point.clone());
        self.simulation.round(&self.point, &mut before)?;
        self.apply(0.0, &self.random_vector(), &mut after)?;
        self.simulation.round(&self.point, &mut after)?;
        Ok(zip(before, after).all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs()))
    }

    /// How much of a mode, given by its squared entries, is in each message.
    pub fn weights(&self, mode: &[f64]) -> impl Iterator<Item = (&Sent, f64)> {
        self.layout.iter().map(move |sent| {
            (sent, vector::dot(&mode[sent.range.clone()], &self.units[sent.range.clone()]))
        })
    }

    /// Puts the simulation back at the point.
    pub fn restore(mut self) -> Result<(), Error> {
        self.simulation.round(&self.point, &mut self.behind).map(drop)
    }
}
