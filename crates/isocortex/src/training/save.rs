//! Writing a model to another folder, from which it still finds its data.

use std::{path::Path, sync::Arc};

use isocortex_core::learned::Record;

use super::data::{folder_of, move_paths};
use crate::{
    Error, Format, Model, ModelFile, Registry, Result, Simulation, convert, explain,
    formats::{checkpoint, files::write_atomically},
    resources,
};

/// Writes a trained model as a checkpoint, or any other in the format that `path` names.
pub fn save(file: &ModelFile, registry: &Registry, path: &Path) -> Result {
    let mut file = file.clone();
    let folder = folder_of(file.origin.path());
    move_paths(&mut file.model, |data| folder.join(data));
    let fault = |error| explain(&file.origin, error);
    let refuse = |cause, help| Err(Error::new(cause).in_file(path.display()).help(help));
    match (&file.model.learned, checkpoint::is_checkpoint(path)) {
        (Some(learned), true) => {
            let network = file.network(registry)?;
            let mut simulation = Simulation::new(network, &resources(Some(1))).map_err(fault)?;
            save_checkpoint(&mut simulation, &file.model, learned.0.record(), path)
        }
        (None, true) => refuse("the model has not been trained", "save it as `.ron`"),
        (learned, false) => match Format::of(path)? {
            Format::Ron if learned.is_some() => {
                refuse("RON does not hold learned weights", "save them as `.safetensors`")
            }
            format => {
                let moved = ModelFile { model: seen_from(path, &file.model), ..file.clone() };
                let text = convert(&Arc::new(moved.network(registry)?), format).map_err(fault)?;
                write_atomically(path, |out| out.write_all(text.as_bytes()))
            }
        },
    }
}

/// The model with the paths of its data made absolute, so that they hold in any working folder.
pub fn anchored(file: &ModelFile) -> ModelFile {
    let (mut anchored, folder) = (file.clone(), folder_of(file.origin.path()));
    move_paths(&mut anchored.model, |data| {
        std::path::absolute(folder.join(data)).unwrap_or_else(|_| data.to_owned())
    });
    anchored
}

/// Writes the weights of `simulation` with `model`, whose paths start from the working folder.
pub(super) fn save_checkpoint(
    simulation: &mut Simulation,
    model: &Model,
    record: &Record,
    path: &Path,
) -> Result {
    let mut model = seen_from(path, model);
    model.run.network_seed.get_or_insert(model.run.seed);
    let network = simulation.network().clone();
    let saved =
        simulation.lend_weights(|all| checkpoint::save(path, &model, record, &network, all));
    saved.unwrap_or(Ok(()))
}

/// `model` with its paths starting from the folder of the file `path`.
fn seen_from(path: &Path, model: &Model) -> Model {
    let mut model = model.clone();
    let folder = Path::new(".").join(folder_of(path)).canonicalize().ok();
    move_paths(&mut model, |data| {
        let moved = || pathdiff::diff_paths(data.canonicalize().ok()?, folder.as_ref()?);
        moved().map_or(
            data.to_owned(),
            |moved| if moved == Path::new("") { ".".into() } else { moved },
        )
    });
    model
}
