//! Settles a network under any schedule, and says how it ended.
//!
//! A [`Simulation`] is a set of shards. A shard fires columns and commits what they wrote, and
//! owns damping and residuals. A schedule only decides who fires when, and what happens to a
//! message on its way. Shards meet through a [`Transport`]. No column kind is named here.

mod bits;
mod error;
mod footprint;
mod outcome;
pub mod ranks;
mod schedule;
mod shard;
mod simulation;
pub mod training;
pub mod transport;

pub use error::Error;
pub use footprint::{Footprint, Resources};
pub use outcome::{Outcome, Tally, Verdict};
pub use schedule::{Move, Recording};
pub use shard::Reading;
pub use simulation::{Observer, Sent, Simulation, Until};
pub use transport::Transport;
