//! A worker's share of the columns and their messages. All schedules fire and commit through it.

mod commit;
mod mail;
mod scope;
mod state;

use std::{ops::Range, sync::Arc};

pub use commit::Courier;
use isocortex_core::{
    ModelError, Network,
    actor::{Activity, Batch, Failure, Moment, Rows},
    model::Schedule,
    network::Sheet,
    wiring::{Ends, Partition, Placed, Wiring},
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
    reports: Vec<(usize, Activity)>,
    pub tolerance: f64,
    /// By lane; empty while no lane is damped or silent.
    treatments: Vec<Treatment>,
    /// Where runs of equal resting values stop in `messages`.
    rest: Vec<(usize, f64)>,
    /// By block: how many columns make a batch, and whether none of them reads another.
    batches: Vec<(usize, bool)>,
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
            messages: vec![0.0; wiring.len],
            awake: Bits::new(wiring.columns()),
            disturbed: false,
            scope: None,
            moment: Moment::default(),
            tally: Tally::default(),
            meter: None,
            outgoing: vec![Parcel::default(); partition.shards()],
            fresh: Vec::new(),
            reports: Vec::new(),
            tolerance: network.settings().tolerance,
            treatments: Vec::new(),
            rest: state::resting_runs(&wiring),
            batches: Vec::new(),
            areas: network.order().iter().copied().filter(here).collect(),
            clamped: Bits::new(wiring.columns()),
            wiring,
            blocks,
        };
        for placed in &shard.blocks {
            let written = |column| shard.wiring.values_of(column..column + 1).len();
            let widest = placed.columns.clone().map(written).max().unwrap_or(0).max(1);
            let count =
                (BATCH / widest).max(placed.block.least_batch()).clamp(1, placed.columns.len());
            let (area, _) = shard.locate(placed.columns.start);
            let one_area = shard.wiring.spans[area.id].columns() == placed.columns;
            let recurrent =
                || network.pathways_from(area).iter().any(|link| link.target == area.id);
            let batch = (count, one_area && !recurrent());
            shard.fresh.resize(shard.fresh.len().max(count * widest), 0.0);
            shard.batches.push(batch);
        }
        shard.heal();
        Ok(shard)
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

    /// The columns that may be in one batch with `column`, reaching up from it or else down.
    #[inline(always)]
    pub fn batch_from(&self, column: usize, rising: bool) -> Range<usize> {
        let block = self.wiring.heads[column].block as usize;
        let (columns, count) = (&self.blocks[block].columns, self.batches[block].0);
        match rising {
            true => column..columns.end.min(column + count),
            false => columns.start.max((column + 1).saturating_sub(count))..column + 1,
        }
    }

    /// Whether `column` and the rest of its block give the same results together as in turn.
    #[inline(always)]
    pub fn is_independent(&self, column: usize) -> bool {
        self.batches[self.wiring.heads[column].block as usize].1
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

#[inline(always)]
fn rows<'a>(wiring: &'a Wiring, first: usize, messages: &'a [f64]) -> Rows<'a> {
    Rows {
        heads: &wiring.heads[first..],
        inputs: &wiring.inputs,
        outputs: &wiring.outputs,
        messages,
    }
}
