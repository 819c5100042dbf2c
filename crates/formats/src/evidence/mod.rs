//! Evidence from files and from the command line, checked against a network.

mod cases;
mod json;
mod uai;

use std::path::Path;

pub use cases::{Case, Cases};
use isocortex_core::{
    ModelError, Network,
    model::{Pattern, Stimulus},
};

use crate::{
    Error, Result,
    files::{self, Source},
};

/// What an evidence file holds.
#[derive(Debug)]
pub enum EvidenceFile {
    /// The evidence of one run.
    One(Vec<Stimulus>),
    /// The evidence of many runs.
    Many(Cases),
}

impl EvidenceFile {
    /// Reads a `.json`, `.evid` or `.csv` file, gzipped or not.
    pub fn read(path: &Path, network: &Network) -> Result<Self> {
        let source = Source::read(path)?;
        match &*files::extension(path) {
            "json" => json::read(&source, network).map(EvidenceFile::One),
            "evid" => uai::read(&source, network),
            "csv" | "tsv" => Cases::from_csv(source, network).map(EvidenceFile::Many),
            _ => Err(Error::new("the file's name does not say which format it has")
                .in_file(path.display())
                .help("evidence is `.json`, `.evid`, `.csv` or `.tsv`, and then perhaps `.gz`")),
        }
    }
}

/// Reads `NAME=STATE`, or `NAME=0.2,0.8` with a weight for each state. Either side may hold `=`.
pub fn observation(text: &str, network: &Network) -> Result<Stimulus> {
    let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let known = splits.clone().filter_map(|(name, state)| {
        let name = [name, name.trim()].into_iter().find(|name| network.select(name).is_ok())?;
        Some(stimulus(name, state, network))
    });
    let found = known.reduce(|first, next| first.or_else(|error| next.or(Err(error))));
    let found = found.or_else(|| splits.next().map(|(name, state)| stimulus(name, state, network)));
    found.unwrap_or_else(|| Err(Error::new("expected NAME=STATE")))
}

/// The evidence that `text` gives about `name`: a state, or else a list of weights.
fn stimulus(name: &str, text: &str, network: &Network) -> Result<Stimulus> {
    checked(Stimulus::observe(name, text), network).or_else(|error| {
        let text = text.trim();
        let list = text.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
        let words = list.unwrap_or(text).split([',', ';', ' ']).filter(|word| !word.is_empty());
        let respelt = match words.map(str::parse).collect::<Result<Vec<f64>, _>>() {
            Ok(weights) if weights.len() > 1 || list.is_some() => {
                return checked(Stimulus::new(name, Pattern::Likelihood(weights)), network);
            }
            // pandas writes `1.0` for 1 in a column that has gaps.
            Ok(number) if number.len() == 1 => number[0].to_string(),
            _ if text.eq_ignore_ascii_case("true") => "yes".to_owned(),
            _ if text.eq_ignore_ascii_case("false") => "no".to_owned(),
            _ => text.to_owned(),
        };
        checked(Stimulus::observe(name, respelt), network).or(Err(error))
    })
}

fn checked(stimulus: Stimulus, network: &Network) -> Result<Stimulus> {
    match network.evidence(&stimulus) {
        Ok(_) => Ok(stimulus),
        Err(error) => Err(ModelError { path: Default::default(), ..error }.into()),
    }
}
