//! The exchange between ranks, over MPI.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use isocortex_engine::ranks::Ranks;
use mpi::{
    Tag, Threading,
    topology::{Process, SimpleCommunicator},
    traits::{Communicator, Destination, MatchedReceiveVec, Source},
};
use sysinfo::{CpuRefreshKind, System};

use super::{Cargo, SHARE, World, refusal};
use crate::{Error, Resources, Result};

/// MPI counts in 32 bits, so a longer message goes in pieces.
const PIECE: usize = 1 << 30;
/// Whether a piece ends its message.
const MORE: Tag = 0;
const LAST: Tag = 1;
/// A rank that has waited this long naps between looks, and leaves its core to those at work.
const EAGER: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(100);

#[derive(Debug)]
struct Mpi {
    rank: usize,
    count: usize,
    /// The only thread that may call MPI.
    thread: ThreadId,
}

pub fn run<E: Cargo>(job: impl FnOnce() -> Result<(), E>) -> Result<Result<(), E>> {
    let started = mpi::initialize_with_threading(Threading::Funneled);
    let (universe, _) = started.ok_or_else(|| Error::new("MPI has been started before"))?;
    let all = universe.world();
    let (rank, count) = (all.rank() as usize, all.size() as usize);
    if count == 1 {
        return Err(refusal(
            "MPI sees only one",
            "use the `mpirun` of the MPI that this was built with, or `srun --mpi=pmix`",
        ));
    }
    let share = share_of_machine(all.split_shared(0).size() as usize);
    let ranks = Box::leak(Box::new(Mpi { rank, count, thread: thread::current().id() }));
    let joined = |world: World| {
        SHARE.get_or_init(|| Resources { world, ..share });
        job()
    };
    // After a panic, shutting MPI down would wait for ranks that are waiting for this one.
    Ok(catch_unwind(AssertUnwindSafe(|| World::run(ranks, joined)))
        .unwrap_or_else(|_| all.abort(101)))
}

/// The threads and memory for each of the `ranks` on this machine.
fn share_of_machine(ranks: usize) -> Resources {
    let allowed = thread::available_parallelism().map_or(1, usize::from);
    let cores = System::new().map_or(allowed, |mut system| {
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        system.cpus().len()
    });
    let whole = crate::resources(Some((cores / ranks).clamp(1, allowed)));
    Resources { memory_limit: whole.memory_limit.map(|bytes| bytes / ranks as u64), ..whole }
}

impl Ranks for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn count(&self) -> usize {
        self.count
    }

    fn exchange(&self, mut messages: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        assert_eq!(
            thread::current().id(),
            self.thread,
            "ranks meet on the thread that joined them"
        );
        let all = SimpleCommunicator::world();
        let mut incoming = vec![Vec::new(); self.count];
        incoming[self.rank] = std::mem::take(&mut messages[self.rank]);
        // Each starts with its next neighbour, so that no rank is called by all at once.
        let others = (1..self.count).map(|step| (self.rank + step) % self.count);
        mpi::request::scope(|scope| {
            let mut sends = Vec::new();
            for to in others.clone() {
                let (peer, mut rest) = (all.process_at_rank(to as i32), &messages[to][..]);
                while let Some(piece) = rest.split_off(..PIECE) {
                    sends.push(peer.immediate_send_with_tag(scope, piece, MORE));
                }
                sends.push(peer.immediate_send_with_tag(scope, rest, LAST));
            }
            for from in others.rev() {
                incoming[from] = receive(&all.process_at_rank(from as i32));
            }
            sends.into_iter().for_each(|send| send.wait_without_status());
        });
        incoming
    }
}

fn receive(peer: &Process) -> Vec<u8> {
    let since = Instant::now();
    let (mut message, status) = loop {
        match peer.immediate_matched_probe() {
            Some(found) => break found.matched_receive_vec(),
            None if since.elapsed() < EAGER => thread::yield_now(),
            None => thread::sleep(NAP),
        }
    };
    if status.tag() == MORE {
        message.extend(receive(peer));
    }
    message
}
