//! Reading a simulation. Nothing here changes a result.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    actor::{Owner, Visitor},
    factor::{Factor, FactorGraph},
    network::Sheet,
    wiring::Ends,
};
use ndarray::Array2;

use super::Simulation;
use crate::{Error, Reading};

impl Simulation {
    /// The index among this process's shards of the one that holds a column, and its number there.
    #[inline]
    pub(super) fn find(&self, area: &Sheet, index: usize) -> Option<(usize, usize)> {
        let shard = match self.partition.shards() {
            1 => 0,
            _ => self.partition.shard_of(area.id, index).checked_sub(self.shards[0].id)?,
        };
        Some((shard, self.shards.get(shard)?.wiring.spans[area.id].local(index)?))
    }

    /// Writes the belief, or activity, of one column of `area`.
    #[inline]
    pub fn belief(&self, area: &Sheet, index: usize, belief: &mut [f64]) {
        if self.world.is_alone() {
            return self.own_belief(area, index, belief);
        }
        let holder = self.partition.rank_of(area.id, index);
        belief.copy_from_slice(
            &self.world.broadcast(holder, || self.own_beliefs(area, index..index + 1)),
        );
    }

    /// The beliefs, end to end, of columns that this rank holds.
    fn own_beliefs(&self, area: &Sheet, indices: Range<usize>) -> Vec<f64> {
        let mut beliefs = vec![0.0; indices.len() * area.kind.size()];
        zip(indices, beliefs.chunks_mut(area.kind.size()))
            .for_each(|(index, belief)| self.own_belief(area, index, belief));
        beliefs
    }

    #[inline]
    fn own_belief(&self, area: &Sheet, index: usize, belief: &mut [f64]) {
        if let Some((shard, column)) = self.find(area, index) {
            let shard = &self.shards[shard];
            let placed = &shard.blocks[shard.wiring.heads[column].block as usize];
            placed.block.belief(column - placed.columns.start, belief);
        }
    }

    /// The beliefs of `area`: a row per column, in row-major order of the grid.
    pub fn beliefs(&self, area: &Sheet) -> Array2<f64> {
        let band = self.partition.bands(area.id).find(|(rank, _)| *rank == self.world.rank());
        let own = self.own_beliefs(area, band.unwrap_or_default().1);
        let beliefs = if self.world.is_alone() { own } else { self.world.gather(own).concat() };
        let shape = (area.count(), area.kind.size());
        Array2::from_shape_vec(shape, beliefs).expect("the length fits the shape")
    }

    /// A hash of the bits of all beliefs and of the count of messages. Recordings store it, so it
    /// must never change.
    pub fn digest(&self) -> u64 {
        let mix = |hash: u64, bits: u64| (hash.rotate_left(23) ^ bits).wrapping_mul(0x100000001b3);
        self.network.areas().iter().fold(self.progress.total.messages, |hash, area| {
            self.beliefs(area).iter().map(|value| value.to_bits()).fold(hash, mix)
        })
    }

    /// One of the kind's own [variables](isocortex_core::actor::Kind::variables) for a column.
    pub fn variable(&mut self, area: &Sheet, index: usize, name: &str) -> Option<Vec<f64>> {
        let (shard, column) = self.find(area, index)?;
        let (placed, column, rows) = self.shards[shard].block(column);
        placed.block.variable(column, name, rows.inbox(column))
    }

    /// The messages that a column last sent, end to end in port order.
    pub fn sent(&self, area: &Sheet, index: usize) -> Option<&[f64]> {
        let (shard, column) = self.find(area, index)?;
        let shard = &self.shards[shard];
        Some(&shard.messages[shard.wiring.values_of(column..column + 1)])
    }

    /// Starts keeping a [`Reading`] for every column.
    pub fn start_metering(&mut self) {
        for shard in &mut self.shards {
            shard.meter = Some(vec![Reading::default(); shard.wiring.columns()]);
        }
    }

    /// What a column has done since metering started or this was last called.
    pub fn take_reading(&mut self, area: &Sheet, index: usize) -> Option<Reading> {
        let (shard, column) = self.find(area, index)?;
        Some(std::mem::take(&mut self.shards[shard].meter.as_mut()?[column]))
    }

    /// Shows `visit` the private weights of one column, to read or overwrite.
    pub fn private_weights(&mut self, area: &Sheet, index: usize, visit: &mut Visitor) {
        if let Some((shard, column)) = self.find(area, index) {
            let (placed, column, _) = self.shards[shard].block(column);
            placed.block.weights(Owner::Column(column), visit);
        }
    }

    /// Shows `visit` the shared weights of `area`, once for each shard's copy.
    pub fn shared_weights(&mut self, area: &Sheet, visit: &mut Visitor) {
        for shard in &mut self.shards {
            if let Some(column) = shard.wiring.spans[area.id].columns().next() {
                shard.block(column).0.block.weights(Owner::Shared, visit);
            }
        }
    }

    /// The joint distribution that the columns define with their present weights, without evidence.
    pub fn factor_graph(&self) -> Result<FactorGraph, Error> {
        let all = self.world.gather(self.own_factors()?).into_iter().reduce(|mut all, more| {
            all.extend(more);
            all
        });
        Ok(self.graph_of(all.unwrap_or_default()))
    }

    /// The factors that this rank's columns declare.
    pub(super) fn own_factors(&self) -> Result<Vec<Factor>, Error> {
        let network = &*self.network;
        network.check_joint()?;
        let mut factors = Vec::new();
        for shard in &self.shards {
            Ends::new(network, &self.partition, shard.id, false)?.for_each_site(
                |column, site| shard.factors(column, site).map(|own| factors.extend(own)),
            )?;
        }
        Ok(factors)
    }

    /// The network's columns with `factors`, parents first.
    pub(super) fn graph_of(&self, mut factors: Vec<Factor>) -> FactorGraph {
        let network = &*self.network;
        let mut rank = vec![0; network.areas().len()];
        network.order().iter().enumerate().for_each(|(position, &area)| rank[area] = position);
        factors.sort_by_cached_key(|factor| {
            (rank[network.locate(factor.owner()).0.id], factor.owner())
        });
        let states = network
            .areas()
            .iter()
            .flat_map(|area| std::iter::repeat_n(area.kind.size(), area.count()));
        FactorGraph { states: states.collect(), factors }
    }
}
