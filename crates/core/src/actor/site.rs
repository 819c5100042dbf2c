//! A column's place in the network, as its kind sees it while wiring.

use std::any::Any;

use isocortex_kernels::Key;

use super::Kind;
use crate::{
    Network,
    network::{Pathway, Sheet},
};

/// Where the column at the other end of a port is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Higher in the hierarchy.
    Above,
    /// Lower.
    Below,
    /// Across a lateral link.
    Beside,
}

/// What the numbers of a message mean, and so what the engine may do with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    /// Probabilities that sum to 1; uniform at rest. They are damped, except for true zeros.
    Distribution,
    /// Any numbers; zero at rest. They are damped.
    Values,
    /// Indices of states; −1 at rest. They are never damped or linearised.
    State,
    /// Indices and values mixed as the kind likes; zero at rest. Never damped or linearised.
    Sparse,
}

impl Payload {
    /// Each entry of a message that says nothing: one not yet sent, or cut by a lesion.
    #[inline]
    pub fn rest(self, width: usize) -> f64 {
        match self {
            Payload::Distribution => 1.0 / width as f64,
            Payload::Values | Payload::Sparse => 0.0,
            Payload::State => -1.0,
        }
    }

    /// Whether a blend of two such messages is one too.
    #[inline]
    pub fn is_continuous(self) -> bool {
        matches!(self, Payload::Distribution | Payload::Values)
    }
}

/// The shape of the messages that go one way along a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// How many numbers.
    pub width: usize,
    /// What they mean.
    pub payload: Payload,
    /// Whether all of a column's receivers on this link get the same one. It is then stored
    /// once, and the column has one output for the link.
    pub broadcast: bool,
}

impl Message {
    /// A message of its own for each receiver.
    pub fn each(payload: Payload, width: usize) -> Self {
        Message { width, payload, broadcast: false }
    }

    /// One message for all receivers.
    pub fn broadcast(payload: Payload, width: usize) -> Self {
        Message { width, payload, broadcast: true }
    }
}

/// One way along a link, from the sender's side.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// The network. Its pathways do not know their messages yet.
    pub network: &'a Network,
    /// The link.
    pub pathway: &'a Pathway,
    /// Where the receivers are.
    pub role: Role,
    /// The senders' area.
    pub area: &'a Sheet,
    /// The receivers' area.
    pub peer: &'a Sheet,
}

/// One end of a connection.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    /// The link that it belongs to.
    pub pathway: &'a Pathway,
    /// Where the other end is.
    pub role: Role,
    /// The area at the other end.
    pub peer: &'a Sheet,
    /// The column at the other end, within `peer`. For a broadcast output, the first receiver.
    pub peer_index: usize,
    /// Whether this is the link's source end: below, or the first area.
    pub is_source: bool,
    /// The connection's place in the field, which picks its shared weights.
    pub offset: usize,
    /// The connection's number within the link.
    pub edge: usize,
    /// What travels through it.
    pub message: Message,
}

impl Port<'_> {
    /// The number in the network of the column at the other end.
    pub fn peer_column(&self) -> usize {
        self.peer.first + self.peer_index
    }
}

/// A column and its ports.
///
/// Inputs and outputs are each in this order: parents, children, other two-way ports (lateral, or
/// with `copies`), then one-way ports. Within each group they go by link, then by connection.
pub struct Site<'a> {
    /// The network.
    pub network: &'a Network,
    /// The column's area.
    pub area: &'a Sheet,
    /// Its row-major index there.
    pub index: usize,
    /// What its inbox will hold.
    pub inputs: &'a [Port<'a>],
    /// What its outbox will hold.
    pub outputs: &'a [Port<'a>],
}

impl<'a> Site<'a> {
    /// The column's number in the network.
    pub fn column(&self) -> usize {
        self.area.first + self.index
    }

    /// The area's parameters.
    ///
    /// # Panics
    /// If they are not a `K`.
    pub fn kind<K: Kind>(&self) -> &'a K {
        let kind: &dyn Any = &*self.area.kind;
        kind.downcast_ref().expect("a block holds columns of its own kind")
    }

    /// The source of the column's private weights.
    pub fn weight_key(&self) -> Key {
        self.area.weight_key.with(self.index as u64)
    }

    /// The source of the column's randomness while it runs.
    pub fn run_key(&self) -> Key {
        self.area.run_key.with(self.index as u64)
    }

    /// The source of a connection's weights, the same from both ends.
    pub fn edge_key(&self, port: &Port) -> Key {
        let key = port.pathway.key;
        match (port.pathway.is_shared(), port.is_source) {
            (true, _) => port.pathway.shared_key(port.offset),
            (false, true) => key.with(self.index as u64).with(port.peer_index as u64).with(0),
            (false, false) => key.with(port.peer_index as u64).with(self.index as u64).with(0),
        }
    }
}
