//! The files that Isocortex reads and writes.
//!
//! A [`ModelFile`] is a model read from RON, BIF or UAI, which can be changed by [`Override`]s and
//! can point at the line behind any fault. [`files`] holds the plumbing that every format shares.
//! Whatever goes wrong is one [`Error`], which names the file, the place and the cause.

pub mod bif;
pub mod checkpoint;
pub mod data;
pub mod edges;
mod error;
pub mod evidence;
pub mod files;
mod joint;
mod model_file;
mod native;
pub mod probe_file;
pub mod recording;
pub mod uai;

pub use error::{Error, Result};
pub use model_file::{Format, ModelFile, Origin};
pub use native::{Override, from_ron, to_ron};
