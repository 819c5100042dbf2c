//! A network's joint distribution, as the product of the factors that its columns declare.

use isocortex_kernels::Key;
use serde::{Deserialize, Serialize};

use crate::model::Table;

/// A non-negative function of some columns' states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    /// The columns, by their number in the network. The owner is last.
    pub scope: Vec<usize>,
    /// Whether it is P(owner | the others).
    pub conditional: bool,
    /// Its values.
    pub form: Form,
}

/// How a factor's values are given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// A row per combination of the other columns' states, the last varying fastest.
    Table(Table),
    /// The mean of one table P(owner | parent) per parent.
    LinearSum(Vec<Table>),
    /// A binary owner that each parent may switch on.
    NoisyOr {
        /// The chance that it is on for no cause.
        leak: f64,
        /// By parent and state, the chance that it switches the owner on.
        strengths: Vec<Vec<f64>>,
    },
}

impl Factor {
    /// The column that declared it.
    pub fn owner(&self) -> usize {
        self.scope[self.scope.len() - 1]
    }

    /// The other columns.
    pub fn parents(&self) -> &[usize] {
        &self.scope[..self.scope.len() - 1]
    }
}

/// Discrete variables and the factors whose product is their joint distribution, up to scale.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FactorGraph {
    /// The number of states of each column.
    pub states: Vec<usize>,
    /// The factors. A conditional one comes after those of its parents.
    pub factors: Vec<Factor>,
}

impl FactorGraph {
    /// The value of `factor` when the column at position `i` of its scope is in `state(i)`.
    pub fn value(&self, factor: &Factor, state: impl Fn(usize) -> usize) -> f64 {
        let parents = factor.parents();
        let own = state(parents.len());
        match &factor.form {
            Form::Table(table) => {
                let places = parents.iter().enumerate();
                let row = places.fold(0, |row, (i, &parent)| row * self.states[parent] + state(i));
                table.view()[(row, own)]
            }
            Form::LinearSum(tables) => {
                let terms = tables.iter().enumerate().map(|(i, w)| w.view()[(state(i), own)]);
                terms.sum::<f64>() / tables.len() as f64
            }
            Form::NoisyOr { leak, strengths } => {
                let misses = strengths.iter().enumerate().map(|(i, a)| 1.0 - a[state(i)]);
                let off = (1.0 - leak) * misses.product::<f64>();
                if own == 0 { off } else { 1.0 - off }
            }
        }
    }

    /// The number of entries in the full table of `factor`, which may be astronomical.
    pub fn entries(&self, factor: &Factor) -> f64 {
        factor.scope.iter().map(|&column| self.states[column] as f64).product()
    }

    /// `factor` as a full table. Ask [`entries`](Self::entries) first.
    pub fn table(&self, factor: &Factor) -> Table {
        if let Form::Table(table) = &factor.form {
            return table.clone();
        }
        let mut states = vec![0; factor.scope.len()];
        let values = (0..self.entries(factor) as usize).map(|mut entry| {
            for (state, &column) in states.iter_mut().zip(&factor.scope).rev() {
                *state = entry % self.states[column];
                entry /= self.states[column];
            }
            self.value(factor, |i| states[i])
        });
        Table::new(self.states[factor.owner()], values.collect())
    }

    /// The logarithm of the product of all factors, given every column's state.
    pub fn log_weight(&self, states: &[usize]) -> f64 {
        self.factors.iter().map(|factor| self.at(factor, states).ln()).sum()
    }

    fn at(&self, factor: &Factor, states: &[usize]) -> f64 {
        self.value(factor, |i| states[factor.scope[i]])
    }

    /// A state for the owner of a conditional `factor`, given the `states` of its parents.
    pub fn draw(&self, factor: &Factor, states: &[usize], key: Key) -> usize {
        let parents = factor.parents();
        let row: Vec<_> = if let Form::LinearSum(tables) = &factor.form {
            // A linear sum is one parent, chosen at random, deciding alone.
            let chosen = key.with(u64::MAX).below(tables.len());
            tables[chosen].view().row(states[parents[chosen]]).to_vec()
        } else {
            let state = |own: usize, i: usize| parents.get(i).map_or(own, |&parent| states[parent]);
            let owns = 0..self.states[factor.owner()];
            owns.map(|own| self.value(factor, |i| state(own, i))).collect()
        };
        key.with(0).choose(&row).unwrap_or(0)
    }

    /// A Gibbs step: draws the state of `column` again, from the `factors` that touch it.
    pub fn redraw(&self, column: usize, factors: &[&Factor], states: &mut [usize], key: Key) {
        // A finite cost for a zero lets a chain that starts in an impossible state leave it.
        const LOG_ZERO: f64 = -1e4;
        let mut weights: Vec<f64> = (0..self.states[column])
            .map(|state| {
                states[column] = state;
                factors.iter().map(|factor| self.at(factor, states).ln().max(LOG_ZERO)).sum()
            })
            .collect();
        let best = isocortex_kernels::vector::max(&weights);
        weights.iter_mut().for_each(|weight| *weight = (*weight - best).exp());
        states[column] = key.choose(&weights).unwrap_or(0);
    }
}
