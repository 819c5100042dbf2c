//! From a Bayesian network to BIF.

use std::borrow::Cow;

use isocortex_core::{ModelError, Network, factor::FactorGraph};

use super::lexer::word_length;
use crate::{
    Format,
    joint::{self, push_numbers},
};

/// The BIF text of a network whose joint distribution is `graph`. It must be a Bayesian network
/// without stimuli or lesions.
pub fn to_bif(network: &Network, graph: &FactorGraph) -> Result<String, ModelError> {
    joint::check_writable(network, graph, Format::Bif)?;
    let conditionals = joint::conditionals(graph).map_err(|factor| {
        let mut names = factor.scope.iter().take(8).map(|&column| network.column_name(column));
        let first = names.next().unwrap_or_default();
        let what = match names.collect::<Vec<_>>().join("`, `") {
            others if others.is_empty() => format!("the bias of `{first}`"),
            others => format!("the undirected (Markov) table over `{first}`, `{others}`"),
        };
        let path = network.locate(factor.owner()).0.path();
        path.error(format!("BIF cannot hold {what}")).help("UAI and RON can")
    })?;

    let mut text = "network unknown {\n}\n".to_owned();
    let (mut names, mut states) = (Vec::new(), Vec::new());
    for column in 0..network.columns() {
        let (area, index) = network.locate(column);
        let quote = |name: Cow<str>| quote(&name).map_err(|error| error.under(area.path()));
        let name = quote(area.column_name(index).into())?;
        let own = area.kind.states().into_iter().flat_map(|states| states.names().map(quote));
        let own = own.collect::<Result<Vec<_>, _>>()?;
        let (count, list) = (own.len(), own.join(", "));
        text += &format!("variable {name} {{\n  type discrete [ {count} ] {{ {list} }};\n}}\n");
        names.push(name);
        states.push(own);
    }
    for (child, (parents, table)) in conditionals.iter().enumerate() {
        text.extend(["probability ( ", &names[child]]);
        for (index, &parent) in parents.iter().enumerate() {
            text.extend([if index == 0 { " | " } else { ", " }, &names[parent]]);
        }
        text += " ) {\n";
        for (row, probabilities) in table.rows().enumerate() {
            let mut stride = table.height();
            for (index, &parent) in parents.iter().enumerate() {
                let known = &states[parent];
                stride /= known.len();
                text.extend([
                    if index == 0 { "  (" } else { ", " },
                    &known[row / stride % known.len()],
                ]);
            }
            text += if parents.is_empty() { "  table " } else { ") " };
            push_numbers(&mut text, probabilities, ", ");
            text += ";\n";
        }
        text += "}\n";
    }
    Ok(text)
}

/// `name` as one word. Some other programs read no quotes, so they are used only where needed.
fn quote(name: &str) -> Result<String, ModelError> {
    if name.contains(['"', '\n', '\r', '\0']) {
        let message = format!("BIF cannot hold the name {name:?}, for its quote or line break");
        return Err(ModelError::new(message));
    }
    let plain = !name.is_empty() && word_length(name.as_bytes()) == name.len();
    Ok(if plain { name.to_owned() } else { format!("\"{name}\"") })
}
