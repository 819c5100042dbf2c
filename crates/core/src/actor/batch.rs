//! What columns see of the engine while they fire and learn: messages, and nothing of the schedule.

use std::ops::Range;

use super::Role;
use crate::wiring::{Head, Output, Slot};

/// Where a run stands in training. Outside training it is the default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The sample's number over all phases.
    pub sample: u64,
    /// The index of the phase.
    pub phase: usize,
    /// How far through the phase the sample is, from 0 to 1. It is 1 outside training.
    pub progress: f64,
    /// Whether the network is being trained.
    pub training: bool,
}

impl Default for Moment {
    fn default() -> Self {
        Moment { sample: 0, phase: 0, progress: 1.0, training: false }
    }
}

/// How a firing ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The same inbox would give the same outputs.
    Settled,
    /// The column wants to fire again, even with no new input.
    Restless,
    /// Its messages and evidence contradict each other.
    Impossible,
}

/// The latest message on each of a column's inputs.
#[derive(Clone, Copy)]
pub struct Inbox<'a> {
    slots: &'a [Slot],
    messages: &'a [f64],
}

impl<'a> Inbox<'a> {
    /// The number of inputs.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The message on one input.
    #[inline(always)]
    pub fn get(&self, port: usize) -> &'a [f64] {
        &self.messages[self.slots[port].range()]
    }

    /// The message on one input, when it is known to be `width` long.
    #[inline(always)]
    pub fn get_sized(&self, port: usize, width: usize) -> &'a [f64] {
        let offset = self.slots[port].offset();
        &self.messages[offset..offset + width]
    }

    /// Some of the inputs.
    #[inline(always)]
    #[must_use]
    pub fn slice(&self, ports: Range<usize>) -> Self {
        Inbox { slots: &self.slots[ports], messages: self.messages }
    }

    /// Every message, in port order.
    #[inline(always)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a [f64]> + ExactSizeIterator + use<'a> {
        let messages = self.messages;
        self.slots.iter().map(move |slot| &messages[slot.range()])
    }

    /// Every message, when all are known to be `width` long. A constant width compiles to less.
    #[inline(always)]
    pub fn iter_sized(
        &self,
        width: usize,
    ) -> impl DoubleEndedIterator<Item = &'a [f64]> + ExactSizeIterator + use<'a> {
        let messages = self.messages;
        self.slots.iter().map(move |slot| &messages[slot.offset()..slot.offset() + width])
    }

    /// The messages from one side.
    #[inline]
    pub fn from(&self, role: Role) -> impl Iterator<Item = &'a [f64]> + use<'a> {
        let messages = self.messages;
        let slots = self.slots.iter().filter(move |slot| slot.role() == role);
        slots.map(move |slot| &messages[slot.range()])
    }
}

/// Room for a column's outputs. It starts with stale numbers, so every output must be written.
pub struct Outbox<'a> {
    outputs: &'a [Output],
    values: &'a mut [f64],
}

impl<'a> Outbox<'a> {
    /// The number of outputs.
    #[inline]
    pub fn len(&self) -> usize {
        self.outputs.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }

    /// One output.
    #[inline]
    pub fn get(&mut self, port: usize) -> &mut [f64] {
        let slot = self.outputs[port].slot;
        &mut self.values[slot.offset() - self.outputs[0].slot.offset()..][..slot.width()]
    }

    /// Every output with the side it goes to, in port order.
    #[inline]
    pub fn iter(&mut self) -> impl Iterator<Item = (Role, &mut [f64])> {
        let mut values = &mut *self.values;
        self.outputs.iter().map_while(move |output| {
            Some((output.slot.role(), values.split_off_mut(..output.slot.width())?))
        })
    }

    /// The outputs to one side.
    #[inline]
    pub fn to(&mut self, role: Role) -> impl Iterator<Item = &mut [f64]> {
        self.iter().filter(move |(side, _)| *side == role).map(|(_, values)| values)
    }

