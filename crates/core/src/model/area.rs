//! Areas: grids of columns of one kind.

use std::fmt;

use ron::value::RawValue;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{MAX_TICKS, is_default};
use crate::{ModelError, ron_options};

/// A grid of columns of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Area {
    /// Rows and columns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grid: Size,
    /// The kind of column, with its parameters.
    pub column: ColumnSpec,
    /// Joins opposite edges of the sheet, making a torus for the fields that look at it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wrap: bool,
    /// When its columns fire under the `timed` schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clock: Clock,
    /// Its height in the hierarchy, for pictures and for the order of a sweep.
    #[serde(default, skip_serializing_if = "is_default")]
    pub level: Option<u32>,
}

impl Area {
    /// An area with default options.
    pub fn new(grid: impl Into<Size>, column: ColumnSpec) -> Self {
        Area { grid: grid.into(), column, wrap: false, clock: Clock::default(), level: None }
    }
}

/// Rows and columns. A file may give one number for a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "(usize, usize)")]
pub struct Size {
    /// The height.
    pub rows: usize,
    /// The width.
    pub columns: usize,
}

impl Size {
    /// Rows times columns.
    pub fn count(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// The row and column of a row-major index.
    pub fn position(self, index: usize) -> (usize, usize) {
        (index / self.columns, index % self.columns)
    }
}

impl Default for Size {
    fn default() -> Self {
        1.into()
    }
}

impl From<usize> for Size {
    fn from(side: usize) -> Self {
        (side, side).into()
    }
}

impl From<(usize, usize)> for Size {
    fn from((rows, columns): (usize, usize)) -> Self {
        Size { rows, columns }
    }
}

impl From<Size> for (usize, usize) {
    fn from(size: Size) -> Self {
        (size.rows, size.columns)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}×{}", self.rows, self.columns)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SideOrPair;

        impl<'de> de::Visitor<'de> for SideOrPair {
            type Value = Size;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a count, or `(rows, columns)`")
            }

            fn visit_u64<E>(self, side: u64) -> Result<Size, E> {
                Ok((side as usize).into())
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, pair: A) -> Result<Size, A::Error> {
                let pair = de::value::SeqAccessDeserializer::new(pair);
                <(usize, usize)>::deserialize(pair).map(Size::from)
            }
        }

        deserializer.deserialize_any(SideOrPair)
    }
}

/// A kind and its parameters as RON text, such as `Besom(units: 16)`. A
/// [`Registry`](crate::Registry) gives it meaning.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ColumnSpec(Box<RawValue>);

impl ColumnSpec {
    /// The kind registered as `name`, with the fields of `parameters`.
    pub fn new(name: &str, parameters: &impl Serialize) -> Result<Self, ModelError> {
        format!("{name}{}", ron_options().to_string(parameters)?).parse()
    }

    /// The kind's name and the text of its parameters.
    pub fn split(&self) -> (&str, &str) {
        let text = self.0.get_ron();
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
    }
}

impl std::str::FromStr for ColumnSpec {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        ron_options().from_str(text).map_err(|error| error.code.into())
    }
}

impl fmt::Display for ColumnSpec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.get_ron())
    }
}

impl<'de> Deserialize<'de> for ColumnSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(ColumnSpec(Box::<RawValue>::deserialize(deserializer)?.trim_boxed()))
    }
}

/// When a column with new input fires under the `timed` schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Clock {
    /// At once.
    #[default]
    OnInput,
    /// At the next multiple of this many ticks.
    Periodic(u32),
    /// With this chance on each tick.
    Poisson(f64),
}

impl Clock {
    pub(crate) fn check(self) -> Result<(), ModelError> {
        let slowest = 1.0 / f64::from(MAX_TICKS);
        match self {
            Clock::OnInput => Ok(()),
            Clock::Periodic(period) => ModelError::require(
                (1..=MAX_TICKS).contains(&period),
                "clock",
                format_args!("needs a period of 1 to {MAX_TICKS} ticks"),
            ),
            Clock::Poisson(rate) => ModelError::require(
                (slowest..=1.0).contains(&rate),
                "clock",
                format_args!("needs a rate between {slowest} and 1 per tick"),
            ),
        }
    }
}
