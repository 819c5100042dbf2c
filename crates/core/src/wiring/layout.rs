//! Gives every message its place, and every column its block.

use std::any::Any;

use super::{
    Ends, Head, Mailbox, Output, Placed, Post, Reader, Slot, Wiring,
    ends::{Route, opens_output},
};
use crate::{
    ModelError,
    actor::{Kind, Message, Payload, Role},
};

impl Ends<'_> {
    /// Makes the shard's columns and lays out their ports.
    pub fn wire(self) -> Result<(Wiring, Vec<Placed>), ModelError> {
        let blocks = self.blocks()?;
        let mut wiring = Wiring::default();
        let offsets = self.lay_outputs(&blocks, &mut wiring);
        self.lay_inputs(&offsets, &mut wiring);
        if wiring.len > u32::MAX as usize {
            let message = "one shard cannot hold more than 32 GiB of messages";
            return Err(ModelError::new(message).help("use more threads"));
        }
        wiring.spans = self.spans;
        Ok((wiring, blocks))
    }

    fn blocks(&self) -> Result<Vec<Placed>, ModelError> {
        let mut blocks: Vec<Placed> = Vec::new();
        let mut last_area: Option<usize> = None;
        self.for_each_site(|column, site| {
            let kind = &*site.area.kind;
            let joins = last_area.replace(site.area.id).is_some_and(|last| {
                last == site.area.id || pool(&*self.network.areas()[last].kind, kind)
            });
            if !joins {
                blocks.push(Placed {
                    columns: column..column,
                    block: kind.block(self.network, site.area),
                });
            }
            let last = blocks.len() - 1;
            blocks[last].columns.end += 1;
            blocks[last].block.add(site).map_err(|error| site.area.fault(error))
        })?;
        Ok(blocks)
    }

    /// Returns, for each end, the offset of the output that it sends.
    fn lay_outputs(&self, blocks: &[Placed], wiring: &mut Wiring) -> Vec<u32> {
        let mut offsets = vec![0; self.ends.len()];
        wiring.heads.reserve_exact(self.columns() + 1);
        wiring.readers.reserve_exact(self.ends.len());
        let head = |wiring: &Wiring, block: usize| Head {
            input: 0,
            output: wiring.outputs.len() as u32,
            offset: wiring.len as u32,
            block: block as u32,
        };
        let output = |wiring: &Wiring, message, role, lane: usize| Output {
            slot: Slot::new(wiring.len, message, role),
            lane: lane as u32,
            first_reader: wiring.readers.len() as u32,
        };
        for (block, placed) in blocks.iter().enumerate() {
            for column in placed.columns.clone() {
                wiring.heads.push(head(wiring, block));
                let mut last_lane = None;
                for index in self.of(column) {
                    let end = &self.ends[index];
                    let Some((port, lane)) = end.port(self.network, true) else { continue };
                    if opens_output(&port, lane, &mut last_lane) {
                        wiring.outputs.push(output(wiring, port.message, port.role, lane));
                        wiring.len += port.message.width;
                    }
                    offsets[index] = (wiring.len - port.message.width) as u32;
                    wiring.readers.push(match end.route() {
                        Route::InPlace { .. } => {
                            let peer = self.spans[port.peer.id].local(port.peer_index);
                            Reader(peer.expect("both ends are on this shard") as u32)
                        }
                        Route::Posted { send, .. } => {
                            let key = port.pathway.run_key.with(port.edge as u64);
                            wiring.posts.push(Post {
                                key: key.with(port.is_source.into()),
                                slot: wiring.outputs[wiring.outputs.len() - 1].slot,
                                lane: lane as u32,
                                shard: self.partition.shard_of(port.peer.id, port.peer_index)
                                    as u32,
                                address: send as u32,
                            });
                            Reader(Reader::POSTED + wiring.posts.len() as u32 - 1)
                        }
                    });
                }
            }
        }
        wiring.heads.push(head(wiring, blocks.len()));
        wiring.outputs.push(output(wiring, NOTHING, Role::Beside, 0));
        offsets
    }

    fn lay_inputs(&self, offsets: &[u32], wiring: &mut Wiring) {
        wiring.mailboxes =
            self.mailboxes.iter().map(|&count| vec![Mailbox::default(); count as usize]).collect();
        wiring.inputs.reserve_exact(self.ends.len());
        for column in 0..self.columns() {
            for end in &self.ends[self.of(column)] {
                let Some((port, _)) = end.port(self.network, false) else { continue };
                wiring.inputs.push(match end.route() {
                    Route::InPlace { twin } => {
                        Slot::new(offsets[twin] as usize, port.message, port.role)
                    }
                    Route::Posted { receive, .. } => {
                        let slot = Slot::new(wiring.len, port.message, port.role);
                        wiring.len += slot.width();
                        let sender = self.partition.shard_of(port.peer.id, port.peer_index);
                        wiring.mailboxes[sender][receive] = Mailbox { slot, column: column as u32 };
                        slot
                    }
                });
            }
            wiring.heads[column + 1].input = wiring.inputs.len() as u32;
        }
    }
}

const NOTHING: Message = Message { width: 0, payload: Payload::Values, broadcast: false };

fn pool(last: &dyn Kind, next: &dyn Kind) -> bool {
    last.pools() && next.pools() && (last as &dyn Any).type_id() == (next as &dyn Any).type_id()
}