    /// All outputs end to end, in port order.
    #[inline(always)]
    pub fn into_flat(self) -> &'a mut [f64] {
        self.values
    }
}

/// The ports of a block's columns, and the messages that they read.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The head of each column of the block, and one more that ends the last.
    pub heads: &'a [Head],
    /// The shard's inputs.
    pub inputs: &'a [Slot],
    /// The shard's outputs.
    pub outputs: &'a [Output],
    /// The shard's messages.
    pub messages: &'a [f64],
}

impl<'a> Rows<'a> {
    /// The inbox of a column of the block.
    #[inline(always)]
    pub fn inbox(&self, column: usize) -> Inbox<'a> {
        self.inboxes(column..column + 1)
    }

    /// The inboxes of neighbouring columns, end to end.
    #[inline(always)]
    pub fn inboxes(&self, columns: Range<usize>) -> Inbox<'a> {
        let (next, head) = (self.heads[columns.end], self.heads[columns.start]);
        let slots = &self.inputs[head.input as usize..next.input as usize];
        Inbox { slots, messages: self.messages }
    }
}

/// Columns of one block that fire together. None sees what another writes.
pub struct Batch<'a> {
    /// The columns, by their number in the block.
    pub columns: Range<usize>,
    /// Where training stands.
    pub moment: &'a Moment,
    rows: Rows<'a>,
    values: &'a mut [f64],
    reports: &'a mut Vec<(usize, Activity)>,
}

impl<'a> Batch<'a> {
    /// For the engine: `values` has room for the columns' outputs, end to end.
    #[inline]
    pub fn new(
        columns: Range<usize>,
        moment: &'a Moment,
        rows: Rows<'a>,
        values: &'a mut [f64],
        reports: &'a mut Vec<(usize, Activity)>,
    ) -> Self {
        Batch { columns, moment, rows, values, reports }
    }

    /// The inbox of a column.
    #[inline(always)]
    pub fn inbox(&self, column: usize) -> Inbox<'a> {
        self.rows.inbox(column)
    }

    /// The inboxes of some of the columns, end to end.
    #[inline(always)]
    pub fn inboxes(&self, columns: Range<usize>) -> Inbox<'a> {
        self.rows.inboxes(columns)
    }

    /// The outbox of a column.
    #[inline(always)]
    pub fn outbox(&mut self, column: usize) -> Outbox<'_> {
        let (next, head) = (self.rows.heads[column + 1], self.rows.heads[column]);
        let outputs = &self.rows.outputs[head.output as usize..next.output as usize];
        Outbox { outputs, values: self.outputs(column..column + 1) }
    }

    /// The outputs of some of the columns, end to end.
    #[inline(always)]
    pub fn outputs(&mut self, columns: Range<usize>) -> &mut [f64] {
        let offset = |column: usize| self.rows.heads[column].offset as usize;
        let start = offset(self.columns.start);
        &mut self.values[offset(columns.start) - start..offset(columns.end) - start]
    }

    /// Says how a column's firing ended. Saying nothing means [`Activity::Settled`].
    #[inline(always)]
    pub fn report(&mut self, column: usize, activity: Activity) {
        if activity != Activity::Settled {
            self.reports.push((column, activity));
        }
    }
}

/// Columns of one block that learn from the sample which has just settled.
pub struct Settled<'a> {
    /// The columns, by their number in the block.
    pub columns: Range<usize>,
    /// Where training stands.
    pub moment: &'a Moment,
    /// Their inboxes.
    pub rows: Rows<'a>,
}

/// Changes to shared weights, each a list of numbers that only the kind understands.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Updates {
    values: Vec<f64>,
    ends: Vec<usize>,
}

impl Updates {
    /// Adds one update.
    pub fn push(&mut self, update: impl IntoIterator<Item = f64>) {
        self.values.extend(update);
        self.ends.push(self.values.len());
    }

    /// The updates, in the order they were pushed.
    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.values[start..end])
    }

    /// Removes them all.
    pub fn clear(&mut self) {
        self.values.clear();
        self.ends.clear();
    }
}
