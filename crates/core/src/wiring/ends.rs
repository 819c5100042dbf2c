//! The ends of connections that lie on one shard, gathered by column in port order.

use std::ops::Range;

use super::{Partition, Span};
use crate::{
    ModelError, Network,
    actor::{Port, Role, Site},
    network::{Edge, Pathway, Sheet},
};

/// Parents, children, other two-way ports, then one-way ports.
const GROUPS: usize = 4;

/// One end of a connection.
#[derive(Clone, Copy, Default)]
pub(super) struct End {
    /// Twice the pathway's index, plus one at the target end.
    side: u32,
    peer_index: u32,
    offset: u32,
    edge: u32,
    /// If the connection is posted, the addresses of the other end's mailbox and of this one's.
    /// Otherwise the index of the other end, and [`End::IN_PLACE`].
    route: [u32; 2],
}

pub(super) enum Route {
    InPlace { twin: usize },
    Posted { send: usize, receive: usize },
}

impl End {
    const IN_PLACE: u32 = u32::MAX;

    pub fn route(&self) -> Route {
        match self.route {
            [twin, Self::IN_PLACE] => Route::InPlace { twin: twin as usize },
            [send, receive] => Route::Posted { send: send as usize, receive: receive as usize },
        }
    }

    /// The port through which this end sends, or else receives, and the id of its lane.
    pub fn port<'a>(&self, network: &'a Network, sending: bool) -> Option<(Port<'a>, usize)> {
        let pathway = &network.pathways()[self.side as usize / 2];
        let is_source = self.side.is_multiple_of(2);
        let lane = pathway.lane_from(is_source == sending)?;
        let port = Port {
            pathway,
            role: pathway.role_from(is_source),
            peer: &network.areas()[if is_source { pathway.target } else { pathway.source }],
            peer_index: self.peer_index as usize,
            is_source,
            offset: self.offset as usize,
            edge: self.edge as usize,
            message: lane.message,
        };
        Some((port, lane.id))
    }
}

/// The connections of one shard's columns.
pub struct Ends<'a> {
    pub(super) network: &'a Network,
    pub(super) partition: &'a Partition,
    pub(super) spans: Vec<Span>,
    pub(super) ends: Vec<End>,
    /// Where each group of each column stops in `ends`.
    stops: Vec<u32>,
    /// How many mailboxes this shard keeps for each shard.
    pub(super) mailboxes: Vec<u32>,
}

impl<'a> Ends<'a> {
    /// Lists the connections of `shard`. With `post_all`, every input gets a mailbox of its own,
    /// even if its sender is on the same shard.
    pub fn new(
        network: &'a Network,
        partition: &'a Partition,
        shard: usize,
        post_all: bool,
    ) -> Result<Self, ModelError> {
        let spans = partition.spans(network, shard);
        let columns: usize = spans.iter().map(|span| span.indices.len()).sum();
        let groups = |pathway: &Pathway, edge: Edge| {
            [(true, pathway.source, edge.source), (false, pathway.target, edge.target)].map(
                |(source, area, index)| {
                    let group = if pathway.is_one_way() {
                        GROUPS - 1
                    } else if pathway.is_undirected() {
                        Role::Beside as usize
                    } else {
                        pathway.role_from(source) as usize
                    };
                    spans[area].local(index).map(|column| column * GROUPS + group)
                },
            )
        };

        let mut cursors = vec![0u32; columns * GROUPS];
        for pathway in network.pathways() {
            pathway.for_each_edge(|edge| {
                groups(pathway, edge).into_iter().flatten().for_each(|group| cursors[group] += 1)
            });
        }
        let mut total = 0usize;
        for cursor in &mut cursors {
            total += std::mem::replace(cursor, total as u32) as usize;
        }
        if total > i32::MAX as usize {
            return Err(ModelError::new("one shard cannot hold so many connections")
                .help("use more threads"));
        }

        // Both shards of a crossing connection list it in the same order, so counting gives them
        // the same address with no word between them.
        let mut sent = vec![0u32; partition.shards()];
        let mut received = sent.clone();
        let mut ends = vec![End::default(); total];
        for pathway in network.pathways() {
            let mut number = 0;
            pathway.for_each_edge(|edge| {
                let places = groups(pathway, edge).map(|group| {
                    group.map(|group| {
                        cursors[group] += 1;
                        cursors[group] - 1
                    })
                });
                let sides = [(pathway.source, edge.source), (pathway.target, edge.target)];
                let mut routes = [[0; 2]; 2];
                match places {
                    [None, None] => {}
                    [Some(source), Some(target)] if !post_all => {
                        routes = [[target, End::IN_PLACE], [source, End::IN_PLACE]];
                    }
                    _ => {
                        let shards = sides.map(|(area, index)| partition.shard_of(area, index));
                        for (from, to) in [(0, 1), (1, 0)] {
                            let next = |counter: &mut u32| std::mem::replace(counter, *counter + 1);
                            let travels = pathway.lane_from(from == 0).is_some();
                            if travels && places[from].is_some() {
                                routes[from][0] = next(&mut sent[shards[to]]);
                            }
                            if travels && places[to].is_some() {
                                routes[to][1] = next(&mut received[shards[from]]);
                            }
                        }
                    }
                }
                for (side, place) in places.into_iter().enumerate() {
                    if let Some(place) = place {
                        ends[place as usize] = End {
                            side: (2 * pathway.id + side) as u32,
                            peer_index: sides[1 - side].1 as u32,
                            offset: edge.offset as u32,
                            edge: number,
                            route: routes[side],
                        };
                    }
                }
                number += 1;
            });
        }
        Ok(Ends { network, partition, spans, ends, stops: cursors, mailboxes: received })
    }

    pub(super) fn columns(&self) -> usize {
        self.stops.len() / GROUPS
    }

    /// The indices of a column's ends.
    pub(super) fn of(&self, column: usize) -> Range<usize> {
        let stop =
            |columns: usize| (columns * GROUPS).checked_sub(1).map_or(0, |last| self.stops[last]);
        stop(column) as usize..stop(column + 1) as usize
    }

    /// Calls `visit` with the number in the shard and the site of each column, in order.
    pub fn for_each_site<E>(
        &self,
        mut visit: impl FnMut(usize, &Site) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut ports = Default::default();
        for area in self.network.order().iter().map(|&area| &self.network.areas()[area]) {
            let span = &self.spans[area.id];
            for (column, index) in span.columns().zip(span.indices.clone()) {
                visit(column, &self.site(area, index, &mut ports))?;
            }
        }
        Ok(())
    }

    /// The site of a column of this shard. Its inputs and outputs are listed in `ports`.
    pub fn site<'b>(
        &self,
        area: &'a Sheet,
        index: usize,
        ports: &'b mut [Vec<Port<'a>>; 2],
    ) -> Site<'b> {
        let (network, [inputs, outputs]) = (self.network, ports);
        let column = self.spans[area.id].local(index).expect("the column is on this shard");
        inputs.clear();
        outputs.clear();
        let mut last_lane = None;
        for end in &self.ends[self.of(column)] {
            inputs.extend(end.port(network, false).map(|(port, _)| port));
            if let Some((port, lane)) = end.port(network, true)
                && opens_output(&port, lane, &mut last_lane)
            {
                outputs.push(port);
            }
        }
        Site { network, area, index, inputs, outputs }
    }
}

/// Whether a column's next sending port needs an output of its own, or shares the last one.
pub(super) fn opens_output(port: &Port, lane: usize, last_lane: &mut Option<usize>) -> bool {
    last_lane.replace(lane) != Some(lane) || !port.message.broadcast
}
