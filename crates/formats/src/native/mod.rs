//! RON, the format of Isocortex's own model files.

mod overrides;
pub(crate) mod scan;
mod splice;
mod write;

use isocortex_core::{ron_fault, ron_options};
pub use overrides::Override;
use serde::de::DeserializeOwned;
pub use write::to_ron;

use crate::{Result, files::Source};

/// Reads a model, or any other value, in the RON dialect of model files.
pub fn from_ron<T: DeserializeOwned>(source: &Source) -> Result<T> {
    let text = source.text();
    ron_options().from_str(text).map_err(|error| {
        let fault = ron_fault(text, error);
        let (span, end) = (fault.within.clone().unwrap_or_default(), text.trim_end().len());
        if end == 0 {
            source.error(0..0, "the file is empty")
        } else if span.end >= end && !scan::is_closed(text) {
            // Where a text stops short, ron reports what it hoped to read next.
            source.error(end..end, "the file ends too soon").help("a bracket is still open")
        } else {
            source.place(span, fault)
        }
    })
}
