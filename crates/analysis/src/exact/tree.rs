//! The junction tree of an order: a clique per variable, whose parent is the clique of the next of
//! its variables to go. Here variables are numbered in that order.

use std::{iter::zip, mem};

use isocortex_kernels::{vector, vectorized};

use super::{
    Refusal,
    arithmetic::Arithmetic,
    order,
    reduce::Reduced,
    table::{Table, Walk, least_positive},
};

const ENTRY: f64 = size_of::<f64>() as f64;
/// A tree this many times past the limit is not sized to the end.
const FAR_PAST: f64 = (1 << 20) as f64;
/// The logarithm of the smallest product that plain numbers are trusted with.
const LEAST_LOG: f64 = -640.0;

/// Why a pass ended early.
pub enum Stop {
    Impossible,
    /// A product might round to zero in this arithmetic.
    Underflow,
}

#[derive(Default)]
struct Clique {
    /// Its own variable, and then those that it shares with its parent.
    scope: Vec<usize>,
    /// The potentials that it multiplies.
    potentials: Vec<usize>,
    children: Vec<usize>,
}

pub struct Tree<'a> {
    reduced: &'a Reduced<'a>,
    /// The variable of `reduced` behind each of the tree's.
    order: Vec<usize>,
    states: Vec<usize>,
    /// The scope of each potential.
    scopes: Vec<Vec<usize>>,
    cliques: Vec<Clique>,
}

/// What the pass towards the roots leaves, by clique.
struct Collected {
    factors: Vec<Vec<Table>>,
    /// The message to its parent; on the way back, the one from its parent.
    messages: Vec<Table>,
    log_weight: f64,
}

impl<'a> Tree<'a> {
    /// Plans the tree, and refuses it if its tables would take more than `limit` bytes.
    pub fn new(reduced: &'a Reduced, limit: u64) -> Result<Self, Refusal> {
        let limit = limit as f64;
        let states: Vec<_> = reduced.domains.iter().map(Vec::len).collect();
        let scopes = || reduced.potentials.iter().map(|potential| &potential.scope[..]);
        let hopeless = limit.max(1e6) * FAR_PAST;
        // A clique is its message times the states of one variable.
        let most_states = states.iter().max().map_or(1.0, |&count| count as f64);
        let entries = |bytes: f64| bytes / ENTRY * most_states;
        let Some(order) = order::search(&states, scopes(), (entries(limit), entries(hopeless)))
        else {
            return Err(Refusal::TooBig { needed: hopeless.min(2e19), at_least: true, limit });
        };
        let (order, mut ranks) = (order.variables, vec![0; states.len()]);
        order.iter().enumerate().for_each(|(rank, &variable)| ranks[variable] = rank);
        let ranked = |scope: &[usize]| union(scope.iter().map(|&variable| ranks[variable]));
        let mut tree = Tree {
            reduced,
            states: order.iter().map(|&variable| states[variable]).collect(),
            scopes: scopes().map(ranked).collect(),
            cliques: order.iter().map(|_| Clique::default()).collect(),
            order,
        };
        tree.link();
        match tree.bytes() {
            needed if needed > limit => Err(Refusal::TooBig { needed, at_least: false, limit }),
            _ => Ok(tree),
        }
    }

    fn link(&mut self) {
        for (potential, scope) in self.scopes.iter().enumerate() {
            scope.first().inspect(|&&first| self.cliques[first].potentials.push(potential));
        }
        for variable in 0..self.cliques.len() {
            let Clique { potentials, children, .. } = &self.cliques[variable];
            let own = potentials.iter().flat_map(|&potential| &self.scopes[potential]);
            let inherited = children.iter().flat_map(|&child| &self.cliques[child].scope[1..]);
            let scope = union(own.chain(inherited).copied().chain([variable]));
            scope.get(1).inspect(|&&parent| self.cliques[parent].children.push(variable));
            self.cliques[variable].scope = scope;
        }
    }

    fn size(&self, scope: &[usize]) -> f64 {
        scope.iter().map(|&variable| self.states[variable] as f64).product()
    }

    /// Every potential and message, and the answers to one clique's children while they are made.
    fn bytes(&self) -> f64 {
        let message = |clique: &Clique| self.size(&clique.scope[1..]);
        let answers = self.cliques.iter().map(|clique| {
            clique.children.iter().map(|&child| message(&self.cliques[child])).sum::<f64>()
        });
        let potentials: f64 = self.scopes.iter().map(|scope| self.size(scope)).sum();
        let messages: f64 = self.cliques.iter().map(message).sum();
        ENTRY * (potentials + messages + answers.fold(0.0, f64::max))
    }

    fn potential<A: Arithmetic>(&self, index: usize) -> Table {
        let scope = self.scopes[index].clone();
        let variables: Vec<_> = scope.iter().map(|&variable| self.order[variable]).collect();
        let mut values = self.reduced.fill(&self.reduced.potentials[index], &variables);
        values.iter_mut().for_each(|value| *value = A::from_weight(*value));
        Table { scope, values }
    }

    /// Adds the product of `inputs` over `clique` into a table for each of `scopes`.
    fn contract<A: Arithmetic>(
        &self,
        clique: &[usize],
        inputs: &[&Table],
        scopes: &[&[usize]],
    ) -> Vec<Table> {
        let blank = |scope: &&[usize]| Table {
            scope: scope.to_vec(),
            values: vec![A::ZERO; self.size(scope) as usize],
        };
        let mut sums: Vec<_> = scopes.iter().map(blank).collect();
        let all = inputs.iter().map(|table| &table.scope[..]).chain(scopes.iter().copied());
        let mut walk = Walk::new(clique, &self.states, all);
        let inputs: Vec<_> = inputs.iter().map(|table| &table.values[..]).collect();
        vectorized!(_simd => loop {
            if walk.multiply::<A>(&inputs) {
                for (index, sum) in sums.iter_mut().enumerate() {
                    walk.add_into::<A>(inputs.len() + index, &mut sum.values);
                }
            }
            if !walk.advance() {
                break;
            }
        });
        sums
    }

