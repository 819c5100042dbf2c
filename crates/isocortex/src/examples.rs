//! The models of the `examples` folder, built in so that an installed copy needs no checkout.

use std::path::Path;

use crate::{Format, ModelError, ModelFile, Result, formats::files::Source};

/// A commented model that comes with Isocortex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// Its path under `examples`, without `.ron`.
    pub name: &'static str,
    /// Its RON.
    pub text: &'static str,
    /// The CSV files of data or evidence that it names: their paths under `examples`, and bytes.
    pub tables: &'static [(&'static str, &'static [u8])],
}

impl Example {
    /// Every example, in the order of their names.
    pub const ALL: &[Example] = &include!(concat!(env!("OUT_DIR"), "/examples.rs"));

    /// The example called `name`.
    pub fn named(name: &str) -> Result<Example> {
        let found = Self::ALL.iter().find(|example| example.name == name);
        let unknown = || ModelError::unknown("example", name, Self::names());
        Ok(*found.ok_or_else(unknown)?)
    }

    /// The names of all examples.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|example| example.name)
    }

    /// The first sentence of its opening comment.
    pub fn summary(&self) -> String {
        let comment = self.text.lines().map_while(|line| line.strip_prefix("// "));
        let paragraph = comment.collect::<Vec<_>>().join(" ");
        paragraph.split_inclusive(". ").next().unwrap_or_default().trim().to_owned()
    }

    /// Its text, with the commands in its comments changed to read the file `path`, and its tables
    /// beside that.
    pub fn text_for(&self, path: &str) -> String {
        let text = self.text.replace(&format!("examples/{}.ron", self.name), path);
        self.tables.iter().fold(text, |text, (name, _)| {
            let beside = Path::new(path).with_file_name(name);
            text.replace(&format!("examples/{name}"), &beside.to_string_lossy())
        })
    }

    /// Its model.
    pub fn file(&self) -> Result<ModelFile> {
        let stem = self.name.rsplit('/').next().unwrap_or_default();
        ModelFile::parse(Source::new(format!("{stem}.ron"), self.text), Format::Ron)
    }
}
