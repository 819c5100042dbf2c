//! What one run of a study found.

use std::{borrow::Cow, str::FromStr};

use isocortex_core::model::Schedule;
use isocortex_engine::Verdict;
use isocortex_formats::{Error, Result, files};
use serde::{Deserialize, Serialize};

use super::{Design, Signature};

/// A [`Verdict`] without its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// It reached a fixed point.
    Converged,
    /// Its messages repeat.
    Oscillating,
    /// It was stopped with messages still changing.
    Unsettled,
    /// Its evidence cannot happen.
    Impossible,
}

impl Ending {
    /// Every ending.
    pub const ALL: [Ending; 4] =
        [Self::Converged, Self::Oscillating, Self::Unsettled, Self::Impossible];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        ["converged", "oscillating", "unsettled", "impossible"][self as usize]
    }
}

impl From<Verdict> for Ending {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Converged => Ending::Converged,
            Verdict::Oscillating { .. } => Ending::Oscillating,
            Verdict::Unsettled => Ending::Unsettled,
            Verdict::Impossible { .. } => Ending::Impossible,
        }
    }
}

impl FromStr for Ending {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|ending| ending.name() == name).ok_or(())
    }
}

/// What one run found. [`Design::run`] gives the values that it had on each axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The number of the run.
    pub run: usize,
    /// Its schedule.
    pub schedule: Schedule,
    /// Its seed.
    pub seed: u64,
    /// The same for runs that had the same wiring, weights and evidence.
    pub network: u64,
    /// How it ended.
    pub verdict: Ending,
    /// The period of its oscillation.
    pub period: Option<u64>,
    /// The rounds that it took.
    pub rounds: u64,
    /// The model time that it took, under `timed`.
    pub ticks: Option<u64>,
    /// The messages that it sent.
    pub messages: u64,
    /// Those of them that never arrived.
    pub lost: u64,
    /// The largest change of a message at the end.
    pub residual: Option<f64>,
    /// The mean distance of its beliefs from the exact ones, where those could be had.
    pub distance: Option<f64>,
    /// The largest such distance of one column.
    pub worst_distance: Option<f64>,
    /// Which of its network's fixed points it reached, from 1, once the study is
    /// [arranged](super::Study::arrange).
    pub fixed_point: Option<u64>,
    /// The share of test samples that it got wrong, if it was evaluated.
    pub error_rate: Option<f64>,
    /// The time spent settling.
    pub solve_seconds: f64,
    /// The time spent on all of it: wiring, training, settling and measuring.
    pub seconds: f64,
    /// Where it converged to.
    pub signature: Option<Signature>,
}

/// One value of a study's table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// The measure does not apply.
    Empty,
    /// A whole number.
    Count(u64),
    /// Any other number.
    Number(f64),
    /// A word, or the RON text of a value.
    Text(Cow<'a, str>),
}

impl<'a> Cell<'a> {
    /// The value of an axis: a number if it is one.
    pub fn of_value(value: &'a str) -> Self {
        let number = || value.parse().ok().filter(|number: &f64| number.is_finite());
        let cell = value.parse().ok().map(Cell::Count).or_else(|| number().map(Cell::Number));
        cell.unwrap_or(Cell::Text(value.into()))
    }
}

impl Row {
    /// The heading and value of each of its columns, the varied fields included.
    pub fn cells<'a>(&self, design: &'a Design) -> Vec<(&'a str, Cell<'a>)> {
        let count = |count: Option<u64>| count.map_or(Cell::Empty, Cell::Count);
        let number = |number: Option<f64>| number.map_or(Cell::Empty, Cell::Number);
        let mut cells = Vec::with_capacity(18 + design.axes.len());
        cells.push(("run", Cell::Count(self.run as u64)));
        for (axis, value) in design.axes.iter().zip(design.values(&design.run(self.run).levels)) {
            cells.extend((!axis.is_schedule()).then(|| (&*axis.key, Cell::of_value(value))));
        }
        cells.extend([
            ("schedule", Cell::Text(self.schedule.name().into())),
            ("seed", Cell::Count(self.seed)),
            ("network", Cell::Count(self.network)),
            ("verdict", Cell::Text(self.verdict.name().into())),
            ("period", count(self.period)),
            ("rounds", Cell::Count(self.rounds)),
            ("ticks", count(self.ticks)),
            ("messages", Cell::Count(self.messages)),
            ("lost", Cell::Count(self.lost)),
            ("residual", number(self.residual)),
            ("distance", number(self.distance)),
            ("worst_distance", number(self.worst_distance)),
            ("fixed_point", count(self.fixed_point)),
            ("error_rate", number(self.error_rate)),
            ("solve_seconds", Cell::Number(self.solve_seconds)),
            ("seconds", Cell::Number(self.seconds)),
            ("signature", self.signature.map_or(Cell::Empty, |s| Cell::Text(s.to_string().into()))),
        ]);
        cells
    }

    /// The headings of [`cells`](Self::cells).
    pub fn headings(design: &Design) -> Vec<&str> {
        Row::blank(0).cells(design).into_iter().map(|(heading, _)| heading).collect()
    }

    /// The row of a run that has found nothing yet.
    pub fn blank(run: usize) -> Self {
        Row {
            run,
            schedule: Schedule::default(),
            seed: 0,
            network: 0,
            verdict: Ending::Unsettled,
            period: None,
            rounds: 0,
            ticks: None,
            messages: 0,
            lost: 0,
            residual: None,
            distance: None,
            worst_distance: None,
            fixed_point: None,
            error_rate: None,
            solve_seconds: 0.0,
            seconds: 0.0,
            signature: None,
        }
    }

    pub(super) fn parse(record: &Record) -> Result<Self> {
        Ok(Row {
            run: record.required("run")?,
            schedule: record.required("schedule")?,
            seed: record.required("seed")?,
            network: record.required("network")?,
            verdict: record.required("verdict")?,
            period: record.optional("period")?,
            rounds: record.required("rounds")?,
            ticks: record.optional("ticks")?,
            messages: record.required("messages")?,
            lost: record.required("lost")?,
            residual: record.number("residual")?,
            distance: record.number("distance")?,
            worst_distance: record.number("worst_distance")?,
            fixed_point: record.optional("fixed_point")?,
            error_rate: record.number("error_rate")?,
            solve_seconds: record.number("solve_seconds")?.unwrap_or_default(),
            seconds: record.number("seconds")?.unwrap_or_default(),
            signature: record.optional("signature")?,
        })
    }
}

/// A row of a CSV file, read by heading. A column that a later release adds is empty in it.
pub(super) struct Record<'a> {
    pub headings: &'a [String],
    pub row: files::Row<'a>,
}

impl Record<'_> {
    fn filled(&self, heading: &str) -> Option<usize> {
        let cell = self.headings.iter().position(|other| other == heading);
        cell.filter(|&cell| !self.row.text(cell).is_empty())
    }

    pub fn number(&self, heading: &str) -> Result<Option<f64>> {
        self.filled(heading).map(|cell| self.row.number(cell)).transpose()
    }

    fn optional<T: FromStr>(&self, heading: &str) -> Result<Option<T>> {
        let parse = |cell| {
            let invalid = || Error::new(format_args!("this is no valid `{heading}`"));
            self.row.text(cell).parse().map_err(|_| self.row.error(cell, invalid()))
        };
        self.filled(heading).map(parse).transpose()
    }

    pub fn required<T: FromStr>(&self, heading: &str) -> Result<T> {
        let missing = || self.row.error(0, Error::new(format_args!("`{heading}` is missing")));
        self.optional(heading)?.ok_or_else(missing)
    }
}
