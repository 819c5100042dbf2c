//! From a sample and its labels to clamps.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    Network,
    actor::Moment,
    network::{Question, Sheet},
    samples::{Sample, Samples},
};

use crate::{Error, Simulation};

fn fault(place: String, cause: String, help: impl Into<String>) -> Error {
    Error::Data { place, cause, help: help.into() }
}

/// Shows samples to the input area.
pub struct Input {
    pub area: Sheet,
    /// The sample that was last read.
    pub sample: Sample,
    /// Whether each of a sample's numbers is the state of one column.
    pub as_states: bool,
    /// What each column of one number is clamped to, if known. Most pixels repeat.
    clamped: Vec<f64>,
    one_hot: Vec<f64>,
}

impl Input {
    /// Requires that `samples` have a shape that `area` can take.
    pub fn new(area: &Sheet, samples: &dyn Samples) -> Result<Self, Error> {
        let (shape, size, grid) = (samples.shape(), area.kind.size(), area.grid);
        let as_states = area.kind.states().is_some() && shape.count() == area.count();
        let flat = grid.rows == 1 || shape.rows == 1 || area.count() != shape.rows * shape.columns;
        let aligned = flat || (grid.rows, grid.columns) == (shape.rows, shape.columns);
        if !(aligned && (as_states || area.count() * size == shape.count())) {
            let each = if area.kind.states().is_some() { 1 } else { size };
            let cause = format!(
                "the sample is {shape} ({} numbers), and the {grid} grid of `{}` takes {}",
                shape.count(),
                area.name,
                area.count() * each,
            );
            let help = match shape.channels {
                1 => "change the area, or fit the samples to it with `data.transforms`",
                _ => "the transform `Grey` takes the colour out",
            };
            return Err(fault(samples.place(0), cause, help));
        }
        let scalar = shape.count() == area.count();
        Ok(Input {
            area: area.clone(),
            sample: Sample::default(),
            as_states,
            clamped: vec![f64::NAN; if scalar { area.count() } else { 0 }],
            one_hot: vec![0.0; size],
        })
    }

    /// Forgets what the columns are clamped to, after something else has clamped them.
    pub fn forget(&mut self) {
        self.clamped.fill(f64::NAN);
    }

    /// Begins a sample as in a test. The model's own stimuli do not take its place.
    pub fn begin(
        &mut self,
        simulation: &mut Simulation,
        samples: &dyn Samples,
        index: usize,
        hidden: &[bool],
    ) -> Result<(), Error> {
        self.show(simulation, samples, index, hidden)?;
        simulation.begin(Moment { sample: index as u64, ..Moment::default() })?;
        if !simulation.network().model().stimuli.is_empty() {
            self.forget();
            self.show(simulation, samples, index, hidden)?;
        }
        Ok(())
    }

    /// Clamps the area to a sample. The `hidden` numbers are left out: a column that has no others
    /// is not clamped, and one that has gets zeros for them.
    #[inline]
    pub fn show(
        &mut self,
        simulation: &mut Simulation,
        samples: &dyn Samples,
        index: usize,
        hidden: &[bool],
    ) -> Result<(), Error> {
        samples.read(index, &mut self.sample);
        let values = &mut self.sample.values;
        if self.clamped.is_empty() {
            zip(&mut *values, hidden)
                .filter(|(_, hide)| **hide)
                .for_each(|(value, _)| *value = 0.0);
            for (column, values) in values.chunks_exact(self.one_hot.len()).enumerate() {
                simulation.clamp(&self.area, column, Some(values));
            }
            return Ok(());
        }
        for (column, (&value, clamped)) in zip(&*values, &mut self.clamped).enumerate() {
            if value.to_bits() == clamped.to_bits() {
                continue;
            }
            if hidden.get(column) == Some(&true) {
                simulation.clamp(&self.area, column, None);
            } else if !self.as_states {
                simulation.clamp(&self.area, column, Some(&[value]));
            } else if let Some(state) = class_of(value, self.one_hot.len()) {
                self.one_hot[state] = 1.0;
                simulation.clamp(&self.area, column, Some(&self.one_hot));
                self.one_hot[state] = 0.0;
            } else {
                let (name, last) = (self.area.column_name(column), self.one_hot.len() - 1);
                let cause = format!("{value} is no state of `{name}`, which has 0 to {last}");
                let help = "the transforms `Threshold` and `Bernoulli` make pixels 0 or 1";
                return Err(fault(samples.place(index), cause, help));
            }
            *clamped = value;
        }
        Ok(())
    }
}

