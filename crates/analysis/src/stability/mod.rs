//! Why a network settles or does not: what one undamped synchronous round does to a small
//! disturbance of a fixed point.

mod hessenberg;
mod linear;
pub(crate) mod solve;
mod spectrum;

use isocortex_engine::{Error, Outcome, Simulation, Verdict};
use linear::Linearised;
use ndarray::Array2;
use num_complex::Complex64 as Complex;
use serde::Serialize;

use crate::study::Signature;

/// How many random starts look for further fixed points, unless told otherwise.
pub const DEFAULT_STARTS: u64 = 16;
/// The numbers that may pass through the map while seeing whether disturbances die outright.
const PATIENCE: usize = 20_000_000;
/// A radius within this of 1 is not called unstable.
const MARGIN: f64 = 1e-6;

/// What one undamped synchronous round does near a fixed point.
#[derive(Clone, Debug, PartialEq)]
pub struct Stability {
    /// The factor by which the slowest disturbance changes each round.
    pub spectral_radius: f64,
    /// Whether the search for it converged. If not, it is an estimate.
    pub resolved: bool,
    /// The real and imaginary part of its eigenvalue.
    pub eigenvalue: (f64, f64),
    /// Pathways with their shares of that disturbance, the largest first.
    pub links: Vec<(usize, f64)>,
    /// The same for the columns that send it.
    pub columns: Vec<(usize, f64)>,
    /// The damping that would help, if any would.
    pub remedy: Option<Remedy>,
}

/// The best damping for the disturbances that damping can act on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Remedy {
    /// The share of the last message to keep.
    pub damping: f64,
    /// The spectral radius of a round with that damping. If it is still above 1, the damping stops
    /// the oscillation, but another disturbance grows steadily.
    pub spectral_radius: f64,
}

/// Why a fixed point has no [`Stability`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// All messages are states or sparse.
    #[error("no message is continuous, so there is no small disturbance")]
    Discrete,
    /// A round is not a function of the messages.
    #[error("the columns' answers depend on their past or on chance, and not on messages alone")]
    Memory,
}

/// A fixed point of the messages.
#[derive(Clone, Debug)]
pub struct FixedPoint {
    /// By area, a row of beliefs per column.
    pub beliefs: Vec<Array2<f64>>,
    /// How many of the random starts ended here.
    pub starts: u64,
    /// Its stability.
    pub stability: Result<Stability, Obstacle>,
    signature: Signature,
}

/// The fixed points of a network, as far as they were found.
#[derive(Clone, Debug, Default)]
pub struct Landscape {
    /// The one that the run reached or, if it did not converge, the one found from where it stopped.
    pub own: Option<FixedPoint>,
    /// The others, which random starts reached.
    pub others: Vec<FixedPoint>,
    /// How many random starts were made.
    pub starts: u64,
    /// How many of them did not converge.
    pub unsettled: u64,
}

impl Landscape {
    /// Examines a simulation that has just ended with `outcome`, and then settles it again from
    /// `starts` sets of random messages, with its model's own stimuli. Its messages are lost.
    pub fn explore(
        simulation: &mut Simulation,
        outcome: &Outcome,
        starts: u64,
    ) -> Result<Self, Error> {
        let mut landscape = Landscape { starts, ..Landscape::default() };
        let converged = outcome.verdict == Verdict::Converged;
        if converged || solve::solve(simulation, &solve::SEARCH)? {
            landscape.own = Some(FixedPoint::at(simulation, outcome)?);
        }
        for attempt in 1..=starts {
            simulation.reset_at_random(attempt);
            let outcome = simulation.settle()?;
            if outcome.verdict != Verdict::Converged {
                landscape.unsettled += 1;
                continue;
            }
            let signature = Signature::of(simulation, &outcome);
            let mut known = landscape.own.iter_mut().chain(&mut landscape.others);
            match known.find(|point| point.signature.matches(&signature)) {
                Some(point) => point.starts += 1,
                None => {
                    let point = FixedPoint::at(simulation, &outcome)?;
                    landscape.others.push(FixedPoint { starts: 1, ..point });
                }
            }
        }
        Ok(landscape)
    }
}

impl FixedPoint {
    fn at(simulation: &mut Simulation, outcome: &Outcome) -> Result<Self, Error> {
        let converged = outcome.verdict == Verdict::Converged;
        let rounds = if converged { outcome.rounds } else { 0 };
        let signature = Signature::of(simulation, &Outcome { rounds, ..*outcome });
        let areas = simulation.network().areas();
        let beliefs = areas.iter().map(|area| simulation.beliefs(area)).collect();
        let mut stability = Stability::at(simulation, !converged)?;
        if let Ok(stability) = &mut stability {
            // There is no oscillation to stop.
            stability.remedy.take_if(|remedy| converged && remedy.spectral_radius >= 1.0);
        }
        Ok(FixedPoint { beliefs, starts: 0, stability, signature })
    }
}

