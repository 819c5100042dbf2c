//! Training a model on its data, and testing what it has learned.
//!
//! [`train`] and [`evaluate`] take a [`ModelFile`] and do what the commands of those names do.
//! Training gives back a model file that carries its weights, like one read from a checkpoint.

mod data;
mod evaluate;
mod resume;
mod save;
mod train;

use std::sync::{Arc, atomic::AtomicBool};

pub use data::Input;
pub use evaluate::{Subset, Tested, Testing, evaluate};
pub use isocortex_core::{
    learned::{Counts, Point, Record},
    samples::{Sample, Samples, Shape},
};
pub use isocortex_engine::training::{Evaluation, Exam, Filling, Region, Score};
pub use save::{anchored, save};
pub use train::{TrainOptions, Trained, train};

use crate::{Error, ModelFile, Network, Override, Registry, Result, formats::data::Download};
use isocortex_core::Path;

/// What training and testing tell their caller as they go.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A data set is being downloaded.
    Download(Download<'a>),
    /// Training has come this far. It is told when it starts, and then many times a second.
    Training {
        /// The samples so far, and the learning curve.
        record: &'a Record,
        /// The index of the present phase.
        phase: usize,
    },
    /// A checkpoint could not be written on the way. Training goes on, and tries again.
    SaveFailed(&'a Error),
    /// Testing has come this far.
    Testing {
        /// The samples so far.
        done: u64,
        /// All of them.
        total: u64,
    },
}

/// How a caller follows and stops a long job.
#[derive(Clone)]
pub struct Control<'a> {
    /// Is told each [`Event`], perhaps from several threads.
    pub on_event: &'a (dyn Fn(Event) + Sync),
    /// Raising it ends the job within a round. Training saves what it has first.
    pub stop: Arc<AtomicBool>,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Control { on_event: &|_| {}, stop: Arc::default() }
    }
}

/// Requires that the changes which the phases and the test make to a model can be made.
pub fn check_changes(file: &ModelFile, registry: &Registry) -> Result {
    let training = &file.model.training;
    for (index, phase) in
        training.phases.iter().enumerate().filter(|(_, phase)| !phase.set.is_empty())
    {
        changed(file, &phase.set, phase_path(index), registry)?;
    }
    if !training.test.set.is_empty() {
        changed(file, &training.test.set, test_path(), registry)?;
    }
    Ok(())
}

fn phase_path(index: usize) -> Path {
    Path::of("training").field("phases").index(index)
}

fn test_path() -> Path {
    Path::of("training").field("test")
}

/// The network with the `set` of the phase or test at `path`.
fn changed(
    file: &ModelFile,
    set: &[String],
    path: Path,
    registry: &Registry,
) -> Result<Arc<Network>> {
    let mut changed = file.clone();
    let at = |path: Path, error: Error| file.origin.place(path.error(error.message()));
    for (index, text) in set.iter().enumerate() {
        let applied = text.parse().and_then(|change: Override| match &*change.steps()[0] {
            "data" | "training" => Err(Error::new("`set` cannot change `data` or `training`")),
            _ => changed.set(&change, registry),
        });
        applied.map_err(|error| at(path.clone().field("set").index(index), error))?;
    }
    let network = changed.network(registry).map(Arc::new);
    network.map_err(|error| if set.is_empty() { error } else { at(path.field("set"), error) })
}
