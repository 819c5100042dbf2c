//! Stimuli and lesions, resolved to columns and lanes.

use std::ops::Range;

use isocortex_kernels::vector;

use super::{Lane, Network, Sheet};
use crate::{
    ModelError, Path,
    actor::Role,
    model::{Pattern, Stimulus, Target},
};

/// Something done to the network from outside.
#[derive(Clone, Debug)]
pub struct Event {
    /// A tick under `timed`, and a round otherwise.
    pub at: u64,
    /// What is done.
    pub change: Change,
}

/// What an [`Event`] does.
#[derive(Clone, Debug)]
pub enum Change {
    /// Clamps columns.
    Clamp(Evidence),
    /// Silences the lanes with these ids.
    Silence(Vec<usize>),
}

/// A stimulus that has been checked against its area.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The area.
    pub area: usize,
    /// The indices in it of the columns.
    pub indices: Range<usize>,
    size: usize,
    noise: f64,
    shown: Shown,
}

#[derive(Clone, Debug)]
enum Shown {
    Nothing,
    /// One column's worth, or every column's.
    Values(Vec<f64>),
    /// One for all columns, or one each.
    States(Vec<Option<usize>>),
    Sample,
}

impl Evidence {
    /// Whether it needs a draw from the network's joint distribution.
    pub fn is_sampled(&self) -> bool {
        matches!(self.shown, Shown::Sample)
    }

    /// What clamps the column at `index`, written to `values`. `sample` is the state drawn for
    /// each column of the area, if [`is_sampled`](Self::is_sampled).
    pub fn values<'a>(
        &self,
        index: usize,
        sample: &[usize],
        values: &'a mut Vec<f64>,
    ) -> Option<&'a [f64]> {
        let position = index - self.indices.start;
        let state = match &self.shown {
            Shown::Nothing => return None,
            Shown::Values(all) => {
                all[position * self.size % all.len()..][..self.size].clone_into(values);
                None
            }
            Shown::States(states) => Some(states[position % states.len()]?),
            Shown::Sample => Some(sample[index]),
        };
        if let Some(state) = state {
            values.clear();
            values.resize(self.size, 0.0);
            values[state] = 1.0;
        }
        if self.noise > 0.0 {
            let spread = self.noise * vector::sum(values) / self.size as f64;
            values.iter_mut().for_each(|value| *value = (1.0 - self.noise) * *value + spread);
        }
        Some(values)
    }
}

impl Network {
    pub(super) fn timeline(&self) -> Result<Vec<Event>, ModelError> {
        let mut events = Vec::new();
        for (index, stimulus) in self.model.stimuli.iter().enumerate() {
            let evidence =
                self.evidence(stimulus).map_err(|e| e.under(Path::of("stimuli").index(index)))?;
            events.push(Event { at: stimulus.at, change: Change::Clamp(evidence) });
        }
        for (index, lesion) in self.model.lesions.iter().enumerate() {
            let path = Path::of("lesions").index(index).field("of");
            let lanes = self.lanes_of(&lesion.of).map_err(|error| error.under(path))?;
            events.push(Event { at: lesion.at, change: Change::Silence(lanes) });
        }
        events.sort_by_key(|event| event.at);
        Ok(events)
    }

    /// This network with more stimuli after its model's own.
    pub fn with_stimuli(mut self, stimuli: Vec<Stimulus>) -> Result<Self, ModelError> {
        self.model.stimuli.extend(stimuli);
        self.events = self.timeline()?;
        Ok(self)
    }

    /// Checks a stimulus against this network.
    pub fn evidence(&self, stimulus: &Stimulus) -> Result<Evidence, ModelError> {
        let (area, indices) = self.select(&stimulus.on).map_err(|e| e.under(Path::of("on")))?;
        let noise = stimulus.noise;
        ModelError::require((0.0..=1.0).contains(&noise), "noise", "must be between 0 and 1")?;
        let shown = self.shown(&stimulus.show, area, indices.len()).map_err(|mut error| {
            error.message = format!("{} for `{}`", error.message, stimulus.on);
            error.under(Path::of("show"))
        })?;
        Ok(Evidence { area: area.id, indices, size: area.kind.size(), noise, shown })
    }

