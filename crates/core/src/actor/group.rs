//! Columns that fire together wherever they lie, as those do that an asynchronous schedule wakes.

use super::{Activity, Batch, Moment, Rows};

/// Columns of one block that fire together, and have yet to. None sees what another writes.
pub struct Group<'a> {
    /// The columns, each as its number in the block plus [`first`](Self::first).
    pub columns: &'a [u32],
    /// The number in the shard of the block's first column.
    pub first: usize,
    /// Where training stands.
    pub moment: &'a Moment,
    /// The block's ports.
    pub rows: Rows<'a>,
    /// Room for the outputs of the columns, end to end from its start.
    pub values: &'a mut [f64],
    /// The firings that did not end as [`Activity::Settled`], by the column's number in the block.
    pub reports: &'a mut Vec<(usize, Activity)>,
}

impl Group<'_> {
    /// The number in the block of the next column.
    #[inline(always)]
    pub fn peek(&self) -> Option<usize> {
        self.columns.first().map(|&column| column as usize - self.first)
    }

    /// Takes the next column, and the neighbours after it for which `joins` holds.
    #[inline(always)]
    pub fn take_run(&mut self, joins: impl Fn(usize) -> bool) -> Option<Batch<'_>> {
        let start = self.peek()?;
        let mut end = start + 1;
        self.columns = &self.columns[1..];
        while self.peek() == Some(end) && joins(end) {
            (self.columns, end) = (&self.columns[1..], end + 1);
        }
        let count = self.rows.heads[end].offset - self.rows.heads[start].offset;
        let values = self.values.split_off_mut(..count as usize)?;
        Some(Batch::new(start..end, self.moment, self.rows, values, self.reports))
    }
}
