//! Model time: messages take ticks to arrive and may be lost, and each area has a clock.
//!
//! Every input has its own mailbox and every delay is at least one tick, so the columns of one tick
//! cannot see each other, and shards need to meet only once per shortest delay.

use std::{iter::zip, mem};

use isocortex_core::{
    actor::Failure,
    model::{Clock, Wire},
    wiring::{Mailbox, Post},
};
use isocortex_kernels::{Key, vector};

use super::{Scheduler, Step, calendar::Calendar, each};
use crate::{
    Error,
    bits::{Bits, SparseBits},
    shard::{Courier, Shard, soften},
    transport::{Letter, Parcel},
};

/// A Poisson clock waits at most this many mean periods; it would wait longer once in 10⁷ times.
const LONGEST_WAIT: f64 = 16.0;
/// Fewer messages than this in a step are not worth waking threads for.
const PARALLEL_LOAD: u64 = 4000;

/// A shard's messages to itself are filed in piles of this many, while they are in cache.
const PILE: usize = 256;

pub struct Timed {
    offices: Vec<Office>,
    /// The messages of the last step, as a guess at the next.
    load: u64,
}

/// The timekeeping of one shard.
struct Office {
    shard: usize,
    calendar: Calendar,
    /// By lane.
    wires: Vec<Wire>,
    /// The first column and the clock of each area, and its randomness; empty if all fire on input.
    clocks: Vec<(usize, Clock, Key, usize)>,
    /// All mailboxes, each with the highest sequence number that it has taken.
    mailboxes: Vec<(Mailbox, u32)>,
    /// Where each shard's mailboxes start among them.
    first_mailbox: Vec<u32>,
    /// The last sequence number of each post.
    sequences: Vec<u32>,
    /// The columns that are in the calendar.
    booked: Bits,
    /// The columns that fire at this tick.
    due: SparseBits,
    outgoing: Vec<Parcel>,
    now: u64,
    sample: u64,
    resend: bool,
    lost: u64,
    crossed: u64,
    in_flight: u64,
}

impl Timed {
    pub fn new(shards: &[Shard]) -> Self {
        Timed { offices: shards.iter().map(Office::new).collect(), load: u64::MAX }
    }
}

impl Scheduler for Timed {
    fn begin(&mut self) {
        for office in &mut self.offices {
            office.calendar.clear();
            office.booked.clear();
            office.due.clear();
            office.sequences.fill(0);
            office.mailboxes.iter_mut().for_each(|(_, sequence)| *sequence = 0);
            office.in_flight = 0;
        }
    }

    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error> {
        let parallel = self.load >= PARALLEL_LOAD;
        let ran = each(zip(&mut *shards, &mut self.offices), parallel, |(shard, office)| {
            mem::swap(&mut shard.outgoing, &mut office.outgoing);
            let ran = office.run(shard, step);
            mem::swap(&mut shard.outgoing, &mut office.outgoing);
            shard.dispatch(step.transport);
            ran
        });
        step.transport.flush();
        self.load = shards.iter().map(|shard| shard.tally.messages).sum();
        let parallel =
            shards.iter().map(|shard| shard.tally.crossed).sum::<u64>() >= 4 * PARALLEL_LOAD;
        each::<_, Error>(zip(shards, &mut self.offices), parallel, |(shard, office)| {
            shard.collect(step.transport, |_, parcel| office.file(parcel));
            shard.tally.next_tick = office.calendar.next(step.horizon);
            shard.tally.busy = shard.tally.next_tick.is_some();
            shard.tally.in_flight = office.in_flight;
            Ok(())
        })?;
        Ok(ran?)
    }

    fn soften(&mut self, _: &[Shard]) {
        for Office { calendar, mailboxes, .. } in &mut self.offices {
            for bucket in calendar.buckets() {
                let mut values = &mut bucket.mail.values[..];
                for letter in &bucket.mail.letters {
                    let slot = mailboxes[letter.address as usize].0.slot;
                    values.split_off_mut(..slot.width()).map(|message| soften(slot, message));
                }
            }
        }
    }
}

/// The ticks after which a sender, having had no receipt, sends again.
fn patience(wire: &Wire) -> u64 {
    2 * u64::from(wire.delay) + u64::from(wire.jitter)
}

impl Office {
    fn new(shard: &Shard) -> Self {
        let (network, wiring) = (&shard.network, &shard.wiring);
        let mut wires = vec![Wire::default(); 2 * network.pathways().len()];
        network.lanes().for_each(|lane| wires[lane.id] = lane.wire);
        let mut clocks = Vec::new();
        if network.areas().iter().any(|area| area.clock != Clock::OnInput) {
            let areas =
                network.order().iter().map(|&area| (&network.areas()[area], &wiring.spans[area]));
            clocks.extend(areas.map(|(area, span)| {
                (span.first, area.clock, area.run_key.named("clock"), span.indices.start)
            }));
        }
        let longest_wait = |&(_, clock, ..): &(usize, Clock, Key, usize)| match clock {
            Clock::OnInput => 1,
            Clock::Periodic(period) => period.into(),
            Clock::Poisson(rate) => (LONGEST_WAIT / rate) as u64 + 1,
        };
        let reach = wires.iter().map(patience).chain(clocks.iter().map(longest_wait)).max();
        let counts = wiring.mailboxes.iter().map(|mailboxes| mailboxes.len() as u32);
        Office {
            shard: shard.id,
            calendar: Calendar::new(reach.unwrap_or(1)),
            wires,
            clocks,
            mailboxes: wiring.mailboxes.iter().flatten().map(|&mailbox| (mailbox, 0)).collect(),
            first_mailbox: counts
                .scan(0, |total, count| Some(mem::replace(total, *total + count)))
                .collect(),
            sequences: vec![0; wiring.posts.len()],
            booked: Bits::new(wiring.columns()),
            due: SparseBits::new(wiring.columns()),
            outgoing: Vec::new(),
            now: 0,
            sample: 0,
            resend: true,
            lost: 0,
            crossed: 0,
            in_flight: 0,
        }
    }

