//! Columns written one actor at a time.

use isocortex_kernels::{Key, Stream};
use ndarray::Array2;

use super::{
    Activity, Batch, Block, Failure, Inbox, Kind, Moment, Outbox, Owner, Settled, Site, Updates,
    Visitor,
};
use crate::{ModelError, factor::Factor, network::Pathway};

/// An actor: it owns its state and weights, reads the latest message on each port, and answers.
pub trait Column: Send + Sized + 'static {
    /// The parameters that a model file gives its area.
    type Kind: Kind;

    /// The column at `site`, at rest.
    fn new(kind: &Self::Kind, site: &Site) -> Result<Self, ModelError>;

    /// Reads the inbox and writes every output.
    fn fire(&mut self, me: Local, inbox: Inbox, outbox: Outbox) -> Activity;

    /// Its belief or activity, [`Kind::size`] numbers long.
    fn belief(&self) -> &[f64];

    /// Forgets the last sample, but not what was learned.
    fn reset(&mut self);

    /// Learns from a settled sample.
    fn learn(&mut self, _me: Local, _inbox: Inbox) {}

    /// Shows `visit` everything that it has learned, for saving or loading.
    fn weights(&mut self, _visit: &mut Visitor) {}

    /// Its weights on `link`, laid out as [`Block::link_weights`] says.
    fn link_weights(&self, _site: &Site, _link: &Pathway) -> Option<Array2<f64>> {
        None
    }

    /// One of the kind's own [variables](Kind::variables).
    fn variable(&self, _name: &str) -> Option<Vec<f64>> {
        None
    }

    /// The factors of the joint distribution that it owns, if it has probabilities.
    fn factors(&self, _site: &Site) -> Option<Vec<Factor>> {
        None
    }
}

/// What a [`Column`] knows besides its messages.
pub struct Local<'a> {
    /// The evidence or input that it is clamped to.
    pub clamp: Option<&'a [f64]>,
    /// Where training stands.
    pub moment: &'a Moment,
    /// Its own random numbers for this sample.
    pub random: &'a mut Stream,
}

/// An empty block of `C`s, for [`Kind::block`].
pub fn block_of<C: Column>() -> Box<dyn Block> {
    Box::new(Vec::<Actor<C>>::new())
}

struct Actor<C> {
    column: C,
    /// Empty when the column is not clamped.
    clamp: Vec<f64>,
    key: Key,
    random: Stream,
}

impl<C> Actor<C> {
    fn split<'a>(&'a mut self, moment: &'a Moment) -> (&'a mut C, Local<'a>) {
        let clamp = Some(&self.clamp[..]).filter(|clamp| !clamp.is_empty());
        (&mut self.column, Local { clamp, moment, random: &mut self.random })
    }
}

impl<C: Column> Block for Vec<Actor<C>> {
    fn add(&mut self, site: &Site) -> Result<(), ModelError> {
        let (column, key) = (C::new(site.kind(), site)?, site.run_key());
        self.push(Actor { column, clamp: Vec::new(), key, random: key.stream() });
        Ok(())
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        for index in batch.columns.clone() {
            let (column, me) = self[index].split(batch.moment);
            let activity = column.fire(me, batch.inbox(index), batch.outbox(index));
            batch.report(index, activity);
        }
        Ok(())
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        belief.copy_from_slice(self[column].column.belief());
    }

    fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        values.unwrap_or_default().clone_into(&mut self[column].clamp);
    }

    fn reset(&mut self, moment: &Moment) {
        for actor in self {
            actor.random = actor.key.with(moment.sample).stream();
            actor.column.reset();
        }
    }

    fn learn(&mut self, settled: &Settled, _: &mut Updates) -> Result<(), Failure> {
        for index in settled.columns.clone() {
            let (column, me) = self[index].split(settled.moment);
            column.learn(me, settled.rows.inbox(index));
        }
        Ok(())
    }

    fn weights(&mut self, owner: Owner, visit: &mut Visitor) {
        if let Owner::Column(column) = owner {
            self[column].column.weights(visit);
        }
    }

    fn link_weights(&self, column: usize, site: &Site, link: &Pathway) -> Option<Array2<f64>> {
        self[column].column.link_weights(site, link)
    }

    fn variable(&mut self, column: usize, name: &str, _: Inbox) -> Option<Vec<f64>> {
        self[column].column.variable(name)
    }

    fn factors(&self, column: usize, site: &Site) -> Option<Vec<Factor>> {
        self[column].column.factors(site)
    }
}
