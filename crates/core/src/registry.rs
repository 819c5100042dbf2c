//! Column kinds by the names that model files call them.

use std::{ops::Range, sync::Arc};

use indexmap::IndexMap;
use ron::{
    error::{Span, SpannedError},
    extensions::Extensions,
};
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
    ron_options().from_str(parameters).map_err(|error| ron_fault(parameters, error))
}

/// A fault that `ron` found in `text`, with the bytes that it is [`within`](ModelError::within).
pub fn ron_fault(text: &str, error: SpannedError) -> ModelError {
    let mut bytes = byte_range(text, &error.span);
    let (before, after) = text.split_at(bytes.end);
    let fault = match error.code {
        // ron reads the `2` of `2.5` as the whole number that it wants, and stumbles after it.
        ron::Error::ExpectedComma | ron::Error::ExpectedStructLikeEnd
            if before.ends_with(|c: char| c.is_ascii_digit()) && after.starts_with('.') =>
        {
            bytes.start = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            ron::Error::ExpectedInteger
        }
        fault => fault,
    };
    if text[bytes.clone()].trim().is_empty() {
        // It is what follows the spaces that ron could not read.
        let next = after.trim_start();
        let length = next.find(|c: char| !c.is_alphanumeric()).unwrap_or(next.len());
        let start = text.len() - next.len();
        bytes = start..start + length;
    }
    ModelError { within: Some(bytes), ..fault.into() }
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
            ron::Error::MissingStructField { field, .. } => {
                ModelError::new(format!("the field `{field}` is missing"))
            }
            ron::Error::DuplicateStructField { field, .. } => {
                ModelError::new(format!("the field `{field}` is given twice"))
            }
            ron::Error::ExpectedFloat => ModelError::new("expected a number"),
            ron::Error::ExpectedInteger | ron::Error::InvalidIntegerDigit { .. } => {
                ModelError::new("expected a whole number")
            }
            ron::Error::IntegerOutOfBounds => {
                ModelError::new("this number is negative or too large")
            }
            ron::Error::ExpectedString => ModelError::new("expected a name in double quotes"),
            ron::Error::ExceededRecursionLimit => ModelError::new("the brackets nest too deeply"),
            error => {
                let mut message = error.to_string();
                if let Some(initial) = message.get_mut(..1) {
                    initial.make_ascii_lowercase();
                }
                ModelError::new(message)
            }
        }
    }
}

/// The RON dialect of model files.
pub fn ron_options() -> ron::Options {
    ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}

/// The bytes of `text` that a span of `ron`, which counts lines and characters, covers.
fn byte_range(text: &str, span: &Span) -> Range<usize> {
    let byte = |position: ron::error::Position| {
        let lines = text.split_inclusive('\n').take(position.line.saturating_sub(1));
        let line: usize = lines.map(str::len).sum();
        let column = text[line..].char_indices().nth(position.col.saturating_sub(1));
        column.map_or(text.len(), |(offset, _)| line + offset)
    };
    let end = byte(span.end);
    byte(span.start).min(end)..end
}
