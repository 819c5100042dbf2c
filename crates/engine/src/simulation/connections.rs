//! The weights of a link, whichever end owns them.

use isocortex_core::{
    network::{Edge, Pathway},
    wiring::Ends,
};
use ndarray::{ArrayView2, s};

use super::Simulation;
use crate::Error;

impl Simulation {
    /// Shows `visit` each connection of `link` whose weights a column
    /// [shows](isocortex_core::actor::Block::link_weights), with a row for each unit of its target
    /// and a column for each value of its source.
    pub fn link_weights(
        &self,
        link: &Pathway,
        mut visit: impl FnMut(Edge, ArrayView2<f64>),
    ) -> Result<(), Error> {
        for shard in &self.shards {
            let ends = Ends::new(&self.network, &self.partition, shard.id, false)?;
            ends.for_each_site(|column, site| {
                if ![link.source, link.target].contains(&site.area.id) {
                    return Ok(());
                }
                let placed = &shard.blocks[shard.wiring.heads[column].block as usize];
                let column = column - placed.columns.start;
                let Some(weights) = placed.block.link_weights(column, site, link) else {
                    return Ok(());
                };
                let ports = || site.inputs.iter().filter(|port| port.pathway.id == link.id);
                let values: usize = ports().map(|port| port.peer.kind.size()).sum();
                if weights.dim() != (site.area.kind.size(), values) {
                    let message = format!("`{}` shows weights of the wrong shape", site.area.name);
                    return Err(site.area.path().error(message));
                }
                for (place, port) in ports().enumerate() {
                    let (size, offset) = (port.peer.kind.size(), port.offset);
                    let part = weights.slice(s![.., place * size..(place + 1) * size]);
                    let (own, peer) = (site.index, port.peer_index);
                    match port.is_source {
                        true => visit(Edge { source: own, target: peer, offset }, part.t()),
                        false => visit(Edge { source: peer, target: own, offset }, part),
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
