//! Learned weights that are kept in the simulation that learned them.

use std::fmt;

use isocortex_core::{
    Model, ModelError, Network,
    learned::{Record, WeightStore, Weighted},
};
use parking_lot::Mutex;

use crate::Simulation;

pub struct InMemory {
    pub simulation: Mutex<Simulation>,
    pub model: Model,
    pub record: Record,
}

impl WeightStore for InMemory {
    fn restore(&self, network: &Network, target: &mut dyn Weighted) -> Result<(), ModelError> {
        self.simulation.lock().give_weights(network.areas(), target)
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn record(&self) -> &Record {
        &self.record
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the weights after {} samples", self.record.samples)
    }
}
