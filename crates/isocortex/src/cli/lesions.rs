//! The options that silence parts of a network.

use clap::Args;

use super::{Result, options::whole};
use crate::{ModelFile, Registry, model::Lesion, target};

#[derive(Args)]
#[command(next_help_heading = "Lesions")]
pub struct LesionArgs {
    /// Silence an area, the messages FROM:TO, a link by its index, top-down or lateral, from the
    /// start or from a tick (or round); may be repeated
    #[arg(long, visible_alias = "ablate", value_name = "PART[@TIME]")]
    lesion: Vec<String>,
}

impl LesionArgs {
    /// Adds them to the model's own.
    pub fn apply(&self, file: &mut ModelFile, registry: &Registry) -> Result {
        if self.lesion.is_empty() {
            return Ok(());
        }
        let network = file.network(registry)?;
        for text in &self.lesion {
            let timed = text.rsplit_once('@').and_then(|(part, at)| Some((part, whole(at).ok()?)));
            let (part, at) = timed.filter(|_| network.area(text).is_err()).unwrap_or((text, 0));
            file.model.lesions.push(Lesion { of: target("--lesion", part, &network)?, at });
        }
        Ok(())
    }
}