    fn shown(&self, pattern: &Pattern, area: &Sheet, columns: usize) -> Result<Shown, ModelError> {
        let size = area.kind.size();
        let probabilistic = area.kind.states().is_some();
        Ok(match pattern {
            Pattern::Nothing => Shown::Nothing,
            Pattern::Sample => self
                .check_joint()
                .map(|()| Shown::Sample)
                .map_err(|error| ModelError::new("no sample can be drawn").help(error.message))?,
            Pattern::State(name) => {
                let numbered = crate::model::States::Count(size);
                Shown::States(vec![Some(area.kind.states().unwrap_or(&numbered).find(name)?)])
            }
            Pattern::Likelihood(values) | Pattern::Values(values) => {
                if values.len() != size && Some(values.len()) != size.checked_mul(columns) {
                    let count = values.len();
                    return Err(ModelError::new(format!(
                        "{size} numbers are needed, not {count},"
                    )));
                }
                let bad = |value: &f64| !value.is_finite() || (probabilistic && *value < 0.0);
                if let Some(at) = values.iter().position(bad) {
                    let message = format!("{} is no valid weight", values[at]);
                    return Err(Path::default().index(at).error(message));
                }
                let mut values = values.clone();
                for column in values.chunks_mut(size).filter(|_| probabilistic) {
                    let largest = vector::max(column);
                    if largest == 0.0 {
                        return Err(ModelError::new("every state has weight zero"));
                    }
                    column.iter_mut().for_each(|weight| *weight /= largest);
                }
                Shown::Values(values)
            }
            Pattern::Picture(rows) => picture(rows, area, columns)?,
        })
    }

    /// The ids of the lanes that a lesion of `target` silences.
    pub fn lanes_of(&self, target: &Target) -> Result<Vec<usize>, ModelError> {
        let ids = |keep: &dyn Fn(&Lane) -> bool| {
            self.lanes().filter(|lane| keep(lane)).map(|lane| lane.id).collect()
        };
        Ok(match target {
            Target::TopDown => ids(&|lane| lane.role == Role::Below),
            Target::Lateral => ids(&|lane| lane.role == Role::Beside),
            Target::Area(name) => {
                let area = self.area(name)?.id;
                ids(&|lane| lane.from == area || lane.to == area)
            }
            Target::Link(index) => {
                let pathway = self.pathways.iter().find(|pathway| pathway.written == Some(*index));
                let missing = || {
                    ModelError::new(format!("there is no link {index}")).help("links count from 0")
                };
                pathway.ok_or_else(missing)?.lanes().map(|lane| lane.id).collect()
            }
            Target::Projection(from, to) => {
                let ends = (self.area(from)?.id, self.area(to)?.id);
                let lanes: Vec<usize> = ids(&|lane| (lane.from, lane.to) == ends);
                if lanes.is_empty() {
                    return Err(ModelError::new(format!("no link leads from `{from}` to `{to}`")));
                }
                lanes
            }
        })
    }
}

fn picture(rows: &[String], area: &Sheet, columns: usize) -> Result<Shown, ModelError> {
    let size = area.kind.size();
    if columns != area.count() || rows.len() != area.grid.rows {
        let message = format!("a picture must cover the whole {} grid", area.grid);
        return Err(ModelError::new(message));
    }
    if size == 1 {
        return Err(ModelError::new("a picture needs columns of two or more states"));
    }
    let mut states = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let fault = |message: String| Err(Path::default().index(index).error(message));
        if row.chars().count() != area.grid.columns {
            return fault(format!("this row needs {} characters", area.grid.columns));
        }
        for character in row.chars() {
            states.push(match (character, character.to_digit(10)) {
                ('?', _) => None,
                ('.', _) => Some(0),
                ('#', _) => Some(size - 1),
                (_, Some(digit)) if (digit as usize) < size => Some(digit as usize),
                _ => return fault(format!("`{character}` is not `.`, `#`, `?` or a state")),
            });
        }
    }
    Ok(Shown::States(states))
}
