//! Several processes, called ranks, that run one job together.
//!
//! Every rank runs the same code on its own columns, and they meet in one operation: an
//! [exchange](Ranks::exchange). A rank that leaves the job says so in a last exchange, which meets
//! whichever exchange the others come to next, and they leave too. So code may fail on one rank
//! alone and no other is left waiting. Any other branch must go the same way on all of them.

mod portion;
mod spread;

use std::{
    fmt::Debug,
    iter::zip,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use isocortex_core::{ModelError, Network, Path, model::Schedule};
pub use portion::Portion;
use serde::{Serialize, de::DeserializeOwned};
pub(crate) use spread::Spread;

/// The last byte of each message: whether its sender stays in the job.
const STAYING: u8 = 0;
const LEAVING: u8 = 1;

/// Carries bytes between the ranks of a job, as MPI does.
pub trait Ranks: Debug + Send + Sync {
    /// The number of this rank.
    fn rank(&self) -> usize;

    /// How many ranks there are.
    fn count(&self) -> usize;

    /// Gives each rank, this one included, its message, and waits for one from each.
    fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Vec<Vec<u8>>;
}

/// What can travel between ranks. Numbers keep their bits.
pub trait Cargo: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Cargo for T {}

/// The ranks that share a job: by default, this process alone.
///
/// All ranks must call the methods that take or give [`Cargo`] in the same order.
#[derive(Clone, Copy, Debug, Default)]
pub struct World(Option<&'static dyn Ranks>);

/// Unwinds the ranks that were still at work. It holds the last message of each rank.
struct Over(Vec<Vec<u8>>);

impl World {
    /// Does `job` as one of `ranks`. If any rank fails, or the leader ends, the job is unwound on
    /// the others. All then return the same: the error of the lowest rank that has one.
    ///
    /// # Panics
    /// If another rank than the leader ends well while some still need it.
    pub fn run<E: Cargo>(
        ranks: &'static dyn Ranks,
        job: impl FnOnce(World) -> Result<(), E>,
    ) -> Result<(), E> {
        let world = World(Some(ranks).filter(|ranks| ranks.count() > 1));
        let last = match catch_unwind(AssertUnwindSafe(|| job(world))) {
            Ok(ended) => ranks.exchange(vec![append(&(ended, LEAVING), Vec::new()); ranks.count()]),
            Err(cause) => cause.downcast::<Over>().unwrap_or_else(|cause| resume_unwind(cause)).0,
        };
        let left = || last.iter().filter(|message| is_leaving(message));
        left().try_for_each(|message| decode::<Result<(), E>>(message).0)?;
        assert!(is_leaving(&last[0]), "a rank has left a job that still needs it");
        Ok(())
    }

    /// The number of this rank.
    #[inline]
    pub fn rank(self) -> usize {
        self.0.map_or(0, Ranks::rank)
    }

    /// How many ranks there are.
    #[inline]
    pub fn count(self) -> usize {
        self.0.map_or(1, Ranks::count)
    }

    /// Whether there is no other rank.
    #[inline]
    pub fn is_alone(self) -> bool {
        self.0.is_none()
    }

    /// Whether this is rank 0, which alone writes files and reports.
    pub fn leads(self) -> bool {
        self.rank() == 0
    }

    /// Gives each rank the value that is `made` for it, and returns what each has made for this one.
    pub fn swap<T: Cargo>(self, mut made: impl FnMut(usize) -> T) -> Vec<T> {
        if self.is_alone() {
            return vec![made(0)];
        }
        let outgoing = (0..self.count()).map(|rank| append(&made(rank), Vec::new())).collect();
        self.exchange(outgoing).iter().map(|message| decode(message).0).collect()
    }

    /// The value of each rank.
    pub fn gather<T: Cargo>(self, own: T) -> Vec<T> {
        if self.is_alone() {
            return vec![own];
        }
        let outgoing = vec![append(&own, Vec::new()); self.count()];
        self.exchange(outgoing).iter().map(|message| decode(message).0).collect()
    }

    /// What rank `from` makes. No other calls `make`.
    #[inline]
    pub fn broadcast<T: Cargo>(self, from: usize, make: impl FnOnce() -> T) -> T {
        if self.is_alone() {
            return make();
        }
        let mut made = self.gather((self.rank() == from).then(make));
        made.swap_remove(from).expect("all ranks name the same sender")
    }

    /// Whether something holds on every rank.
    #[inline]
    pub fn all(self, holds: bool) -> bool {
        if self.is_alone() { holds } else { !self.gather(holds).contains(&false) }
    }

    /// Requires that `network` has a schedule that these ranks can share.
    pub fn admit(self, network: &Network) -> Result<(), ModelError> {
        if self.is_alone() { Ok(()) } else { require_shared_schedule(network) }
    }

    fn exchange(self, mut outgoing: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let Some(ranks) = self.0 else { return outgoing };
        outgoing.iter_mut().for_each(|message| message.push(STAYING));
        let mut incoming = ranks.exchange(outgoing);
        if incoming.iter().any(|message| is_leaving(message)) {
            resume_unwind(Box::new(Over(incoming)));
        }
        incoming.iter_mut().for_each(|message| _ = message.pop());
        incoming
    }

    /// Requires that all ranks have the same `digest` of `what` they have read.
    pub fn agree(self, what: &str, digest: u64) -> Result<(), ModelError> {
        let digests = self.gather(digest);
        match zip(0.., &digests).find(|(_, digest)| **digest != digests[0]) {
            None => Ok(()),
            Some((rank, _)) => {
                Err(ModelError::new(format!("ranks 0 and {rank} have not read the same {what}"))
                    .help("keep the files on a file system that all machines share"))
            }
        }
    }
}

fn require_shared_schedule(network: &Network) -> Result<(), ModelError> {
    let schedule = network.settings().schedule;
    let reason = match schedule {
        Schedule::Sync | Schedule::Timed => return Ok(()),
        Schedule::Free => "its workers agree on when to stop through shared memory",
        _ => "it fires one column after another",
    };
    let message = format!("`{schedule}` cannot run over several ranks, since {reason}");
    Err(Path::of("run").field("schedule").error(message).help("use `sync` or `timed`"))
}

fn is_leaving(message: &[u8]) -> bool {
    message.last() == Some(&LEAVING)
}

fn append(value: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("cargo knows its lengths")
}

/// The first value in `bytes`, and the bytes after it.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> (T, &[u8]) {
    postcard::take_from_bytes(bytes).expect("all ranks are one program, at the same step")
}
