//! One firing of a climbing column: score the states, perhaps move, and answer.

use std::iter::zip;

use isocortex_core::actor::{Activity, Batch, Inbox, Moment};
use isocortex_kernels::vector;

use super::{
    Answer, Children, Column, Evidence, HillClimbing, Source, family,
    field::{Field, LANES},
    product::Product,
};

/// A move must gain this much, or rounding could make it go on for ever.
const LEAST_GAIN: f64 = 1e-9;
/// A random start is held for this many firings, so that the others can answer it.
const HOLD: u64 = 2;
/// Annealing cools to this temperature.
const COLDEST: f64 = 0.1;
/// The firings of a column that has been observed. Once released, it climbs on from that state.
const SEASONED: u64 = 1 << 40;

/// Working space.
#[derive(Default)]
pub struct Room {
    product: Product,
    terms: Vec<(usize, f64)>,
    /// The log-likelihood of each unit, from the children whose tables the column owns.
    pub fits: Vec<f64>,
    pub lesson: Vec<f64>,
    pub spare: Vec<f64>,
}

/// How much a column has to go on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grounds {
    Nothing,
    /// Predictions, or fewer than half of its children. It asks its parents, and tells them nothing.
    Weak,
    Firm,
    /// Every child has spoken, so none needs a prediction.
    Complete,
}

pub fn softmax(scores: &[f64], temperature: f64, chances: &mut [f64]) {
    let best = vector::max(scores);
    zip(&mut *chances, scores).for_each(|(p, score)| *p = ((score - best) / temperature).exp());
    vector::normalize(chances);
}

impl HillClimbing {
    #[inline(always)]
    pub(super) fn fire_batch(&mut self, batch: &mut Batch) {
        for index in batch.columns.clone() {
            let (inbox, moment) = (batch.inbox(index), batch.moment);
            let column = &mut self.columns[index];
            let (state, grounds) = if let Evidence::State(state) = column.evidence {
                (column.state, column.firings) = (Some(state), SEASONED);
                (state, Grounds::Firm)
            } else {
                let grounds = self.score(index, inbox);
                let (state, activity) = self.choose(index, moment);
                batch.report(index, activity);
                (state, grounds)
            };
            self.answer(index, (state, grounds), inbox, moment, batch.outputs(index..index + 1));
        }
    }

    /// Works out `room.fits`, and returns how many of how many children have spoken.
    #[inline(always)]
    pub(super) fn fit(&mut self, index: usize, inbox: Inbox) -> (usize, usize) {
        let (column, inactive) = (&self.columns[index], self.has_inactive_unit());
        let Room { product, terms, fits, .. } = &mut self.room;
        let (mut heard, mut all, mut multiplied) = (0, 0, false);
        fits.clear();
        fits.resize(column.states.next_multiple_of(LANES), 0.0);
        for (ports, children) in column.children() {
            let (field, said) = (&self.fields[children.field], inbox.slice(ports));
            let fixed = !self.rates.learning && !children.shares;
            if let Some(logarithms) = fixed.then(|| field.logarithms()).flatten() {
                all += said.len();
                heard += said.len() - logarithms.add(said.iter_sized(1).map(|m| m[0]), fits);
                continue;
            }
            if !std::mem::replace(&mut multiplied, true) {
                product.start(fits.len());
            }
            all += children.gather(field, said, inactive, terms);
            heard += terms.len();
            field.multiply(terms, product);
        }
        if heard == 0 {
            fits.fill(0.0);
        } else if multiplied {
            product.add_logarithms(fits);
        }
        (heard, all)
    }

