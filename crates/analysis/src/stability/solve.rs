//! Finding a fixed point that the run itself did not reach, even an unstable one.

use std::{collections::VecDeque, iter::zip};

use isocortex_core::actor::Payload;
use isocortex_engine::{Error, Sent, Simulation};
use isocortex_kernels::vector;

/// A message is at rest when it would change by no more than this share of itself, or this little.
const TOLERANCE: (f64, f64) = (1e-8, 1e-15);

/// Damped rounds, each corrected by Anderson's extrapolation from the last `memory`.
#[derive(Clone, Copy)]
pub struct Method {
    damping: f64,
    memory: usize,
    rounds: usize,
}

/// Goes to the nearest fixed point, stable or not, from close by.
pub const POLISH: [Method; 1] = [Method { damping: 0.5, memory: 8, rounds: 100 }];
/// Damping finds a fixed point from afar, and extrapolation one that no damping can hold.
pub const SEARCH: [Method; 3] = [
    Method { damping: 0.5, memory: 0, rounds: 500 },
    Method { damping: 0.9, memory: 0, rounds: 2500 },
    Method { damping: 0.8, memory: 12, rounds: 1000 },
];

/// Tries each method in turn from the present messages. It leaves the simulation at the fixed point
/// and returns true, or else leaves the messages as they were.
pub fn solve(simulation: &mut Simulation, methods: &[Method]) -> Result<bool, Error> {
    let (start, layout) = (simulation.messages(), simulation.message_layout());
    let mut messages = start.clone();
    for method in methods {
        if method.iterate(simulation, &layout, &mut messages)? {
            return Ok(true);
        }
    }
    simulation.round(&start, &mut messages).map(|_| false)
}

impl Method {
    fn iterate(
        self,
        simulation: &mut Simulation,
        layout: &[Sent],
        messages: &mut Vec<f64>,
    ) -> Result<bool, Error> {
        let (mut next, mut history) = (messages.clone(), History::default());
        for _ in 0..self.rounds {
            if !simulation.round(messages, &mut next)? || !vector::sum(&next).is_finite() {
                return Ok(false);
            }
            let mut at_rest = true;
            for sent in layout {
                let is_chance = sent.payload == Payload::Distribution;
                for (new, &old) in zip(&mut next[sent.range.clone()], &messages[sent.range.clone()])
                {
                    let size = if is_chance { old } else { 1.0 + old.abs() };
                    at_rest &= (*new - old).abs() <= TOLERANCE.0 * size + TOLERANCE.1;
                    if sent.payload.is_continuous() && !(is_chance && *new == 0.0) {
                        *new += self.damping * (old - *new);
                    }
                }
            }
            if at_rest {
                return Ok(true);
            }
            if self.memory > 0 {
                let correction = history.correction(messages, &next, self.memory);
                correct(&mut next, &correction, layout);
            }
            std::mem::swap(messages, &mut next);
        }
        Ok(false)
    }
}

/// Adds as much of `correction` to each message as leaves its chances positive.
fn correct(messages: &mut [f64], correction: &[f64], layout: &[Sent]) {
    for sent in layout.iter().filter(|sent| sent.payload.is_continuous()) {
        let (message, change) =
            (&mut messages[sent.range.clone()], &correction[sent.range.clone()]);
        let falling = zip(&*message, change)
            .filter(|(_, change)| sent.payload == Payload::Distribution && **change < 0.0);
        let share = falling.map(|(chance, change)| -0.9 * chance / change).fold(1.0, f64::min);
        vector::add_scaled(message, share, change);
    }
}

/// How recent steps differed from one another.
#[derive(Default)]
struct History {
    /// The last step, and where it led.
    last: Option<(Vec<f64>, Vec<f64>)>,
    /// Changes of the step, made orthonormal, with the matching changes of where it led.
    changes: VecDeque<(Vec<f64>, Vec<f64>)>,
}

impl History {
    /// What to add to `to` so that the next step is shortest, if the map is linear.
    fn correction(&mut self, from: &[f64], to: &[f64], memory: usize) -> Vec<f64> {
        let minus = |a: &[f64], b: &[f64]| zip(a, b).map(|(a, b)| a - b).collect::<Vec<_>>();
        let step = minus(to, from);
        if let Some((last_step, last_to)) = self.last.replace((step.clone(), to.to_vec())) {
            if self.changes.len() == memory {
                self.changes.pop_front();
            }
            let (mut cause, mut effect) = (minus(&step, &last_step), minus(to, &last_to));
            let whole = vector::dot(&cause, &cause).sqrt();
            for (other_cause, other_effect) in &self.changes {
                let overlap = vector::dot(&cause, other_cause);
                vector::add_scaled(&mut cause, -overlap, other_cause);
                vector::add_scaled(&mut effect, -overlap, other_effect);
            }
            match vector::dot(&cause, &cause).sqrt() {
                new if new > 1e-6 * whole => {
                    [&mut cause, &mut effect].into_iter().for_each(|v| vector::scale(v, 1.0 / new));
                    self.changes.push_back((cause, effect));
                }
                _ => self.changes.clear(),
            }
        }
        let mut correction = vec![0.0; to.len()];
        for (cause, effect) in &self.changes {
            vector::add_scaled(&mut correction, -vector::dot(&step, cause), effect);
        }
        correction
    }
}
