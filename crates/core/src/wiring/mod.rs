//! One shard of a network, laid out in flat arrays.
//!
//! A channel per column would cost a hundred times the arithmetic. So a shard keeps all messages
//! in one array: each column's outputs end to end, then the mailboxes. An input is the place of
//! its sender's output if the sender is on this shard, and otherwise a mailbox that a transport
//! fills. A shard is wired from the description alone, without asking any other.

mod ends;
mod layout;
mod partition;

use std::ops::Range;

pub use ends::Ends;
use isocortex_kernels::Key;
pub use partition::{Partition, Span};

use crate::actor::{Block, Message, Payload, Role};

/// A message's place in the shard's array, with what it holds and which side it is on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    offset: u32,
    /// The width, above two bits each of role and payload.
    packed: u32,
}

impl Slot {
    /// The most numbers that a message can hold.
    pub const MAX_WIDTH: usize = (1 << 28) - 1;

    fn new(offset: usize, message: Message, role: Role) -> Self {
        let packed = (message.width as u32) << 4 | (role as u32) << 2 | message.payload as u32;
        Slot { offset: offset as u32, packed }
    }

    /// Where it starts.
    #[inline(always)]
    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// How many numbers it holds.
    #[inline(always)]
    pub fn width(self) -> usize {
        (self.packed >> 4) as usize
    }

    /// Where it lies.
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.offset()..self.offset() + self.width()
    }

    /// Where the other end is.
    #[inline(always)]
    pub fn role(self) -> Role {
        [Role::Above, Role::Below, Role::Beside, Role::Beside][(self.packed >> 2 & 3) as usize]
    }

    /// What its numbers mean.
    #[inline(always)]
    pub fn payload(self) -> Payload {
        match self.packed & 3 {
            0 => Payload::Distribution,
            1 => Payload::Values,
            2 => Payload::State,
            _ => Payload::Sparse,
        }
    }
}

/// Where a column's entries start in the shard's arrays. They end where the next column's start.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    /// In [`Wiring::inputs`].
    pub input: u32,
    /// In [`Wiring::outputs`].
    pub output: u32,
    /// In the array of messages.
    pub offset: u32,
    /// The index of its block.
    pub block: u32,
}

/// A message that a column writes.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Where its last sent value is kept.
    pub slot: Slot,
    /// The id of its [`Lane`](crate::network::Lane).
    pub lane: u32,
    /// Where its entries start in [`Wiring::readers`].
    pub first_reader: u32,
}

/// Who gets an output.
#[derive(Clone, Copy, Debug)]
pub struct Reader(u32);

/// How a [`Reader`] gets an output.
#[derive(Clone, Copy, Debug)]
pub enum Delivery {
    /// This column of the shard reads it where it is.
    InPlace(usize),
    /// It is copied by this entry of [`Wiring::posts`].
    Posted(usize),
}

impl Reader {
    const POSTED: u32 = 1 << 31;

    /// How it gets the output.
    #[inline(always)]
    pub fn delivery(self) -> Delivery {
        match self.0.checked_sub(Self::POSTED) {
            None => Delivery::InPlace(self.0 as usize),
            Some(post) => Delivery::Posted(post as usize),
        }
    }
}

/// The sending end of a connection whose receiver has a mailbox.
#[derive(Clone, Copy, Debug)]
pub struct Post {
    /// The source of its jitter and loss.
    pub key: Key,
    /// The output that it copies.
    pub slot: Slot,
    /// The id of its [`Lane`](crate::network::Lane).
    pub lane: u32,
    /// The receiver's shard.
    pub shard: u32,
    /// The mailbox, among those that the receiver's shard keeps for this one.
    pub address: u32,
}

/// The receiving end of a [`Post`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Mailbox {
    /// Where the message is put.
    pub slot: Slot,
    /// The column that reads it.
    pub column: u32,
}

/// A block and the columns of the shard that it holds.
pub struct Placed {
    /// The columns.
    pub columns: Range<usize>,
    /// Their state and weights.
    pub block: Box<dyn Block>,
}

/// The ports of one shard. Its columns are numbered in the network's [order](crate::Network::order).
#[derive(Debug, Default)]
pub struct Wiring {
    /// The part of each area that is here, by area.
    pub spans: Vec<Span>,
    /// A head per column, and one more that ends the last.
    pub heads: Vec<Head>,
    /// What each column reads.
    pub inputs: Vec<Slot>,
    /// What each column writes, and one more entry that ends the last one's readers.
    pub outputs: Vec<Output>,
    /// Who gets each output.
    pub readers: Vec<Reader>,
    /// The connections that are copied to a mailbox.
    pub posts: Vec<Post>,
    /// The mailboxes, by sending shard and address.
    pub mailboxes: Vec<Vec<Mailbox>>,
    /// The length of the array of messages, mailboxes included.
    pub len: usize,
}

impl Wiring {
    /// How many columns the shard has.
    #[inline]
    pub fn columns(&self) -> usize {
        self.heads.len() - 1
    }

    /// The indices of some columns' outputs.
    #[inline(always)]
    pub fn outputs_of(&self, columns: Range<usize>) -> Range<usize> {
        self.heads[columns.start].output as usize..self.heads[columns.end].output as usize
    }

    /// Where some columns' outputs lie in the array of messages.
    #[inline(always)]
    pub fn values_of(&self, columns: Range<usize>) -> Range<usize> {
        self.heads[columns.start].offset as usize..self.heads[columns.end].offset as usize
    }

    /// Who gets an output.
    #[inline(always)]
    pub fn readers_of(&self, output: usize) -> &[Reader] {
        let (next, this) = (&self.outputs[output + 1], &self.outputs[output]);
        &self.readers[this.first_reader as usize..next.first_reader as usize]
    }
}
