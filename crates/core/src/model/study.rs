//! The study that a model file asks for.

use serde::{Deserialize, Serialize};

use super::is_default;

/// The `study` section of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sweeps {
    /// What is varied, each `KEY=A,B,C` or `KEY=FROM:TO:COUNT` as for `--vary`.
    #[serde(skip_serializing_if = "is_default")]
    pub vary: Vec<String>,
    /// How many seeds each combination gets.
    #[serde(skip_serializing_if = "is_default")]
    pub seeds: Option<usize>,
}
