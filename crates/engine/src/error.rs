//! Why a simulation could not be built or run.

use isocortex_core::{ModelError, actor::Failure};

use crate::Footprint;

/// Why a simulation could not be built or run. Not converging is a verdict, and no error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model is at fault.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The model would not fit.
    #[error("the model needs about {} of memory, and the limit is {}", Footprint::human(*needed), Footprint::human(*limit))]
    TooBig {
        /// The estimate, in bytes.
        needed: f64,
        /// The limit, in bytes.
        limit: f64,
    },
    /// A sample or its label does not fit the network.
    #[error("{place}: {cause} ({help})")]
    Data {
        /// Its file, and its place there.
        place: String,
        /// What is wrong.
        cause: String,
        /// What to do about it.
        help: String,
    },
    /// A column failed.
    #[error(transparent)]
    Column(#[from] Failure),
    /// The [interrupt flag](crate::Simulation::interrupt_with) was raised.
    #[error("interrupted")]
    Interrupted,
    /// A recording does not belong to this model and this division into shards.
    #[error("the recording does not fit this model")]
    ForeignRecording,
}
