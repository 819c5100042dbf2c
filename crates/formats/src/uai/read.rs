//! From UAI to a model of nodes, named by their indices.

use std::ops::Range;

use isocortex_core::model::{Coupling, Lateral, Link, Node, NodeFactor, States, Table};

use super::Words;
use crate::{Result, files::Source, model_file::Imported};

/// The most variables, and the most tables. A word of the file costs a kilobyte once it is a node.
const MAX_ITEMS: usize = 1 << 23;

/// A table over some variables, the last of which varies fastest.
struct Function<'a> {
    scope: &'a [usize],
    table: Table,
    /// Where its scope is written.
    span: Range<usize>,
}

pub(crate) fn read(source: &Source) -> Result<Imported> {
    let mut words = Words::new(source);
    let kind = words.word("`BAYES` or `MARKOV`")?;
    let directed = kind.eq_ignore_ascii_case("BAYES");
    if !directed && !kind.eq_ignore_ascii_case("MARKOV") {
        return Err(words.error(format_args!("expected `BAYES` or `MARKOV`, and found `{kind}`")));
    }

    let (mut sizes, mut places) = (Vec::new(), Vec::new());
    for _ in 0..read_count(&mut words, "the number of variables")? {
        let size = words.whole("a number of states")?;
        States::Count(size).check().map_err(|error| words.place(error))?;
        sizes.push(size);
        places.push(words.span.clone());
    }
    let mut variables = Vec::new();
    let scopes = read_scopes(&mut words, sizes.len(), &mut variables)?;
    let mut functions = Vec::with_capacity(scopes.len());
    let mut last = None;
    for (scope, span) in scopes {
        let scope = &variables[scope];
        let table = read_table(&mut words, scope, &sizes, source, &mut last)?;
        // A constant changes no belief.
        functions.extend((!scope.is_empty()).then_some(Function { scope, table, span }));
    }
    words.end("the last table")?;

    let mut imported = Imported { nodes: places, ..Imported::default() };
    let node = |&size| Node { states: States::Count(size), ..Node::default() };
    imported.model.nodes =
        (0..).map(|index: usize| index.to_string()).zip(sizes.iter().map(node)).collect();
    if directed && is_bayesian(&functions, sizes.len()) {
        functions.into_iter().for_each(|function| add_conditional(&mut imported, function));
    } else {
        imported.model.links.reserve(functions.iter().filter(|f| f.scope.len() == 2).count());
        functions.into_iter().for_each(|function| add_factor(&mut imported, function, &sizes));
    }
    Ok(imported)
}

fn read_count(words: &mut Words, what: &str) -> Result<usize> {
    match words.length(what)? {
        count @ ..=MAX_ITEMS => Ok(count),
        _ => Err(words.error(format_args!("{what} is past the limit of {MAX_ITEMS}"))),
    }
}

/// For each function, the range of `variables` that is its scope, and where that is written.
fn read_scopes(
    words: &mut Words,
    count: usize,
    variables: &mut Vec<usize>,
) -> Result<Vec<(Range<usize>, Range<usize>)>> {
    let functions = read_count(words, "the number of tables")?;
    let mut last_seen_in = vec![usize::MAX; count];
    let read = |function| {
        let length = words.length("the size of a scope")?;
        let start = words.span.start;
        for _ in 0..length {
            let variable = words.variable(count)?;
            if std::mem::replace(&mut last_seen_in[variable], function) == function {
                return Err(words.error(format_args!("this scope has variable {variable} twice")));
            }
            variables.push(variable);
        }
        Ok((variables.len() - length..variables.len(), start..words.span.end))
    };
    (0..functions).map(read).collect()
}

/// Reads a table. `last` is the one before, and its text.
fn read_table<'a>(
    words: &mut Words,
    scope: &[usize],
    sizes: &[usize],
    source: &'a Source,
    last: &mut Option<(Table, &'a str)>,
) -> Result<Table> {
    let needed = scope.iter().map(|&variable| sizes[variable]).fold(1, usize::saturating_mul);
    let count = words.length("the size of a table")?;
    if count != needed {
        let message = format!("the table over {scope:?} needs {needed} entries, not {count}");
        return Err(words.error(message));
    }
    let start = words.span.start;
    let width = scope.last().map_or(1, |&variable| sizes[variable]);
    // A grid often has one table on all of its edges, which then share it.
    if let Some((table, text)) = last
        && table.width() == width
        && words.skip_repeat(text)
    {
        return Ok(table.clone());
    }
    let mut entries = Vec::with_capacity(count);
    for _ in 0..count {
        entries.push(words.weight()?);
    }
    if entries.iter().all(|&entry| entry == 0.0) {
        let message = "every weight of this table is zero, so no state is possible";
        return Err(source.error(start..words.span.end, message));
    }
    let table = Table::new(width, entries);
    *last = Some((table.clone(), &source.text()[start..words.span.end]));
    Ok(table)
}

/// Whether each variable is the last of exactly one table, whose rows are distributions.
fn is_bayesian(functions: &[Function], variables: usize) -> bool {
    let mut has_table = vec![false; variables];
    functions.len() == variables
        && functions.iter().all(|Function { scope, table, .. }| {
            !std::mem::replace(&mut has_table[scope[scope.len() - 1]], true)
                && table.check_conditional(table.height(), table.width()).is_ok()
        })
}

fn add_conditional(imported: &mut Imported, Function { scope, table, span }: Function) {
    let (parents, child) = (&scope[..scope.len() - 1], scope[scope.len() - 1]);
    let node = &mut imported.model.nodes[child];
    (node.given, node.p) = (parents.iter().map(usize::to_string).collect(), Some(table));
    imported.nodes[child] = span;
}

fn add_factor(imported: &mut Imported, Function { scope, table, span }: Function, sizes: &[usize]) {
    match *scope {
        [only] => {
            let bias = &mut imported.model.nodes[only].bias;
            *bias = Some(match bias {
                Some(earlier) => product(earlier, table.entries()),
                None => table.entries().to_vec(),
            });
            imported.nodes[only] = span;
        }
        [first, second] => {
            imported.model.links.push(Link::Lateral(Lateral {
                between: Some((first.to_string(), second.to_string())),
                coupling: Coupling::Table(table),
                ..Lateral::default()
            }));
            imported.links.push(span);
        }
        _ => {
            // The others become the owner's parents, and this choice of owner makes no cycle.
            let place = (0..scope.len()).max_by_key(|&place| scope[place]).unwrap_or(0);
            let owner = scope[place];
            let with =
                scope.iter().filter(|&&other| other != owner).map(usize::to_string).collect();
            let stride = scope[place + 1..].iter().map(|&later| sizes[later]).product();
            let table = with_axis_last(table.entries(), sizes[owner], stride);
            imported.model.nodes[owner].factors.push(NodeFactor { with, table });
        }
    }
}

/// The product of two biases, scaled so that it neither overflows nor underflows.
fn product(first: &[f64], second: &[f64]) -> Vec<f64> {
    let logs = first.iter().zip(second).map(|(a, b)| a.ln() + b.ln());
    let largest = logs.clone().fold(f64::MIN, f64::max);
    logs.map(|log| (log - largest).exp()).collect()
}

/// The table whose rows run along the axis of `entries` that has this `size` and `stride`.
fn with_axis_last(entries: &[f64], size: usize, stride: usize) -> Table {
    let mut moved = Vec::with_capacity(entries.len());
    for block in entries.chunks(size * stride) {
        (0..stride).for_each(|offset| moved.extend(block[offset..].iter().step_by(stride)));
    }
    Table::new(size, moved)
}
