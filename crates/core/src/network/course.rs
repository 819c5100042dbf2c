//! The `training` section with its names resolved.

use std::ops::Range;

use super::Network;
use crate::{
    ModelError, Path,
    model::{Deadline, Phase, Target, Task},
};

type Result<T = ()> = std::result::Result<T, ModelError>;

/// The most samples or epochs of a phase.
const LONGEST_PHASE: u64 = 1 << 40;
/// The most labels of a sample that can come before a task's own.
const MOST_LABELS: usize = 1 << 20;

/// What a network is taught, and how it is tested. Areas are given by their indices.
#[derive(Clone, Debug)]
pub struct Course {
    /// The area that is shown each sample.
    pub input: usize,
    /// The tasks, in the order written.
    pub questions: Vec<Question>,
    /// The phases. There is at least one.
    pub lessons: Vec<Lesson>,
}

/// A [`Task`] resolved.
#[derive(Clone, Debug)]
pub struct Question {
    /// Its name.
    pub name: String,
    /// The task as written.
    pub task: Task,
    /// The area that holds the answer.
    pub area: usize,
    /// The columns of that area.
    pub columns: Range<usize>,
    /// The units of each column.
    pub units: Range<usize>,
}

/// A [`Phase`] resolved.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// The phase as written.
    pub phase: Phase,
    /// The areas that take part and are not frozen.
    pub live: Vec<usize>,
    /// The areas that settle first, and then hold their messages.
    pub frozen: Vec<usize>,
    /// The areas that learn.
    pub learners: Vec<usize>,
    /// The tasks that are taught, as indices of [`Course::questions`].
    pub taught: Vec<usize>,
    /// When a sample has settled.
    pub until: Deadline,
}

impl Network {
    /// Resolves the model's `training` section. [`Network::new`] has found its faults.
    pub fn course(&self) -> Result<Course> {
        let training = &self.model.training;
        let at = |field: &str| Path::of("training").field(field);
        let under = |error: ModelError| error.under(Path::of("training"));
        let input = training.input.as_ref().map_or(Ok(0), |name| Ok(self.area(name)?.id));
        let input = input.map_err(|error: ModelError| error.under(at("input")))?;
        check_deadline(training.until).map_err(under)?;
        let points = training.curve_points <= 1000;
        ModelError::require(points, "curve_points", "must be at most 1000").map_err(under)?;
        check_deadline(training.test.until)
            .and_then(|()| self.check_silence(&training.test.silence))
            .map_err(|error| error.under(at("test")))?;

        let mut course = Course { input, questions: Vec::new(), lessons: Vec::new() };
        for (name, task) in &training.tasks {
            let question = self.question(name, task, input);
            course.questions.push(question.map_err(|error| error.under(at("tasks").field(name)))?);
        }
        let only = [Phase::default()];
        let phases = if training.phases.is_empty() { &only } else { &training.phases[..] };
        for (index, phase) in phases.iter().enumerate() {
            let lesson = self.lesson(phase, &course);
            course.lessons.push(lesson.map_err(|error| error.under(at("phases").index(index)))?);
        }
        Ok(course)
    }

    fn question(&self, name: &str, task: &Task, input: usize) -> Result<Question> {
        let (area, columns) = self.select(&task.area).map_err(|e| e.under(Path::of("area")))?;
        ModelError::require(area.id != input, "area", "cannot be the input area")?;
        let within = format_args!("must be less than {MOST_LABELS}");
        ModelError::require(task.label < MOST_LABELS, "label", within)?;
        let size = area.kind.size();
        let inside = format_args!("must be less than the {size} units of `{}`", area.name);
        ModelError::require(task.offset < size, "offset", inside)?;
        let neighbours = self.model.training.tasks.values().filter(|other| other.area == task.area);
        let later = neighbours.map(|other| other.offset).filter(|&offset| offset > task.offset);
        let units = task.offset..later.fold(size, usize::min);
        let fits = task.map.iter().all(|&class| class < units.len());
        ModelError::require(fits, "map", format_args!("needs classes below {}", units.len()))?;
        ModelError::require(!task.real || task.map.is_empty(), "map", "cannot go with `real`")?;
        let numeric = !task.real || area.kind.states().is_none();
        ModelError::require(numeric, "real", "needs an area that holds numbers, not states")?;
        Ok(Question { name: name.to_owned(), task: task.clone(), area: area.id, columns, units })
    }

