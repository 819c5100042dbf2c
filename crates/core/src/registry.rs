//! Column kinds by the names that model files call them.

use std::{ops::Range, sync::Arc};

use indexmap::IndexMap;
use ron::{error::Span, extensions::Extensions};
use serde::de::DeserializeOwned;

use crate::{
    ModelError,
    actor::Kind,
    model::{ColumnSpec, Node},
};

type Builder = Arc<dyn Fn(&str) -> Result<Arc<dyn Kind>, ModelError> + Send + Sync>;

/// The kinds that a model may use.
#[derive(Clone)]
pub struct Registry {
    builders: IndexMap<String, Builder>,
    node_kind: fn(&Node) -> Arc<dyn Kind>,
}

impl Registry {
    /// A registry with no named kinds, which makes the columns of `nodes` with `node_kind`.
    pub fn new(node_kind: fn(&Node) -> Arc<dyn Kind>) -> Self {
        Registry { builders: IndexMap::new(), node_kind }
    }

    /// Adds a kind whose parameters are the fields of `K`.
    #[must_use]
    pub fn with<K: Kind + DeserializeOwned>(self, name: &str) -> Self {
        self.with_builder(name, |parameters| Ok(Arc::new(parse::<K>(parameters)?)))
    }

    /// Adds a kind built from the RON text of its parameters, brackets included.
    #[must_use]
    pub fn with_builder(
        mut self,
        name: &str,
        build: impl Fn(&str) -> Result<Arc<dyn Kind>, ModelError> + Send + Sync + 'static,
    ) -> Self {
        self.builders.insert(name.to_owned(), Arc::new(build));
        self
    }

    /// The names of the kinds.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.builders.keys().map(String::as_str)
    }

    pub(crate) fn node(&self, node: &Node) -> Arc<dyn Kind> {
        (self.node_kind)(node)
    }

    /// The kind that `spec` names, with its parameters.
    pub fn build(&self, spec: &ColumnSpec) -> Result<Arc<dyn Kind>, ModelError> {
        let (name, parameters) = spec.split();
        let build = self.builders.get(name).ok_or_else(|| ModelError {
            within: Some(0..name.len()),
            ..ModelError::unknown("column kind", name, self.names())
        })?;
        let given = !parameters.trim().is_empty();
        build(if given { parameters } else { "()" }).map_err(|error| {
            let shift = |bytes: Range<usize>| bytes.start + name.len()..bytes.end + name.len();
            ModelError { within: error.within.clone().filter(|_| given).map(shift), ..error }
        })
    }
}

fn parse<K: DeserializeOwned>(parameters: &str) -> Result<K, ModelError> {
    ron_options().from_str(parameters).map_err(|error| ModelError {
        within: Some(byte_range(parameters, &error.span)),
        ..error.code.into()
    })
}

impl From<ron::Error> for ModelError {
    fn from(error: ron::Error) -> Self {
        match error {
            ron::Error::NoSuchStructField { expected, found, .. } => {
                ModelError::unknown("field", &found, expected.iter().copied())
            }
            ron::Error::NoSuchEnumVariant { expected, found, .. } => {
                ModelError::unknown("name", &found, expected.iter().copied())
            }
            error => ModelError::new(error.to_string()),
        }
    }
}

/// The RON dialect of model files.
pub fn ron_options() -> ron::Options {
    ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}

/// The bytes of `text` that a span of `ron`, which counts lines and characters, covers.
pub fn byte_range(text: &str, span: &Span) -> Range<usize> {
    let byte = |position: ron::error::Position| {
        let lines = text.split_inclusive('\n').take(position.line.saturating_sub(1));
        let line: usize = lines.map(str::len).sum();
        let column = text[line..].char_indices().nth(position.col.saturating_sub(1));
        column.map_or(text.len(), |(offset, _)| line + offset)
    };
    let end = byte(span.end);
    byte(span.start).min(end)..end
}
