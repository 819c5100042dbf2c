//! What a study found, in a screenful or as JSON.

use std::{
    io::{self, Write},
    path::Path,
};

use serde::{Serialize, Serializer};

use crate::{
    cli::{
        output::{JsonObject, counted, duration, grouped, small},
        table::{SHORT, Table},
    },
    study::{Cell, Design, Row, Study, Summary},
};

/// Two axes with more combinations than this are shown as a grid.
const LONGEST_LIST: usize = 24;
/// The most columns of such a grid.
const WIDEST_GRID: usize = 12;

type Column = (&'static str, fn(&Summary) -> Option<String>);

/// A column is shown if any row has something in it.
const COLUMNS: [Column; 10] = [
    ("converged", |s| s.error_rate.is_none().then(|| format!("{}/{}", s.converged, s.runs))),
    ("oscillating", |s| (s.oscillating > 0).then(|| s.oscillating.to_string())),
    ("impossible", |s| (s.impossible > 0).then(|| s.impossible.to_string())),
    ("rounds", |s| s.rounds.map(rounded)),
    ("ticks", |s| s.ticks.map(rounded)),
    ("messages", |s| s.messages.map(rounded)),
    ("time", |s| s.solve_seconds.map(duration)),
    ("from exact", |s| s.distance.map(small)),
    ("fixed points", |s| (s.fixed_points > 0).then(|| s.fixed_points.to_string())),
    ("error rate", |s| s.error_rate.map(small)),
];

fn rounded(number: f64) -> String {
    grouped(number.round() as u64)
}

pub struct Report<'a> {
    pub study: &'a Study,
    pub seconds: f64,
    pub why_no_distance: Option<&'a str>,
    pub folder: Option<&'a Path>,
}

/// Serialises as an object.
struct Fields<'a>(Vec<(&'a str, Cell<'a>)>);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(heading, cell)| (heading, cell)))
    }
}

pub fn write_row_json(row: &Row, design: &Design, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &Fields(row.cells(design)))?;
    writeln!(out)
}

impl Report<'_> {
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Group<'a> {
            #[serde(flatten)]
            values: Fields<'a>,
            #[serde(flatten)]
            summary: Summary,
        }

        let Study { name, design, rows, .. } = self.study;
        let groups = self.study.summaries().into_iter().map(|(levels, summary)| {
            let values = design.axes.iter().zip(design.values(&levels));
            let values = values.map(|(axis, value)| (&*axis.key, Cell::of_value(value)));
            Group { values: Fields(values.collect()), summary }
        });
        let mut json = JsonObject::new(out)?;
        json.field("model", name)?;
        json.field("runs", rows.len())?;
        json.field("seeds", design.seeds)?;
        json.field("seconds", self.seconds)?;
        json.field("fixed_points", Summary::of(rows).fixed_points)?;
        json.field("summary", groups.collect::<Vec<_>>())?;
        let rows = rows.iter().map(|row| Fields(row.cells(design)));
        serde_json::Serializer::new(json.key("rows")?).collect_seq(rows)?;
        json.end()
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let Study { design, rows, .. } = self.study;
        let (runs, seeds) =
            (counted(rows.len() as u64, "run"), counted(design.seeds as u64, "seed"));
        writeln!(out, "{runs} in {}, with {seeds} for each setting", duration(self.seconds))?;
        let (groups, all) = (self.study.summaries(), Summary::of(rows));
        match &design.axes[..] {
            [_, across] if groups.len() > LONGEST_LIST && across.values.len() <= WIDEST_GRID => {
                write_grid(design, &groups, out)?;
            }
            _ => write_list(design, &groups, out)?,
        }
        writeln!(out)?;
        let shares_networks = rows.windows(2).any(|pair| pair[0].network == pair[1].network);
        match all.fixed_points {
            1 if shares_networks && all.converged > 1 => {
                writeln!(out, "On each network, all runs that converged reached one fixed point.")?;
            }
            count @ 2.. => writeln!(
                out,
                "The answer depends on the run: one network had {count} different fixed points."
            )?,
            _ => {}
        }
        if let Some(cause) = self.why_no_distance {
            let which =
                if rows.iter().any(|row| row.distance.is_some()) { "Some" } else { "These" };
            writeln!(out, "{which} runs have no exact answer to compare with: {cause}.")?;
        }
        match self.folder {
            Some(folder) => {
                writeln!(out, "Each run is a row of {}.", folder.join("runs.csv").display())
            }
            None => {
                writeln!(out, "-o DIR keeps a row for each run, and --vary sweeps any setting.")
            }
        }
    }
}

fn write_list(
    design: &Design,
    groups: &[(Vec<usize>, Summary)],
    out: &mut impl Write,
) -> io::Result<()> {
    let shown = &groups[..groups.len().min(2 * SHORT)];
    let filled = |(_, cell): &&Column| shown.iter().any(|(_, summary)| cell(summary).is_some());
    let columns: Vec<_> = COLUMNS.iter().filter(filled).collect();
    let mut table = Table::right_aligned(design.axes.len()..design.axes.len() + columns.len());
    table.row(design.axes.iter().map(|axis| &*axis.key).chain(columns.iter().map(|c| c.0)));
    for (levels, summary) in shown {
        let cells = columns.iter().map(|(_, cell)| cell(summary).unwrap_or_else(|| "-".into()));
        table.row(design.values(levels).map(str::to_owned).chain(cells));
    }
    table.write(out)?;
    write_rest(groups.len() - shown.len(), out)
}

fn write_grid(
    design: &Design,
    groups: &[(Vec<usize>, Summary)],
    out: &mut impl Write,
) -> io::Result<()> {
    let (down, across) = (&design.axes[0], &design.axes[1]);
    let what = match groups[0].1.error_rate {
        Some(_) => "Error rate",
        None => "Share converged (median rounds)",
    };
    writeln!(out, "\n{what}, by {} down and {} across:", down.key, across.key)?;
    let mut table = Table::right_aligned(1..=across.values.len());
    table.row([&String::new()].into_iter().chain(&across.values));
    for line in groups.chunks(across.values.len()).take(SHORT) {
        let cells = line.iter().map(|(_, summary)| {
            let rounds = summary.rounds.map_or("-".to_owned(), rounded);
            let share = || format!("{:.0}% ({rounds})", 100.0 * summary.share_converged);
            summary.error_rate.map_or_else(share, small)
        });
        table.row([down.values[line[0].0[0]].clone()].into_iter().chain(cells));
    }
    table.write(out)?;
    write_rest(down.values.len().saturating_sub(SHORT), out)
}

fn write_rest(count: usize, out: &mut impl Write) -> io::Result<()> {
    match count {
        0 => Ok(()),
        _ => writeln!(out, "… and {} more, which --json gives", grouped(count as u64)),
    }
}
