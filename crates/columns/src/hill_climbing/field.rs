//! A parent's tables P(child | unit) on one link, and the Hebbian rule that changes them.
//!
//! A table holds counts, and each unit a total that they are shares of. The rule `W += α (v − W)`
//! then adds `total · α / (1 − α)` to one count of each child, and leaves all others alone.

use std::{cell::OnceCell, iter::zip, ops::Range};

use isocortex_core::{actor::Visitor, model::Table};
use isocortex_kernels::vector::{self, FLOOR};
use ndarray::{Array1, ArrayViewMut, ArrayViewMut1, arr0, s};

use super::{
    learn::Rates,
    logarithms::Logarithms,
    product::{GROUP, LEAST, Product},
};
use crate::{Learning, Pruning};

/// Rows of units are padded to a multiple of this.
pub const LANES: usize = 4;
/// The inactive unit follows the mean of about this many samples.
const INACTIVE_MEMORY: f64 = 10_000.0;
/// A total past this is brought back to 1.
const LARGEST_TOTAL: f64 = 1e30;
/// Connections are judged once in this many samples.
const PRUNING_INTERVAL: f64 = 64.0;

pub struct Field {
    /// What its arrays are called in a checkpoint.
    name: String,
    pub shared: bool,
    /// The states of a child.
    pub states: usize,
    units: usize,
    /// By place, state and unit; then a row of zeros.
    counts: Vec<f64>,
    /// By unit, what each place's counts add up to.
    totals: Vec<f64>,
    /// A probability is `count · scale + floor`.
    scales: Vec<f64>,
    floor: f64,
    noise: f64,
    /// By place, whether the connection is still there.
    pub kept: Vec<bool>,
    /// Each unit's recent win rate, if the field is pruned.
    usage: Vec<f64>,
    /// How many samples it has learned from.
    samples: f64,
    /// Those of the tables as they are, once they have been asked for.
    logarithms: OnceCell<Logarithms>,
}

impl Field {
    /// A field of `tables`, each of whose rows stands for `total` samples.
    pub fn new(
        (name, shared): (String, bool),
        (units, states): (usize, usize),
        tables: impl ExactSizeIterator<Item = Table>,
        total: f64,
        learning: Option<&Learning>,
    ) -> Self {
        let (places, stride) = (tables.len(), units.next_multiple_of(LANES));
        let mut counts = vec![0.0; (places * states + 1) * stride];
        for (place, table) in tables.enumerate() {
            for ((unit, state), entry) in table.view().indexed_iter() {
                counts[(place * states + state) * stride + unit] = entry * total;
            }
        }
        let noise = learning.map_or(0.0, |learning| learning.noise);
        let pruned = learning.is_some_and(|learning| learning.prune.is_some());
        Field {
            name,
            shared,
            states,
            units,
            counts,
            totals: vec![total; stride],
            scales: vec![(1.0 - noise) / total; stride],
            floor: vector::larger(noise / states as f64, LEAST),
            noise,
            kept: vec![true; places],
            usage: vec![1.0 / units as f64; if pruned { units } else { 0 }],
            samples: 0.0,
            logarithms: OnceCell::new(),
        }
    }

    /// Its logarithms, if it has a child at each place and that is enough to gain by them.
    #[inline(always)]
    pub fn logarithms(&self) -> Option<&Logarithms> {
        let plain = !self.shared && self.usage.is_empty();
        (plain && self.kept.len() >= Logarithms::LEAST_CHILDREN)
            .then(|| self.logarithms.get_or_init(|| Logarithms::new(self, self.totals.len())))
    }

    /// Where the counts of one state of one child start.
    #[inline(always)]
    pub fn row(&self, place: usize, state: usize) -> usize {
        (place * self.states + state) * self.totals.len()
    }

    /// P(state of the child at `place` | unit).
    #[inline(always)]
    pub fn probability(&self, place: usize, state: usize, unit: usize) -> f64 {
        self.counts[self.row(place, state) + unit] * self.scales[unit] + self.floor
    }

    /// Multiplies each unit's product by its probability in each [row](Self::row) plus a constant.
    #[inline(always)]
    pub fn multiply(&self, terms: &mut Vec<(usize, f64)>, product: &mut Product) {
        let nothing = (self.row(self.kept.len(), 0), 1.0 - self.floor);
        terms.resize(terms.len().next_multiple_of(GROUP), nothing);
        for &[a, b, c, d] in terms.as_chunks::<GROUP>().0 {
            let row = |start: usize| &self.counts[start..];
            let constants = [a.1, b.1, c.1, d.1].map(|constant| constant + self.floor);
            product.multiply(&self.scales, [row(a.0), row(b.0), row(c.0), row(d.0)], constants);
        }
    }

    /// Turns a distribution over the units into the weights that [`predict`](Self::predict) takes.
    #[inline(always)]
    pub fn weigh(&self, belief: &mut [f64]) {
        vector::multiply(belief, &self.scales);
    }

