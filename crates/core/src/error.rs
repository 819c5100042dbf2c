//! Faults in a model, placed by the path of the field at fault.

use std::{fmt, ops::Range};

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A field of a struct or a key of a map.
    Field(String),
    /// An item of a list or tuple.
    Index(usize),
}

/// The way from the top of a model to one of its values, such as `links[2].above`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// The path of a top-level field.
    pub fn of(field: &str) -> Self {
        Path::default().field(field)
    }

    /// The path of a field or key under this one.
    #[must_use]
    pub fn field(mut self, name: &str) -> Self {
        self.0.push(Step::Field(name.to_owned()));
        self
    }

    /// The path of an item under this one.
    #[must_use]
    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Step::Index(index));
        self
    }

    /// A fault at this path.
    pub fn error(self, message: impl Into<String>) -> ModelError {
        ModelError { path: self, within: None, message: message.into(), help: None }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Field(name) if position == 0 => write!(f, "{name}"),
            Step::Field(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// A fault in a model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct ModelError {
    /// The value at fault.
    pub path: Path,
    /// The bytes at fault within that value's text, where known.
    pub within: Option<Range<usize>>,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl ModelError {
    /// A fault in the value at hand. Callers place it with [`under`](Self::under).
    pub fn new(message: impl Into<String>) -> Self {
        Path::default().error(message)
    }

    /// `Ok` if `holds`, and otherwise a fault in `field`.
    pub fn require(holds: bool, field: &str, message: impl fmt::Display) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Path::of(field).error(format!("`{field}` {message}"))) }
    }

    /// A name that is not among the `known` ones, with the nearest as a suggestion.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let help = match nearest(name, known.iter().copied()) {
            Some(near) => Some(format!("did you mean `{near}`?")),
            None if (1..=12).contains(&known.len()) => {
                Some(format!("expected one of `{}`", known.join("`, `")))
            }
            None => None,
        };
        ModelError { help, ..Self::new(format!("unknown {what} `{name}`")) }
    }

    /// Puts `outer` in front of the path.
    #[must_use]
    pub fn under(mut self, outer: Path) -> Self {
        self.path.0.splice(..0, outer.0);
        self
    }

    /// Adds advice.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and a name can be as long as a file.
    let folded = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
    let name = folded(name);
    let allowed = (name.chars().count() / 3).max(1);
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &folded(candidate)), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
