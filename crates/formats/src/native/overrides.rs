//! `PATH=VALUE`: changing one field of a model.
//!
//! Only the node, area or link that the path names is written out as RON, spliced and read back.
//! So an override costs microseconds, whatever the model's size or format, and a field that is
//! added to the model can be set with no code here.

use std::{fmt, mem, str::FromStr};

use isocortex_core::{Model, ModelError, Path, Registry, Step, model::Area};

use super::splice::{edited, no_item};
use crate::Error;

type Result<T> = std::result::Result<T, ModelError>;

/// The most steps in a path.
const MAX_STEPS: usize = 32;

/// A new value for one field of a model, such as `links[3].coupling=Potts(0.4)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    path: String,
    steps: Vec<String>,
    value: String,
}

impl Override {
    /// Sets the field at `path` to `value`, which is RON. A name may go without quotes or capital.
    pub fn new(path: &str, value: impl fmt::Display) -> crate::Result<Self> {
        let path = path.trim();
        let steps = steps(path).ok_or_else(|| {
            Error::new(format_args!("`{path}` is not a path"))
                .help("paths look like `run.damping`, `links[0].up.delay` or `nodes.\"a.b\".p`")
        })?;
        Ok(Override { path: path.to_owned(), steps, value: value.to_string().trim().to_owned() })
    }

    /// The names and indices that lead to the field.
    pub fn steps(&self) -> &[String] {
        &self.steps
    }

    /// Changes `model`, or leaves it as it was. Gives the full path of the field.
    pub(crate) fn apply(&self, model: &mut Model, registry: &Registry) -> Result<Path> {
        let steps: Vec<_> = self.steps.iter().cloned().map(Step::Field).collect();
        let value = &*self.value;
        let whole = |path: Path, rest: &[Step]| Path([&path.0, rest].concat());
        let unknown = |what, name: &str, known: Vec<&String>| {
            Err(ModelError::unknown(what, name, known.into_iter().map(String::as_str)))
        };
        match (&*self.steps[0], self.steps.get(1), steps.get(2..).unwrap_or_default()) {
            ("nodes", Some(name), rest @ [_, ..]) => match model.nodes.get_mut(name) {
                Some(node) => *node = edited(node, rest, value, |_| Ok(()))?,
                None => return unknown("node", name, model.nodes.keys().collect()),
            },
            ("areas", Some(name), rest @ [_, ..]) => {
                let Some(area) = model.areas.get_mut(name) else {
                    return unknown("area", name, model.areas.keys().collect());
                };
                let rest = edit_area(area, rest, value, registry)?;
                return Ok(whole(Path::of("areas").field(name), &rest));
            }
            ("links", Some(index), rest @ [_, ..]) => {
                let count = model.links.len();
                let link = index.parse().ok().and_then(|index: usize| model.links.get_mut(index));
                let link = link.ok_or_else(|| no_item(index, count))?;
                *link = edited(link, rest, value, |_| Ok(()))?;
            }
            (section, ..) => {
                let nodes = (section != "nodes").then(|| mem::take(&mut model.nodes));
                let areas = (section != "areas").then(|| mem::take(&mut model.areas));
                let links = (section != "links").then(|| mem::take(&mut model.links));
                let outcome = edited(model, &steps, value, |_| Ok(()))
                    .map(|new| *model = Model { learned: model.learned.take(), ..new });
                nodes.into_iter().for_each(|nodes| model.nodes = nodes);
                areas.into_iter().for_each(|areas| model.areas = areas);
                links.into_iter().for_each(|links| model.links = links);
                outcome?;
            }
        }
        Ok(Path(steps))
    }
}

impl FromStr for Override {
    type Err = Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let mut quoted = false;
        let parts = text.split_once(|c| {
            quoted ^= c == '"';
            !quoted && c == '='
        });
        let (path, value) =
            parts.ok_or_else(|| Error::new("expected PATH=VALUE, such as `run.damping=0.5`"))?;
        Override::new(path, value)
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}

/// The names and indices of `a.b[0]."c.d"`.
fn steps(mut path: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let bracket = path.strip_prefix('[');
        let rest = bracket.or(path.strip_prefix('.')).unwrap_or(path);
        let (step, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
        };
        path = if bracket.is_some() { rest.strip_prefix(']')? } else { rest };
        if step.is_empty() || steps.len() == MAX_STEPS {
            return None;
        }
        steps.push(step.to_owned());
    }
    (!steps.is_empty()).then_some(steps)
}

/// Sets a field of the area or, failing that, a parameter of its column. Gives the steps taken.
fn edit_area(area: &mut Area, steps: &[Step], value: &str, kinds: &Registry) -> Result<Vec<Step>> {
    let check = |area: &Area| kinds.build(&area.column).map(drop);
    let in_column = [&Path::of("column").0, steps].concat();
    // A fault that the column already has is for the file to answer for.
    let own = edited(area, steps, value, |new| match new.column == area.column {
        true => Ok(()),
        false => check(new),
    });
    let is_unknown = |error: &ModelError| matches!(&steps[0], Step::Field(name) if error.message == format!("unknown field `{name}`"));
    // A longer path fails before it is found to be foreign, so its first step is tried alone.
    let is_foreign =
        || edited(area, &steps[..1], "0", |_| Ok(())).is_err_and(|error| is_unknown(&error));
    let (new, steps) = match own {
        Err(own) if is_unknown(&own) || is_foreign() => {
            let near = own.help.as_ref().is_some_and(|help| help.starts_with("did you mean"));
            let new = edited(area, &in_column, value, check);
            (new.map_err(|error| if near && is_unknown(&error) { own } else { error })?, in_column)
        }
        own => (own?, steps.to_vec()),
    };
    *area = new;
    Ok(steps)
}
