//! How often each unit has won, alone and with its neighbours, and the penalties that follow.

use std::iter::zip;

use isocortex_core::actor::Visitor;
use isocortex_kernels::vector;
use ndarray::ArrayViewMut1;

use super::learn::Rates;
use crate::Learning;

/// A recent rate never falls below this, so that a penalty stays finite.
const RAREST: f64 = 1e-12;

/// Empty for a column that has nothing to learn.
#[derive(Default)]
pub struct Habits {
    pub wins: Vec<f64>,
    log_wins: Vec<f64>,
    /// How many of the first units have all won.
    veterans: usize,
    win_rates: Vec<f64>,
    /// For each neighbour in turn, by its state and then by unit, the recent rate of the pair.
    pair_rates: Vec<f64>,
}

/// Moves recent rates towards `event`.
#[inline(always)]
pub fn note(rates: &mut [f64], event: usize, recency: f64) {
    rates.iter_mut().for_each(|rate| *rate = vector::larger(*rate * (1.0 - recency), RAREST));
    if let Some(rate) = rates.get_mut(event) {
        *rate += recency;
    }
}

/// The numbers of states of a column's neighbours, each with its present state if that is known.
pub trait Neighbours: Iterator<Item = (usize, Option<usize>)> {}

impl<T: Iterator<Item = (usize, Option<usize>)>> Neighbours for T {}

impl Habits {
    pub fn new(units: usize, learning: &Learning, neighbours: impl Iterator<Item = usize>) -> Self {
        let uniform = |count: usize| std::iter::repeat_n(1.0 / count as f64, count);
        let inhibitors = neighbours.filter(|_| learning.inhibits());
        Habits {
            wins: vec![0.0; units],
            log_wins: vec![0.0; units],
            veterans: 0,
            win_rates: uniform(units).filter(|_| learning.needs_win_rates()).collect(),
            pair_rates: inhibitors.flat_map(|states| uniform(states * units)).collect(),
        }
    }

    /// The first ordinary unit that has never won.
    #[inline(always)]
    pub fn recruit(&mut self, first: usize) -> Option<usize> {
        self.veterans = self.veterans.max(first);
        while *self.wins.get(self.veterans)? > 0.0 {
            self.veterans += 1;
        }
        Some(self.veterans)
    }

    /// Takes the penalties from the scores of the ordinary units.
    #[inline(always)]
    pub fn penalize(&self, rates: &Rates, neighbours: impl Neighbours, scores: &mut [f64]) {
        if self.wins.is_empty() {
            return;
        }
        let (units, inactive) = (scores.len(), scores[0]);
        if rates.win_count_penalty > 0.0 {
            vector::add_scaled(scores, -rates.win_count_penalty, &self.log_wins);
        }
        if rates.win_rate_penalty > 0.0 {
            for (score, rate) in zip(&mut *scores, &self.win_rates) {
                *score -= rates.win_rate_penalty * (units as f64 * rate).ln();
            }
        }
        let mut pairs = &self.pair_rates[..];
        for (states, state) in neighbours.take_while(|_| rates.inhibition > 0.0) {
            let Some(pairs) = pairs.split_off(..states * units) else { break };
            let Some(together) = state.map(|state| &pairs[state * units..][..units]) else {
                continue;
            };
            let weight = rates.inhibition / vector::sum(together);
            for (score, (together, alone)) in zip(&mut *scores, zip(together, &self.win_rates)) {
                *score -= weight * together / alone;
            }
        }
        if rates.has_inactive_unit {
            scores[0] = inactive;
        }
    }

    #[inline(always)]
    pub fn note_win(&mut self, winner: usize, neighbours: impl Neighbours, recency: f64) {
        let units = self.wins.len();
        self.wins[winner] += 1.0;
        self.log_wins[winner] = self.wins[winner].ln();
        note(&mut self.win_rates, winner, recency);
        let mut pairs = &mut self.pair_rates[..];
        for (states, state) in neighbours {
            let Some(pairs) = pairs.split_off_mut(..states * units) else { break };
            if let Some(state) = state {
                note(pairs, state * units + winner, recency);
            }
        }
    }

    pub fn visit(&mut self, visit: &mut Visitor) {
        let Habits { wins, win_rates, pair_rates, .. } = self;
        for (name, array) in [("wins", wins), ("win_rates", win_rates), ("pair_rates", pair_rates)]
        {
            if !array.is_empty() {
                visit(name, ArrayViewMut1::from(array).into_dyn());
            }
        }
        self.log_wins = self.wins.iter().map(|wins| wins.max(1.0).ln()).collect();
        self.veterans = 0;
    }
}
