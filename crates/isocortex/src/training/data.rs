//! Finding and loading a model's data.

use std::path::{Path, PathBuf};

use ndarray::ArrayViewD;

use super::{Control, Event};
use crate::{
    Error, Model, ModelFile, Network, Result,
    formats::data::{Dataset, Label, Loader, Part, Raw, is_known_name},
    model::{Data, Recognition},
    network::Question,
};

/// The samples that a job runs on.
#[derive(Clone, Debug, Default)]
pub enum Input<'a> {
    /// Those that the model names.
    #[default]
    Model,
    /// A known name, a file or a folder, in place of the model's source.
    Source(&'a str),
    /// Arrays, in place of the model's source.
    Arrays {
        /// The samples, along the first axis.
        samples: ArrayViewD<'a, f64>,
        /// Their labels likewise, with NaN where one is missing.
        labels: Option<ArrayViewD<'a, f64>>,
    },
}

impl Input<'_> {
    /// The model as it is trained and tested: with this input as its source, and its paths starting
    /// from the working folder.
    pub(super) fn apply(&self, file: &ModelFile) -> ModelFile {
        let (mut applied, folder) = (file.clone(), folder_of(file.origin.path()));
        move_paths(&mut applied.model, |path| folder.join(path));
        // Random variables learn from their winners, and a checkpoint is run as it was trained.
        applied.model.run.recognition.get_or_insert(Recognition::HillClimbing);
        let data = &mut applied.model.data;
        match *self {
            Input::Model => {}
            Input::Source(source) => {
                (data.source, data.generate) = (Some(source.to_owned()), None);
                // A choice among one set of images means nothing in another.
                let has = |name: &String| {
                    ["png", "jpg", "jpeg"]
                        .iter()
                        .any(|end| Path::new(source).join(format!("{name}.{end}")).exists())
                };
                if !is_known_name(source) && !data.images.iter().any(has) {
                    data.images.clear();
                }
            }
            Input::Arrays { .. } => (data.source, data.generate, data.test) = (None, None, None),
        }
        applied
    }

    /// A part of `data`, or of the arrays, which have only one.
    pub(super) fn load(
        &self,
        network: &Network,
        data: &Data,
        part: Part,
        control: &Control,
    ) -> Result<Option<Dataset>> {
        let loader = Loader {
            data,
            key: network.weight_key(),
            labels: &labels_of(network)?,
            on_download: &|download| (control.on_event)(Event::Download(download)),
        };
        match self {
            Input::Arrays { samples, labels } => {
                let raw = Raw::from_arrays(
                    "the array",
                    samples.view(),
                    labels.as_ref().map(|array| array.view()),
                )?;
                loader.prepare(raw, part).map(Some)
            }
            _ => loader.load(part),
        }
    }

    /// The training part, held-out samples included.
    pub(super) fn load_training(
        &self,
        network: &Network,
        data: &Data,
        control: &Control,
    ) -> Result<Dataset> {
        let loaded = self.load(network, data, Part::Training, control)?;
        loaded.ok_or_else(|| Error::new("the data has no training samples"))
    }
}

/// What the tasks make of each of a sample's labels.
fn labels_of(network: &Network) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    for Question { task, area, units, .. } in network.course()?.questions {
        let own = task.label..task.label + if task.real { units.len() } else { 1 };
        labels.resize(labels.len().max(own.end), Label::Class(Vec::new()));
        let states = network.areas()[area].kind.states().filter(|_| task.map.is_empty());
        match (&mut labels[task.label], states) {
            _ if task.real => labels[own].fill(Label::Real),
            (Label::Class(names), Some(states)) if names.is_empty() => {
                names.extend(states.names().skip(units.start).map(String::from));
            }
            _ => {}
        }
    }
    Ok(labels)
}

/// The folder that holds a file, which is empty for the working folder.
pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// The model's `data` section, and those of its phases.
pub(super) fn sections(model: &mut Model) -> impl Iterator<Item = &mut Data> {
    let phases = model.training.phases.iter_mut().filter_map(|phase| phase.data.as_mut());
    std::iter::once(&mut model.data).chain(phases)
}

/// Changes every relative path in a model.
pub(super) fn move_paths(model: &mut Model, change: impl Fn(&Path) -> PathBuf) {
    let sources = sections(model).flat_map(|data| data.source.iter_mut().chain(&mut data.test));
    for source in sources.filter(|source| !is_known_name(source) && Path::new(source).is_relative())
    {
        let moved = change(Path::new(source)).to_string_lossy().into_owned();
        *source = if is_known_name(&moved) { format!("./{moved}") } else { moved };
    }
}
