//! Learning from a settled sample.

use std::ops::Range;

use isocortex_core::{
    actor::{Settled, Updates},
    network::Sheet,
};

use super::Simulation;
use crate::Error;

impl Simulation {
    /// Has some columns of `area`, given as rising ranges of indices, learn from their inboxes.
    ///
    /// Their updates to shared weights are then applied to every copy in column order, since
    /// Hebbian updates do not commute.
    pub fn learn(&mut self, area: &Sheet, indices: &[Range<usize>]) -> Result<(), Error> {
        let mut updates: Updates = std::mem::take(&mut self.updates);
        updates.clear();
        for shard in &mut self.shards {
            let (span, moment) = (shard.wiring.spans[area.id].clone(), shard.moment);
            for wanted in indices {
                let here = wanted.start.max(span.indices.start)..wanted.end.min(span.indices.end);
                if let Some(first) = span.local(here.start).filter(|_| !here.is_empty()) {
                    let (placed, first, rows) = shard.block(first);
                    let settled =
                        Settled { columns: first..first + here.len(), moment: &moment, rows };
                    placed.block.learn(&settled, &mut updates)?;
                }
            }
        }
        for shard in &mut self.shards {
            if let Some(column) = shard.wiring.spans[area.id].columns().next() {
                let moment = shard.moment;
                let block = &mut shard.block(column).0.block;
                updates.iter().for_each(|update| block.apply(update, &moment));
            }
        }
        self.updates = updates;
        Ok(())
    }
}
