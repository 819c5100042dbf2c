//! Max-product propagation on full tables: belief propagation with a maximum for each sum.
//!
//! A belief is then, for each state, the probability of the best explanation that has it. Without
//! loops, the columns' likeliest states together are the most probable explanation.

use std::{
    iter::{once, zip},
    marker::PhantomData,
};

use isocortex_core::{
    ModelError,
    actor::{Activity, Column, Inbox, Local, Outbox, Port, Site},
    factor::Factor,
    model::Table,
};
use isocortex_kernels::vector::{self, floored, larger};

use crate::{
    sum_product::{self, Dependence, Describe, Variable, Wide},
    tables::{self, Compatibility},
};

/// Each state's weight is changed by up to this share, so that of several best explanations all
/// columns choose the same one.
const TIE_BREAK: f64 = 1e-7;

pub struct MaxProduct<K> {
    /// Its prior times its bias.
    bias: Vec<f64>,
    /// Its tables, each with the number of parents that it takes.
    tables: Vec<(usize, Table)>,
    parents: usize,
    children: usize,
    /// How many inputs after the parents' are answered.
    answered: usize,
    /// For each output after the children's, with whether this column's states pick the rows.
    couplings: Vec<(Compatibility, bool)>,
    belief: Vec<f64>,
    room: Vec<f64>,
    kind: PhantomData<fn() -> K>,
}

impl<K: Describe> Column for MaxProduct<K> {
    type Kind = K;

    fn new(kind: &K, site: &Site) -> Result<Self, ModelError> {
        let (states, parents) = (kind.size(), tables::parents(site));
        sum_product::check_inputs(site, parents.len())?;
        let Variable { bias, dependence } = kind.describe(site)?;
        let mut tables = match (dependence, parents) {
            (Dependence::Tables { conditional, undirected }, _) => {
                conditional.into_iter().chain(undirected).collect()
            }
            (Dependence::LinearSum(_), [parent]) => vec![(1, tables::conditional(site, parent))],
            _ => {
                let message = "max-product needs full tables, and this column has none";
                return Err(ModelError::new(message).help("use `HillClimbing`"));
            }
        };
        let noise = |state: usize| 1.0 - TIE_BREAK * site.run_key().with(state as u64).uniform();
        let mut weights: Vec<f64> = (0..states).map(noise).collect();
        let priors = tables.extract_if(.., |(parents, _)| *parents == 0);
        for factor in priors.map(|(_, prior)| prior.entries().to_vec()).chain(bias) {
            zip(&mut weights, tables::scaled(&factor)).for_each(|(w, f)| *w = floored(*w * f));
        }
        for (_, table) in tables.iter_mut().filter(|(_, table)| vector::max(table.entries()) > 1.0)
        {
            *table = Table::new(states, tables::scaled(table.entries()).collect());
        }
        let count = |is: fn(&Port) -> bool| site.inputs.iter().filter(|port| is(port)).count();
        let coupled = site.outputs.iter().filter(|port| !port.pathway.is_parental());
        Ok(MaxProduct {
            bias: weights,
            room: vec![0.0; (tables.len() + 4) * states + 2 * parents.len()],
            tables,
            parents: parents.len(),
            children: count(|port| port.pathway.is_parental()) - parents.len(),
            answered: count(|port| !port.pathway.is_one_way()) - parents.len(),
            couplings: coupled
                .map(|port| (Compatibility::of(site, port), port.is_source))
                .collect(),
            belief: vec![1.0 / states as f64; states],
            kind: PhantomData,
        })
    }

    fn factors(&self, site: &Site) -> Option<Vec<Factor>> {
        site.kind::<K>().describe(site).ok()?.described_factors(site)
    }

