//! Measured wiring: from a list of directed edges to a model.

use indexmap::IndexMap;
use isocortex_core::{
    Model, ModelError,
    model::{Area, ColumnSpec, Coupling, Lateral, Link, MAX_TICKS, Wire},
};

use crate::{
    Error, Result,
    files::{Csv, Row, Source},
};

// The headings that each column may have. Errors use the first.
const SOURCE: &[&str] = &["source", "from", "src", "pre", "sender"];
const TARGET: &[&str] = &["target", "to", "dst", "post", "receiver"];
const LENGTH: &[&str] = &["delay", "latency", "distance", "length"];
const AREA: &[&str] = &["area", "name", "node", "region"];
const LEVEL: &[&str] = &["level", "rank"];

/// How edges become a model.
#[derive(Clone, Debug)]
pub struct EdgeOptions {
    /// The column that stands for each area.
    pub column: ColumnSpec,
    /// The coupling of every link.
    pub coupling: Coupling,
    /// The delay or distance that one tick stands for.
    pub per_tick: f64,
}

impl Default for EdgeOptions {
    fn default() -> Self {
        let column = "Bayes()".parse().expect("this is RON");
        EdgeOptions { column, coupling: Coupling::default(), per_tick: 1.0 }
    }
}

/// A model with an area for each name in the CSV text `edges`. An edge and its reverse become one
/// two-way lateral link, and a lone edge a one-way link. `note` is told what is left out or rounded.
pub fn read_edges(
    edges: &Source,
    options: &EdgeOptions,
    mut note: impl FnMut(String),
) -> Result<Model> {
    let (header, [source, target], rows) = table(edges, [SOURCE, TARGET])?;
    let length = LENGTH.iter().find_map(|heading| header.find(&[heading]));
    for (cell, heading) in header.texts().enumerate() {
        if ![Some(source), Some(target), length].contains(&Some(cell)) && !heading.is_empty() {
            note(format!("the column `{heading}` is not used"));
        }
    }

    let mut model = Model::default();
    let mut delays = IndexMap::new();
    let (mut loops, mut rounded) = (0, 0);
    for row in rows {
        row.check_within(&header)?;
        let mut area = |cell: usize| match row.text(cell) {
            "" => Err(row.error(cell, Error::new("an area's name is missing"))),
            name => Ok(model.areas.get_index_of(name).unwrap_or_else(|| {
                model.areas.insert_full(name.to_owned(), Area::new(1, options.column.clone())).0
            })),
        };
        let ends = (area(source)?, area(target)?);
        if ends.0 == ends.1 {
            loops += 1;
            continue;
        }
        let exact = length.map_or(Ok(1.0), |cell| ticks(&row, cell, options.per_tick))?;
        let delay = exact.round().max(1.0);
        rounded += usize::from((delay - exact).abs() > 1e-9);
        if delays.insert(ends, delay as u32).is_some() {
            return Err(row.error(source, Error::new("this edge is listed twice")));
        }
    }
    if model.areas.is_empty() {
        return Err(header.error(0, Error::new("there is no edge below the header")));
    }
    if loops > 0 {
        note(format!("edges from an area to itself are left out: {loops}"));
    }
    if rounded > 0 {
        note(format!("delays rounded to a whole number of ticks, at least 1: {rounded}"));
    }

    let name = |area: usize| model.areas.keys()[area].clone();
    let wire = |&delay: &u32| Wire { delay, ..Wire::default() };
    let links = delays.iter().enumerate().filter_map(|(index, (&(from, to), delay))| {
        let coupling = options.coupling.clone();
        let link = Lateral { coupling, wire: wire(delay), ..Lateral::default() };
        Some(Link::Lateral(match delays.get_full(&(to, from)) {
            None => Lateral { from: Some(name(from)), to: Some(name(to)), ..link },
            Some((reverse, ..)) if reverse < index => return None,
            Some((_, _, back)) => {
                let back = (back != delay).then(|| wire(back));
                Lateral { between: Some((name(from), name(to))), back, ..link }
            }
        }))
    });
    model.links = links.collect();
    Ok(model)
}

/// Gives the areas of `model` their levels in the hierarchy, from the CSV text `levels`.
pub fn read_levels(levels: &Source, model: &mut Model) -> Result {
    let (header, [area, level], rows) = table(levels, [AREA, LEVEL])?;
    for row in rows {
        row.check_within(&header)?;
        let (name, number) = (row.text(area), row.number(level)?);
        if f64::from(number as u32) != number {
            return Err(row.error(level, Error::new("a level is a whole number, 0 or more")));
        }
        let Some(found) = model.areas.get_mut(name) else {
            let known = model.areas.keys().map(String::as_str);
            return Err(row.error(area, ModelError::unknown("area", name, known)));
        };
        if found.level.replace(number as u32).is_some() {
            return Err(row.error(area, Error::new(format_args!("`{name}` is listed twice"))));
        }
    }
    Ok(())
}

/// The header of a table that has these two columns, their places, and the rows below.
fn table<'a>(
    source: &'a Source,
    columns: [&'static [&'static str]; 2],
) -> Result<(Row<'a>, [usize; 2], impl Iterator<Item = Row<'a>>)> {
    let find = |row: &Row| Some([row.find(columns[0])?, row.find(columns[1])?]);
    let (header, rows) = Csv::with_header(source, |row| find(row).is_some()).split_header()?;
    let places = find(&header).ok_or_else(|| {
        let [first, second] = columns.map(|headings| headings[0]);
        let message = format!("expected a header with the columns `{first}` and `{second}`");
        header.error(0, Error::new(message))
    })?;
    Ok((header, places, rows))
}

fn ticks(row: &Row, cell: usize, per_tick: f64) -> Result<f64> {
    match row.number(cell)? / per_tick {
        ticks if (0.0..=f64::from(MAX_TICKS)).contains(&ticks) => Ok(ticks),
        ticks => {
            let error = Error::new(format_args!("a delay must be 0 to {MAX_TICKS} ticks: {ticks}"));
            Err(row.error(cell, error.help("`--per-tick` says how much one tick stands for")))
        }
    }
}
