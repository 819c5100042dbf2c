//! A thread per shard, each sweeping its own columns with no barrier.
//!
//! A shard's work is a function of the order in which it opens parcels, fires and packs. Writing
//! that order down is enough to repeat a run bit for bit.

mod protocol;
mod worker;

use std::{
    collections::VecDeque,
    iter::zip,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering},
};

use crossbeam_channel::{Receiver, Sender};
use protocol::{Line, Note, Work};
use serde::{Deserialize, Serialize};
use worker::{Desk, Limits, Worker};

use super::{Scheduler, Step, refresh_mailboxes, sweep::Sweep};
use crate::{Error, shard::Shard, transport::Parcel};

/// One thing that a shard's thread did. Files store it as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub enum Move {
    /// It opened the next parcel from this shard.
    Open(u32),
    /// It fired the next few columns of its sweep.
    Fire,
    /// It fired the rest of a band of a sheet.
    Cross,
    /// It sent its pending messages to this shard.
    Pack(u32),
}

impl From<Move> for u32 {
    fn from(made: Move) -> u32 {
        match made {
            Move::Fire => 0,
            Move::Cross => u32::MAX,
            Move::Open(shard) => 2 * shard + 1,
            Move::Pack(shard) => 2 * shard + 2,
        }
    }
}

impl From<u32> for Move {
    fn from(number: u32) -> Move {
        match number {
            0 => Move::Fire,
            u32::MAX => Move::Cross,
            _ if number % 2 == 1 => Move::Open(number / 2),
            _ => Move::Pack(number / 2 - 1),
        }
    }
}

/// The order of events in a `free` run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// For each stretch between stimuli, the moves of each shard.
    pub stretches: VecDeque<Vec<Vec<Move>>>,
}

impl Recording {
    /// The number of shards that it was made on.
    pub fn shards(&self) -> usize {
        self.stretches.front().map_or(1, Vec::len)
    }
}

pub struct Free {
    desks: Vec<(Desk, Sweep)>,
    pub recording: Option<Recording>,
    /// Whether the recording is being followed, and not made.
    pub replaying: bool,
}

impl Free {
    pub fn new(shards: &[Shard]) -> Self {
        let desks = shards.iter().map(|shard| (Desk::new(shard), Sweep::new(shard))).collect();
        Free { desks, recording: None, replaying: false }
    }
}

impl Scheduler for Free {
    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error> {
        let columns = shards[0].network.columns() as u64;
        let budget = (step.horizon - step.now).saturating_mul(columns);
        let limits = Limits { budget, spent: AtomicU64::new(0), interrupt: step.interrupt };
        let records = self.recording.is_some() && !self.replaying;
        let pairs = zip(&mut *shards, &mut self.desks);
        let mut workers: Vec<_> =
            pairs.map(|(shard, desk)| Worker::new(shard, desk, &limits, records)).collect();
        let followed = match &mut self.recording {
            Some(recording) if self.replaying => {
                recording.stretches.pop_front().is_some_and(|moves| follow(&mut workers, &moves))
            }
            _ => {
                race(&mut workers);
                true
            }
        };
        let results: Vec<_> = workers.into_iter().map(Worker::finish).collect();
        let moves = results.into_iter().collect::<Result<Vec<_>, _>>()?;
        if !followed {
            return Err(Error::ForeignRecording);
        }
        if let Some(recording) = self.recording.as_mut().filter(|_| records) {
            recording.stretches.push_back(moves);
        }
        // After a halt this delivers what was still on its way. Otherwise it is the audit.
        refresh_mailboxes(shards, step.transport);
        shards.iter_mut().for_each(|shard| shard.tally.busy = !shard.awake.is_empty());
        Ok(())
    }
}

struct Threaded<'a> {
    channels: &'a [(Sender<Note>, Receiver<Note>)],
    me: usize,
    counter: &'a AtomicUsize,
}

impl Line for Threaded<'_> {
    fn send(&self, to: usize, note: Note) {
        self.channels[to].0.send(note).expect("channels outlive their workers");
    }

    fn try_receive(&self) -> Option<Note> {
        self.channels[self.me].1.try_recv().ok()
    }

    fn receive(&self) -> Note {
        self.channels[self.me].1.recv().unwrap_or(Note::Stop)
    }

    fn raise(&self) {
        self.counter.fetch_add(1, Ordering::SeqCst);
    }

    fn lower(&self) -> bool {
        self.counter.fetch_sub(1, Ordering::SeqCst) == 1
    }
}

/// Workers block on their channels, which would starve a shared pool; so each gets its own thread.
fn race(workers: &mut [Worker]) {
    let count = workers.len();
    let channels: Vec<_> = (0..count).map(|_| crossbeam_channel::unbounded()).collect();
    let counter = AtomicUsize::new(count);
    let serve = |(me, worker): (usize, &mut Worker)| {
        protocol::serve(
            me,
            count,
            &Threaded { channels: &channels, me, counter: &counter },
            worker,
        );
    };
    std::thread::scope(|scope| {
        let mut workers = workers.iter_mut().enumerate();
        let own = workers.next();
        workers.for_each(|worker| _ = scope.spawn(move || serve(worker)));
        own.map(serve);
    });
}

/// Makes the recorded moves on one thread. Returns whether all of them could be made.
fn follow(workers: &mut [Worker], moves: &[Vec<Move>]) -> bool {
    let count = workers.len();
    let mut queues = vec![VecDeque::new(); count * count];
    let mut left: Vec<_> = moves.iter().map(Vec::as_slice).collect();
    let mut progressed = moves.len() == count;
    while std::mem::take(&mut progressed) {
        for (me, (worker, left)) in zip(&mut *workers, &mut left).enumerate() {
            while let Some(&next) = left.first() {
                match next {
                    Move::Open(other) | Move::Pack(other) if other as usize >= count => {
                        return false;
                    }
                    Move::Open(from) => match queues[from as usize * count + me].pop_front() {
                        Some(parcel) => worker.open(&parcel),
                        None => break,
                    },
                    Move::Fire => _ = worker.sweep_on(0),
                    Move::Cross => _ = worker.sweep_on(usize::MAX),
                    Move::Pack(to) => {
                        let mut parcel = Parcel { from: me, ..Parcel::default() };
                        worker.pack(to as usize, &mut parcel);
                        queues[me * count + to as usize].push_back(parcel);
                    }
                }
                (*left, progressed) = (&left[1..], true);
            }
        }
    }
    moves.len() == count && left.iter().all(|moves| moves.is_empty())
}