    fn fire(&mut self, me: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        let n = self.bias.len();
        let (predictions, room) = self.room.split_at_mut(self.tables.len() * n);
        let (wide, room) = room.split_at_mut(2 * n);
        let (evidence, room) = room.split_at_mut(n);
        let (cavity, room) = room.split_at_mut(n);
        evidence.fill(1.0);
        zip(&mut *evidence, me.clamp.into_iter().flat_map(tables::scaled))
            .for_each(|(e, w)| *e = w);

        let mut first = 0;
        for ((count, table), prediction) in zip(&self.tables, predictions.chunks_mut(n)) {
            predict(table, inbox.slice(first..first + count), room, prediction);
            first += count;
        }
        let others = inbox.slice(self.parents..inbox.len());
        let factors = once(&self.bias[..]).chain([&*evidence]).chain(predictions.chunks(n));
        let product = Wide::product(factors.chain(others.iter()), wide);
        evidence.fill(1.0);
        product.without(evidence, &mut self.belief);

        first = 0;
        for ((count, table), prediction) in zip(&self.tables, predictions.chunks(n)) {
            product.without(prediction, cavity);
            answer_parents(table, (inbox, first..first + count), cavity, room, &mut outbox);
            first += count;
        }
        for port in 0..outbox.len() - self.parents {
            let answered = if port < self.answered { others.get(port) } else { &*evidence };
            product.without(answered, cavity);
            let message = outbox.get(self.parents + port);
            match port.checked_sub(self.children) {
                None => message.copy_from_slice(cavity),
                Some(coupling) => couple(&self.couplings[coupling], cavity, message),
            }
            vector::normalize(message);
        }
        if vector::max(&self.belief) > 0.0 { Activity::Settled } else { Activity::Impossible }
    }

    fn belief(&self) -> &[f64] {
        &self.belief
    }

    fn reset(&mut self) {
        let states = self.belief.len() as f64;
        self.belief.fill(1.0 / states);
    }
}

/// Calls `visit` with each row of `table` and the parents' states that pick it.
#[inline(always)]
fn for_each_row(
    table: &Table,
    parents: Inbox,
    states: &mut [f64],
    mut visit: impl FnMut(&[f64], &[f64]),
) {
    states.fill(0.0);
    for row in table.rows() {
        visit(row, states);
        for (state, down) in zip(&mut *states, parents.iter()).rev() {
            *state += 1.0;
            if *state < down.len() as f64 {
                break;
            }
            *state = 0.0;
        }
    }
}

/// For each state, the best product of a row's entry and the parents' messages.
fn predict(table: &Table, parents: Inbox, room: &mut [f64], prediction: &mut [f64]) {
    prediction.fill(0.0);
    for_each_row(table, parents, &mut room[..parents.len()], |row, states| {
        let downs = zip(states, parents.iter()).map(|(&state, down)| down[state as usize]);
        let weight = downs.fold(1.0, |weight, down| floored(weight * down));
        if weight > 0.0 {
            zip(&mut *prediction, row)
                .for_each(|(best, entry)| *best = larger(*best, weight * entry));
        }
    });
    if vector::max(prediction) > 0.0 {
        vector::normalize(prediction);
    }
}

fn answer_parents(
    table: &Table,
    (inbox, ports): (Inbox, std::ops::Range<usize>),
    cavity: &[f64],
    room: &mut [f64],
    outbox: &mut Outbox,
) {
    let parents = inbox.slice(ports.clone());
    let (states, earlier) = room.split_at_mut(parents.len());
    ports.clone().for_each(|port| outbox.get(port).fill(0.0));
    for_each_row(table, parents, states, |row, states| {
        let mut product = floored(vector::fold(row, cavity, |a, b| a * b, 0.0, larger));
        for (earlier, (&state, down)) in zip(&mut *earlier, zip(states, parents.iter())) {
            (*earlier, product) = (product, floored(product * down[state as usize]));
        }
        let mut later = 1.0;
        for (at, &state) in states.iter().enumerate().rev() {
            let best = &mut outbox.get(ports.start + at)[state as usize];
            *best = larger(*best, earlier[at] * later);
            later = floored(later * parents.get(at)[state as usize]);
        }
    });
    ports.for_each(|port| _ = vector::normalize(outbox.get(port)));
}

fn couple((compatibility, is_source): &(Compatibility, bool), cavity: &[f64], message: &mut [f64]) {
    match compatibility {
        &Compatibility::Diagonal { same, other } => {
            let first = vector::argmax(cavity);
            let rest = cavity.iter().enumerate().filter(|&(state, _)| state != first);
            let second = rest.fold(0.0, |best, (_, &weight)| larger(best, weight));
            for (state, out) in message.iter_mut().enumerate() {
                let best_other = if state == first { second } else { cavity[first] };
                *out = larger(same * cavity[state], other * best_other);
            }
        }
        Compatibility::Table(table) => {
            message.fill(0.0);
            for (at, row) in table.rows().enumerate() {
                if *is_source {
                    zip(&mut *message, row)
                        .for_each(|(best, w)| *best = larger(*best, w * cavity[at]));
                } else {
                    message[at] = vector::fold(row, cavity, |a, b| a * b, 0.0, larger);
                }
            }
        }
    }
}
