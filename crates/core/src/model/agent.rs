//! How a network acts in a world.

use serde::{Deserialize, Serialize};

use super::{Rate, is_default};

/// The `agent` section of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The column that is shown the world's state.
    pub sensor: String,
    /// The column whose likeliest state is the action.
    pub effector: String,
    /// The column that values the candidates for an action, and is given the rewards.
    pub critic: String,
    /// A gridworld: a string per row, in which `.` is free, `#` a wall and `G` a goal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grid: Vec<String>,
    /// How many episodes it learns from.
    #[serde(default = "default_episodes")]
    pub episodes: u64,
    /// The most steps of an episode.
    #[serde(default = "default_steps")]
    pub steps: u64,
    /// The chance of a random action, over the episodes.
    #[serde(default = "default_exploration")]
    pub exploration: Rate,
}

fn default_episodes() -> u64 {
    500
}

fn default_steps() -> u64 {
    100
}

fn default_exploration() -> Rate {
    Rate::Constant(0.2)
}
