//! Testing a model on a part of its data.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use isocortex_core::samples::{Samples, Shape};
use isocortex_engine::training::{self, Evaluation, Exam, Region};

use super::{Control, Event, Input, changed, test_path};
use crate::{
    Error, ModelFile, Network, Registry, Resources, Result, Simulation, explain,
    formats::data::{Dataset, Part},
};

/// A part of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Subset {
    /// The samples that are kept for the final test
    Test,
    /// The training samples that were not learned from
    HeldOut,
    /// The samples that were learned from
    Training,
}

impl Subset {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Subset::Test => "test",
            Subset::HeldOut => "held-out",
            Subset::Training => "training",
        }
    }
}

/// How to test.
#[derive(Clone, Debug, Default)]
pub struct Testing<'a> {
    /// The samples.
    pub input: Input<'a>,
    /// Which part of them. By default, the first of the three that exists.
    pub subset: Option<Subset>,
    /// The task, and what is taken from the network first.
    pub exam: Exam,
    /// More regions to occlude: `top`, `bottom`, `left` or `right` for a half, or rows and columns
    /// as in `14:28,0:28`.
    pub occlude: Vec<String>,
    /// The threads and memory to use.
    pub resources: Resources,
}

/// What came of testing.
#[derive(Clone, Debug)]
pub struct Tested {
    /// The answers, and how good they were.
    pub evaluation: Evaluation,
    /// The part of the data that was used.
    pub subset: Subset,
    /// The name of each of the task's classes.
    pub classes: Vec<String>,
    /// The time that it took, without loading.
    pub seconds: f64,
}

/// Tests a model, which has its learned weights if it comes from a checkpoint or from training.
pub fn evaluate(
    file: &ModelFile,
    registry: &Registry,
    testing: &Testing,
    control: &Control,
) -> Result<Tested> {
    let mut file = crate::for_recognition(testing.input.apply(file), registry, &testing.resources)?;
    if let Input::Source(source) = testing.input {
        file.model.data.test = Some(source.to_owned());
    }
    let network = changed(&file, &file.model.training.test.set, test_path(), registry)?;
    let (subset, samples) = choose(&network, testing, control)?;
    let mut exam = testing.exam.clone();
    for text in &testing.occlude {
        exam.occlude.push(region(text, samples.shape())?);
    }

    let explain = |error| explain(&file.origin, error);
    let mut simulation = Simulation::new(network.clone(), &testing.resources).map_err(explain)?;
    simulation.interrupt_with(control.stop.clone());
    let (began, done, total) = (Instant::now(), AtomicU64::new(0), samples.count() as u64);
    let progress = |count| {
        (control.on_event)(Event::Testing {
            done: done.fetch_add(count, Ordering::Relaxed) + count,
            total,
        });
    };
    let evaluation =
        training::evaluate(&mut simulation, &samples, &exam, &testing.resources, &progress);
    let evaluation = evaluation.map_err(explain)?;

    let task = evaluation.task.as_ref().map(|name| &network.model().training.tasks[name]);
    let named = task.filter(|task| task.map.is_empty()).map(|task| samples.classes(task.label));
    let named = named.unwrap_or_default();
    let name = |class: usize| named.get(class).cloned().unwrap_or_else(|| class.to_string());
    let classes = (0..evaluation.answers.ncols()).map(name).collect();
    Ok(Tested { evaluation, subset, classes, seconds: began.elapsed().as_secs_f64() })
}

fn choose(network: &Network, testing: &Testing, control: &Control) -> Result<(Subset, Dataset)> {
    let (Testing { input, subset, .. }, model) = (testing, network.model());
    if matches!(subset, None | Some(Subset::Test)) {
        let was_learned = |test: &Dataset| {
            let learned = model.learned.as_ref().map(|learned| learned.0.record().data);
            learned == Some(test.checksum())
                && subset.is_none()
                && !matches!(input, Input::Arrays { .. })
        };
        match input.load(network, &model.data, Part::Test, control)? {
            Some(test) if !was_learned(&test) => return Ok((Subset::Test, test)),
            None if subset.is_some() => {
                return Err(
                    Error::new("the data has no test samples").help("give some with `--data`")
                );
            }
            _ => {}
        }
    }
    match (subset, input.load_training(network, &model.data, control)?.split(&model.data)?) {
        (None | Some(Subset::HeldOut), (_, Some(held_out))) => Ok((Subset::HeldOut, held_out)),
        (Some(Subset::HeldOut), _) => {
            Err(Error::new("no samples were held out").help("train with `--set data.held_out=N`"))
        }
        (_, (training, _)) => Ok((Subset::Training, training)),
    }
}

fn region(text: &str, shape: Shape) -> Result<Region> {
    let Shape { rows, columns, .. } = shape;
    let range = |text: &str, length: usize| {
        let (start, end) = text.split_once(':')?;
        let bound = |text: &str, default| {
            if text.trim().is_empty() { Some(default) } else { text.trim().parse().ok() }
        };
        Some(bound(start, 0)?..bound(end, length)?)
            .filter(|range| !range.is_empty() && range.end <= length)
    };
    let ranges = match &*text.to_lowercase() {
        "top" | "upper" => Some((0..rows / 2, 0..columns)),
        "bottom" | "lower" => Some((rows / 2..rows, 0..columns)),
        "left" => Some((0..rows, 0..columns / 2)),
        "right" => Some((0..rows, columns / 2..columns)),
        text => text
            .split_once(',')
            .and_then(|(down, across)| range(down, rows).zip(range(across, columns))),
    };
    ranges.map(|(rows, columns)| Region { rows, columns }).ok_or_else(|| {
        Error::new(format_args!("`{text}` is no region of a {shape} sample"))
            .help("give `top`, `bottom`, `left`, `right`, or rows and columns as in `4:8,0:8`")
    })
}
