//! CSV as people and spreadsheets save it.

use std::{cmp::Reverse, ops::Range};

use super::{Source, csv_writer::FORMULA_STARTS};
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The rows that are searched for the start of the table.
const SEARCHED_ROWS: usize = 30;

/// A table in a text. Its cells may be separated by commas, semicolons, tabs or bars. Empty rows,
/// titles above it and spaces around its cells are left out.
#[derive(Clone, Copy, Debug)]
pub struct Csv<'a> {
    source: &'a Source,
    separator: u8,
    start: usize,
    /// Whether its numbers hold both points and commas.
    mixed_marks: bool,
}

impl<'a> Csv<'a> {
    /// The table in `source`, with or without a header. It starts at the first row that fills more
    /// than its first cell, or that starts with a number.
    pub fn new(source: &'a Source) -> Self {
        let candidates = SEPARATORS.map(|separator| Csv::whole(source, separator));
        // With decimal commas a row splits at commas too, but then its cells hold the separator.
        let merit = |csv: &Csv| {
            let rows = csv.rows().take(SEARCHED_ROWS);
            (rows.filter(|row| row.len() > 1).count(), csv.separator != b',')
        };
        let csv = candidates.into_iter().filter(|csv| merit(csv).0 > 0).max_by_key(merit);
        let csv = csv.unwrap_or(candidates[0]);
        let in_table = |row: &Row| row.len() > 1 || row.number(0).is_ok();
        let first = csv.rows().take(SEARCHED_ROWS).find(in_table);
        csv.starting_at(first.map_or(0, |row| row.span.start))
    }

    /// The table that starts at the first row that `is_header`, or else as [`new`](Self::new)
    /// finds it.
    pub fn with_header(source: &'a Source, is_header: impl Fn(&Row) -> bool) -> Self {
        let headers = SEPARATORS.into_iter().filter_map(|separator| {
            Csv::whole(source, separator).rows().take(SEARCHED_ROWS).find(&is_header)
        });
        match headers.min_by_key(|row| (row.span.start, Reverse(row.len()))) {
            Some(row) => row.csv.starting_at(row.span.start),
            None => Csv::new(source),
        }
    }

    fn whole(source: &'a Source, separator: u8) -> Self {
        Csv { source, separator, start: 0, mixed_marks: false }
    }

    fn starting_at(self, start: usize) -> Self {
        let in_number = |mark| {
            let mut triples = self.source.text().as_bytes()[start..].windows(3);
            triples.any(|b| b[1] == mark && b[0].is_ascii_digit() && b[2].is_ascii_digit())
        };
        let mixed_marks = self.separator != b',' && in_number(b',') && in_number(b'.');
        Csv { start, mixed_marks, ..self }
    }

    /// Its first row, and the rest.
    pub fn split_header(self) -> Result<(Row<'a>, impl Iterator<Item = Row<'a>> + Send)> {
        let mut rows = self.rows();
        let header = rows.next().ok_or_else(|| self.source.error(0..0, "the file is empty"))?;
        Ok((header, rows))
    }

    /// Its rows, the header included.
    pub fn rows(self) -> impl Iterator<Item = Row<'a>> + Send {
        let Csv { source, separator, start, .. } = self;
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&source.text().as_bytes()[start..]);
        let mut record = csv::StringRecord::new();
        let rows = std::iter::from_fn(move || {
            let from = start + reader.position().byte() as usize;
            let more = reader.read_record(&mut record).expect("any text splits into ragged rows");
            let to = start + reader.position().byte() as usize;
            let from = to - source.text()[from..to].trim_start_matches('\n').len();
            let blank = record.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
            let width = record.len();
            record.truncate(width - blank);
            more.then(|| Row { csv: self, span: from..to, width, cells: record.clone() })
        });
        rows.filter(|row| !row.is_empty())
    }
}

/// A row of a [`Csv`].
#[derive(Clone, Debug)]
pub struct Row<'a> {
    csv: Csv<'a>,
    span: Range<usize>,
    width: usize,
    cells: csv::StringRecord,
}

impl Row<'_> {
    /// The number of cells, up to the last that holds something.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The number of cells, with the empty ones at its end.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Where it starts in the text.
    pub fn start(&self) -> usize {
        self.span.start
    }

    /// Whether no cell holds anything.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The text of a cell, which is empty past the end of the row.
    pub fn text(&self, cell: usize) -> &str {
        let text = self.cells.get(cell).unwrap_or_default().trim();
        // After a space, the csv crate takes quotes for part of the text.
        let spaced = self.cells.get(cell).is_some_and(|cell| cell.starts_with(' '));
        let unquoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let text = unquoted.filter(|_| spaced).unwrap_or(text);
        let guarded =
            |rest: &&str| rest.trim_start_matches([' ', '\'']).starts_with(FORMULA_STARTS);
        text.strip_prefix('\'').filter(guarded).unwrap_or(text)
    }

    /// The text of each cell.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|cell| self.text(cell))
    }

    /// The first cell that holds one of `names`, in any letter case.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        self.texts().position(|text| names.iter().any(|name| name.eq_ignore_ascii_case(text)))
    }

    /// The finite number in a cell. Unless commas separate the cells, it may have a decimal comma.
    pub fn number(&self, cell: usize) -> Result<f64> {
        let text = self.text(cell);
        if self.csv.mixed_marks && may_be_thousands(text) {
            let error = Error::new(format_args!("`{text}` may be a fraction or in the thousands"));
            return Err(self.error(cell, error.help("save numbers without thousands separators")));
        }
        let decimal_comma = || text.replacen(',', ".", 1).parse().ok();
        let number =
            text.parse().ok().or_else(|| decimal_comma().filter(|_| self.csv.separator != b','));
        number.filter(|number: &f64| number.is_finite()).ok_or_else(|| match text {
            "" => self.error(cell, Error::new("a number is missing")),
            _ => self.error(cell, Error::new(format_args!("`{text}` is not a finite number"))),
        })
    }

    /// Requires that the row has no cell beyond those of `header`.
    pub fn check_within(&self, header: &Row) -> Result {
        if self.len() <= header.len() {
            return Ok(());
        }
        let message = format!("this row has {} cells, and the header {}", self.len(), header.len());
        Err(self.error(header.len(), Error::new(message)))
    }

    /// Puts `error` at a cell of this row.
    pub fn error(&self, cell: usize, error: impl Into<Error>) -> Error {
        let line = self.csv.source.text()[self.span.clone()].trim_end_matches('\n');
        let mut quoted = false;
        let mut cells = line.split(|c| {
            quoted ^= c == '"';
            !quoted && c == char::from(self.csv.separator)
        });
        let before: usize = cells.by_ref().take(cell).map(|text| text.len() + 1).sum();
        let start = self.span.start + before.min(line.len());
        self.csv.source.place(start..start + cells.next().map_or(0, str::len), error)
    }
}

/// Whether `text` is like `1.200` or `12,500`.
fn may_be_thousands(text: &str) -> bool {
    text.trim_start_matches('-').split_once(['.', ',']).is_some_and(|(before, after)| {
        (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
    })
}
