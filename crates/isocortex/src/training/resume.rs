//! Where training starts: afresh, or from a checkpoint of the same job.

use std::path::Path;

use isocortex_core::learned::{Learned, Record, WeightStore};

use super::data::sections;
use crate::{
    Error, Model, ModelFile, Result,
    formats::{checkpoint::Checkpoint, to_ron},
    kernels::Key,
};

/// The weights and the record that training starts from.
pub struct Start {
    pub weights: Option<Learned>,
    pub record: Record,
    /// Whether they are those in the output file.
    pub is_saved: bool,
}

/// Where to start training `file` on data with the checksum `data`. A checkpoint at `output` is
/// taken up if it is of this very job, and is otherwise refused, since it would be overwritten.
pub fn start(file: &ModelFile, data: u32, output: Option<&Path>) -> Result<Start> {
    let weights = file.model.learned.clone();
    let mut record = Record { data, ..Record::default() };
    if let Some(Learned(given)) = &weights {
        // A checkpoint that is given unchanged goes on. With changes, it is trained anew.
        let is_unchanged =
            given.record().data == data && identity(given.model()) == identity(&file.model);
        record = match is_unchanged {
            true => given.record().clone(),
            false => Record { parent: Some(fingerprint(&**given)), ..record },
        };
    }
    let has_contents =
        |path: &&Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    let Some(output) = output.filter(has_contents) else {
        return Ok(Start { weights, record, is_saved: false });
    };
    let advice = "choose another file, or start afresh with `--force`";
    let saved = Checkpoint::open(output).map_err(|error| error.help(advice))?;
    let difference = match saved.record() {
        _ if identity(saved.model()) != identity(&file.model) => "of a different model or seed",
        saved if saved.data != data => "that was trained on other data",
        saved if saved.parent != record.parent => "that started from other weights",
        _ => {
            let record = saved.record().clone();
            return Ok(Start {
                weights: saved.into_model_file().model.learned,
                record,
                is_saved: true,
            });
        }
    };
    let cause = format!("the file already holds a checkpoint {difference}");
    Err(Error::new(cause).in_file(output.display()).help(advice))
}

/// Training is repeatable, so what went into it tells its weights apart.
fn fingerprint(weights: &dyn WeightStore) -> u64 {
    let Record { samples, data, parent, .. } = *weights.record();
    let model = Key::new(parent.unwrap_or(0)).named(&identity(weights.model()));
    model.with(samples).with(data.into()).bits()
}

/// A model's text, less what cannot change its weights. Data is known by its checksum.
fn identity(model: &Model) -> String {
    let mut model = model.clone();
    sections(&mut model).for_each(|data| (data.source, data.test) = (None, None));
    model.training.cache_mib = 0;
    model.run.network_seed.get_or_insert(model.run.seed);
    to_ron(&model)
}
