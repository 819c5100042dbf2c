//! Columns that send what they are shown.

use isocortex_core::{
    ModelError, Network,
    actor::{Batch, Block, Failure, Kind, Message, Moment, Payload, Route, Site, UnitSheet},
    model::Size,
    network::Sheet,
};
use isocortex_kernels::vector;
use serde::{Deserialize, Serialize};

use super::{check_units, ports};

/// A column that sends the numbers it is clamped to, or else zeros: one pixel, or a whole image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// The rows and columns of its numbers.
    pub shape: Size,
}

impl Kind for Input {
    fn size(&self) -> usize {
        self.shape.count()
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        ports::refuse_probabilities(route)?;
        Ok(Message::broadcast(Payload::Values, self.size()))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        Box::new(Inputs { size: self.size(), values: Vec::new() })
    }

    fn check(&self) -> Result<(), ModelError> {
        check_units(self.size(), "shape")
    }

    fn memory(&self, _: &Network, area: &Sheet) -> f64 {
        8.0 * area.count() as f64 * self.size() as f64
    }

    fn relays(&self) -> bool {
        true
    }

    fn unit_sheet(&self) -> Option<UnitSheet> {
        Some(UnitSheet { first: 0, shape: self.shape })
    }
}

struct Inputs {
    size: usize,
    values: Vec<f64>,
}

impl Block for Inputs {
    fn add(&mut self, _: &Site) -> Result<(), ModelError> {
        self.values.resize(self.values.len() + self.size, 0.0);
        Ok(())
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        for column in batch.columns.clone() {
            let outputs = batch.outputs(column..column + 1);
            match &self.values[column * self.size..][..self.size] {
                &[value] => outputs.fill(value),
                values => outputs.chunks_mut(self.size).for_each(|to| vector::copy(to, values)),
            }
        }
        Ok(())
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        belief.copy_from_slice(&self.values[column * self.size..][..self.size]);
    }

    fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        let own = &mut self.values[column * self.size..][..self.size];
        match values {
            Some(&[value]) => own[0] = value,
            Some(values) => vector::copy(own, values),
            None => own.fill(0.0),
        }
    }

    fn reset(&mut self, _: &Moment) {}
}
