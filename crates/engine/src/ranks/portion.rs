//! What each rank would hold and send, worked out before anything is allocated.

use isocortex_core::{ModelError, Network, wiring::Partition};

use super::require_shared_schedule;
use crate::{Footprint, transport::Letter};

/// One rank's part of a network.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Portion {
    /// Its columns.
    pub columns: usize,
    /// Its peak memory.
    pub bytes: f64,
    /// The bytes that it sends to other ranks when every column fires once.
    pub sent: f64,
}

impl Portion {
    /// The portion of each of `ranks`. This walks every connection.
    pub fn of(network: &Network, ranks: usize) -> Result<Vec<Self>, ModelError> {
        /// What arrives is held as bytes, as a parcel, and in mailboxes in both arrays.
        const COPIES: f64 = 4.0;
        let mut portions = Self::without_traffic(network, ranks)?;
        let partition = Partition::over(network, ranks, 1);
        for pathway in network.pathways() {
            let [up, down] = [true, false].map(|from_source| {
                let numbers = pathway.lane_from(from_source).map(|lane| lane.message.width);
                numbers.map_or(0, |count| count * size_of::<f64>() + size_of::<Letter>()) as f64
            });
            pathway.for_each_edge(|edge| {
                let source = partition.rank_of(pathway.source, edge.source);
                let target = partition.rank_of(pathway.target, edge.target);
                if source != target {
                    for (from, to, bytes) in [(source, target, up), (target, source, down)] {
                        portions[from].sent += bytes;
                        portions[from].bytes += bytes;
                        portions[to].bytes += COPIES * bytes;
                    }
                }
            });
        }
        Ok(portions)
    }

    /// The same at once, as if no message went to another rank.
    pub fn without_traffic(network: &Network, ranks: usize) -> Result<Vec<Self>, ModelError> {
        require_shared_schedule(network)?;
        let partition = Partition::over(network, ranks, 1);
        let (mut portions, mut rest) = (vec![Self::default(); ranks], Footprint::of(network).bytes);
        for area in network.areas() {
            let bytes = area.kind.memory(network, area);
            rest -= bytes;
            for (rank, indices) in partition.bands(area.id) {
                portions[rank].columns += indices.len();
                portions[rank].bytes += bytes * indices.len() as f64 / area.count() as f64;
            }
        }
        for portion in &mut portions {
            portion.bytes += rest.max(0.0) * portion.columns as f64 / network.columns() as f64;
        }
        Ok(portions)
    }

    /// Requires that the portion of `rank` needs at most `limit` bytes.
    pub(crate) fn require_room(
        network: &Network,
        (rank, ranks): (usize, usize),
        limit: f64,
    ) -> Result<(), ModelError> {
        // The quick estimate goes first, since a model far too big has no end of connections.
        for estimate in [Self::without_traffic, Self::of] {
            let needed = estimate(network, ranks)?[rank].bytes;
            if needed > limit {
                let [needed, limit] = [needed, limit].map(Footprint::human);
                let message =
                    format!("rank {rank} needs about {needed} of memory, and its limit is {limit}");
                return Err(ModelError::new(message).help("use more machines"));
            }
        }
        Ok(())
    }
}
