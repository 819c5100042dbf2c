//! Training and testing.

use std::path::PathBuf;

use isocortex::training::{
    self, Control, Event, Exam, Input, Score, Subset, Testing, TrainOptions,
};
use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::{prelude::*, types::PyDict};

use crate::{
    error::raise,
    job::{Job, Threads},
    model::Model,
};

/// A source's name, or samples and perhaps labels, or `None` for the model's own data.
#[derive(FromPyObject)]
enum Data<'py> {
    Source(String),
    Arrays(PyReadonlyArrayDyn<'py, f64>, Option<PyReadonlyArrayDyn<'py, f64>>),
}

fn input<'a>(data: &'a Option<Data>) -> Input<'a> {
    match data {
        None => Input::Model,
        Some(Data::Source(source)) => Input::Source(source),
        Some(Data::Arrays(samples, labels)) => Input::Arrays {
            samples: samples.as_array(),
            labels: labels.as_ref().map(|labels| labels.as_array()),
        },
    }
}

/// What is asked in a test, as the keys of a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Questions {
    task: Option<String>,
    part: Option<String>,
    occlude: Vec<String>,
    ablate: Vec<String>,
    features: Option<String>,
}

/// A task's name, its number of units, and whether its targets are real.
type TaskFacts = (String, usize, bool);

/// Does `work` under the control of `job`.
fn controlled<T>(job: &Job, work: impl FnOnce(&Control) -> T) -> T {
    let on_event = &|event: Event| match event {
        Event::Download(it) => job.report(("downloading", it.received, it.total.unwrap_or(0))),
        Event::Training { record, .. } => job.report(("training", record.samples, record.total)),
        Event::Testing { done, total } => job.report(("testing", done, total)),
        Event::SaveFailed(error) => Python::attach(|py| {
            let warn =
                |it: Bound<PyModule>| it.call_method1("warn", (error.to_string(),)).map(drop);
            // A warning that is turned into an error must not end the training.
            let _ = py.import("warnings").and_then(warn);
        }),
    };
    work(&Control { on_event, stop: job.stop.clone() })
}

#[pymethods]
impl Model {
    /// The trained model, and the seconds that training took.
    fn train(
        &self,
        py: Python,
        data: Option<Data>,
        output: Option<PathBuf>,
        force: bool,
        threads: Threads,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<(Model, f64)> {
        let options = TrainOptions {
            input: input(&data),
            output: output.as_deref(),
            force,
            resources: isocortex::resources(threads.0),
            ..TrainOptions::default()
        };
        let trained = self.job(py, threads, progress.as_ref(), |job| {
            controlled(job, |it| training::train(&self.file, &self.kinds.registry, &options, it))
        })?;
        Ok((Model::new(py, self.kinds.clone(), || Ok(trained.file))?, trained.seconds))
    }

    /// The fields of the Python class `Evaluation`.
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        data: Option<Data>,
        questions: Questions,
        threads: Threads,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let Questions { task, part, occlude, ablate, features } = questions;
        let parts = [Subset::Test, Subset::HeldOut, Subset::Training];
        let subset = part.map(|name| {
            let unknown = || isocortex::ModelError::unknown("part", &name, parts.map(Subset::name));
            parts.into_iter().find(|part| part.name() == name).ok_or_else(unknown)
        });
        let ablate = ablate.iter().map(|part| isocortex::target("ablate", part, &self.network));
        let ablate = ablate.collect::<Result<_, _>>().map_err(raise)?;
        let testing = Testing {
            input: input(&data),
            subset: subset.transpose().map_err(raise)?,
            exam: Exam { task, ablate, features, ..Exam::default() },
            occlude,
            resources: isocortex::resources(threads.0),
        };
        let tested = self.job(py, threads, progress.as_ref(), |job| {
            controlled(job, |it| training::evaluate(&self.file, &self.kinds.registry, &testing, it))
        })?;
        let (fields, found) = (PyDict::new(py), tested.evaluation);
        let confusion = match &found.score {
            Some(Score::Classes(counts)) => {
                let mut table = isocortex::ndarray::Array2::<i64>::zeros([tested.classes.len(); 2]);
                for (&(class, given), &count) in counts {
                    given.inspect(|&given| table[(class, given)] = count as i64);
                }
                Some(table.into_pyarray(py))
            }
            _ => None,
        };
        let error = found.score.as_ref().map(Score::error);
        let samples = found.score.as_ref().map_or(found.counts.samples, Score::samples);
        fields.set_item("task", found.task)?;
        fields.set_item("part", tested.subset.name())?;
        fields.set_item("samples", samples)?;
        fields.set_item("error_rate", error.filter(|_| confusion.is_some()))?;
        fields.set_item("rmse", error.filter(|_| confusion.is_none()))?;
        fields.set_item("interval", found.score.as_ref().and_then(Score::interval))?;
        fields.set_item("pixel_error", found.filling.map(|filling| filling.error))?;
        fields.set_item("classes", tested.classes)?;
        fields.set_item("confusion", confusion)?;
        fields.set_item("answers", found.answers.into_pyarray(py))?;
        fields.set_item("features", found.features.into_pyarray(py))?;
        fields.set_item("unsettled", found.counts.unsettled)?;
        Ok(fields)
    }

    /// The phase, sample and error at each point of the learning curve, if it was trained.
    fn curve(&self) -> Option<Vec<(usize, u64, Option<f64>)>> {
        let record = self.file.model.learned.as_ref()?.0.record();
        Some(record.curve.iter().map(|point| (point.phase, point.sample, point.error)).collect())
    }

    /// Its tasks, its number of phases, and the highest area that is no task's.
    fn course(&self) -> PyResult<(Vec<TaskFacts>, usize, Option<String>)> {
        let questions = self.network.course().map_err(|error| self.raise(error))?.questions;
        let tasks = questions.iter().map(|it| (it.name.clone(), it.units.len(), it.task.real));
        let areas = self.network.areas().iter();
        let hidden = areas.filter(|area| questions.iter().all(|it| it.area != area.id));
        let top = hidden.max_by_key(|area| area.level).map(|area| area.name.clone());
        Ok((tasks.collect(), self.file.model.training.phases.len(), top))
    }
}
