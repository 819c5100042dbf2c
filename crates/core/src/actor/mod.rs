//! What a column kind implements.
//!
//! A [`Kind`] is the parameters that a model file gives an area. It makes a [`Block`], which holds
//! the state and weights of a run of columns and serves them all with one virtual call. Most kinds
//! implement [`Column`], one actor at a time, and get their block from [`block_of`]. A kind that
//! wants flat arrays or matrix products implements `Block` itself.

mod batch;
mod column;
mod group;
mod site;

use std::{any::Any, fmt::Debug};

pub use batch::{Activity, Batch, Inbox, Moment, Outbox, Rows, Settled, Updates};
pub use column::{Column, Local, block_of};
pub use group::Group;
use ndarray::{Array2, ArrayViewMutD};
pub use site::{Message, Payload, Port, Role, Route, Site};

use crate::{
    ModelError, Network,
    factor::Factor,
    model::{Size, States},
    network::{Pathway, Sheet},
};

/// A failure inside a column, such as an exception in a kind written in another language.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A kind of column, with the parameters of one area.
///
/// The paths of its errors are relative to those parameters.
pub trait Kind: Any + Debug + Send + Sync {
    /// The length of a column's belief (or activity), and of what clamps it.
    fn size(&self) -> usize;

    /// What a column sends along `route`.
    fn message(&self, route: Route) -> Result<Message, ModelError>;

    /// An empty block for the columns of `area` on one shard.
    fn block(&self, network: &Network, area: &Sheet) -> Box<dyn Block>;

    /// The states of a column, if it is a random variable whose belief is a distribution.
    fn states(&self) -> Option<&States> {
        None
    }

    /// Checks the parameters by themselves, before anything else is asked of them.
    fn check(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Checks the parameters against the area's links. This must not allocate per column.
    fn check_links(&self, _network: &Network, _area: &Sheet) -> Result<(), ModelError> {
        Ok(())
    }

    /// About how many bytes the blocks of `area` will hold.
    fn memory(&self, _network: &Network, area: &Sheet) -> f64 {
        area.count() as f64 * (self.size() as f64 * 16.0 + 128.0)
    }

    /// The damping of its messages unless the run sets one.
    fn damping(&self) -> f64 {
        0.0
    }

    /// Whether a column that is taught needs its inbox only to learn, and not to send down. A sweep
    /// may then fire it first and once, so that those below fire once too.
    fn leads(&self) -> bool {
        false
    }

    /// Whether a column only sends what it is clamped to. Training may then do that for it.
    fn relays(&self) -> bool {
        false
    }

    /// Whether the next area may join this one's block, if its kind has the same Rust type.
    /// Such a block reads each column's parameters from [`Site::kind`].
    fn pools(&self) -> bool {
        false
    }

    /// The names that [`Block::variable`] answers to.
    fn variables(&self) -> &[&str] {
        &[]
    }

    /// How its units are laid out, for pictures and measures. For a column that holds a whole
    /// image, this is the image's shape. Without it, all units are ordinary and lie on a line.
    fn unit_sheet(&self) -> Option<UnitSheet> {
        None
    }
}

/// The ordinary units of a column, as they lie on a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitSheet {
    /// The first ordinary unit. Those before it, such as an inactive one, are not on the map.
    pub first: usize,
    /// The map, which the ordinary units fill row by row.
    pub shape: Size,
}

/// Whose weights are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The private weights of this column of the block.
    Column(usize),
    /// The weights that the area's columns share. Each shard's block holds an identical copy.
    Shared,
}

/// Receives named arrays, to read or to overwrite.
pub type Visitor<'a> = dyn FnMut(&str, ArrayViewMutD<f64>) + 'a;

/// A run of columns of one kind, numbered from 0 in the order they were added.
///
/// A column's results must depend only on its own state, weights and inbox, never on which others
/// share its block or batch. That is what makes every sharding give the same bits.
pub trait Block: Any + Send {
    /// Adds the column at `site`.
    fn add(&mut self, site: &Site) -> Result<(), ModelError>;

    /// Has each column of `batch` read its inbox and write every one of its outputs.
    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure>;

    /// Fires columns that need not be neighbours. By default each run of neighbours is a batch.
    fn fire_group(&mut self, group: &mut Group) -> Result<(), Failure> {
        while let Some(mut batch) = group.take_run(|_| true) {
            self.fire(&mut batch)?;
        }
        Ok(())
    }

    /// Notes all that firing would change in the group's columns, from the first on, and returns in
    /// how many. The engine may then fire those ahead of their turn, and [`undo`](Self::undo) that
    /// if need be. It pays where a firing costs less than waiting for memory.
    fn remember(&mut self, _group: &[u32], _first: usize) -> usize {
        0
    }

    /// Puts back what was last [remembered](Self::remember) of `column`, at `place` in its group.
    fn undo(&mut self, _column: usize, _place: usize) {}

    /// The fewest columns that the engine should fire together when it can, for a block whose
    /// calls are costly or whose products gain from size.
    fn least_batch(&self) -> usize {
        1
    }

    /// Writes the column's belief as of its last firing, or its belief at rest.
    fn belief(&self, column: usize, belief: &mut [f64]);

    /// Gives a column evidence or input, or takes it away. It holds across [`reset`](Self::reset).
    fn clamp(&mut self, column: usize, values: Option<&[f64]>);

    /// Forgets the last sample, but not what was learned.
    fn reset(&mut self, moment: &Moment);

    /// Learns from a settled sample. Changes to shared weights go into `updates`.
    fn learn(&mut self, _settled: &Settled, _updates: &mut Updates) -> Result<(), Failure> {
        Ok(())
    }

    /// Applies one update to the shared weights. Every copy gets all of them, in column order.
    fn apply(&mut self, _update: &[f64], _moment: &Moment) {}

    /// Shows `visit` everything that `owner` has learned, for saving or loading.
    fn weights(&mut self, _owner: Owner, _visit: &mut Visitor) {}

    /// A copy of the whole block, where that is much quicker than handing over its weights.
    fn duplicate(&self) -> Option<Box<dyn Block>> {
        None
    }

    /// A column's weights on `link`, private or shared, if this end of the link owns them.
    ///
    /// There is a row for each of the column's [`Kind::size`] units. Along it lie the weights on
    /// each value of each connected column, in the order of the link's ports in `site.inputs`. A
    /// child that owns P(own state | parent's state) thus shows its tables transposed.
    fn link_weights(&self, _column: usize, _site: &Site, _link: &Pathway) -> Option<Array2<f64>> {
        None
    }

    /// One of the kind's own [variables](Kind::variables) for a column with this inbox.
    fn variable(&mut self, _column: usize, _name: &str, _inbox: Inbox) -> Option<Vec<f64>> {
        None
    }

    /// The factors of the joint distribution that a column owns, if the kind has probabilities.
    fn factors(&self, _column: usize, _site: &Site) -> Option<Vec<Factor>> {
        None
    }
}
