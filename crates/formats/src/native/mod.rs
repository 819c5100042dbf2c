//! RON, the format of Isocortex's own model files.

mod overrides;
pub(crate) mod scan;
mod write;

use isocortex_core::{ModelError, byte_range, ron_options};
pub use overrides::Override;
use serde::de::DeserializeOwned;
pub use write::to_ron;

use crate::{Result, files::Source};

/// Reads a model, or any other value, in the RON dialect of model files.
pub fn from_ron<T: DeserializeOwned>(source: &Source) -> Result<T> {
    let text = source.text();
    ron_options().from_str(text).map_err(|error| {
        let span = byte_range(text, &error.span);
        // Where a text stops short, ron reports what it hoped to read next.
        if span.end >= text.trim_end().len() && !scan::is_closed(text) {
            let end = text.len();
            return source
                .error(end..end, "the file ends too soon")
                .help("a bracket is still open");
        }
        if text.trim().is_empty() {
            return source.error(0..0, "the file is empty");
        }
        source.place(span, ModelError::from(error.code))
    })
}
