//! Exact marginals and the most probable explanation, from a junction tree.
//!
//! Evidence shrinks the factors, a search finds an order in which to eliminate the columns, and the
//! tree is sized from that order before any table is filled. Only the messages between cliques are
//! stored: a clique's own table passes through the cache in blocks.

mod arithmetic;
mod order;
mod reduce;
mod table;
mod tree;

use arithmetic::{Linear, LogMax, LogSum};
use isocortex_core::{
    Path,
    factor::FactorGraph,
    network::{Change, Evidence},
};
use isocortex_engine::{self as engine, Footprint, Simulation};
use reduce::Reduced;
use tree::{Stop, Tree};

/// The bytes that exact inference may use unless told otherwise.
pub const DEFAULT_MEMORY: u64 = 4 << 30;

/// Why there is no exact answer.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// The junction tree would not fit.
    #[error(
        "exact inference would need {} {} of memory, and the limit is {}",
        if *at_least { "more than" } else { "about" },
        Footprint::human(*needed),
        Footprint::human(*limit)
    )]
    TooBig {
        /// The bytes for the best order found.
        needed: f64,
        /// Whether counting stopped there, since it was far past the limit.
        at_least: bool,
        /// The limit, in bytes.
        limit: f64,
    },
    /// No combination of states agrees with the evidence.
    #[error("the evidence is impossible: its exact probability is zero")]
    Impossible,
}

/// A joint distribution and the evidence on it.
#[derive(Clone, Debug)]
pub struct Joint {
    /// The distribution.
    pub graph: FactorGraph,
    /// For each column that has evidence, a weight for each state.
    pub evidence: Vec<Option<Vec<f64>>>,
}

/// The posterior distribution of every column.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    /// By column, the probability of each state.
    pub beliefs: Vec<Vec<f64>>,
    /// The logarithm of the total weight: ln P(evidence) in a Bayesian network.
    pub log_weight: f64,
}

/// The most probable combination of states.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The state of each column.
    pub states: Vec<usize>,
    /// The logarithm of its weight: ln P(states, evidence) in a Bayesian network.
    pub log_weight: f64,
}

impl Joint {
    /// The distribution of a simulation's present weights, with the evidence that holds after the
    /// last of its model's stimuli. Evidence given in other ways needs [`observe`](Self::observe).
    pub fn of(simulation: &mut Simulation) -> Result<Self, engine::Error> {
        let network = simulation.network().clone();
        if !network.model().lesions.is_empty() {
            let cause = "a lesion silences messages, so the network has no joint distribution";
            return Err(Path::of("lesions").error(cause).into());
        }
        let graph = simulation.factor_graph()?;
        let mut joint = Joint { evidence: vec![None; graph.states.len()], graph };
        for event in network.events() {
            if let Change::Clamp(evidence) = &event.change {
                joint.observe(simulation, evidence)?;
            }
        }
        Ok(joint)
    }

    /// Puts `evidence` in the place of what its columns had.
    pub fn observe(
        &mut self,
        simulation: &mut Simulation,
        evidence: &Evidence,
    ) -> Result<(), engine::Error> {
        let first = simulation.network().areas()[evidence.area].first;
        let sample = if evidence.is_sampled() { &simulation.draw_sample()?[first..] } else { &[] };
        let mut values = Vec::new();
        for index in evidence.indices.clone() {
            self.evidence[first + index] =
                evidence.values(index, sample, &mut values).map(<[f64]>::to_vec);
        }
        Ok(())
    }

    /// Every column's posterior, if that takes no more than `limit` bytes.
    pub fn marginals(&self, limit: u64) -> Result<Marginals, Refusal> {
        let reduced = Reduced::new(self, true)?;
        let tree = Tree::new(&reduced, limit)?;
        let solved = match tree.marginals::<Linear>() {
            Err(Stop::Underflow) => tree.marginals::<LogSum>(),
            solved => solved,
        };
        let (found, log_weight) = solved.map_err(|_| Refusal::Impossible)?;
        let beliefs = self.graph.states.iter().zip(found).zip(&reduced.domains);
        let beliefs = beliefs.map(|((&count, found), domain)| {
            let mut belief = vec![0.0; count];
            domain.iter().zip(found).for_each(|(&state, chance)| belief[state] = chance);
            belief
        });
        Ok(Marginals { beliefs: beliefs.collect(), log_weight })
    }

    /// The most probable explanation, if that takes no more than `limit` bytes.
    pub fn most_probable(&self, limit: u64) -> Result<Explanation, Refusal> {
        // The helper variables of a split factor would have to be summed, not maximised.
        let reduced = Reduced::new(self, false)?;
        let solved = Tree::new(&reduced, limit)?.best::<LogMax>();
        let (choices, log_weight) = solved.map_err(|_| Refusal::Impossible)?;
        let states = reduced.domains.iter().zip(choices).map(|(domain, choice)| domain[choice]);
        Ok(Explanation { states: states.collect(), log_weight })
    }
}