/// `value` as one of `count` classes.
#[inline]
fn class_of(value: f64, count: usize) -> Option<usize> {
    let class = value as u32;
    (f64::from(class) == value && (class as usize) < count).then_some(class as usize)
}

/// The right answer to a question.
pub enum Answer<'a> {
    Class(usize),
    Real(&'a [f64]),
}

impl<'a> Answer<'a> {
    /// The answer that `labels`, which have been [checked](check_labels), give to `question`.
    #[inline]
    pub fn of(question: &Question, labels: &'a [f64]) -> Option<Self> {
        let (task, labels) = (&question.task, labels.get(question.task.label..)?);
        if task.real {
            let targets = labels.get(..question.units.len())?;
            return targets.iter().all(|target| !target.is_nan()).then_some(Answer::Real(targets));
        }
        let label = class_of(*labels.first()?, usize::MAX)?;
        Some(Answer::Class(task.map.get(label).copied().unwrap_or(label)))
    }
}

/// Requires that some of `samples` answer `question`, and that none has a label which it lacks.
pub fn check_labels(question: &Question, samples: &dyn Samples) -> Result<(), Error> {
    let Question { name, task, units, .. } = question;
    let known = if task.map.is_empty() { units.len() } else { task.map.len() };
    let is_one_hot = |labels: &[f64]| {
        let count = |value| labels.iter().filter(|&&label| label == value).count();
        labels.len() == known && (count(1.0), count(0.0)) == (1, known - 1)
    };
    if !task.real
        && known > 1
        && (0..samples.count()).all(|index| is_one_hot(samples.labels(index)))
    {
        let cause =
            format!("the labels are one-hot, and the task `{name}` takes one class a sample");
        return Err(fault(
            samples.place_of_labels(0),
            cause,
            "give one label: the class's name or number",
        ));
    }
    let mut answered = false;
    for index in 0..samples.count() {
        let labels = samples.labels(index);
        let label = labels.get(task.label).filter(|label| !task.real && !label.is_nan());
        if let Some(label) = label.filter(|&&label| class_of(label, known).is_none()) {
            let cause = format!("unknown label {label}: the task `{name}` has 0 to {}", known - 1);
            let help = "give its area more units, or list the labels in `data.classes`";
            return Err(fault(samples.place_of_labels(index), cause, help));
        }
        answered |= Answer::of(question, labels).is_some();
    }
    if answered {
        return Ok(());
    }
    let needed = task.label + if task.real { units.len() } else { 1 };
    let cause = format!("no sample has the labels for the task `{name}`");
    let help = format!("it needs {needed} a sample, and this has {}", samples.labels(0).len());
    Err(fault(samples.place_of_labels(0), cause, help))
}

/// Clamps label areas to the answers of the tasks that are taught.
pub struct Teacher(Vec<Board>);

/// Columns that show labels, and the tasks that share them.
struct Board {
    area: Sheet,
    columns: Range<usize>,
    questions: Vec<Question>,
    values: Vec<f64>,
}

impl Teacher {
    pub fn new<'a>(network: &Network, questions: impl Iterator<Item = &'a Question>) -> Self {
        let mut boards: Vec<Board> = Vec::new();
        for question in questions {
            let (area, columns) = (&network.areas()[question.area], question.columns.clone());
            match boards
                .iter_mut()
                .find(|board| board.area.id == area.id && board.columns == columns)
            {
                Some(board) => board.questions.push(question.clone()),
                None => boards.push(Board {
                    area: area.clone(),
                    columns,
                    questions: vec![question.clone()],
                    values: vec![0.0; area.kind.size()],
                }),
            }
        }
        Teacher(boards)
    }

    /// Shows what `labels` answer, and releases the columns for which they answer nothing.
    #[inline]
    pub fn show(&mut self, simulation: &mut Simulation, labels: &[f64]) {
        for Board { area, columns, questions, values } in &mut self.0 {
            values.fill(0.0);
            let mut answered = false;
            for question in &*questions {
                let units = &mut values[question.units.clone()];
                match Answer::of(question, labels) {
                    Some(Answer::Class(class)) => units[class] = 1.0,
                    Some(Answer::Real(targets)) => {
                        // Zeros mean that a task is not taught, so a target of 0 is written as −0.
                        let marked = |target: f64| if target == 0.0 { -0.0 } else { target };
                        zip(units, targets).for_each(|(unit, &target)| *unit = marked(target));
                    }
                    None => continue,
                }
                answered = true;
            }
            for column in columns.clone() {
                simulation.clamp(area, column, answered.then_some(values));
            }
        }
    }
}
