//! `isocortex._native`: the library as Python sees it.
//!
//! This crate turns values into Rust and back, releases the GIL, and listens for Ctrl-C. The public
//! classes, with their defaults and documentation, are in the Python package beside it.

mod analysis;
mod arrays;
mod error;
mod evidence;
mod job;
mod kind;
mod model;
mod settle;
mod simulation;
mod study;
mod training;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use isocortex::Example;
    use pyo3::prelude::*;

    use crate::kind::Kinds;
    #[pymodule_export]
    use crate::{
        error::{Error, ImpossibleEvidence},
        model::Model,
        simulation::Simulation,
        study::Study,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The name and summary of each example.
    #[pyfunction]
    fn examples() -> Vec<(&'static str, String)> {
        Example::ALL.iter().map(|example| (example.name, example.summary())).collect()
    }

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>, kinds: Vec<(String, Py<PyAny>)>) -> u8 {
        let kinds = Kinds::new(kinds);
        py.detach(|| isocortex::cli::main(&kinds.registry, arguments))
    }
}