impl Stability {
    /// The stability of the fixed point that `simulation` is at. Of equally slow disturbances, it
    /// describes the one that turns fastest if the run was `swinging`, and else the steadiest.
    pub fn at(
        simulation: &mut Simulation,
        swinging: bool,
    ) -> Result<Result<Self, Obstacle>, Error> {
        let layout = simulation.message_layout();
        if !layout.is_empty() && !layout.iter().any(|sent| sent.payload.is_continuous()) {
            return Ok(Err(Obstacle::Discrete));
        }
        solve::solve(simulation, &solve::POLISH)?;
        let network = simulation.network().clone();
        let mut linear = Linearised::new(simulation);
        if !linear.is_memoryless()? {
            return Ok(Err(Obstacle::Memory));
        }
        let mut start = linear.random_vector();
        // On a tree, a disturbance has left after as many rounds as the longest path has columns.
        let steps = (PATIENCE / start.len().max(1)).max(32).min(2 * network.columns() + 2);
        let mut map = |vector: &[f64], image: &mut [f64]| linear.apply(0.0, vector, image);
        let found = match spectrum::survives(&mut map, &mut start, steps)? {
            true => spectrum::dominant(&mut map, start, swinging)?,
            false => spectrum::Dominant::default(),
        };
        let mut links = vec![0.0; network.pathways().len()];
        let mut columns = vec![0.0; network.columns()];
        for (sent, weight) in linear.weights(&found.mode).take(found.mode.len()) {
            links[sent.pathway] += weight;
            columns[sent.column] += weight;
        }
        let stability = Stability {
            spectral_radius: found.radius(),
            resolved: found.residual <= 1e-4 * found.radius().max(1e-3),
            eigenvalue: found.values.first().map_or((0.0, 0.0), |value| (value.re, value.im.abs())),
            links: shares(links),
            columns: shares(columns),
            remedy: remedy(&mut linear, found.values)?,
        };
        linear.restore()?;
        Ok(Ok(stability))
    }

    /// Whether no small disturbance grows.
    pub fn is_stable(&self) -> bool {
        self.spectral_radius <= 1.0 + MARGIN
    }

    /// The rounds in which the slowest disturbance goes through one cycle, if it turns at all.
    pub fn period(&self) -> Option<f64> {
        let angle = self.eigenvalue.1.atan2(self.eigenvalue.0);
        (angle > 1e-3).then(|| std::f64::consts::TAU / angle)
    }
}

fn shares(weights: Vec<f64>) -> Vec<(usize, f64)> {
    let total: f64 = weights.iter().sum();
    let shares = weights.into_iter().map(|weight| weight / total).enumerate();
    let mut shares: Vec<_> = shares.filter(|&(_, share)| share > 1e-9).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

/// Damping d turns each eigenvalue λ into d + (1 − d) λ, so the best one depends on eigenvalues that
/// are not the largest. Each candidate is therefore measured, and what spoils it joins the `known`.
fn remedy(linear: &mut Linearised, mut known: Vec<Complex>) -> Result<Option<Remedy>, Error> {
    const CANDIDATES: usize = 6;
    let radius = |known: &[Complex], damping: f64| {
        let curable = known.iter().filter(|value| value.re < 1.0);
        curable.map(|value| (damping + (1.0 - damping) * value).norm()).fold(0.0, f64::max)
    };
    let undamped = known.iter().map(|value| value.norm()).fold(0.0, f64::max);
    let mut best: Option<Remedy> = None;
    for _ in 0..CANDIDATES {
        let candidates = (0..100).map(|step| f64::from(step) / 100.0).chain([0.995, 0.998, 0.999]);
        let damping = candidates.min_by(|&a, &b| radius(&known, a).total_cmp(&radius(&known, b)));
        let Some(damping) = damping.filter(|&damping| damping > 0.0) else { break };
        let start = linear.random_vector();
        let found =
            spectrum::dominant(&mut |from, to| linear.apply(damping, from, to), start, true)?;
        let (expected, spectral_radius) = (radius(&known, damping), found.radius());
        known.extend(found.values.iter().map(|value| (value - damping) / (1.0 - damping)));
        let incurable = known.iter().any(|value| value.re >= 1.0);
        if best.is_none_or(|best| spectral_radius < best.spectral_radius) {
            best = Some(Remedy { damping, spectral_radius });
        }
        if incurable || spectral_radius <= expected + 1e-3 * (1.0 - damping) {
            break;
        }
    }
    Ok(best.filter(|best| undamped > 1.0 || best.spectral_radius < undamped - 0.01))
}