    #[inline(always)]
    fn score(&mut self, index: usize, inbox: Inbox) -> Grounds {
        let (heard, all) = self.fit(index, inbox);
        let column = &mut self.columns[index];
        let mut scores = std::mem::take(&mut column.scores);
        scores.clear();
        scores.extend(&self.room.fits[..column.states]);
        let mut grounds = match heard {
            0 => Grounds::Nothing,
            _ if 2 * heard < all => Grounds::Weak,
            _ if heard < all => Grounds::Firm,
            _ => Grounds::Complete,
        };
        zip(&mut scores, &column.bias).for_each(|(score, bias)| *score += bias);
        if let Evidence::Soft(weights) = &column.evidence {
            vector::add_scaled(&mut scores, 1.0, weights);
            grounds = grounds.max(Grounds::Firm);
        }
        if column.entangled {
            column.family.score(inbox.slice(0..column.parents), &mut self.room.spare, &mut scores);
            grounds = grounds.max(Grounds::Firm);
        }
        for (ports, source) in &column.sources {
            let said = inbox.slice(ports.clone());
            match source {
                Source::Scores => said.iter().for_each(|s| vector::add_scaled(&mut scores, 1.0, s)),
                Source::Predictions if grounds < Grounds::Firm => {
                    let predicted = family::add_mean_row(said, &mut self.room.spare, &mut scores);
                    grounds = if predicted { Grounds::Weak } else { grounds };
                }
                _ => {}
            }
        }
        for (neighbour, theirs) in column.neighbours(inbox) {
            let Some(theirs) = theirs else { continue };
            for (own, score) in scores.iter_mut().enumerate() {
                *score += neighbour.agreement(own, theirs);
            }
        }
        if self.rates.learning {
            scores[0] += self.rates.inactive_shift;
            let neighbours = column.neighbours(inbox).map(|(n, state)| (n.states, state));
            column.habits.penalize(&self.rates, neighbours, &mut scores);
        }
        column.scores = scores;
        grounds
    }

    /// Neighbours that move together can undo each other's gain for ever, and no schedule rules
    /// that out. So an entangled column makes a move that it wants only half of the time.
    #[inline(always)]
    fn choose(&mut self, index: usize, moment: &Moment) -> (usize, Activity) {
        let (column, rates) = (&mut self.columns[index], &self.rates);
        let fired = column.firings;
        column.firings += 1;
        let first = usize::from(rates.has_inactive_unit);
        let recruit = (rates.learning && rates.recruit).then(|| column.habits.recruit(first));
        let best = vector::argmax(&column.scores);
        let chosen = match (recruit.flatten(), column.state) {
            (Some(recruit), _) => (recruit, Activity::Settled),
            _ if !column.entangled => (best, Activity::Settled),
            (_, None) if self.annealing > 0 => (best, Activity::Restless),
            (_, None) => (best, Activity::Settled),
            (_, Some(state)) => {
                let luck = column.key.with(moment.sample).with(fired);
                let moves = luck.bits() & 1 == 0;
                match fired.checked_sub(if self.random_start { HOLD } else { 0 }) {
                    None => (state, Activity::Restless),
                    Some(step) if step < self.annealing && !moves => (state, Activity::Restless),
                    Some(step) if step < self.annealing => {
                        let cooled = step as f64 / self.annealing as f64;
                        let temperature = column.hottest * (COLDEST / column.hottest).powf(cooled);
                        let chances = &mut self.room.spare;
                        chances.resize(column.states, 0.0);
                        softmax(&column.scores, temperature, chances);
                        (luck.choose(chances).unwrap_or(state), Activity::Restless)
                    }
                    _ if column.scores[best] <= column.scores[state] + LEAST_GAIN => {
                        (state, Activity::Settled)
                    }
                    _ if moves => (best, Activity::Settled),
                    _ => (state, Activity::Restless),
                }
            }
        };
        column.state = Some(chosen.0);
        chosen
    }

