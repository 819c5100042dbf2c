//! A joint distribution made small: impossible states go, and wide factors become chains.

use std::collections::VecDeque;

use isocortex_core::factor::{Factor, Form};

use super::{Joint, Refusal, table::offsets};

/// A linear sum or noisy-OR with more entries than this is split into a link per parent.
const LARGEST_WHOLE: f64 = 1024.0;

/// The variables are the columns, and then the two-state helpers of split factors.
pub struct Reduced<'a> {
    joint: &'a Joint,
    /// The states that each variable can still have.
    pub domains: Vec<Vec<usize>>,
    pub potentials: Vec<Potential<'a>>,
}

/// A factor whose table has not been filled.
pub struct Potential<'a> {
    /// Its variables that have more than one state left.
    pub scope: Vec<usize>,
    source: Source<'a>,
}

enum Source<'a> {
    Evidence(usize, &'a [f64]),
    Whole(&'a Factor),
    /// One parent's part of a factor. The helper `before` says whether an earlier parent has already
    /// caused the owner's state, and `after` whether that holds once this one has had its turn.
    Link {
        factor: &'a Factor,
        parent: usize,
        before: Option<usize>,
        after: Option<usize>,
    },
}

impl<'a> Reduced<'a> {
    pub fn new(joint: &'a Joint, may_split: bool) -> Result<Self, Refusal> {
        let mut reduced = Reduced { joint, domains: domains(joint)?, potentials: Vec::new() };
        for (column, weights) in joint.evidence.iter().enumerate() {
            if let Some(weights) = weights {
                reduced.add([column], Source::Evidence(column, weights));
            }
        }
        for factor in &joint.graph.factors {
            let is_table = matches!(factor.form, Form::Table(_));
            let wide = factor.parents().len() > 2 && reduced.size(&factor.scope) > LARGEST_WHOLE;
            match may_split && wide && !is_table {
                true => reduced.split(factor),
                false => reduced.add(factor.scope.iter().copied(), Source::Whole(factor)),
            }
        }
        Ok(reduced)
    }

    fn add(&mut self, scope: impl IntoIterator<Item = usize>, source: Source<'a>) {
        let open = scope.into_iter().filter(|&variable| self.domains[variable].len() > 1);
        let mut scope: Vec<_> = open.collect();
        // A column can be a parent by two links.
        scope.sort_unstable();
        scope.dedup();
        self.potentials.push(Potential { scope, source });
    }

    fn split(&mut self, factor: &'a Factor) {
        let mut before = None;
        for (parent, &column) in factor.parents().iter().enumerate() {
            let after = (parent + 1 < factor.parents().len()).then_some(self.domains.len());
            self.domains.extend(after.map(|_| vec![0, 1]));
            let needs_owner = after.is_none() || matches!(factor.form, Form::LinearSum(_));
            let scope = [Some(column), before, after, needs_owner.then(|| factor.owner())];
            self.add(scope.into_iter().flatten(), Source::Link { factor, parent, before, after });
            before = after;
        }
    }

    /// The number of entries in a table over `scope`.
    pub fn size(&self, scope: &[usize]) -> f64 {
        scope.iter().map(|&variable| self.domains[variable].len() as f64).product()
    }

    /// The weights of `potential`, with its variables in the order of `scope`, the last fastest.
    pub fn fill(&self, potential: &Potential, scope: &[usize]) -> Vec<f64> {
        let graph = &self.joint.graph;
        if let Source::Whole(Factor { scope: all, form: Form::Table(table), .. }) = potential.source
        {
            let (mut strides, mut first, mut stride) = (vec![0; scope.len()], 0, 1);
            for &column in all.iter().rev() {
                match scope.iter().position(|&variable| variable == column) {
                    Some(place) => strides[place] += stride,
                    None => first += stride * self.domains[column][0],
                }
                stride *= graph.states[column];
            }
            let axes = scope.iter().zip(strides).map(|(&variable, stride)| {
                self.domains[variable].iter().map(move |state| state * stride)
            });
            let entries = &table.entries()[first..];
            return offsets(axes).into_iter().map(|at| entries[at as usize]).collect();
        }
        let mut choices = vec![0; scope.len()];
        let weights = (0..self.size(scope) as usize).map(|_| {
            let weight = self.weight(&potential.source, |variable| {
                let place = scope.iter().position(|&other| other == variable);
                self.domains[variable][place.map_or(0, |place| choices[place])]
            });
            for (choice, &variable) in choices.iter_mut().zip(scope).rev() {
                *choice = (*choice + 1) % self.domains[variable].len();
                if *choice > 0 {
                    break;
                }
            }
            weight
        });
        weights.collect()
    }

    fn weight(&self, source: &Source, state: impl Fn(usize) -> usize) -> f64 {
        let (factor, parent, before, after) = match *source {
            Source::Evidence(column, weights) => return weights[state(column)],
            Source::Whole(factor) => {
                return self.joint.graph.value(factor, |place| state(factor.scope[place]));
            }
            Source::Link { factor, parent, before, after } => (factor, parent, before, after),
        };
        let (given, own) = (state(factor.scope[parent]), state(factor.owner()));
        let was_caused = before.is_some_and(|helper| state(helper) == 1);
        match &factor.form {
            // Exactly one parent, chosen evenly, draws the owner's state.
            Form::LinearSum(tables) => match (was_caused, after.map_or(1, &state) == 1) {
                (false, true) => tables[parent].view()[(given, own)] / tables.len() as f64,
                (true, false) => 0.0,
                _ => 1.0,
            },
            Form::NoisyOr { leak, strengths } => {
                let quiet = if parent == 0 { 1.0 - leak } else { f64::from(!was_caused) };
                let off = quiet * (1.0 - strengths[parent][given]);
                if after.map_or(own, &state) == 0 { off } else { 1.0 - off }
            }
            Form::Table(_) => unreachable!("a full table is never split"),
        }
    }
}

/// The states that the evidence allows, less those that the zeros of some table rule out.
fn domains(joint: &Joint) -> Result<Vec<Vec<usize>>, Refusal> {
    let allowed = |(&count, weights): (&usize, &Option<Vec<f64>>)| {
        (0..count).filter(|&state| weights.as_ref().is_none_or(|w| w[state] > 0.0)).collect()
    };
    let graph = &joint.graph;
    let mut domains: Vec<Vec<usize>> =
        graph.states.iter().zip(&joint.evidence).map(allowed).collect();
    let tables = graph.factors.iter().filter_map(|factor| match &factor.form {
        Form::Table(table) if table.entries().contains(&0.0) => Some((factor, table.entries())),
        _ => None,
    });
    let tables: Vec<_> = tables.collect();
    let mut touching = vec![Vec::new(); domains.len()];
    for (index, (factor, _)) in tables.iter().enumerate() {
        factor.scope.iter().for_each(|&column| touching[column].push(index));
    }
    let mut queue: VecDeque<_> = (0..tables.len()).collect();
    let mut queued = vec![true; tables.len()];
    while let Some(index) = queue.pop_front() {
        let (factor, entries) = tables[index];
        let mut used: Vec<_> = factor.scope.iter().map(|&c| vec![false; graph.states[c]]).collect();
        mark_used(&factor.scope, entries, &domains, &mut used);
        for (&column, used) in factor.scope.iter().zip(used) {
            let before = domains[column].len();
            domains[column].retain(|&state| used[state]);
            for &other in touching[column].iter().take_while(|_| domains[column].len() < before) {
                queue.extend((!std::mem::replace(&mut queued[other], true)).then_some(other));
            }
        }
        queued[index] = false;
    }
    if domains.iter().any(Vec::is_empty) { Err(Refusal::Impossible) } else { Ok(domains) }
}

/// Marks each state that is part of a possible, positive entry. Returns whether there is one.
fn mark_used(
    scope: &[usize],
    entries: &[f64],
    domains: &[Vec<usize>],
    used: &mut [Vec<bool>],
) -> bool {
    let (own, rest) = used.split_first_mut().expect("a factor has at least its owner");
    let (stride, mut any) = (entries.len() / own.len(), false);
    for &state in &domains[scope[0]] {
        let possible = match rest {
            [] => entries[state] > 0.0,
            _ => mark_used(&scope[1..], &entries[state * stride..][..stride], domains, rest),
        };
        own[state] |= possible;
        any |= possible;
    }
    any
}
