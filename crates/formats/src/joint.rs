//! What BIF and UAI share: both hold a joint distribution as full tables, and nothing else.

use isocortex_core::{
    ModelError, Network, Path,
    factor::{Factor, FactorGraph},
    model::Table,
};

use crate::{Error, Format, Result};

/// The most numbers that the tables of a BIF or UAI file may hold together.
pub const MAX_ENTRIES: usize = 1 << 26;

/// A table's entry, which errors call `what`.
pub fn parse_weight(word: &str, what: &str) -> Result<f64> {
    match word.parse::<f64>() {
        Ok(weight) if weight >= 0.0 && weight.is_finite() => Ok(weight.abs()),
        Ok(_) => Err(Error::new(format_args!("a {what} must be finite and not negative: {word}"))),
        Err(_) => Err(Error::new(format_args!("expected a {what}, and found `{word}`"))),
    }
}

/// Appends numbers with the fewest digits that read back exactly.
pub fn push_numbers(text: &mut String, numbers: &[f64], separator: &str) {
    let mut digits = zmij::Buffer::new();
    for (index, &number) in numbers.iter().enumerate() {
        text.extend([if index == 0 { "" } else { separator }, digits.format(number)]);
    }
}

/// Requires that `format` would lose nothing that the network's beliefs depend on.
pub fn check_writable(
    network: &Network,
    graph: &FactorGraph,
    format: Format,
) -> Result<(), ModelError> {
    let model = network.model();
    for (section, count) in [("stimuli", model.stimuli.len()), ("lesions", model.lesions.len())] {
        if count > 0 {
            let error = Path::of(section).error(format!("{format} cannot hold `{section}`"));
            return Err(error.help(format!("leave them out with `--set '{section}=[]'`")));
        }
    }
    let mut entries = 0.0;
    for factor in &graph.factors {
        entries += graph.entries(factor);
        if entries > MAX_ENTRIES as f64 {
            let name = network.column_name(factor.owner());
            return Err(network.locate(factor.owner()).0.path().error(format!(
                "{format} holds only full tables, and with that of `{name}` they would pass the \
                 limit of {MAX_ENTRIES} numbers"
            )));
        }
    }
    Ok(())
}

/// Each column's parents and P(column | parents), or else a factor that is no such table.
pub fn conditionals(graph: &FactorGraph) -> Result<Vec<(&[usize], Table)>, &Factor> {
    let uniform = |&count: &usize| (&[][..], Table::new(count, vec![1.0 / count as f64; count]));
    let mut tables: Vec<_> = graph.states.iter().map(uniform).collect();
    for factor in graph.factors.iter().filter(|factor| factor.conditional) {
        tables[factor.owner()] = (factor.parents(), graph.table(factor));
    }
    for factor in graph.factors.iter().filter(|factor| !factor.conditional) {
        let (parents, prior) = &mut tables[factor.owner()];
        if !parents.is_empty() || !factor.parents().is_empty() {
            return Err(factor);
        }
        // The bias of a column without parents is part of its prior.
        let bias = graph.table(factor);
        let product = prior.entries().iter().zip(bias.entries()).map(|(p, weight)| p * weight);
        *prior = Table::new(prior.width(), product.collect()).normalized();
        if !prior.entries().iter().all(|p| p.is_finite()) {
            return Err(factor);
        }
    }
    Ok(tables)
}
