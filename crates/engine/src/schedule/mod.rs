//! Who fires when, and what happens to messages on the way.

mod ahead;
mod bands;
mod free;
mod random;
mod residual;
mod sweep;
mod sync;
mod timed;

use std::sync::atomic::AtomicBool;

pub use free::{Free, Move, Recording};
use isocortex_core::model::Schedule;
use parking_lot::Mutex;

use crate::{Error, Transport, shard::Shard};

/// What a step may use, and how far it may go.
pub struct Step<'a> {
    pub transport: &'a dyn Transport,
    pub interrupt: &'a AtomicBool,
    /// The rounds done so far, or under `timed` the first tick of the step.
    pub now: u64,
    /// The round or tick before which the step must end.
    pub horizon: u64,
    /// Whether lost messages are sent again.
    pub resend: bool,
}

/// A schedule at work on the shards of one process.
pub trait Scheduler: std::any::Any + Send {
    /// Forgets the last sample.
    fn begin(&mut self) {}

    /// Does one round; or all ticks up to the horizon; or, with no barrier, all rounds up to it.
    /// It leaves each shard's tally saying whether the shard is busy.
    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error>;

    /// [Softens](crate::shard::soften) the messages that are on their way.
    fn soften(&mut self, _shards: &[Shard]) {}
}

pub fn scheduler(schedule: Schedule, shards: &[Shard]) -> Box<dyn Scheduler> {
    match schedule {
        Schedule::Sync => Box::new(sync::Synchronous::new(shards)),
        Schedule::Sweep => Box::new(sweep::Sweep::new(&shards[0])),
        Schedule::Random => Box::new(random::Random::new(&shards[0])),
        Schedule::Residual => Box::new(residual::Residual::new(&shards[0])),
        Schedule::Timed => Box::new(timed::Timed::new(shards)),
        Schedule::Free => Box::new(Free::new(shards)),
    }
}

/// Does `work` on each item, in parallel if asked. The caller's thread takes a share, which spares
/// waking one more. Of several errors it returns the first item's.
pub fn each<T: Send, E: Send>(
    items: impl Iterator<Item = T>,
    parallel: bool,
    work: impl Fn(T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    if !parallel || items.size_hint().1 == Some(1) {
        return { items }.try_for_each(work);
    }
    let failures = Mutex::new(Vec::new());
    let attempt = |(index, item)| {
        if let Err(error) = work(item) {
            failures.lock().push((index, error));
        }
    };
    rayon::in_place_scope(|scope| {
        let mut items = items.enumerate();
        let own = items.next();
        items.for_each(|item| scope.spawn(|_| attempt(item)));
        own.map(attempt);
    });
    failures
        .into_inner()
        .into_iter()
        .min_by_key(|&(index, _)| index)
        .map_or(Ok(()), |(_, error)| Err(error))
}

/// Makes every mailbox equal to its sender's output, with no loss, and wakes the columns whose
/// input was stale.
pub fn refresh_mailboxes(shards: &mut [Shard], transport: &dyn Transport) {
    let parallel = has_much_mail(shards);
    let Ok(()) = each::<_, std::convert::Infallible>(shards.iter_mut(), parallel, |shard| {
        shard.post_all(transport);
        Ok(())
    });
    collect_mail(shards, transport);
}

/// Puts all that has been sent into the mailboxes.
fn collect_mail(shards: &mut [Shard], transport: &dyn Transport) {
    transport.flush();
    let parallel = has_much_mail(shards);
    let Ok(()) = each::<_, std::convert::Infallible>(shards.iter_mut(), parallel, |shard| {
        shard.collect(transport, Shard::unpack);
        Ok(())
    });
}

/// Whether filling the mailboxes takes longer than waking threads to do it.
fn has_much_mail(shards: &[Shard]) -> bool {
    let wiring = &shards[0].wiring;
    wiring.len - wiring.values_of(0..wiring.columns()).end > 1 << 14
}