    fn run(&mut self, shard: &mut Shard, step: &Step) -> Result<(), Failure> {
        (self.now, self.sample, self.resend) = (step.now, shard.moment.sample, step.resend);
        if mem::take(&mut shard.disturbed) {
            shard.awake.drain(|column| self.book(column, step.now));
        }
        while let Some(tick) = self.calendar.next(self.now).filter(|&tick| tick < step.horizon) {
            self.now = tick;
            shard.tally.last_tick = tick;
            self.tick(shard)?;
        }
        shard.tally.lost += mem::take(&mut self.lost);
        shard.tally.crossed += mem::take(&mut self.crossed);
        Ok(())
    }

    fn tick(&mut self, shard: &mut Shard) -> Result<(), Failure> {
        let Some(mut bucket) = self.calendar.take(self.now) else { return Ok(()) };
        let mut values = &bucket.mail.values[..];
        self.in_flight -= bucket.mail.letters.len() as u64;
        for letter in &bucket.mail.letters {
            let (Mailbox { slot, column }, newest) = &mut self.mailboxes[letter.address as usize];
            let (slot, column) = (*slot, *column);
            let message;
            (message, values) = values.split_at(slot.width());
            if letter.sequence.wrapping_sub(*newest).cast_signed() > 0 {
                *newest = letter.sequence;
                vector::copy(&mut shard.messages[slot.range()], message);
                if self.clocks.is_empty() {
                    self.due.insert(column as usize);
                } else if self.booked.insert(column as usize) {
                    match self.strike(column as usize, self.now) {
                        tick if tick == self.now => bucket.firings.push(column),
                        tick => self.calendar.at(tick).firings.push(column),
                    }
                }
            }
        }
        for &(index, sequence) in &bucket.retries {
            if self.sequences[index as usize] == sequence {
                let post = &shard.wiring.posts[index as usize];
                let output = &shard.wiring.outputs[post.output as usize];
                self.post(index as usize, post, output.lane, &shard.messages[output.slot.range()]);
                shard.tally.messages += 1;
            }
        }
        for &column in &bucket.firings {
            self.booked.remove(column as usize);
            self.due.insert(column as usize);
        }
        self.calendar.recycle(bucket);
        // In order, so that neighbours fire as a batch and memory is read from end to end.
        self.due.sort();
        while let Some(columns) = self.due.take_run(|first| shard.batch_from(first).end) {
            shard.activate(columns, self)?;
            if self.outgoing[self.shard].letters.len() >= PILE {
                self.file_own();
            }
        }
        self.file_own();
        Ok(())
    }

    fn file_own(&mut self) {
        let mut own = Parcel { from: self.shard, ..mem::take(&mut self.outgoing[self.shard]) };
        self.file(&own);
        own.clear();
        self.outgoing[self.shard] = own;
    }

    /// The first tick from `earliest` on at which a column's clock strikes.
    #[inline(always)]
    fn strike(&self, column: usize, earliest: u64) -> u64 {
        let area = self.clocks.partition_point(|&(first, ..)| first <= column).checked_sub(1);
        match area.map(|area| self.clocks[area]) {
            None | Some((_, Clock::OnInput, ..)) => earliest,
            Some((_, Clock::Periodic(period), ..)) => earliest.next_multiple_of(period.into()),
            Some((first, Clock::Poisson(rate), key, first_index)) => {
                let key = key
                    .with((first_index + column - first) as u64)
                    .with(self.sample)
                    .with(earliest);
                let wait = (1.0 - key.uniform()).ln() / (1.0 - rate).ln();
                earliest + wait.min(LONGEST_WAIT / rate) as u64
            }
        }
    }

    #[inline(always)]
    fn book(&mut self, column: usize, earliest: u64) {
        if self.booked.insert(column) {
            self.calendar.at(self.strike(column, earliest)).firings.push(column as u32);
        }
    }

    /// Enters a parcel's messages in the calendar.
    fn file(&mut self, parcel: &Parcel) {
        let (mut values, first_mailbox) = (&parcel.values[..], self.first_mailbox[parcel.from]);
        self.in_flight += parcel.letters.len() as u64;
        for letter in &parcel.letters {
            let address = first_mailbox + letter.address;
            let message;
            (message, values) = values.split_at(self.mailboxes[address as usize].0.slot.width());
            self.calendar.at(letter.due.into()).mail.push(Letter { address, ..*letter }, message);
        }
    }
}

impl Courier for Office {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.book(column, self.now + 1);
    }

    #[inline(always)]
    fn post(&mut self, index: usize, post: &Post, lane: u32, message: &[f64]) {
        let wire = &self.wires[lane as usize];
        let sequence = self.sequences[index].wrapping_add(1);
        self.sequences[index] = sequence;
        let fate = post.key.with(self.sample << 32 | u64::from(sequence));
        if wire.loss > 0.0 && fate.with(0).uniform() < wire.loss {
            self.lost += 1;
            if self.resend {
                self.calendar.at(self.now + patience(wire)).retries.push((index as u32, sequence));
            }
            return;
        }
        let due = self.now + u64::from(wire.delay) + fate.below(wire.jitter as usize + 1) as u64;
        let letter = Letter { address: post.address, sequence, due: due as u32 };
        self.outgoing[post.shard as usize].push(letter, message);
        self.crossed += u64::from(post.shard as usize != self.shard);
    }
}
