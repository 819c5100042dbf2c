//! Telling fixed points apart without keeping their beliefs.

use std::{fmt, iter::zip, str::FromStr};

use isocortex_engine::{Outcome, Simulation};
use isocortex_kernels::Key;
use serde::{Deserialize, Serialize};

/// Beliefs that are closer than this, in Euclidean distance over all columns, are always one point.
const RESOLUTION: f32 = 0.005;

/// Four random projections of all beliefs, which keep distances between them roughly as they are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    point: [f32; 4],
    /// How far the run may have stopped from its fixed point.
    slack: f32,
}

impl Signature {
    /// The signature of a simulation that has converged with this outcome.
    pub fn of(simulation: &Simulation, outcome: &Outcome) -> Self {
        // Weights uniform within ±√3/2, so that four squares add up to the squared distance.
        const SCALE: f64 = 0.866_025_403_784_438_6 / 32_768.0;
        let network = simulation.network();
        let (mut point, mut weights, mut belief) = ([0.0; 4], Key::new(0).stream(), Vec::new());
        for area in network.areas() {
            belief.resize(area.kind.size(), 0.0);
            for index in 0..area.count() {
                simulation.belief(area, index, &mut belief);
                for value in &belief {
                    let bits = weights.draw().bits();
                    for (lane, sum) in point.iter_mut().enumerate() {
                        *sum += value * f64::from((bits >> (16 * lane)) as i16);
                    }
                }
            }
        }
        // The slower a run closed in, the more small steps it still had before it.
        let steps = (outcome.rounds as f64 / 4.0).max(2.0);
        let slack = network.settings().tolerance * steps * (network.columns() as f64).sqrt();
        Signature { point: point.map(|sum| (sum * SCALE) as f32), slack: slack as f32 }
    }

    /// Whether two runs on one network ended at the same fixed point.
    pub fn matches(&self, other: &Signature) -> bool {
        let gaps = zip(self.point, other.point).map(|(a, b)| (a - b).abs() - a.abs() * 1e-6);
        let distance = gaps.map(|gap| gap.max(0.0).powi(2)).sum::<f32>().sqrt();
        distance <= RESOLUTION + self.slack + other.slack
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut words = self.point.iter().chain([&self.slack]);
        words.try_for_each(|word| write!(f, "x{:08x}", word.to_bits()))
    }
}

impl FromStr for Signature {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let words = text.split('x').skip(1).map(|word| u32::from_str_radix(word, 16));
        let words: Vec<_> = words.collect::<Result<_, _>>().map_err(drop)?;
        let [a, b, c, d, slack] = <[u32; 5]>::try_from(words).map_err(drop)?.map(f32::from_bits);
        Ok(Signature { point: [a, b, c, d], slack })
    }
}
