//! A data set, as training and testing see it.

use std::fmt;

/// The extent of a sample. Its numbers run by row, then column, then channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The height, which is 1 for a plain list of numbers.
    pub rows: usize,
    /// The width.
    pub columns: usize,
    /// The numbers in a pixel.
    pub channels: usize,
}

impl Shape {
    /// A shape with one number a pixel.
    pub fn plane(rows: usize, columns: usize) -> Self {
        Shape { rows, columns, channels: 1 }
    }

    /// How many numbers.
    pub fn count(self) -> usize {
        self.rows.saturating_mul(self.columns).saturating_mul(self.channels)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}×{}", self.rows, self.columns)?;
        if self.channels == 1 { Ok(()) } else { write!(f, "×{}", self.channels) }
    }
}

/// Room for one sample, used again and again so that reading allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// Its numbers.
    pub values: Vec<f64>,
    /// Room for the reader's own use.
    pub spare: Vec<f64>,
}

/// Samples of one shape, each a pure function of its index.
pub trait Samples: Send + Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// The shape of each.
    fn shape(&self) -> Shape;

    /// Puts a sample's numbers in `sample.values`.
    fn read(&self, index: usize, sample: &mut Sample);

    /// Puts them in `into`, which is as long as a sample, with `room` to work in.
    fn read_into(&self, index: usize, room: &mut Sample, into: &mut [f64]) {
        self.read(index, room);
        into.copy_from_slice(&room.values);
    }

    /// Says which samples will be read next, so that fetching them can overlap other work.
    fn expect(&self, _indices: &[u32]) {}

    /// A sample's labels: numbers of classes, or real targets. A missing one is NaN.
    fn labels(&self, index: usize) -> &[f64];

    /// Where a user can find a sample, such as `digits.csv, row 12`.
    fn place(&self, index: usize) -> String;

    /// Where a user can find its labels.
    fn place_of_labels(&self, index: usize) -> String {
        self.place(index)
    }
}
