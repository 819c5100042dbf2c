//! The library's errors as exceptions.

use pyo3::{PyErr, create_exception, exceptions::PyValueError};

create_exception!(
    isocortex,
    Error,
    PyValueError,
    "A fault in a model, its evidence or its data, worded as the command line words it."
);
create_exception!(isocortex, ImpossibleEvidence, Error, "The evidence cannot happen in the model.");

/// The exception for a fault, with the line that it points at.
pub fn raise(error: impl Into<isocortex::Error>) -> PyErr {
    let text = error.into().render(false);
    Error::new_err(text.strip_prefix("error: ").unwrap_or(&text).to_owned())
}
