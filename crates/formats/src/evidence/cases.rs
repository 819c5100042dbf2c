//! Many cases of evidence: a CSV file with a column for each variable and a row for each case.

use std::collections::{HashMap, HashSet};

use isocortex_core::{Network, model::Stimulus};

use super::stimulus;
use crate::{
    Error, Result,
    files::{Csv, Row, Source},
};

/// The headings of a column that labels the cases. pandas and R leave it blank.
const LABELS: [&str; 3] = ["case", "id", ""];
/// Cells that observe nothing, unless a state has that name.
const GAPS: [&str; 7] = ["", "?", "*", "NA", "N/A", "NaN", "null"];

/// For each name in lower case, the area so called if there is only one.
type Folded<'a> = HashMap<String, Option<&'a str>>;

/// The evidence of one run among many.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Its label in the file, or else its number, counted from 1.
    pub label: String,
    /// What is observed.
    pub stimuli: Vec<Stimulus>,
}

/// Cases that have all been checked. Those of a CSV file stay text until they are asked for.
#[derive(Debug)]
pub struct Cases {
    count: usize,
    stored: Stored,
}

#[derive(Debug)]
enum Stored {
    Csv(Source),
    Listed(Vec<Vec<Stimulus>>),
}

impl Cases {
    /// These cases, which go by number.
    pub fn listed(cases: Vec<Vec<Stimulus>>) -> Self {
        Cases { count: cases.len(), stored: Stored::Listed(cases) }
    }

    /// Checks every row of a CSV text against `network`.
    pub fn from_csv(source: Source, network: &Network) -> Result<Self> {
        let count = parse(&source, network)?.try_fold(0, |count, case| case.map(|_| count + 1))?;
        if count == 0 {
            let end = source.text().len();
            return Err(source.error(end..end, "there is no case below the header"));
        }
        Ok(Cases { count, stored: Stored::Csv(source) })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The cases in order. `network` is the one that they were checked against.
    pub fn iter<'a>(
        &'a self,
        network: &'a Network,
    ) -> Result<Box<dyn Iterator<Item = Result<Case>> + Send + 'a>> {
        Ok(match &self.stored {
            Stored::Csv(source) => Box::new(parse(source, network)?),
            Stored::Listed(cases) => Box::new(cases.iter().zip(1_usize..).map(|(case, number)| {
                Ok(Case { label: number.to_string(), stimuli: case.clone() })
            })),
        })
    }
}

fn parse<'a>(
    source: &'a Source,
    network: &'a Network,
) -> Result<impl Iterator<Item = Result<Case>> + Send + 'a> {
    let mut known = Folded::new();
    for name in network.areas().iter().map(|area| area.name.as_str()) {
        known.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(name));
    }
    let is_variable = |text: &str| {
        let area = text.rsplit_once('[').map_or(text, |(area, _)| area);
        [text, area].iter().any(|name| known.contains_key(&name.to_lowercase()))
    };
    let csv = Csv::with_header(source, |row| row.texts().any(is_variable));
    let (header, rows) = csv.split_header()?;
    let names = variables(&header, &known, network)?;
    let label = names.iter().position(Option::is_none);

    Ok(rows.zip(1_usize..).map(move |(row, number)| {
        row.check_within(&header)?;
        let mut stimuli = Vec::with_capacity(row.len());
        for (cell, name) in names.iter().enumerate() {
            let (Some(name), text @ [_, ..]) = (name, row.text(cell).as_bytes()) else { continue };
            match stimulus(name, row.text(cell), network) {
                Ok(stimulus) => stimuli.push(stimulus),
                Err(_) if GAPS.iter().any(|gap| gap.as_bytes().eq_ignore_ascii_case(text)) => {}
                Err(error) => return Err(row.error(cell, error)),
            }
        }
        let label = label.map(|cell| row.text(cell)).filter(|label| !label.is_empty());
        Ok(Case { label: label.map_or_else(|| number.to_string(), str::to_owned), stimuli })
    }))
}

/// The variable of each column, or `None` for a column of labels.
fn variables(header: &Row, known: &Folded, network: &Network) -> Result<Vec<Option<String>>> {
    let mut seen = HashSet::new();
    let variable = |(cell, heading): (usize, &str)| {
        let only = known.get(&heading.to_lowercase()).copied().flatten();
        let name = match only.map_or_else(|| network.select(heading).map(|_| heading), Ok) {
            Ok(name) => name,
            Err(_) if LABELS.iter().any(|label| label.eq_ignore_ascii_case(heading)) => {
                return Ok(None);
            }
            Err(unknown) => return Err(header.error(cell, unknown)),
        };
        if !seen.insert(name.to_owned()) {
            return Err(header.error(cell, Error::new(format_args!("`{name}` has two columns"))));
        }
        Ok(Some(name.to_owned()))
    };
    header.texts().enumerate().map(variable).collect()
}
