//! From matches to the neurons that fire.

use std::iter::zip;

use isocortex_kernels::single;

use super::{Layer, Response};
use crate::miln::Strength;

/// What reaches each neuron from other columns.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// β, and the agreement with the areas above.
    pub above: Option<(f32, &'a [f32])>,
    pub beside: Option<&'a [f32]>,
}

impl Context<'_> {
    /// Turns matches into potentials.
    fn weigh(self, matches: &mut [f32], sign_free: bool) {
        if sign_free {
            matches.iter_mut().for_each(|value| *value = value.abs());
        }
        if let Some((beta, above)) = self.above {
            single::blend(beta, matches, 1.0 - beta, above); // Eq 16
        }
        if let Some(beside) = self.beside {
            single::blend(1.0, matches, 1.0, beside); // Eq 14
        }
    }

    /// What reaches some of the neurons.
    fn of<'a>(self, units: &[u32], [above, beside]: &'a mut [Vec<f32>; 2]) -> Context<'a> {
        let gather = |all: &[f32], some: &'a mut Vec<f32>| -> &'a [f32] {
            some.clear();
            some.extend(units.iter().map(|&unit| all[unit as usize]));
            some
        };
        Context {
            above: self.above.map(|(beta, all)| (beta, gather(all, above))),
            beside: self.beside.map(|all| gather(all, beside)),
        }
    }
}

impl Layer {
    /// Lets a column's neurons compete, once it has its matches.
    pub fn compete(&mut self, column: usize, context: Context) {
        let (lobes, count) = (&self.lobes[self.owner(column)], self.winners.max(self.learners) + 1);
        let Layer { kind, potentials, highest, gathered, ranking, .. } = self;
        let Response { input, matches, ranked, output, .. } = &mut self.responses[column];
        ranked.clear();
        output.clear();
        if input.is_empty() || !lobes.is_full() {
            return;
        }
        let mut all = &matches.values[..kind.units];
        let is_exact = matches.errors.is_empty();
        if kind.sign_free || context.above.is_some() || context.beside.is_some() || !is_exact {
            all.clone_into(potentials);
            context.weigh(potentials, kind.sign_free);
            all = potentials;
        }
        if is_exact {
            ranked.extend_from_slice(ranking.top(all, count));
            if kind.sigmoid {
                squash(all, ranked);
            }
        } else {
            highest.resize(kind.units, 0.0);
            single::bracket(
                potentials,
                highest,
                context.above.map_or(1.0, |(beta, _)| beta),
                &matches.errors,
            );
            let (units, potentials) = ranking.shortlist(potentials, highest, count).split_mut();
            matches.refine(units.iter().map(|&unit| unit as usize), lobes, input);
            zip(&mut *potentials, units)
                .for_each(|(to, &unit)| *to = matches.values[unit as usize]);
            context.of(units, gathered).weigh(potentials, kind.sign_free);
            ranked.extend_from_slice(ranking.best(count));
        }

        let best = ranked[0].0;
        let lateral = context.beside.map_or(0.0, |beside| beside[best]);
        let matched = matches.values[best];
        let drive = lateral + if kind.sign_free { matched.abs() } else { matched };
        if drive <= 0.0 && (lateral < 0.0 || kind.strength == Strength::Match) {
            return ranked.clear();
        }
        output.extend(scaled(ranked, self.winners));
        let values = output.values_mut();
        match kind.exponent {
            1.0 => {}
            2.0 => values.iter_mut().for_each(|value| *value *= *value),
            exponent => values.iter_mut().for_each(|value| *value = value.powf(exponent as f32)),
        }
        let factor = match kind.strength {
            // In place of Eq 11: the receiver scales its input anyway.
            Strength::Unit => values.iter().map(|value| value * value).sum::<f32>().sqrt().recip(),
            Strength::Match => drive,
        };
        values.iter_mut().for_each(|value| *value *= factor);
    }

    /// Makes a column's response the given one, as when it is clamped.
    pub fn impose(&mut self, column: usize, activity: &[f32]) {
        let Response { ranked, output, .. } = &mut self.responses[column];
        self.ranking.top(activity, self.winners.max(self.learners) + 1).clone_into(ranked);
        output.clear();
        output.extend(ranked[..self.winners].iter().copied().filter(|&(_, value)| value > 0.0));
        if output.is_empty() {
            ranked.clear();
        }
    }
}

/// The responses of the best `count` (Eq 10), as far as they are above 0.
#[inline]
pub(super) fn scaled(
    ranked: &[(usize, f32)],
    count: usize,
) -> impl Iterator<Item = (usize, f32)> + Clone {
    let floor = ranked[count].1;
    let span = ranked[0].1 - floor;
    let firing = ranked[..count]
        .iter()
        .enumerate()
        .take_while(move |(rank, best)| *rank == 0 || best.1 > floor);
    firing.map(move |(_, &(unit, potential))| {
        (unit, if span > 0.0 { (potential - floor) / span } else { 1.0 })
    })
}

/// Eq 9, with the spread of the layer's potentials as σ.
fn squash(potentials: &[f32], ranked: &mut [(usize, f32)]) {
    let count = potentials.len() as f32;
    let mean = potentials.iter().sum::<f32>() / count;
    let spread = (potentials.iter().map(|p| (p - mean).powi(2)).sum::<f32>() / count).sqrt();
    // Near 1 the sigmoid has no precision left, so its distance from 1 is kept. Eq 10 ignores that.
    let squashed = |potential: f32| -1.0 / (1.0 + (potential / spread).exp());
    if spread > 0.0 {
        ranked.iter_mut().for_each(|(_, potential)| *potential = squashed(*potential));
    }
}
