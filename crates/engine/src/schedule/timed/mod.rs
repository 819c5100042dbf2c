//! Model time: messages take ticks to arrive and may be lost, and each area has a clock.
//!
//! Every input has its own mailbox and every delay is at least one tick, so the columns of one tick
//! cannot see each other, and shards need to meet only once per shortest delay.

mod calendar;
mod clocks;
mod mail;

use std::{iter::zip, mem};

use calendar::Calendar;
use clocks::Clocks;
use isocortex_core::{actor::Failure, wiring::Post};
use mail::Mail;

use super::{Scheduler, Step, each};
use crate::{
    Error,
    bits::{Bits, SparseBits},
    shard::{Courier, Shard},
};

/// Fewer messages than this in a step are not worth waking threads for.
const PARALLEL_LOAD: u64 = 4000;
/// The most columns that fire at once, so that their messages are sent while still in cache.
const GROUP: usize = 96;

pub struct Timed {
    offices: Vec<Office>,
    /// The messages of the last step, as a guess at the next.
    load: u64,
}

/// The timekeeping of one shard.
struct Office {
    calendar: Calendar,
    clocks: Clocks,
    mail: Mail,
    /// The columns that are in the calendar.
    booked: Bits,
    /// The columns that fire at this tick, and room to list them.
    due: SparseBits,
    firing: Vec<u32>,
    news: News,
}

/// What has come of firing a group.
#[derive(Default)]
struct News {
    /// The posts that have something new to send.
    posts: Vec<u32>,
    /// The columns that want to fire again.
    restless: Vec<usize>,
}

impl Courier for News {
    #[inline(always)]
    fn wake(&mut self, column: usize, _: f64) {
        self.restless.push(column);
    }

    #[inline(always)]
    fn post(&mut self, index: usize, _: &[Post]) {
        self.posts.push(index as u32);
    }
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
            office.mail.begin();
            office.booked.clear();
            office.due.clear();
        }
    }

    fn step(&mut self, shards: &mut [Shard], step: &Step) -> Result<(), Error> {
        let parallel = self.load >= PARALLEL_LOAD;
        let ran = each(zip(&mut *shards, &mut self.offices), parallel, |(shard, office)| {
            let ran = office.run(shard, step);
            shard.dispatch(step.transport);
            ran
        });
        step.transport.flush();
        self.load = shards.iter().map(|shard| shard.tally.messages).sum();
        let parallel =
            shards.iter().map(|shard| shard.tally.crossed).sum::<u64>() >= 4 * PARALLEL_LOAD;
        each::<_, Error>(zip(shards, &mut self.offices), parallel, |(shard, office)| {
            shard.collect(step.transport, |_, parcel| {
                office.mail.file(parcel, &mut office.calendar)
            });
            shard.tally.next_tick = office.calendar.next(step.horizon);
            shard.tally.busy = shard.tally.next_tick.is_some();
            shard.tally.in_flight = office.mail.in_flight;
            Ok(())
        })?;
        Ok(ran?)
    }

    fn soften(&mut self, _: &[Shard]) {
        for Office { calendar, mail, .. } in &mut self.offices {
            calendar.buckets().for_each(|bucket| mail.soften(&mut bucket.mail));
        }
    }
}

impl Office {
    fn new(shard: &Shard) -> Self {
        let (clocks, mail) = (Clocks::new(shard), Mail::new(shard));
        Office {
            calendar: Calendar::new(mail.reach().max(clocks.longest_wait())),
            clocks,
            mail,
            booked: Bits::new(shard.wiring.columns()),
            due: SparseBits::new(shard.wiring.columns()),
            firing: Vec::new(),
            news: News::default(),
        }
    }

    fn run(&mut self, shard: &mut Shard, step: &Step) -> Result<(), Failure> {
        self.mail.resend = step.resend;
        let (mut now, sample) = (step.now, shard.moment.sample);
        if mem::take(&mut shard.disturbed) {
            shard.awake.drain(|column| self.book(column, sample, now));
        }
        while let Some(tick) = self.calendar.next(now).filter(|&tick| tick < step.horizon) {
            (now, shard.tally.last_tick) = (tick, tick);
            self.open_bucket(shard, now);
            self.fire_due(shard, now)?;
        }
        Ok(())
    }

    /// Delivers what arrives now, sends lost messages again, and notes whose clock strikes.
    fn open_bucket(&mut self, shard: &mut Shard, now: u64) {
        let Office { calendar, clocks, mail, booked, due, news, .. } = self;
        let Some(mut bucket) = calendar.take(now) else { return };
        mail.deliver(&bucket.mail, &mut shard.messages, |taken| {
            let columns = taken.iter().map(|(mailbox, _)| mailbox.column as usize);
            if clocks.all_fire_on_input() {
                return due.extend(columns);
            }
            for column in columns.filter(|&column| booked.insert(column)) {
                match clocks.strike(column, shard.moment.sample, now) {
                    tick if tick == now => bucket.firings.push(column as u32),
                    tick => calendar.at(tick).firings.push(column as u32),
                }
            }
        });
        let retries = bucket.retries.iter().filter(|&&(post, number)| mail.is_latest(post, number));
        news.posts.extend(retries.map(|&(post, _)| post));
        shard.tally.messages += news.posts.len() as u64;
        mail.send(&news.posts, shard, calendar, now);
        news.posts.clear();
        for &column in &bucket.firings {
            booked.remove(column as usize);
            due.insert(column as usize);
        }
        calendar.recycle(bucket);
    }

    /// Fires in order, so that memory is read from end to end.
    fn fire_due(&mut self, shard: &mut Shard, now: u64) -> Result<(), Failure> {
        self.firing.clear();
        self.due.take(&mut self.firing);
        let mut fired = 0;
        while let left @ &[first, ..] = &self.firing[fired..] {
            let batch = &left[..left.len().min(shard.batch_size(first as usize)).min(GROUP)];
            let end = shard.block_end(first as usize) as u32;
            let group = &batch[..batch.partition_point(|&column| column < end)];
            fired += group.len();
            shard.activate(group, &mut self.news)?;
            self.mail.send(&self.news.posts, shard, &mut self.calendar, now);
            self.news.posts.clear();
            while let Some(column) = self.news.restless.pop() {
                self.book(column, shard.moment.sample, now + 1);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn book(&mut self, column: usize, sample: u64, earliest: u64) {
        if self.booked.insert(column) {
            let tick = self.clocks.strike(column, sample, earliest);
            self.calendar.at(tick).firings.push(column as u32);
        }
    }
}
