//! Learning from a settled sample, and moving what was learned.

use std::{iter::zip, ops::Range, sync::Arc};

use isocortex_core::{
    ModelError, Network,
    actor::{Failure, Moment, Owner, Settled, Updates, Visitor},
    learned::Weighted,
    network::Sheet,
};
use ndarray::ArrayD;

use super::Simulation;
use crate::{Error, Resources, schedule, shard::Shard};

/// Fewer columns than this to a shard are not worth waking threads for.
const PARALLEL_COLUMNS: usize = 256;

impl Simulation {
    /// Has some columns of `area`, given as rising ranges of indices, learn from their inboxes.
    ///
    /// Their updates to shared weights are then applied to every copy in column order, since
    /// Hebbian updates do not commute.
    pub fn learn(&mut self, area: &Sheet, indices: &[Range<usize>]) -> Result<(), Error> {
        let count = self.shards.len();
        let parallel =
            count > 1 && indices.iter().map(Range::len).sum::<usize>() >= PARALLEL_COLUMNS * count;
        schedule::each(zip(&mut self.shards, &mut self.updates), parallel, |(shard, updates)| {
            updates.clear();
            learn_on(shard, area, indices, updates)
        })?;
        let gathered = (!self.world.is_alone()).then(|| self.world.gather(self.updates.clone()));
        let gathered = gathered.map(|by_rank| by_rank.concat());
        // Shards hold the bands of an area in order.
        for update in gathered.as_ref().unwrap_or(&self.updates).iter().flat_map(Updates::iter) {
            for shard in &mut self.shards {
                if let Some(column) = shard.wiring.spans[area.id].columns().next() {
                    let moment = shard.moment;
                    shard.block(column).0.block.apply(update, &moment);
                }
            }
        }
        Ok(())
    }

    /// A simulation of `network` with this one's weights. The two networks may differ in anything
    /// that leaves the weights their shapes.
    pub fn fork(&mut self, network: &Arc<Network>, resources: &Resources) -> Result<Self, Error> {
        let mut fork =
            Simulation::blank(network.clone(), Self::transport_for(network, resources)?)?;
        fork.interrupt = self.interrupt.clone();
        let mut copied = vec![false; fork.shards[0].blocks.len()];
        if Arc::ptr_eq(network, &self.network) && self.shards() == 1 && fork.shards() == 1 {
            let blocks = zip(&self.shards[0].blocks, &mut fork.shards[0].blocks);
            for ((own, other), copied) in zip(blocks, &mut copied) {
                *copied = own.block.duplicate().map(|block| other.block = block).is_some();
            }
            fork.shards[0].release_as(&self.shards[0]);
        }
        let wiring = &fork.shards[0].wiring;
        let is_copied = |area: &&Sheet| {
            wiring.spans[area.id]
                .columns()
                .next()
                .is_some_and(|column| copied[wiring.heads[column].block as usize])
        };
        let left: Vec<_> = network.areas().iter().filter(|area| !is_copied(area)).collect();
        self.give_weights(left, &mut fork)?;
        fork.begin(Moment::default())?;
        Ok(fork)
    }

    /// Gives these weights to some areas of `target`, one column at a time.
    pub(crate) fn give_weights<'a>(
        &mut self,
        areas: impl IntoIterator<Item = &'a Sheet>,
        target: &mut dyn Weighted,
    ) -> Result<(), ModelError> {
        let own = self.network.clone();
        let mut arrays: Vec<(String, ArrayD<f64>)> = Vec::new();
        for area in areas {
            let twin = own.area(&area.name)?;
            let mut fits = twin.grid == area.grid;
            for owner in area.owners().take(if fits { usize::MAX } else { 0 }) {
                arrays.clear();
                self.visit(twin, owner, 0, &mut |name, array| {
                    arrays.push((name.to_owned(), array.to_owned()));
                });
                for copy in 0.. {
                    let mut left = arrays.iter();
                    let held =
                        target.visit(area, owner, copy, &mut |name, mut array| match left.next() {
                            Some((known, values))
                                if known == name && values.shape() == array.shape() =>
                            {
                                array.assign(values);
                            }
                            _ => fits = false,
                        });
                    if !held {
                        break;
                    }
                    fits &= left.next().is_none();
                }
            }
            if !fits {
                let message =
                    format!("a change has given `{}` weights of another shape", area.name);
                return Err(area.path().error(message));
            }
        }
        Ok(())
    }
}

fn learn_on(
    shard: &mut Shard,
    area: &Sheet,
    indices: &[Range<usize>],
    updates: &mut Updates,
) -> Result<(), Failure> {
    let (span, moment) = (shard.wiring.spans[area.id].clone(), shard.moment);
    for wanted in indices {
        let here = wanted.start.max(span.indices.start)..wanted.end.min(span.indices.end);
        if let Some(first) = span.local(here.start).filter(|_| !here.is_empty()) {
            let (placed, first, rows) = shard.block(first);
            let settled = Settled { columns: first..first + here.len(), moment: &moment, rows };
            placed.block.learn(&settled, updates)?;
        }
    }
    Ok(())
}

impl Weighted for Simulation {
    fn visit(&mut self, area: &Sheet, owner: Owner, copy: usize, visit: &mut Visitor) -> bool {
        let found = match owner {
            Owner::Column(index) => self.find(area, index).filter(|_| copy == 0),
            Owner::Shared => {
                let spans =
                    self.shards.iter().map(|shard| &shard.wiring.spans[area.id]).enumerate();
                spans.filter_map(|(shard, span)| Some((shard, span.columns().next()?))).nth(copy)
            }
        };
        let Some((shard, column)) = found else { return false };
        let (placed, column, _) = self.shards[shard].block(column);
        let owner = if owner == Owner::Shared { owner } else { Owner::Column(column) };
        placed.block.weights(owner, visit);
        true
    }
}
