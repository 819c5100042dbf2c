//! A model together with where it came from.

use std::{
    fmt,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use isocortex_core::{Model, ModelError, Network, Registry, Step};

use crate::{
    Error, Override, Result, bif,
    checkpoint::{Checkpoint, is_checkpoint},
    files::{self, Source},
    from_ron,
    native::scan,
    uai,
};

/// A format of model files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Isocortex's own, which holds any model.
    Ron,
    /// The Bayesian Interchange Format: Bayesian networks.
    Bif,
    /// The format of the UAI competitions: Bayesian and Markov networks, without names.
    Uai,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Result<Self> {
        match &*files::extension(path) {
            "ron" => Ok(Format::Ron),
            "bif" => Ok(Format::Bif),
            "uai" => Ok(Format::Uai),
            _ => Err(Error::new("the file's name does not say which format it has")
                .in_file(path.display())
                .help("a model's name ends in `.ron`, `.bif` or `.uai`, and then perhaps `.gz`")),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Format::Ron => "RON",
            Format::Bif => "BIF",
            Format::Uai => "UAI",
        })
    }
}

/// A model that has been read but not yet checked. Its clones share the text and the tables.
///
/// To store it, write [`to_ron`](crate::to_ron) of its model, which [`parse`](Self::parse) reads
/// back exactly.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The model, with the overrides so far.
    pub model: Model,
    /// Where its parts came from.
    pub origin: Origin,
}

impl ModelFile {
    /// Reads a `.ron`, `.bif` or `.uai` file, gzipped or not, or a `.safetensors` checkpoint.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        path.metadata().map_err(|error| Error::io("read", path, &error))?;
        let mut file = match is_checkpoint(path) {
            true => Checkpoint::open(path)?.into_model_file(),
            false => {
                Format::of(path).and_then(|format| Self::parse(Source::read(path)?, format))?
            }
        };
        file.origin.path = path.to_owned();
        Ok(file)
    }

    /// Reads a text that is already in memory.
    pub fn parse(source: Source, format: Format) -> Result<Self> {
        let model = match format {
            Format::Ron => from_ron(&source)?,
            Format::Bif => bif::read(&source)?.model,
            Format::Uai => uai::read(&source)?.model,
        };
        let path = source.name().into();
        let text = Some((Arc::new(source), format));
        Ok(ModelFile { model, origin: Origin { path, text, overrides: Vec::new() } })
    }

    /// A model that was made in code, which errors will call `name`.
    pub fn new(name: impl Into<PathBuf>, model: Model) -> Self {
        ModelFile { model, origin: Origin { path: name.into(), text: None, overrides: Vec::new() } }
    }

    /// Changes one field. After an error the model is as it was.
    pub fn set(&mut self, change: &Override, registry: &Registry) -> Result {
        let field = change.apply(&mut self.model, registry).map_err(|error| {
            Error::from(ModelError { path: Default::default(), ..error })
                .in_file(format_args!("--set {change}"))
        })?;
        self.origin.overrides.push((field, change.clone()));
        Ok(())
    }

    /// Checks the model and resolves its names and kinds.
    pub fn network(&self, registry: &Registry) -> Result<Network> {
        Network::new(self.model.clone(), registry).map_err(|error| self.origin.place(error))
    }
}

/// The text and the overrides that a model was made from.
#[derive(Clone, Debug)]
pub struct Origin {
    path: PathBuf,
    text: Option<(Arc<Source>, Format)>,
    overrides: Vec<(isocortex_core::Path, Override)>,
}

impl Origin {
    /// The file. Paths in the model are relative to its folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Points a fault at the line or the override that it comes from.
    pub fn place(&self, error: ModelError) -> Error {
        let name = |step: &Step| match step {
            Step::Field(name) => name.clone(),
            Step::Index(index) => index.to_string(),
        };
        let overlaps = |field: &isocortex_core::Path| {
            let mut steps = field.0.iter().zip(&error.path.0);
            !error.path.0.is_empty() && steps.all(|(a, b)| name(a) == name(b))
        };
        if let Some((_, change)) = self.overrides.iter().rfind(|(field, _)| overlaps(field)) {
            return Error::from(error).in_file(format_args!("--set {change}"));
        }
        let placed = self.text.as_ref().and_then(|(source, format)| {
            // Faults are rare, so a file is read again for its places, which are not kept.
            let span = match format {
                Format::Ron => return Some(place_in_ron(source, error.clone())),
                Format::Bif => bif::read(source).ok()?.span(&error.path)?,
                Format::Uai => uai::read(source).ok()?.span(&error.path)?,
            };
            Some(source.place(span, ModelError { path: Default::default(), ..error.clone() }))
        });
        placed.unwrap_or_else(|| Error::from(error).in_file(self.path.display()))
    }
}

/// Points at the value at fault or, if it is not written, names it and points at what holds it.
pub(crate) fn place_in_ron(source: &Source, mut error: ModelError) -> Error {
    let (item, taken) = scan::follow(source.text(), &error.path.0);
    let mut span = item.value;
    if taken == error.path.0.len() {
        error.path.0.clear();
        if let Some(within) = &error.within {
            span = span.start + within.start..span.start + within.end;
        }
    }
    source.place(span, error)
}

/// A model from a foreign format, and the bytes that describe each of its nodes and links.
#[derive(Default)]
pub(crate) struct Imported {
    pub model: Model,
    pub nodes: Vec<Range<usize>>,
    pub links: Vec<Range<usize>>,
}

impl Imported {
    fn span(&self, path: &isocortex_core::Path) -> Option<Range<usize>> {
        match &path.0[..] {
            [Step::Field(section), Step::Field(name), ..] if section == "nodes" => {
                self.nodes.get(self.model.nodes.get_index_of(name)?).cloned()
            }
            [Step::Field(section), Step::Index(index), ..] if section == "links" => {
                self.links.get(*index).cloned()
            }
            _ => None,
        }
    }
}
