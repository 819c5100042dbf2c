//! A worker's share of the columns and their messages. All schedules fire and commit through it.

mod commit;
mod compare;
mod draft;
mod mail;
mod round;
mod scope;
mod state;

use std::{ops::Range, sync::Arc};

pub use commit::Courier;
pub use draft::Draft;
use isocortex_core::{
    ModelError, Network,
    actor::{Activity, Failure, Group, Moment, Payload, Rows, Site},
    factor::Factor,
    model::Schedule,
    network::Sheet,
    wiring::{Delivery, Ends, Partition, Placed, Wiring},
};
use isocortex_kernels::memory;
pub use scope::Scope;
pub use state::soften;

use crate::{Tally, bits::Bits, transport::Parcel};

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

/// The most that a block fires at once.
struct Extent {
    columns: usize,
    /// The most outputs and numbers of any one column.
    outputs: usize,
    numbers: usize,
}

/// Aligned, since neighbours in a list belong to different threads and must share no cache line.
#[repr(align(128))]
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
    /// Room for the columns that are firing, and for what they write and report.
    group: Vec<u32>,
    draft: Option<Box<Draft>>,
    reports: Vec<(usize, Activity)>,
    pub tolerance: f64,
    /// The width of every output, if all are distributions of one width with one reader each.
    /// Outputs and readers are then found by arithmetic.
    regular_width: Option<usize>,
    /// Whether messages are long and too many for the cache, so that a group fetches them first.
    is_bulky: bool,
    /// By lane; empty while no lane is damped or silent.
    treatments: Vec<Treatment>,
    /// Where runs of equal resting values stop in `messages`.
    rest: Vec<(usize, f64)>,
    /// By block.
    batches: Vec<Extent>,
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
            messages: memory::zeros(wiring.len + draft::SPARE),
            awake: Bits::new(wiring.columns()),
            disturbed: false,
            scope: None,
            moment: Moment::default(),
            tally: Tally::default(),
            meter: None,
            outgoing: vec![Parcel::default(); partition.shards()],
            group: Vec::new(),
            draft: None,
            reports: Vec::new(),
            tolerance: network.settings().tolerance,
            regular_width: regular_width(&wiring),
            is_bulky: is_bulky(&wiring),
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
            self.batches.push(Extent {
                columns: count,
                outputs: most(Wiring::outputs_of),
                numbers: widest,
            });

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

    /// Room for a batch of any block, or for `most` columns if that is less.
    #[cold]
    pub fn new_draft(&self, most: usize) -> Draft {
        let mut draft = Draft::default();
        for &Extent { columns, outputs, numbers } in &self.batches {
            draft.reserve(columns.min(most), outputs, numbers);
        }
        draft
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

    /// The factors that a column declares.
    pub fn factors(&self, column: usize, site: &Site) -> Result<Vec<Factor>, ModelError> {
        let placed = &self.blocks[self.wiring.heads[column].block as usize];
        let undeclared =
            || site.area.path().error(format!("`{}` declares no factors", site.area.name));
        placed.block.factors(column - placed.columns.start, site).ok_or_else(undeclared)
    }

    /// The most columns of this one's block that fire at once.
    #[inline(always)]
    pub fn batch_size(&self, column: usize) -> usize {
        self.batches[self.wiring.heads[column].block as usize].columns
    }

    /// The end of a column's block.
    #[inline(always)]
    pub fn block_end(&self, column: usize) -> usize {
        self.blocks[self.wiring.heads[column].block as usize].columns.end
    }

    /// The columns from `first` on that may be in one batch.
    #[inline(always)]
    fn batch_from(&self, first: usize) -> Range<usize> {
        first..self.block_end(first).min(first + self.batch_size(first))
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

    /// How many waves start among some columns.
    pub fn count_waves(&self, columns: Range<usize>) -> usize {
        self.waves.count(columns)
    }

    /// Whether all outputs are short and alike, so that a firing costs less than a wait for memory.
    pub fn is_narrow(&self) -> bool {
        self.regular_width.is_some_and(|width| width <= 4)
    }

    /// Starts to fetch the ports and outputs of scattered columns, or those `ahead` ports further on.
    pub fn prefetch(&self, columns: &[u32], ahead: isize) {
        let (wiring, width) = (&self.wiring, self.regular_width.unwrap_or(2) as isize);
        let past = |place: u32, by: isize| (place as usize).wrapping_add_signed(by);
        for &column in columns {
            let head = wiring.heads[column as usize];
            memory::prefetch(&wiring.inputs, past(head.input, ahead));
            memory::prefetch(&self.messages, past(head.offset, width * ahead));
            memory::prefetch(&self.messages, past(head.offset, width * (ahead + 4) - 1));
            memory::prefetch(&wiring.readers, past(head.output, ahead));
            if ahead != 0 {
                memory::prefetch(&wiring.heads, past(column, ahead / 2));
            }
        }
    }

    /// Starts to fetch long messages that a column, which need not exist, will soon read or replace.
    #[inline(always)]
    pub fn expect(&self, column: usize) {
        if self.is_bulky && column < self.wiring.columns() {
            rows(&self.wiring, 0, &self.messages)
                .inbox(column)
                .iter()
                .for_each(memory::prefetch_all);
            memory::prefetch_all(&self.messages[self.wiring.values_of(column..column + 1)]);
        }
    }

    /// Fires columns of one block into `values`, and fills the empty `reports`.
    #[inline(always)]
    fn fire(
        &mut self,
        columns: &[u32],
        values: &mut [f64],
        reports: &mut Vec<(usize, Activity)>,
    ) -> Result<(), Failure> {
        let placed = &mut self.blocks[self.wiring.heads[columns[0] as usize].block as usize];
        let (first, moment) = (placed.columns.start, &self.moment);
        let rows = rows(&self.wiring, first, &self.messages);
        if self.is_bulky {
            let inboxes = columns.iter().map(|&column| rows.inbox(column as usize - first));
            inboxes.for_each(|inbox| inbox.iter().for_each(memory::prefetch_all));
        }
        let fired =
            placed.block.fire_group(&mut Group { columns, first, moment, rows, values, reports });
        reports.iter_mut().for_each(|(column, _)| *column += first);
        fired.inspect_err(|_| reports.clear())
    }

    /// Whether the run must end with this step.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.tally.impossible.is_some() || self.tally.diverged.is_some()
    }
}

fn regular_width(wiring: &Wiring) -> Option<usize> {
    let width = wiring.outputs[0].slot.width();
    let is_regular = |output: usize| {
        let slot = wiring.outputs[output].slot;
        (slot.width(), slot.payload(), wiring.readers_of(output).len())
            == (width, Payload::Distribution, 1)
    };
    wiring.outputs_of(0..wiring.columns()).all(is_regular).then_some(width)
}

fn is_bulky(wiring: &Wiring) -> bool {
    const CACHED: usize = (8 << 20) / size_of::<f64>();
    let outputs = &wiring.outputs[wiring.outputs_of(0..wiring.columns())];
    wiring.len > CACHED.max(8 * wiring.inputs.len())
        && outputs.iter().all(|output| output.slot.payload() == Payload::Distribution)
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
