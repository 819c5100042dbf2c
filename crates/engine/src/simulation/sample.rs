//! The draw from the joint distribution that `Sample` stimuli show.
//!
//! No rank has all the factors. So ranks take turns, each drawing its own columns and telling the
//! others, in the very order in which one process would draw them.

use std::{mem, ops::Range};

use isocortex_core::{factor::Factor, wiring::Ends};
use isocortex_kernels::Key;

use super::Simulation;
use crate::Error;

/// Gibbs sweeps behind a sample from a network with undirected factors.
const MIXING_SWEEPS: u64 = 100;

/// A rank, and a run of its columns by their numbers in the network.
type Turn = (usize, Range<usize>);

impl Simulation {
    /// A state for every column: an exact draw if all factors are conditional, and the end of a
    /// Gibbs chain otherwise.
    pub fn draw_sample(&mut self) -> Result<&[usize], Error> {
        if self.sample.is_empty() {
            self.sample = self.new_sample()?;
        }
        Ok(&self.sample)
    }

    fn new_sample(&self) -> Result<Vec<usize>, Error> {
        let (mut states, is_directed) = self.draw_parents_first()?;
        if !self.world.all(is_directed) {
            self.mix(&mut states)?;
        }
        Ok(states)
    }

    fn key(&self, column: usize) -> Key {
        let (area, index) = self.network.locate(column);
        area.weight_key.with(u64::MAX).with(index as u64)
    }

    /// A draw from the conditional factors, each dropped once it is used, and whether this rank's
    /// columns have no others.
    fn draw_parents_first(&self) -> Result<(Vec<usize>, bool), Error> {
        let network = &*self.network;
        network.check_joint()?;
        let ends =
            self.shards.iter().map(|shard| Ends::new(network, &self.partition, shard.id, false));
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        let graph = self.graph_of(Vec::new());
        let draws = graph.states.iter().enumerate();
        let mut states: Vec<_> =
            draws.map(|(column, &count)| self.key(column).below(count)).collect();

        let (mut ports, mut is_directed) = (Default::default(), Ok(true));
        let turns = self.turns(network.order().iter().copied());
        self.take_turns(&turns, &mut states, |column, states| {
            let (area, index) = network.locate(column);
            let (shard, local) = self.find(area, index).expect("a rank draws its own columns");
            let site = ends[shard].site(area, index, &mut ports);
            let factors = self.shards[shard].factors(local, &site);
            for factor in factors.iter().flatten().filter(|factor| factor.conditional) {
                states[column] = graph.draw(factor, states, self.key(column));
            }
            if let Ok(so_far) = is_directed {
                is_directed = factors.map(|all| so_far && all.iter().all(|it| it.conditional));
            }
        });
        Ok((states, is_directed?))
    }

    /// Runs a Gibbs chain from `states`.
    fn mix(&self, states: &mut [usize]) -> Result<(), Error> {
        let graph = self.graph_of(self.with_neighbours(self.own_factors()?));
        let mut touching = vec![Vec::new(); states.len()];
        for factor in &graph.factors {
            factor.scope.iter().for_each(|&column| touching[column].push(factor));
        }
        let by_number = self.turns(0..self.network.areas().len());
        for sweep in 1..=MIXING_SWEEPS {
            self.take_turns(&by_number, states, |column, states| {
                graph.redraw(column, &touching[column], states, self.key(column).with(sweep));
            });
        }
        Ok(())
    }

    /// The columns of `areas`, in that order.
    fn turns(&self, areas: impl Iterator<Item = usize>) -> Vec<Turn> {
        let mut turns: Vec<Turn> = Vec::new();
        for area in areas {
            let first = self.network.areas()[area].first;
            for (rank, indices) in self.partition.bands(area) {
                let columns = first + indices.start..first + indices.end;
                match turns.last_mut() {
                    Some((last, run)) if *last == rank && run.end == columns.start => {
                        run.end = columns.end;
                    }
                    _ => turns.push((rank, columns)),
                }
            }
        }
        turns
    }

    fn take_turns(
        &self,
        turns: &[Turn],
        states: &mut [usize],
        mut draw: impl FnMut(usize, &mut [usize]),
    ) {
        for (rank, columns) in turns {
            let drawn = self.world.broadcast(*rank, || {
                columns.clone().for_each(|column| draw(column, states));
                states[columns.clone()].to_vec()
            });
            states[columns.clone()].copy_from_slice(&drawn);
        }
    }

    /// This rank's `factors`, and those of other ranks that touch its columns.
    fn with_neighbours(&self, mut factors: Vec<Factor>) -> Vec<Factor> {
        let mut wanted = vec![Vec::new(); self.world.count()];
        for factor in factors.iter().filter(|_| !self.world.is_alone()) {
            let places = factor.parents().iter().map(|&column| self.network.locate(column));
            let mut ranks: Vec<_> =
                places.map(|(area, index)| self.partition.rank_of(area.id, index)).collect();
            ranks.sort_unstable();
            ranks.dedup();
            for rank in ranks.into_iter().filter(|&rank| rank != self.world.rank()) {
                wanted[rank].push(factor.clone());
            }
        }
        factors.extend(self.world.swap(|rank| mem::take(&mut wanted[rank])).into_iter().flatten());
        factors
    }
}
