//! From a joint distribution to UAI.

use isocortex_core::{
    ModelError, Network,
    factor::{Factor, FactorGraph},
};

use crate::{
    Format,
    joint::{self, push_numbers},
};

/// The UAI text of a network whose joint distribution is `graph`: `BAYES` if it is a Bayesian
/// network, and otherwise `MARKOV`. It must have no stimuli or lesions.
pub fn to_uai(network: &Network, graph: &FactorGraph) -> Result<String, ModelError> {
    joint::check_writable(network, graph, Format::Uai)?;
    let (kind, functions): (_, Vec<_>) = match joint::conditionals(graph) {
        Ok(tables) => {
            let function = |(child, (parents, table))| ([parents, &[child][..]].concat(), table);
            ("BAYES", tables.into_iter().enumerate().map(function).collect())
        }
        Err(_) => {
            let function = |factor: &Factor| (factor.scope.clone(), graph.table(factor));
            ("MARKOV", graph.factors.iter().map(function).collect())
        }
    };
    let list =
        |numbers: &[usize]| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
    let mut text =
        format!("{kind}\n{}\n{}\n{}\n", graph.states.len(), list(&graph.states), functions.len());
    for (scope, _) in &functions {
        text += &format!("{} {}\n", scope.len(), list(scope));
    }
    for (_, table) in &functions {
        text += &format!("\n{}\n", table.entries().len());
        for row in table.rows() {
            push_numbers(&mut text, row, " ");
            text.push('\n');
        }
    }
    Ok(text)
}
