//! Tables for people.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// The most rows of a table that nobody asked to see in full.
pub const SHORT: usize = 40;
/// The most characters of a cell.
const LONGEST_CELL: usize = 60;

/// Rows of cells, which are written in columns that line up.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    right_aligned: Vec<usize>,
}

impl Table {
    /// Sets these columns flush right.
    pub fn right_aligned(columns: impl IntoIterator<Item = usize>) -> Self {
        Table { rows: Vec::new(), right_aligned: columns.into_iter().collect() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let printable = |cell: &str| {
            let more = cell.chars().nth(LONGEST_CELL).map(|_| '…');
            let kept = cell.chars().take(LONGEST_CELL).chain(more);
            kept.map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect()
        };
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref())).collect());
    }

    /// Writes it after an empty line, unless it has no rows.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in self.rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = cell.width().max(widths[column]);
        }
        if !self.rows.is_empty() {
            writeln!(out)?;
        }
        for row in &self.rows {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                line.extend(match self.right_aligned.contains(&column) {
                    true => [&padding, cell, "  "],
                    false => [cell, &padding, "  "],
                });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
