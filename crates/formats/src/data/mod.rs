//! Data sets: from a model's `data` section to the samples that a network sees.
//!
//! A reader fills a [`Raw`] with the numbers as its file has them. A [`Dataset`] adds the
//! transforms, which run as each sample is read, so images of bytes stay bytes in memory.

mod arrays;
mod dataset;
mod download;
mod filters;
mod images;
mod labels;
mod raw;
mod shipped;
mod source;
mod store;
mod synthetic;
mod table;
mod transform;

pub use dataset::Dataset;
pub use download::Download;
use isocortex_core::model::Data;
use isocortex_kernels::Key;
pub use labels::Label;
pub use raw::Raw;
pub use source::is_known_name;

use crate::{Error, Result};

/// The most bytes that a data set may take in memory.
pub const MAX_DATA_BYTES: u64 = 8 << 30;

/// A part of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// What is learned from, and what is held out of that.
    Training,
    /// What is kept for the final test.
    Test,
}

/// A `data` section, and what it takes to read it.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    /// The section, whose paths start from the working folder.
    pub data: &'a Data,
    /// The source of patches, Bernoulli pixels and synthetic samples.
    pub key: Key,
    /// The labels that a sample needs. A table that does not name them has them last.
    pub labels: &'a [Label],
    /// Is told how a download is going.
    pub on_download: &'a dyn Fn(Download),
}

impl Loader<'_> {
    /// One part of the data, transformed. Only the test part can be missing.
    pub fn load(&self, part: Part) -> Result<Option<Dataset>> {
        let mut raw = match (&self.data.source, &self.data.generate) {
            (Some(source), _) => source::read(self, source, part)?,
            (_, Some(kind)) => Some(synthetic::generate(kind, part, self.key(part))),
            _ if part == Part::Test && self.data.test.is_some() => None,
            _ => {
                return Err(Error::new("the model names no data")
                    .help("give it `data: (source: …)`, or use `--data`"));
            }
        };
        if let Some(test) = &self.data.test {
            for part in [Part::Test, Part::Training] {
                raw = raw.map_or_else(|| source::read(self, test, part), |raw| Ok(Some(raw)))?;
            }
        }
        raw.map(|raw| self.prepare(raw, part)).transpose()
    }

    /// Samples from anywhere, with the section's shape, classes and transforms.
    pub fn prepare(&self, raw: Raw, part: Part) -> Result<Dataset> {
        Dataset::new(raw, self.data, self.labels, self.key(part).named("transforms"))
    }

    fn key(&self, part: Part) -> Key {
        self.key.named("data").with(part as u64)
    }
}

/// A fault in a file, or at a place in it.
fn fault(place: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    Error::new(cause).in_file(place)
}
