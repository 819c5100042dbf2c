//! CSV that a spreadsheet can open safely.

use std::{
    fmt::{Display, Write as _},
    io::{self, Write},
};

/// A spreadsheet takes a cell that starts with one of these for a formula.
pub(super) const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Writes CSV cell by cell. It buffers, so end with [`flush`](Self::flush).
pub struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
    cell: String,
}

impl<W: Write> CsvWriter<W> {
    /// A writer to `sink`.
    pub fn new(sink: W) -> Self {
        CsvWriter { writer: csv::Writer::from_writer(sink), cell: String::new() }
    }

    /// Writes a cell. What a spreadsheet would run as a formula gets a `'` in front, which
    /// [`Row::text`](super::Row::text) takes off again.
    pub fn text(&mut self, text: impl Display) -> io::Result<()> {
        self.cell.clear();
        write!(self.cell, "{text}").map_err(io::Error::other)?;
        let formula = self.cell.trim_start_matches([' ', '\'']).starts_with(FORMULA_STARTS);
        if formula && !self.cell.parse().is_ok_and(f64::is_finite) {
            self.cell.insert(0, '\'');
        }
        self.writer.write_field(&self.cell).map_err(io_error)
    }

    /// Writes a number with all of its digits, or an empty cell if it is not finite.
    pub fn number(&mut self, number: f64) -> io::Result<()> {
        let mut digits = zmij::Buffer::new();
        let cell = if number.is_finite() { digits.format_finite(number) } else { "" };
        self.writer.write_field(cell).map_err(io_error)
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(io_error)
    }

    /// Writes a whole row of [`text`](Self::text) cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
        cells.into_iter().try_for_each(|cell| self.text(cell))?;
        self.end_row()
    }

    /// Passes on all that has been written.
    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Keeps the kind of an I/O error, by which callers know a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
