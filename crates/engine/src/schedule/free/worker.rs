//! What one thread of the `free` schedule does with its shard.

use std::{
    mem,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use isocortex_core::{actor::Failure, wiring::Post};

use super::{
    Move,
    protocol::{Progress, Work},
};
use crate::{
    bits::Bits,
    schedule::sweep::Cursor,
    shard::{Courier, Shard},
    transport::Parcel,
};

/// Firings between two looks at the channel. Recordings count on where each stint ends.
const STINT: usize = 256;

/// When all workers must halt.
pub struct Limits<'a> {
    /// The firings allowed to all together.
    pub budget: u64,
    pub spent: AtomicU64,
    pub interrupt: &'a AtomicBool,
}

/// A shard's to-do lists.
pub struct Desk {
    awake: Bits,
    /// The posts whose output has changed since it was last packed: at most one message per port.
    pending: Bits,
    /// The same posts, by receiving shard.
    unsent: Vec<Vec<u32>>,
}

impl Desk {
    pub fn new(shard: &Shard) -> Self {
        let unsent = vec![Vec::new(); shard.outgoing.len()];
        Desk { awake: Bits::default(), pending: Bits::new(shard.wiring.posts.len()), unsent }
    }
}

impl Courier for Desk {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.awake.insert(column);
    }

    #[inline(always)]
    fn post(&mut self, index: usize, posts: &[Post]) {
        if self.pending.insert(index) {
            self.unsent[posts[index].shard as usize].push(index as u32);
        }
    }
}

pub struct Worker<'a> {
    shard: &'a mut Shard,
    desk: &'a mut Desk,
    limits: &'a Limits<'a>,
    cursor: Cursor,
    group: Vec<u32>,
    moves: Option<Vec<Move>>,
    failure: Option<Failure>,
}

impl<'a> Worker<'a> {
    pub fn new(
        shard: &'a mut Shard,
        desk: &'a mut Desk,
        limits: &'a Limits,
        records: bool,
    ) -> Self {
        Worker {
            cursor: Cursor::bottom(shard),
            group: Vec::new(),
            shard,
            desk,
            limits,
            moves: records.then(Vec::new),
            failure: None,
        }
    }

    /// Returns the moves that it recorded.
    pub fn finish(self) -> Result<Vec<Move>, Failure> {
        self.desk.pending.clear();
        self.desk.unsent.iter_mut().for_each(Vec::clear);
        self.failure.map_or(Ok(self.moves.unwrap_or_default()), Err)
    }

    fn record(&mut self, made: Move) {
        if let Some(moves) = &mut self.moves {
            moves.push(made);
        }
    }

    /// Returns the number of firings, which is zero only if nothing is awake.
    fn stint(&mut self) -> Result<usize, Failure> {
        let (mut fired, mut turned) = (0, false);
        while fired < STINT {
            if self.cursor.next(self.shard, &mut self.desk.awake, STINT - fired, &mut self.group) {
                fired += self.group.len();
                self.shard.activate(&self.group, self.desk)?;
            } else if fired > 0 || mem::replace(&mut turned, true) {
                break;
            } else {
                self.cursor = Cursor::bottom(self.shard);
                // The residual that is reported is that of the last sweep which fired.
                if !self.desk.awake.is_empty() {
                    self.shard.tally.residual = 0.0;
                }
            }
        }
        Ok(fired)
    }
}

impl Work for Worker<'_> {
    fn open(&mut self, parcel: &Parcel) {
        self.record(Move::Open(parcel.from as u32));
        self.shard.unpack(parcel);
    }

    fn advance(&mut self) -> Progress {
        self.record(Move::Fire);
        mem::swap(&mut self.shard.awake, &mut self.desk.awake);
        let fired = self.stint();
        mem::swap(&mut self.shard.awake, &mut self.desk.awake);
        let Limits { budget, spent, interrupt } = self.limits;
        match fired {
            Err(failure) => {
                self.failure = Some(failure);
                Progress::Halt
            }
            Ok(0) => Progress::Idle,
            Ok(fired) => {
                let spent = spent.fetch_add(fired as u64, Relaxed) + fired as u64;
                let halts = spent >= *budget || self.shard.is_stopped() || interrupt.load(Relaxed);
                if halts { Progress::Halt } else { Progress::Busy }
            }
        }
    }

    fn has_mail(&self, to: usize) -> bool {
        !self.desk.unsent[to].is_empty()
    }

    fn pack(&mut self, to: usize, parcel: &mut Parcel) {
        self.record(Move::Pack(to as u32));
        self.shard.tally.crossed += self.desk.unsent[to].len() as u64;
        for post in self.desk.unsent[to].drain(..) {
            self.desk.pending.remove(post as usize);
            self.shard.pack(post as usize, parcel);
        }
    }
}
