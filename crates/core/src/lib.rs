//! What a network is, and what a column must do to live in one.
//!
//! Data moves one way: a [`Model`] is the description as written, a [`Network`] is that
//! description checked and resolved, and [`wiring`] lays one shard of it out in flat arrays.
//! [`actor`] holds the traits that column kinds implement. Nothing here reads a file or prints.

pub mod actor;
mod error;
pub mod factor;
pub mod learned;
pub mod model;
pub mod network;
mod registry;
pub mod samples;
pub mod wiring;

pub use error::{ModelError, Path, Step, nearest};
pub use model::Model;
pub use network::Network;
pub use registry::{Registry, ron_fault, ron_options};
