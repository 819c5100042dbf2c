//! UAI's `.evid`: a count, then that many pairs of a variable's index and its state's. The older
//! layout has the number of such cases in front.

use std::collections::HashSet;

use isocortex_core::{Network, model::Stimulus};

use super::{Cases, EvidenceFile};
use crate::{Result, files::Source, uai::Words};

pub fn read(source: &Source, network: &Network) -> Result<EvidenceFile> {
    let mut words = Words::new(source);
    let count = if counts_cases(source) { words.length("the number of cases")? } else { 1 };
    let mut cases = (0..count).map(|_| case(&mut words, network)).collect::<Result<Vec<_>>>()?;
    words.end("the last observation")?;
    Ok(match cases.len() {
        0 | 1 => EvidenceFile::One(cases.pop().unwrap_or_default()),
        _ => EvidenceFile::Many(Cases::listed(cases)),
    })
}

/// Whether the first number stands for cases. Counting the numbers does not always tell, so
/// several cases must each have a line to themselves.
fn counts_cases(source: &Source) -> bool {
    let mut words = Words::new(source);
    let first = words.next().and_then(|word| word.parse::<usize>().ok());
    let rest = &source.text()[words.span.end..];
    if first == Some(1) {
        return words.count() % 2 == 1;
    }
    let mut lines = rest.lines().map(|line| line.split('#').next().unwrap_or_default());
    let is_case = |line: &str| {
        let mut numbers = line.split_whitespace();
        let pairs = numbers.next().map(str::parse::<usize>);
        pairs.is_none_or(|pairs| {
            pairs.is_ok_and(|pairs| pairs.checked_mul(2) == Some(numbers.count()))
        })
    };
    words.next().is_some()
        && lines.next().is_some_and(|line| line.trim().is_empty())
        && lines.all(is_case)
}

fn case(words: &mut Words, network: &Network) -> Result<Vec<Stimulus>> {
    let count = words.length("the number of observations")?;
    let mut seen = HashSet::new();
    let observe = |_| {
        let column = words.variable(network.columns())?;
        if !seen.insert(column) {
            return Err(words.error(format_args!("variable {column} is observed twice")));
        }
        let (state, kind) = (words.whole("a state's index")?, &network.locate(column).0.kind);
        if state >= kind.size() {
            let error = words.error(format_args!("variable {column} has no state {state}"));
            return Err(error.help(format_args!("it has {}, counted from 0", kind.size())));
        }
        let state = kind.states().map_or_else(|| state.to_string(), |all| all.name(state).into());
        Ok(Stimulus::observe(network.column_name(column), state))
    };
    (0..count).map(observe).collect()
}
