//! Links with their ends resolved.

use std::sync::Arc;

use isocortex_kernels::Key;

use super::{Edge, Network, field::Geometry};
use crate::{
    ModelError, Path,
    actor::{Message, Role},
    model::{Field, Flow, Lateral, Link, Vertical, Wire},
};

/// A link of a [`Network`].
#[derive(Clone, Debug)]
pub struct Pathway {
    /// Its index among the network's pathways.
    pub id: usize,
    /// The area below, or the first.
    pub source: usize,
    /// The area above, or the second.
    pub target: usize,
    /// The link as written, or a default one if a node implies it.
    pub link: Arc<Link>,
    /// Its index under `links`, unless a node implies it.
    pub written: Option<usize>,
    /// The way from source to target. In a two-way link within one area it serves both ways.
    pub forward: Option<Lane>,
    /// The way from target to source.
    pub backward: Option<Lane>,
    /// The source of its weights and random field.
    pub key: Key,
    /// The source of its jitter and loss.
    pub run_key: Key,
    pub(super) geometry: Geometry,
}

/// One way along a link.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    /// Twice the pathway's index, plus one for the way back.
    pub id: usize,
    /// The senders' area.
    pub from: usize,
    /// The receivers' area.
    pub to: usize,
    /// Where the receivers are, seen from the senders.
    pub role: Role,
    /// What it carries.
    pub message: Message,
    /// Its delay, jitter and loss.
    pub wire: Wire,
}

impl Pathway {
    /// The link, if it is vertical.
    pub fn vertical(&self) -> Option<&Vertical> {
        match &*self.link {
            Link::Vertical(vertical) => Some(vertical),
            Link::Lateral(_) => None,
        }
    }

    /// The link, if it is lateral.
    pub fn lateral(&self) -> Option<&Lateral> {
        match &*self.link {
            Link::Lateral(lateral) => Some(lateral),
            Link::Vertical(_) => None,
        }
    }

    /// Which columns it connects.
    pub fn field(&self) -> &Field {
        match &*self.link {
            Link::Vertical(vertical) => &vertical.field,
            Link::Lateral(lateral) => &lateral.field,
        }
    }

    /// Whether messages go only one way.
    pub fn is_one_way(&self) -> bool {
        match &*self.link {
            Link::Vertical(vertical) => vertical.flow != Flow::Both,
            Link::Lateral(lateral) => lateral.from.is_some(),
        }
    }

    /// Whether it is a two-way vertical link without `copies`, which makes the columns above parents.
    pub fn is_parental(&self) -> bool {
        self.vertical().is_some_and(|link| !link.copies) && !self.is_one_way()
    }

    /// Whether it is two-way and makes no parents: lateral, or vertical with `copies`.
    pub fn is_undirected(&self) -> bool {
        !self.is_one_way() && !self.is_parental()
    }

    /// Whether connections at the same place in the field share their weights.
    pub fn is_shared(&self) -> bool {
        self.vertical().is_some_and(|vertical| vertical.shared)
    }

    /// The source of the weights shared by the connections at one place in the field.
    pub fn shared_key(&self, offset: usize) -> Key {
        self.key.named("shared").with(offset as u64)
    }

    /// Its one or two lanes.
    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.forward.iter().chain(&self.backward)
    }

    /// The lane on which the source end, or else the target end, sends.
    pub fn lane_from(&self, source: bool) -> Option<&Lane> {
        if source || self.geometry.mutual { &self.forward } else { &self.backward }.as_ref()
    }

    /// Where the other end is, seen from the source end or else from the target end.
    pub fn role_from(&self, source: bool) -> Role {
        match (&*self.link, source) {
            (Link::Lateral(_), _) => Role::Beside,
            (Link::Vertical(_), true) => Role::Above,
            (Link::Vertical(_), false) => Role::Below,
        }
    }

    /// The number of connections, worked out without listing them. Edge effects can make the true
    /// number somewhat smaller.
    pub fn edges(&self) -> f64 {
        self.geometry.edges(self.field())
    }

    /// About how many messages one firing of every sender puts on each lane.
    pub fn messages_per_lane(&self) -> f64 {
        self.edges() * if self.geometry.mutual { 2.0 } else { 1.0 }
    }

    /// The number of places in the field: every [`Edge::offset`] is less.
    pub fn offsets(&self) -> usize {
        self.geometry.offsets(self.field())
    }

    /// Calls `visit` on every connection, always in the same order.
    pub fn for_each_edge(&self, visit: impl FnMut(Edge)) {
        self.geometry.for_each(self.field(), self.key.named("field"), visit);
    }

    /// Where the model describes it.
    pub fn path(&self, network: &Network) -> Path {
        match self.written {
            Some(index) => Path::of("links").index(index),
            None => network.areas[self.source].path(),
        }
    }

    /// Places a fault in the fields of the link.
    pub fn fault(&self, network: &Network, error: ModelError) -> ModelError {
        error.under(self.path(network))
    }
}
