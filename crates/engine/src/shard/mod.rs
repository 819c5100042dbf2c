//! A worker's share of the columns and their messages. All schedules fire and commit through it.

mod commit;
mod mail;
mod scope;
mod state;

use std::{ops::Range, sync::Arc};

pub use commit::Courier;
use isocortex_core::{
    ModelError, Network,
    actor::{Activity, Batch, Failure, Moment, Payload, Rows},
    model::Schedule,
    network::Sheet,
    wiring::{Delivery, Ends, Partition, Placed, Wiring},
};
pub use scope::Scope;
pub use state::soften;

use crate::{Tally, bits::Bits, outcome::least, transport::Parcel};

/// The most numbers that a batch of columns writes, so that they are still in cache when committed.
const BATCH: usize = 1 << 13;

/// What one column has done since it was last read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// The largest undamped change of any of its messages.
    pub residual: f64,
    /// The messages that it sent, one per receiver.
    pub messages: u64,
}

/// What the engine does to the messages of one lane.
#[derive(Clone, Copy, Default)]
struct Treatment {
    damping: f64,
    silent: bool,
}

pub struct Shard {
    pub id: usize,
    pub network: Arc<Network>,
    pub wiring: Wiring,
    pub blocks: Vec<Placed>,
    /// The last sent value of each output, then the mailboxes.
    pub messages: Vec<f64>,
    /// The columns that have something new to answer.
    pub awake: Bits,
    /// Whether a column was woken from outside since the schedule last looked.
    pub disturbed: bool,
    /// The columns that fire, if not all do.
    pub scope: Option<Scope>,
    pub moment: Moment,
    pub tally: Tally,
    /// A reading per column, if anyone asked.
    pub meter: Option<Vec<Reading>>,
    /// The parcel being filled for each shard.
    pub outgoing: Vec<Parcel>,
    /// What the columns that are firing write.
    fresh: Vec<f64>,
    /// Room to list those of their outputs that moved, and by how much.
    moved: Vec<(usize, f64)>,
    reports: Vec<(usize, Activity)>,
    pub tolerance: f64,
    /// The width of every output, if all are distributions of one width.
    common_width: Option<usize>,
    /// By lane; empty while no lane is damped or silent.
    treatments: Vec<Treatment>,
    /// Where runs of equal resting values stop in `messages`.
    rest: Vec<(usize, f64)>,
    /// By block: how many columns make a batch.
    batches: Vec<usize>,
    /// Where each wave starts: a batch in which no column reads another.
    waves: Bits,
    /// The areas that have columns here, in the order of those columns.
    areas: Vec<usize>,
    clamped: Bits,
}

impl Shard {
    pub fn new(
        network: &Arc<Network>,
        partition: &Partition,
        id: usize,
    ) -> Result<Self, ModelError> {
        let schedule = network.settings().schedule;
        let (wiring, blocks) =
            Ends::new(network, partition, id, schedule == Schedule::Timed)?.wire()?;
        let here = |area: &usize| !wiring.spans[*area].indices.is_empty();
        let mut shard = Shard {
            id,
            network: network.clone(),
            messages: isocortex_kernels::memory::zeros(wiring.len),
            awake: Bits::new(wiring.columns()),
            disturbed: false,
            scope: None,
            moment: Moment::default(),
            tally: Tally::default(),
            meter: None,
            outgoing: vec![Parcel::default(); partition.shards()],
            fresh: Vec::new(),
            moved: Vec::new(),
            reports: Vec::new(),
            tolerance: network.settings().tolerance,
            common_width: common_width(&wiring),
            treatments: Vec::new(),
            rest: state::resting_runs(&wiring),
            batches: Vec::new(),
            waves: Bits::new(wiring.columns() + 1),
            areas: network.order().iter().copied().filter(here).collect(),
            clamped: Bits::new(wiring.columns()),
            wiring,
            blocks,
        };
        shard.plan_batches();
        shard.heal();
        Ok(shard)
    }

