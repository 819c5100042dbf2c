//! Isocortex simulates the cerebral cortex as actors: columns that exchange bottom-up, lateral and
//! top-down messages under a schedule of your choice.
//!
//! ```
//! use isocortex::{Verdict, model::Stimulus};
//!
//! let network = isocortex::parse(
//!     r#"Network(nodes: {
//!         "rain": (p: [[0.8, 0.2]]),
//!         "wet": (given: ["rain"], p: [[0.9, 0.1], [0.1, 0.9]]),
//!     })"#,
//! )?;
//! let mut simulation = isocortex::simulate(&network)?;
//! simulation.stimulate(&Stimulus::observe("wet", "yes"))?;
//! assert_eq!(simulation.settle()?.verdict, Verdict::Converged);
//! let rain = simulation.beliefs(network.area("rain")?);
//! assert!((rain[(0, 1)] - 0.18 / 0.26).abs() < 1e-9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`load`] and [`simulate`] take every default. For more control, read a [`ModelFile`], make its
//! [`Network`] with a [`Registry`] that has your own kinds, and give [`Simulation::new`] your own
//! [`Resources`]. [`cli::main`] is the whole command line.

pub mod agent;
mod beliefs;
mod cases;
pub mod cli;
pub mod conformance;
mod convert;
#[cfg(doctest)]
mod doctests;
mod exact;
mod examples;
mod explanation;
mod learned_tables;
mod machine;
pub mod ranks;
mod replay;
pub mod study;
mod target;
pub mod training;

use std::{path::Path, sync::Arc};

pub use beliefs::{Beliefs, Selection};
pub use cases::settle_cases;
pub use convert::convert;
pub use exact::Exact;
pub use examples::Example;
pub use explanation::{Explainer, Explanation, Search};
pub use isocortex_analysis as analysis;
pub use isocortex_columns::{self as columns, registry};
pub use isocortex_core::{
    Model, ModelError, Network, Registry, actor, factor, model, network, wiring,
};
pub use isocortex_engine::{self as engine, Footprint, Outcome, Resources, Simulation, Verdict};
pub use isocortex_formats::{self as formats, Error, Format, ModelFile, Origin, Override, Result};
pub use isocortex_kernels as kernels;
pub use isocortex_report as report;
pub use learned_tables::{for_recognition, with_learned_tables};
pub use machine::{available_memory, resources};
pub use ndarray;
pub use replay::{Replay, save_recording};
pub use target::target;

/// The network in a `.ron`, `.bif` or `.uai` file, with the built-in kinds.
pub fn load(path: impl AsRef<Path>) -> Result<Arc<Network>> {
    ModelFile::read(path)?.network(&registry()).map(Arc::new)
}

/// The network that a RON text describes, with the built-in kinds.
pub fn parse(ron: &str) -> Result<Arc<Network>> {
    let source = formats::files::Source::new("<text>", ron);
    ModelFile::parse(source, Format::Ron)?.network(&registry()).map(Arc::new)
}

/// Wires a network for all cores, unless it needs more memory than is available.
pub fn simulate(network: &Arc<Network>) -> Result<Simulation, engine::Error> {
    Simulation::new(network.clone(), &resources(None))
}

/// Points an error of the engine at the file, and if possible the line, that it comes from.
pub fn explain(origin: &Origin, error: engine::Error) -> Error {
    match error {
        engine::Error::Model(error) => origin.place(error),
        engine::Error::Data { place, cause, help } => Error::new(cause).in_file(place).help(help),
        error => Error::new(error).in_file(origin.path().display()),
    }
}
