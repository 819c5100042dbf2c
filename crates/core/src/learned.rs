//! Weights that a model has learned, wherever they are kept.

use std::{fmt::Debug, sync::Arc};

use crate::{
    ModelError, Network,
    actor::{Owner, Visitor},
    network::Sheet,
};

/// A wired network whose weights can be read and overwritten.
pub trait Weighted {
    /// Shows `visit` one copy of some weights of `area`, and returns whether this process holds it.
    ///
    /// [`Owner::Column`] gives an index in the area, and has only copy 0. Shared weights have a copy
    /// on each shard, numbered from 0.
    fn visit(&mut self, area: &Sheet, owner: Owner, copy: usize, visit: &mut Visitor) -> bool;
}

/// Stored weights, such as a checkpoint.
pub trait WeightStore: Debug + Send + Sync {
    /// Overwrites the weights of `target`, which is wired from `network`.
    fn restore(&self, network: &Network, target: &mut dyn Weighted) -> Result<(), ModelError>;
}

/// The weights that every simulation of a model starts from.
#[derive(Clone, Debug)]
pub struct Learned(pub Arc<dyn WeightStore>);

impl PartialEq for Learned {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Sheet {
    /// The owners of its weights: the area as a whole, then each column.
    pub fn owners(&self) -> impl Iterator<Item = Owner> + use<> {
        std::iter::once(Owner::Shared).chain((0..self.count()).map(Owner::Column))
    }
}
