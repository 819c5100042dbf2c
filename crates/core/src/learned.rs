//! Weights that a model has learned, wherever they are kept.

use std::{fmt::Debug, ops::AddAssign, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Model, ModelError, Network,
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

    /// The model that was trained.
    fn model(&self) -> &Model;

    /// The training that made them.
    fn record(&self) -> &Record;

    /// The bytes of the checkpoint that holds them, if one does, for a recording to take along.
    fn stored(&self) -> Result<Option<Vec<u8>>, ModelError> {
        Ok(None)
    }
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

/// How far training has come. With the weights, it is all that resuming needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The samples presented so far, over all epochs and phases.
    pub samples: u64,
    /// The samples that all phases will have presented.
    pub total: u64,
    /// A checksum of the data.
    pub data: u32,
    /// Tells apart the trained weights that it started from, if it did not start afresh.
    pub parent: Option<u64>,
    /// The learning curve.
    pub curve: Vec<Point>,
    /// The samples since its last point.
    pub recent: Counts,
}

impl Record {
    /// Whether training is over.
    pub fn is_finished(&self) -> bool {
        self.curve.last().map_or(0, |point| point.sample) >= self.total
    }

    /// What all the samples so far have cost.
    pub fn counts(&self) -> Counts {
        let mut counts = self.recent;
        self.curve.iter().for_each(|point| counts += point.counts);
        counts
    }
}

/// A point of a learning curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The index of its phase.
    pub phase: usize,
    /// The samples presented by then, over all phases.
    pub sample: u64,
    /// The samples since the point before.
    pub counts: Counts,
    /// The error rate, or the root mean square error, on the first task that the phase teaches.
    pub error: Option<f64>,
}

/// What settling some samples cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// The samples.
    pub samples: u64,
    /// Their rounds.
    pub rounds: u64,
    /// Their messages, one per receiver.
    pub messages: u64,
    /// The messages that were lost, or still on their way at the deadline.
    pub lost: u64,
    /// The samples that had no deadline, and did not converge.
    pub unsettled: u64,
    /// The samples that were proved impossible. Nothing is learned from them.
    pub impossible: u64,
}

impl Counts {
    /// The share of messages that never arrived.
    pub fn lost_share(&self) -> f64 {
        self.lost as f64 / self.messages.max(1) as f64
    }
}

impl AddAssign for Counts {
    #[inline]
    fn add_assign(&mut self, other: Counts) {
        self.samples += other.samples;
        self.rounds += other.rounds;
        self.messages += other.messages;
        self.lost += other.lost;
        self.unsettled += other.unsettled;
        self.impossible += other.impossible;
    }
}