    /// The distribution of the child at `place`, given a weight for each unit.
    #[inline(always)]
    pub fn predict(&self, place: usize, weights: &[f64], prediction: &mut [f64]) {
        for (state, out) in prediction.iter_mut().enumerate() {
            *out = vector::dot(weights, &self.counts[self.row(place, state)..]) + self.floor;
        }
    }

    /// Learns that `winner` saw the child at each place in this state, or (negative) not at all.
    #[inline(always)]
    pub fn learn(&mut self, rates: &Rates, winner: usize, seen: &[f64], gains: &mut Vec<f64>) {
        self.logarithms.take();
        let first = usize::from(rates.has_inactive_unit);
        if rates.has_inactive_unit {
            // It follows every sample, so that P(y | inactive) = P(y).
            let gain = self.totals[0] / (INACTIVE_MEMORY.min(self.samples + 2.0) - 1.0);
            self.add(0..1, &[gain], seen);
        }
        if winner >= first {
            let reach = rates.neighbourhood.len() - 1;
            let units = winner.saturating_sub(reach).max(first)..self.units.min(winner + reach + 1);
            gains.clear();
            gains.extend(units.clone().map(|unit| {
                let weight = rates.neighbourhood[unit.abs_diff(winner)];
                if rates.counting { weight } else { weight * self.totals[unit] }
            }));
            self.add(units, gains, seen);
        }
        self.samples += 1.0;
        super::habits::note(&mut self.usage, winner, rates.recency);
        if let Some(Pruning { bits, .. }) = rates.pruning
            && self.samples % PRUNING_INTERVAL == 0.0
        {
            for place in 0..self.kept.len() {
                self.kept[place] = self.kept[place] && self.information(place) >= bits;
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, units: Range<usize>, gains: &[f64], seen: &[f64]) {
        for (place, &state) in seen.iter().enumerate() {
            if state >= 0.0 {
                let start = self.row(place, state as i32 as usize) + units.start;
                zip(&mut self.counts[start..start + gains.len()], gains)
                    .for_each(|(count, gain)| *count += gain);
                continue;
            }
            // The counts of a child that was not seen grow with the total, so its table stays.
            for state in 0..self.states {
                let start = self.row(place, state) + units.start;
                let growth = zip(gains, &self.totals[units.clone()]);
                zip(&mut self.counts[start..], growth)
                    .for_each(|(count, (gain, total))| *count += *count / total * gain);
            }
        }
        for (unit, gain) in zip(units, gains) {
            self.totals[unit] += gain;
            if self.totals[unit] > LARGEST_TOTAL {
                let total = std::mem::replace(&mut self.totals[unit], 1.0);
                let counts = self.counts[unit..].iter_mut().step_by(self.totals.len());
                counts.for_each(|count| *count = vector::floored(*count / total));
            }
            self.scales[unit] = (1.0 - self.noise) / self.totals[unit];
        }
    }

    /// The mutual information of the unit and the child at `place`, in bits.
    fn information(&self, place: usize) -> f64 {
        let of_state = |state: usize| {
            let given = |unit| (self.usage[unit], self.probability(place, state, unit));
            let mean: f64 = (0..self.units).map(given).map(|(rate, p)| rate * p).sum();
            (0..self.units).map(given).map(|(rate, p)| rate * p * (p / mean).log2()).sum::<f64>()
        };
        (0..self.states).map(of_state).sum()
    }

    /// Shows all that it has learned. `counts` goes by place, unit and state.
    pub fn visit(&mut self, visit: &mut Visitor) {
        self.logarithms.take();
        let name = |array: &str| format!("{}.{array}", self.name);
        let shape = (self.kept.len(), self.states, self.totals.len());
        let stored =
            ArrayViewMut::from_shape(shape, &mut self.counts[..shape.0 * shape.1 * shape.2]);
        let stored = stored.expect("the length fits the shape");
        let mut stored = stored.slice_move(s![.., .., ..self.units]).permuted_axes([0, 2, 1]);
        let mut counts = stored.as_standard_layout().into_owned();
        visit(&name("counts"), counts.view_mut().into_dyn());
        stored.assign(&counts);

        visit(&name("totals"), ArrayViewMut1::from(&mut self.totals[..self.units]).into_dyn());
        for (scale, total) in zip(&mut self.scales, &self.totals) {
            *scale = (1.0 - self.noise) / total.max(FLOOR);
        }
        let mut samples = arr0(self.samples);
        visit(&name("samples"), samples.view_mut().into_dyn());
        self.samples = samples.into_scalar();
        if !self.usage.is_empty() {
            visit(&name("usage"), ArrayViewMut1::from(&mut self.usage).into_dyn());
            let mut kept: Array1<f64> = self.kept.iter().map(|&kept| f64::from(kept)).collect();
            visit(&name("kept"), kept.view_mut().into_dyn());
            self.kept = kept.iter().map(|&kept| kept != 0.0).collect();
        }
    }
}
