//! Tables of weights.

use std::fmt;

use ndarray::{ArcArray2, ArrayView2};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{ModelError, Path};

/// How far a row of probabilities may sum from 1. Files round their entries.
const ROW_SUM_SLACK: f64 = 0.011;

/// A matrix of finite numbers, written as a list of rows. Clones share the entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(ArcArray2<f64>);

impl Table {
    /// A table from its entries in row-major order.
    ///
    /// # Panics
    /// If `width` is zero or does not divide the number of entries.
    pub fn new(width: usize, entries: Vec<f64>) -> Self {
        let shape = (entries.len() / width, width);
        Table(ArcArray2::from_shape_vec(shape, entries).expect("entries fill whole rows"))
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.0.nrows()
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        self.0.ncols()
    }

    /// The entries in row-major order.
    pub fn entries(&self) -> &[f64] {
        self.0.as_slice().expect("a table is stored row by row")
    }

    /// The rows.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.entries().chunks_exact(self.width())
    }

    /// The table as an array.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        self.0.view()
    }

    /// Rows and columns swapped.
    #[must_use]
    pub fn transposed(&self) -> Self {
        Table::new(self.height(), self.0.t().iter().copied().collect())
    }

    /// Each row scaled to sum to 1.
    #[must_use]
    pub fn normalized(&self) -> Self {
        let mut entries = Vec::with_capacity(self.0.len());
        for row in self.rows() {
            let sum: f64 = row.iter().sum();
            entries.extend(row.iter().map(|entry| entry / sum));
        }
        Table::new(self.width(), entries)
    }

    /// Requires this shape, no negative entry, and at least one positive entry.
    pub fn check_weights(&self, height: usize, width: usize) -> Result<(), ModelError> {
        if (self.height(), self.width()) != (height, width) {
            return Err(ModelError::new(format!(
                "this table needs {height} rows of {width} numbers, and has {} of {}",
                self.height(),
                self.width()
            )));
        }
        let bad = |entry: &f64| !(*entry >= 0.0 && entry.is_finite());
        if let Some(at) = self.entries().iter().position(bad) {
            let path = Path::default().index(at / width).index(at % width);
            let entry = self.entries()[at];
            return Err(path.error(format!("a weight must be finite and not negative: {entry}")));
        }
        if self.entries().iter().all(|&entry| entry == 0.0) {
            return Err(ModelError::new("every weight is zero, so no state is possible"));
        }
        Ok(())
    }

    /// Requires this shape, and that each row is a distribution up to rounding.
    pub fn check_conditional(&self, height: usize, width: usize) -> Result<(), ModelError> {
        self.check_weights(height, width)?;
        for (index, row) in self.rows().enumerate() {
            let sum: f64 = row.iter().sum();
            if (sum - 1.0).abs() > ROW_SUM_SLACK {
                let message = format!("these probabilities sum to {sum:.4}, not 1");
                return Err(Path::default().index(index).error(message));
            }
        }
        Ok(())
    }
}

impl<const HEIGHT: usize, const WIDTH: usize> From<[[f64; WIDTH]; HEIGHT]> for Table {
    fn from(rows: [[f64; WIDTH]; HEIGHT]) -> Self {
        Table::new(WIDTH, rows.as_flattened().to_vec())
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows())
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Rows;

        impl<'de> de::Visitor<'de> for Rows {
            type Value = Table;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of rows, such as `[[0.9, 0.1], [0.2, 0.8]]`")
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut rows: A) -> Result<Table, A::Error> {
                let mut entries = rows.next_element::<Vec<f64>>()?.unwrap_or_default();
                let width = entries.len();
                if width == 0 {
                    return Err(de::Error::custom("a table needs at least one number"));
                }
                while let Some(row) = rows.next_element::<Vec<f64>>()? {
                    if row.len() != width {
                        let length = row.len();
                        let fault = format!("this row has {length} numbers, and the first {width}");
                        return Err(de::Error::custom(fault));
                    }
                    entries.extend(row);
                }
                Ok(Table::new(width, entries))
            }
        }

        deserializer.deserialize_seq(Rows)
    }
}
