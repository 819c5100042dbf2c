//! From one format of model files to another.

use std::sync::Arc;

use crate::{
    Format, Network, Simulation, engine,
    formats::{bif::to_bif, to_ron, uai::to_uai},
    resources,
};

/// The text of `network` in `format`. BIF and UAI get its joint distribution, with the weights that
/// its seed gives. What they cannot hold is refused by name.
pub fn convert(network: &Arc<Network>, format: Format) -> Result<String, engine::Error> {
    let write = match format {
        Format::Ron => return Ok(to_ron(network.model())),
        Format::Bif => to_bif,
        Format::Uai => to_uai,
    };
    network.check_joint()?;
    let graph = Simulation::new(network.clone(), &resources(Some(1)))?.factor_graph()?;
    Ok(write(network, &graph)?)
}
