//! The order of areas from top to bottom.

use std::{cmp::Reverse, collections::BinaryHeap};

use petgraph::{
    Direction::{Incoming, Outgoing},
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

use super::{Network, Pathway};
use crate::ModelError;

impl Network {
    fn is_parent_relation(&self, pathway: &Pathway) -> bool {
        let probabilistic = |area: usize| self.areas[area].kind.states().is_some();
        pathway.is_parental() && probabilistic(pathway.source) && probabilistic(pathway.target)
    }

    fn subgraph(&self, keep: impl Fn(&Pathway) -> bool) -> DiGraph<(), usize> {
        self.hierarchy.filter_map(
            |_, _| Some(()),
            |edge, _| keep(&self.pathways[edge.index()]).then_some(edge.index()),
        )
    }

    /// Requires that no random variable is its own ancestor. Other cycles are welcome.
    pub(super) fn check_acyclic(&self) -> Result<(), ModelError> {
        let parents = self.subgraph(|pathway| self.is_parent_relation(pathway));
        let Some(mut knot) = kosaraju_scc(&parents).into_iter().find(|knot| knot.len() > 1) else {
            return Ok(());
        };
        knot.sort_unstable();
        let names = knot.iter().take(8).map(|area| format!("`{}`", self.areas[area.index()].name));
        let more = if knot.len() > 8 { ", …" } else { "" };
        let names = names.collect::<Vec<_>>().join(", ");
        let last = knot[knot.len() - 1];
        let closing = parents.edges(last).find(|edge| knot.binary_search(&edge.target()).is_ok());
        let path = closing.map(|edge| self.pathways[*edge.weight()].path(self)).unwrap_or_default();
        Err(path
            .error(format!("the parents form a cycle through {names}{more}"))
            .help("no variable can be its own ancestor; lateral and one-way links may form cycles"))
    }

    /// Sets the order and the levels. Parents come first; then higher given levels; then the order
    /// written. Where vertical links form a cycle, only the parent relation counts.
    pub(super) fn arrange(&mut self, given: &[Option<u32>]) {
        let mut knot = vec![0; self.areas.len()];
        let vertical = self.subgraph(|pathway| pathway.vertical().is_some());
        for (index, areas) in kosaraju_scc(&vertical).into_iter().enumerate() {
            areas.into_iter().for_each(|area| knot[area.index()] = index);
        }
        let upward = self.subgraph(|pathway| {
            let acyclic = knot[pathway.source] != knot[pathway.target];
            pathway.vertical().is_some() && (acyclic || self.is_parent_relation(pathway))
        });

        let neighbours = |area: usize, side| {
            upward.neighbors_directed(NodeIndex::new(area), side).map(NodeIndex::index)
        };
        let areas = 0..self.areas.len();
        let mut waiting: Vec<_> =
            areas.clone().map(|area| neighbours(area, Outgoing).count()).collect();
        let rank = |area: usize| (given[area], Reverse(area));
        let mut ready: BinaryHeap<_> = areas.filter(|&area| waiting[area] == 0).map(rank).collect();
        while let Some((_, Reverse(area))) = ready.pop() {
            self.order.push(area);
            for child in neighbours(area, Incoming) {
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(rank(child));
                }
            }
        }
        for &area in self.order.iter().rev() {
            let over =
                neighbours(area, Incoming).map(|child| self.areas[child].level.saturating_add(1));
            self.areas[area].level = given[area].or(over.max()).unwrap_or(0);
        }
        self.gather_waves();
    }

    /// Brings together areas that are not linked, without changing the order of any that are. A
    /// sweep then gives the same result, and can fire each wave as one batch.
    fn gather_waves(&mut self) {
        let mut waves = vec![0; self.areas.len()];
        for &area in &self.order {
            let linked = self.hierarchy.neighbors_undirected(NodeIndex::new(area));
            waves[area] = 1 + linked.map(|other| waves[other.index()]).max().unwrap_or(0);
        }
        self.order.sort_by_key(|&area| (waves[area], self.areas[area].kind.size()));
    }
}