    fn plan_batches(&mut self) {
        let wiring = &self.wiring;
        for placed in &self.blocks {
            let most = |size: fn(&Wiring, Range<usize>) -> Range<usize>| {
                placed
                    .columns
                    .clone()
                    .map(|column| size(wiring, column..column + 1).len())
                    .fold(1, usize::max)
            };
            let widest = most(Wiring::values_of);
            let count =
                (BATCH / widest).max(placed.block.least_batch()).clamp(1, placed.columns.len());
            self.batches.push(count);
            self.fresh.resize(self.fresh.len().max(count * widest), 0.0);
            self.moved.resize(self.moved.len().max(count * most(Wiring::outputs_of)), (0, 0.0));

            // The wave ends at the first column that reads one of it, or is read by one.
            let (mut start, mut end) = (placed.columns.start, placed.columns.start);
            for column in placed.columns.clone() {
                let readers = wiring
                    .outputs_of(column..column + 1)
                    .flat_map(|output| wiring.readers_of(output));
                let readers = readers.filter_map(|reader| match reader.delivery() {
                    Delivery::InPlace(reader) => Some(reader),
                    Delivery::Posted(_) => None,
                });
                if column == end || readers.clone().any(|reader| (start..column).contains(&reader))
                {
                    self.waves.insert(column);
                    (start, end) = (column, column + count);
                }
                end = readers.filter(|&reader| reader > column).fold(end, usize::min);
            }
        }
        self.waves.insert(wiring.columns());
    }

    /// The area of one of the shard's columns, and the column's index there.
    pub fn locate(&self, column: usize) -> (&Sheet, usize) {
        let spans = &self.wiring.spans;
        let area = self.areas[self.areas.partition_point(|&area| spans[area].first <= column) - 1];
        (&self.network.areas()[area], spans[area].indices.start + column - spans[area].first)
    }

    /// The number in the network of one of the shard's columns.
    fn global(&self, column: usize) -> usize {
        let (area, index) = self.locate(column);
        area.first + index
    }

    /// The block of a column, the column's number there, and the ports of that block.
    #[inline(always)]
    pub fn block(&mut self, column: usize) -> (&mut Placed, usize, Rows<'_>) {
        let placed = &mut self.blocks[self.wiring.heads[column].block as usize];
        let first = placed.columns.start;
        (placed, column - first, rows(&self.wiring, first, &self.messages))
    }

    /// The columns from `first` on that may be in one batch.
    #[inline(always)]
    pub fn batch_from(&self, first: usize) -> Range<usize> {
        let block = self.wiring.heads[first].block as usize;
        first..self.blocks[block].columns.end.min(first + self.batches[block])
    }

    /// The first of the columns that give the same results fired with `column` as fired in turn.
    #[inline(always)]
    pub fn wave_start(&self, column: usize) -> usize {
        self.waves.last_before(column + 1).unwrap_or(column)
    }

    /// The end of those columns.
    #[inline(always)]
    pub fn wave_end(&self, column: usize) -> usize {
        self.waves.first_from(column + 1).unwrap_or(column + 1)
    }

    /// Fires a batch into `written`, and calls `restless` for each column that wants to go again.
    #[inline(always)]
    pub fn fire(
        &mut self,
        columns: Range<usize>,
        written: &mut [f64],
        mut restless: impl FnMut(usize),
    ) -> Result<(), Failure> {
        match self.scope {
            None => self.fire_all(columns, written, restless),
            Some(_) => self.fire_in_scope(columns, written, &mut restless),
        }
    }

    #[inline(always)]
    fn fire_all(
        &mut self,
        columns: Range<usize>,
        written: &mut [f64],
        mut restless: impl FnMut(usize),
    ) -> Result<(), Failure> {
        self.tally.firings += columns.len() as u64;
        let placed = &mut self.blocks[self.wiring.heads[columns.start].block as usize];
        let first = placed.columns.start;
        let rows = rows(&self.wiring, first, &self.messages);
        let columns = columns.start - first..columns.end - first;
        placed.block.fire(&mut Batch::new(
            columns,
            &self.moment,
            rows,
            written,
            &mut self.reports,
        ))?;
        while let Some((column, activity)) = self.reports.pop() {
            match activity {
                Activity::Settled => {}
                Activity::Restless => restless(first + column),
                Activity::Impossible => {
                    self.tally.impossible =
                        least(self.tally.impossible, Some(self.global(first + column)));
                }
            }
        }
        Ok(())
    }

    /// Whether the run must end with this step.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.tally.impossible.is_some() || self.tally.diverged.is_some()
    }
}

fn common_width(wiring: &Wiring) -> Option<usize> {
    let width = wiring.outputs[0].slot.width();
    let mut slots =
        wiring.outputs[wiring.outputs_of(0..wiring.columns())].iter().map(|output| output.slot);
    slots
        .all(|slot| (slot.width(), slot.payload()) == (width, Payload::Distribution))
        .then_some(width)
}

#[inline(always)]
fn rows<'a>(wiring: &'a Wiring, first: usize, messages: &'a [f64]) -> Rows<'a> {
    Rows {
        heads: &wiring.heads[first..],
        inputs: &wiring.inputs,
        outputs: &wiring.outputs,
        messages,
    }
}
