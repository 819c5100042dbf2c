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
    schedule::sweep::{Sweep, Sweeping},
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

impl Sweeping for Desk {
    #[inline(always)]
    fn awake(&mut self) -> &mut Bits {
        &mut self.awake
    }
}

pub struct Worker<'a> {
    shard: &'a mut Shard,
    desk: &'a mut Desk,
    limits: &'a Limits<'a>,
    sweep: &'a mut Sweep,
    moves: Option<Vec<Move>>,
    failure: Option<Failure>,
}

impl<'a> Worker<'a> {
    pub fn new(
        shard: &'a mut Shard,
        (desk, sweep): &'a mut (Desk, Sweep),
        limits: &'a Limits,
        records: bool,
    ) -> Self {
        sweep.rewind(shard);
        Worker { sweep, shard, desk, limits, moves: records.then(Vec::new), failure: None }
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

    /// Goes on with the sweep: across a band of at `most` so many columns, or else for a stint.
    pub fn sweep_on(&mut self, most: usize) -> Progress {
        mem::swap(&mut self.shard.awake, &mut self.desk.awake);
        let fired = self.fire(most);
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

    /// Returns the number of firings, which is zero only if nothing is awake.
    fn fire(&mut self, most: usize) -> Result<usize, Failure> {
        let next = self.sweep.peek(&self.desk.awake).or_else(|| {
            self.sweep.rewind(self.shard);
            // The residual that is reported is that of the last sweep which fired.
            self.sweep.peek(&self.desk.awake).inspect(|_| self.shard.tally.residual = 0.0)
        });
        if let Some(next) = next.filter(|_| most > 0)
            && let fired @ 1.. = self.sweep.cross_band((next, most), self.shard, self.desk)?
        {
            self.record(Move::Cross);
            return Ok(fired);
        }
        self.record(Move::Fire);
        let mut fired = 0;
        while fired < STINT
            && let Some(next) = self.sweep.peek(&self.desk.awake)
        {
            fired += self.sweep.fire_wave((next, STINT - fired), self.shard, self.desk)?;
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
        let left = self.limits.budget.saturating_sub(self.limits.spent.load(Relaxed));
        self.sweep_on(left.try_into().unwrap_or(usize::MAX))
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