    fn lesson(&self, phase: &Phase, course: &Course) -> Result<Lesson> {
        let require = |holds, field, message: &str| ModelError::require(holds, field, message);
        for (length, field) in [(phase.samples, "samples"), (phase.epochs, "epochs")] {
            require(length.is_none_or(|length| length <= LONGEST_PHASE), field, "is too large")?;
        }
        let one_length = phase.samples.is_none() || phase.epochs.is_none();
        require(one_length, "epochs", "cannot be given with `samples`")?;
        require((0.0..=1.0).contains(&phase.unlabelled), "unlabelled", "must be 0 to 1")?;
        require(phase.columns != Some(0), "columns", "must be at least 1")?;
        let until = phase.until.unwrap_or(self.model.training.until);
        check_deadline(until)?;
        self.check_silence(&phase.silence)?;
        if let Some(data) = &phase.data {
            data.check().map_err(|error| error.under(Path::of("data")))?;
        }

        let area = |name: &str| Ok(self.area(name)?.id);
        let mut frozen = resolve(&phase.frozen, "frozen", area)?;
        frozen.sort_unstable();
        let rooted = frozen.is_empty() || frozen.contains(&course.input);
        require(rooted, "frozen", "must include the input area")?;
        let mut live = match &phase.areas {
            Some(names) => resolve(names, "areas", area)?,
            None => (0..self.areas.len()).collect(),
        };
        let shown = !frozen.is_empty() || live.contains(&course.input);
        require(shown, "areas", "must include the input area")?;
        live.retain(|area| !frozen.contains(area));
        let require_live = |area: usize| match live.contains(&area) {
            true => Ok(area),
            false => Err(ModelError::new(format!(
                "`{}` is frozen, or takes no part in this phase",
                self.areas[area].name
            ))),
        };
        let learners = match &phase.learn {
            Some(names) => resolve(names, "learn", |name| require_live(area(name)?))?,
            None => live.clone(),
        };
        let questions = &course.questions;
        let taught = match &phase.tasks {
            Some(names) => resolve(names, "tasks", |name| {
                let question = course.question(name)?;
                require_live(questions[question].area).map(|_| question)
            })?,
            None => (0..questions.len()).filter(|&q| live.contains(&questions[q].area)).collect(),
        };
        Ok(Lesson { phase: phase.clone(), live, frozen, learners, taught, until })
    }

    fn check_silence(&self, targets: &[Target]) -> Result {
        targets.iter().enumerate().try_for_each(|(index, target)| {
            self.lanes_of(target).map(drop).map_err(|e| e.under(Path::of("silence").index(index)))
        })
    }
}

impl Course {
    /// The index of the task called `name`.
    pub fn question(&self, name: &str) -> Result<usize> {
        let names = || self.questions.iter().map(|question| &*question.name);
        names()
            .position(|known| known == name)
            .ok_or_else(|| ModelError::unknown("task", name, names()))
    }
}

fn check_deadline(deadline: Deadline) -> Result {
    let empty = matches!(deadline, Deadline::Rounds(0) | Deadline::Ticks(0));
    ModelError::require(!empty, "until", "must allow at least 1 round or tick")
}

/// The index of each of the `names` in `field`, none of which may be repeated.
fn resolve(
    names: &[String],
    field: &str,
    find: impl Fn(&str) -> Result<usize>,
) -> Result<Vec<usize>> {
    let mut seen = std::collections::HashSet::new();
    let mut once = |name: &String| match find(name)? {
        index if seen.insert(index) => Ok(index),
        _ => Err(ModelError::new(format!("`{name}` is listed twice"))),
    };
    let placed = |(at, name)| once(name).map_err(|error| error.under(Path::of(field).index(at)));
    names.iter().enumerate().map(placed).collect()
}