    /// Adds `table` to a clique's factors, multiplied into the last if that costs little.
    fn absorb<A: Arithmetic>(&self, factors: &mut Vec<Table>, table: Table, clique: &[usize]) {
        if let Some(last) = factors.last_mut() {
            let both = union(last.scope.iter().chain(&table.scope).copied());
            let cheap = (self.size(clique) / 16.0).min(4096.0);
            if self.size(&both) <= cheap {
                *last = self.contract::<A>(&both, &[last, &table], &[&both]).remove(0);
                return;
            }
        }
        factors.push(table);
    }

    fn collect<A: Arithmetic>(&self) -> Result<Collected, Stop> {
        let mut done = Collected { factors: Vec::new(), messages: Vec::new(), log_weight: 0.0 };
        for constant in (0..self.scopes.len()).filter(|&index| self.scopes[index].is_empty()) {
            rescale::<A>(&mut self.potential::<A>(constant), &mut done.log_weight)?;
        }
        let mut depths = Vec::new();
        for Clique { scope, potentials, children } in &self.cliques {
            let mut depth: f64 = children.iter().map(|&child| depths[child]).sum();
            let mut factors = Vec::new();
            for &index in potentials {
                let mut table = self.potential::<A>(index);
                depth += rescale::<A>(&mut table, &mut done.log_weight)?;
                self.absorb::<A>(&mut factors, table, scope);
            }
            if depth < LEAST_LOG {
                return Err(Stop::Underflow);
            }
            let received = children.iter().map(|&child| &done.messages[child]);
            let inputs: Vec<_> = factors.iter().chain(received).collect();
            let mut message = self.contract::<A>(scope, &inputs, &[&scope[1..]]).remove(0);
            depths.push(rescale::<A>(&mut message, &mut done.log_weight)?);
            done.messages.push(message);
            done.factors.push(factors);
        }
        Ok(done)
    }

    /// Each variable's posterior over its domain, and the logarithm of the total weight.
    pub fn marginals<A: Arithmetic>(&self) -> Result<(Vec<Vec<f64>>, f64), Stop> {
        let Collected { factors, mut messages, log_weight } = self.collect::<A>()?;
        let mut beliefs = vec![vec![1.0]; self.reduced.domains.len()];
        for (variable, Clique { scope, children, .. }) in self.cliques.iter().enumerate().rev() {
            let from_parent = mem::take(&mut messages[variable]);
            let received = children.iter().map(|&child| &messages[child]);
            let inputs: Vec<_> =
                factors[variable].iter().chain(received.clone()).chain([&from_parent]).collect();
            let scopes: Vec<_> = received.map(|t| &t.scope[..]).chain([&scope[..1]]).collect();
            let mut sums = self.contract::<A>(scope, &inputs, &scopes);
            let own = sums.pop().unwrap_or_default().values;
            let total = A::total(&own);
            beliefs[self.order[variable]] =
                own.iter().map(|&value| A::to_weight(A::over(value, total))).collect();
            for (&child, sum) in zip(children, sums) {
                // What the child sent is divided out. Where that was zero, so is the sum.
                for (message, sum) in zip(&mut messages[child].values, sum.values) {
                    let ratio = A::over(A::over(sum, total), *message);
                    *message = if sum == A::ZERO { A::ZERO } else { ratio };
                }
            }
        }
        Ok((beliefs, log_weight))
    }

    /// Each variable's place in its domain in the heaviest combination, and the logarithm of that
    /// weight, for an arithmetic whose sum is the maximum.
    pub fn best<A: Arithmetic>(&self) -> Result<(Vec<usize>, f64), Stop> {
        let Collected { factors, messages, log_weight } = self.collect::<A>()?;
        let mut choices = vec![0; self.cliques.len()];
        let mut by_variable = vec![0; self.reduced.domains.len()];
        for (variable, clique) in self.cliques.iter().enumerate().rev() {
            let weights = (0..self.states[variable]).map(|state| {
                choices[variable] = state;
                let received = clique.children.iter().map(|&child| &messages[child]);
                let inputs = factors[variable].iter().chain(received);
                inputs.map(|table| table.at(&self.states, &choices)).fold(A::ONE, A::times)
            });
            choices[variable] = vector::argmax(&weights.collect::<Vec<_>>());
            by_variable[self.order[variable]] = choices[variable];
        }
        Ok((by_variable, log_weight))
    }
}

fn union(variables: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut variables: Vec<_> = variables.collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// Makes the largest entry one, and moves what it was into `log_weight`. If the arithmetic can
/// underflow, it returns the logarithm of the least entry that is not zero.
fn rescale<A: Arithmetic>(table: &mut Table, log_weight: &mut f64) -> Result<f64, Stop> {
    let values = &mut table.values[..];
    vectorized!(_simd => {
        let largest = vector::fold(values, values, |value, _| value, A::ZERO, vector::larger);
        if largest == A::ZERO {
            return Err(Stop::Impossible);
        }
        let depth = if A::UNDERFLOWS { least_positive(values).ln() - largest.ln() } else { 0.0 };
        let factor = A::over(A::ONE, largest);
        if !factor.is_finite() || depth < LEAST_LOG {
            return Err(Stop::Underflow);
        }
        *log_weight += A::ln(largest);
        values.iter_mut().for_each(|value| *value = A::times(*value, factor));
        Ok(depth)
    })
}
