//! Links: which columns of two areas talk, through what tables and over what wires.

use serde::{Deserialize, Serialize};

use super::{MAX_TICKS, Size, Table, is_default};
use crate::ModelError;

/// A bundle of connections between areas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Link {
    /// Between children below and parents above.
    Vertical(Vertical),
    /// Between equals.
    Lateral(Lateral),
}

impl Link {
    /// Its `gain`, if it gives one.
    pub fn gain(&self) -> Option<f64> {
        match self {
            Link::Vertical(link) => link.gain,
            Link::Lateral(link) => link.gain,
        }
    }
}

/// A link between children below and parents above. It may skip levels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vertical {
    /// The area of the children.
    pub below: String,
    /// The area of the parents.
    pub above: String,
    /// Which columns below each column above sees.
    #[serde(default, skip_serializing_if = "is_default")]
    pub field: Field,
    /// One table per place in the field, in place of one per connection.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
    /// Gives each parent a copy of the child to explain alone, in place of a share in explaining it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub copies: bool,
    /// The tables P(child | parent).
    #[serde(default, skip_serializing_if = "is_default")]
    pub weights: Weights,
    /// Multiplies the activity that comes down. A negative gain inhibits. By default 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gain: Option<f64>,
    /// Which ways messages go.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flow: Flow,
    /// The way up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub up: Wire,
    /// The way down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub down: Wire,
}

/// A link between equals: give `within`, or `between`, or `from` and `to`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lateral {
    /// The area whose columns it joins to each other, both ways.
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<String>,
    /// The two areas that it joins, both ways.
    #[serde(skip_serializing_if = "is_default")]
    pub between: Option<(String, String)>,
    /// The senders of a one-way link.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// The receivers of a one-way link.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// Which columns of the first area each column of the second sees.
    #[serde(skip_serializing_if = "is_default")]
    pub field: Field,
    /// How well the states at the two ends agree.
    #[serde(skip_serializing_if = "is_default")]
    pub coupling: Coupling,
    /// Multiplies the neighbours' mean activity. A negative gain inhibits. By default −0.2.
    #[serde(skip_serializing_if = "is_default")]
    pub gain: Option<f64>,
    /// Both ways, unless `back` is given.
    #[serde(skip_serializing_if = "is_default")]
    pub wire: Wire,
    /// The way from the second area of `between` to the first.
    #[serde(skip_serializing_if = "is_default")]
    pub back: Option<Wire>,
}

/// Which ways a vertical link carries messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flow {
    /// Up and down.
    #[default]
    Both,
    /// Up only.
    Up,
    /// Down only.
    Down,
}

/// Which source columns (below, or first) each target column (above, or second) sees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Field {
    /// All of them.
    #[default]
    Full,
    /// The one at the same index.
    OneToOne,
    /// A sliding window.
    Window(Window),
    /// Those within this distance, in source columns, of the same place on the sheet.
    Radius(f64),
    /// Drawn from the seed; give one of the two counts.
    Random {
        /// Each target draws this many sources.
        #[serde(default, skip_serializing_if = "is_default")]
        fan_in: Option<usize>,
        /// Each source draws this many targets.
        #[serde(default, skip_serializing_if = "is_default")]
        fan_out: Option<usize>,
    },
    /// These (source, target) pairs of row-major indices.
    Listed(Vec<(usize, usize)>),
}

/// A window that slides over the source sheet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// Its extent.
    pub size: Size,
    /// Its step from one target to the next.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stride: Size,
    /// How far it starts outside the sheet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub padding: usize,
    /// Past one edge it goes on from the other, as on an area with `wrap`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wrap: bool,
}

/// The tables of a vertical link: a row per state of the parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Weights {
    /// Rows drawn from a symmetric Dirichlet distribution. A small concentration makes them sharp.
    Dirichlet(f64),
    /// The chance that the child is not in its first state is drawn uniformly between two bounds.
    Between(f64, f64),
    /// Uniform rows, which a counting column takes for this many sightings of each state.
    Counts(f64),
    /// This table on every connection.
    Table(Table),
    /// One table per connection, or per place in the field if they are shared.
    Tables(Vec<Table>),
}

impl Default for Weights {
    fn default() -> Self {
        Weights::Dirichlet(1.0)
    }
}

/// The compatibility of the states at the two ends of a lateral link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coupling {
    /// exp(J) for equal states, and 1 otherwise.
    Potts(f64),
    /// exp(J) for equal states, and exp(−J) otherwise.
    Ising(f64),
    /// `Ising`, with each connection's J drawn uniformly from ± this much.
    SpinGlass(f64),
    /// This table on every connection: a row per state of the source.
    Table(Table),
    /// One table per connection.
    Tables(Vec<Table>),
}

impl Default for Coupling {
    fn default() -> Self {
        Coupling::Potts(0.5)
    }
}

/// What happens to messages on their way, under the `timed` schedule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wire {
    /// Ticks from sending to arrival; at least 1.
    pub delay: u32,
    /// Each message takes up to this many ticks more.
    #[serde(skip_serializing_if = "is_default")]
    pub jitter: u32,
    /// The chance that a message is lost.
    #[serde(skip_serializing_if = "is_default")]
    pub loss: f64,
}

impl Default for Wire {
    fn default() -> Self {
        Wire { delay: 1, jitter: 0, loss: 0.0 }
    }
}

impl Wire {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let ticks = |least, value, field| {
            let holds = (least..=MAX_TICKS).contains(&value);
            ModelError::require(holds, field, format_args!("must be {least} to {MAX_TICKS} ticks"))
        };
        ticks(1, self.delay, "delay")?;
        ticks(0, self.jitter, "jitter")?;
        ModelError::require((0.0..=1.0).contains(&self.loss), "loss", "must be between 0 and 1")
    }
}