    #[inline(always)]
    fn answer(
        &mut self,
        index: usize,
        (state, grounds): (usize, Grounds),
        inbox: Inbox,
        moment: &Moment,
        out: &mut [f64],
    ) {
        let column = &self.columns[index];
        let mut out = column.family.answer(inbox.slice(0..column.parents), state, out);
        for at in 0..column.answers.len() {
            let column = &self.columns[index];
            let sent = f64::from(state as i32);
            let written = match column.answers[at] {
                Answer::State => {
                    out[0] = sent;
                    1
                }
                Answer::Winner => {
                    out[0] = if grounds >= Grounds::Firm { sent } else { -1.0 };
                    1
                }
                Answer::Rows(source) => {
                    let (ports, Source::Children(children)) = &column.sources[source] else {
                        unreachable!("rows answer children");
                    };
                    let field = &self.fields[children.field];
                    let rows = &mut out[..ports.len() * field.states];
                    if children.shares {
                        children.write_rows(field, state, rows);
                    } else {
                        rows.fill(0.0);
                        let predicts = match grounds {
                            // With nothing to go on, only the top predicts: from its prior.
                            Grounds::Nothing => column.is_top() && !moment.training,
                            grounds => grounds < Grounds::Complete,
                        };
                        if predicts {
                            let said = inbox.slice(ports.clone());
                            children.predict(field, said, column, &mut self.room.spare, rows);
                        }
                    }
                    rows.len()
                }
                Answer::Fits(receivers) => self.write_fits(index, state, inbox, receivers, out),
            };
            out = &mut out[written..];
        }
    }

    #[inline(never)]
    fn write_fits(
        &mut self,
        index: usize,
        state: usize,
        inbox: Inbox,
        receivers: usize,
        out: &mut [f64],
    ) -> usize {
        let width = 1 + self.columns[index].states;
        let (heard, _) = self.fit(index, inbox);
        for message in out.chunks_mut(width).take(receivers) {
            message[0] = state as f64 + 1.0;
            for (fit, logarithm) in zip(&mut message[1..], &self.room.fits) {
                *fit = if heard > 0 { logarithm.min(0.0).exp() } else { 0.0 };
            }
        }
        width * receivers
    }
}

impl Column {
    fn is_top(&self) -> bool {
        !self.sources.iter().any(|(_, source)| matches!(source, Source::Predictions))
    }

    /// Its distribution given its neighbours' states.
    pub(super) fn belief(&self, belief: &mut [f64]) {
        match self.evidence {
            Evidence::State(state) => {
                belief.fill(0.0);
                belief[state] = 1.0;
            }
            _ if self.firings == 0 || self.scores.is_empty() => {
                belief.fill(1.0 / belief.len() as f64)
            }
            _ => softmax(&self.scores, 1.0, belief),
        }
    }
}

impl Children {
    /// Lists the row and the other parents' share for each child that has spoken, and returns how
    /// many children there are. A parent that a child has not heard from counts as inactive.
    #[inline(always)]
    fn gather(
        &self,
        field: &Field,
        said: Inbox,
        inactive: bool,
        terms: &mut Vec<(usize, f64)>,
    ) -> usize {
        terms.clear();
        let mut kept = 0;
        for (&place, message) in zip(&self.places, said.iter()) {
            let place = place as usize;
            if !field.kept[place] {
                continue;
            }
            kept += 1;
            let Some(state) = self.state(message, field.states) else { continue };
            let others = match *message {
                [_, others, 0.0] => others,
                [_, others, unheard] if inactive => {
                    others + unheard * field.probability(place, state, 0)
                }
                [_, others, unheard] => others + unheard / field.states as f64,
                _ => 0.0,
            };
            terms.push((field.row(place, state), others));
        }
        kept
    }

    #[inline(always)]
    fn write_rows(&self, field: &Field, unit: usize, rows: &mut [f64]) {
        for (&place, row) in zip(&self.places, rows.chunks_exact_mut(field.states)) {
            let (place, kept) = (place as usize, field.kept[place as usize]);
            for (state, p) in row.iter_mut().enumerate() {
                *p = if kept { field.probability(place, state, unit) } else { -1.0 };
            }
        }
    }

    /// Writes a prediction for each silent child.
    #[inline(always)]
    fn predict(
        &self,
        field: &Field,
        said: Inbox,
        parent: &Column,
        belief: &mut Vec<f64>,
        rows: &mut [f64],
    ) {
        belief.clear();
        for (child, _) in said.iter_sized(1).enumerate().filter(|(_, message)| message[0] < 0.0) {
            let place = self.places[child] as usize;
            if belief.is_empty() {
                belief.resize(parent.states, 0.0);
                parent.belief(belief);
                field.weigh(belief);
            }
            if field.kept[place] {
                field.predict(place, belief, &mut rows[child * field.states..][..field.states]);
            }
        }
    }
}
