//! What is done to a network from outside, and when.

use serde::{Deserialize, Serialize};

use super::is_default;

/// Evidence or input for a column or a whole area.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stimulus {
    /// A node, an area, or a column such as `V1[3,4]`.
    pub on: String,
    /// What it is shown.
    pub show: Pattern,
    /// Softens the evidence: this share of it is spread evenly over all states.
    #[serde(default, skip_serializing_if = "is_default")]
    pub noise: f64,
    /// When it starts: a tick under `timed`, and a round otherwise. It holds until replaced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: u64,
}

impl Stimulus {
    /// A noiseless stimulus from the start.
    pub fn new(on: impl Into<String>, show: Pattern) -> Self {
        Stimulus { on: on.into(), show, noise: 0.0, at: 0 }
    }

    /// Hard evidence from the start.
    pub fn observe(on: impl Into<String>, state: impl Into<String>) -> Self {
        Self::new(on, Pattern::State(state.into()))
    }
}

/// What a stimulus shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// Hard evidence: every column is in this state.
    State(String),
    /// Soft evidence, or attention: a weight for each state.
    Likelihood(Vec<f64>),
    /// Any numbers, for kinds without probabilities: one column's worth, or every column's in turn.
    Values(Vec<f64>),
    /// A string per row and a character per column: `.` is state 0, `#` the last state, a digit
    /// that state, and `?` unobserved.
    Picture(Vec<String>),
    /// Hard evidence drawn from the network's own joint distribution.
    Sample,
    /// Takes earlier evidence away.
    Nothing,
}

/// A part of the network whose messages fall silent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesion {
    /// The part.
    pub of: Target,
    /// When: a tick under `timed`, and a round otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: u64,
}

/// What a lesion silences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// Every message to, from and within this area.
    Area(String),
    /// Both ways of the link at this index of `links`.
    Link(usize),
    /// Every message from the first area to the second.
    Projection(String, String),
    /// Every message that goes down a vertical link.
    TopDown,
    /// Every message on a lateral link.
    Lateral,
}
