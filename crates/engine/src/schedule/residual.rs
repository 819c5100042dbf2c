//! The column with the largest pending change fires first.
//!
//! Changes are ranked by their binary exponent only, first come first served within a rank. That
//! makes every queue operation constant time, at a third of the cost of a heap.

use std::hint;

use super::{
    Scheduler, Step,
    ahead::{Ahead, Queue},
};
use crate::{
    Error,
    shard::{Courier, Shard},
};

const RANKS: usize = 64;
/// How many entries of a line are its front.
const NEAR: usize = 32;
const TOP: u8 = RANKS as u8 - 1;

/// A change of 16 or more ranks just under a column woken from outside.
#[inline(always)]
fn rank_of(change: f64) -> u8 {
    let exponent = (change.to_bits() >> 52) as i32 - 1023;
    (exponent + i32::from(TOP) - 5).clamp(1, i32::from(TOP) - 1) as u8
}

pub struct Residual {
    waiting: Lines,
    ahead: Ahead,
}

/// A line of columns per rank. One that moves up leaves a void entry behind, since finding and
/// removing it would cost more than stepping over it.
struct Lines {
    lines: Box<[Line; RANKS]>,
    /// By column: how often it has joined a line, above a byte with its rank, which is 0 if asleep.
    tickets: Vec<u32>,
    /// No line above this one has a column.
    highest: usize,
}

#[derive(Default)]
struct Line {
    entries: Vec<Entry>,
    /// The entries before this one have been served.
    first: usize,
}

/// It is void unless the column still has this ticket.
#[derive(Clone, Copy)]
struct Entry {
    column: u32,
    ticket: u32,
}

impl Lines {
    /// No branch depends on whether the column does move up, which no processor could predict.
    #[inline(always)]
    fn raise(&mut self, column: usize, rank: u8) {
        let (old, rank) = (self.tickets[column], usize::from(rank) % RANKS);
        let (moves, ticket) = (rank as u8 > old as u8, (old | 0xff).wrapping_add(1 + rank as u32));
        self.tickets[column] = hint::select_unpredictable(moves, ticket, old);
        let entries = &mut self.lines[rank].entries;
        let kept = entries.len() + usize::from(moves);
        entries.push(Entry { column: column as u32, ticket });
        entries.truncate(kept);
        self.highest = self.highest.max(rank);
    }

    /// Keeps memory in proportion to the columns, by dropping the entries that are served or void.
    fn tidy(&mut self) {
        const SLACK: usize = 1 << 14;
        let room: usize = self.lines.iter().map(|line| line.entries.capacity()).sum();
        if room > 4 * self.tickets.len() + RANKS * SLACK {
            for line in &mut *self.lines {
                line.entries.retain(|entry| self.tickets[entry.column as usize] == entry.ticket);
                line.entries.shrink_to(SLACK);
                line.first = 0;
            }
        }
    }
}

impl Queue for Lines {
    #[inline(always)]
    fn peek(&mut self) -> Option<u32> {
        while self.highest > 0 {
            let line = &mut self.lines[self.highest % RANKS];
            match line.entries.get(line.first) {
                Some(&Entry { column, ticket }) if self.tickets[column as usize] == ticket => {
                    return Some(column);
                }
                Some(_) => line.first += 1,
                None => {
                    line.entries.clear();
                    (line.first, self.highest) = (0, self.highest - 1);
                }
            }
        }
        None
    }

    #[inline(always)]
    fn is_upset_by(&self, change: f64) -> bool {
        usize::from(rank_of(change)) > self.highest
    }

    #[inline(always)]
    fn pop(&mut self, count: usize) {
        let line = &mut self.lines[self.highest % RANKS];
        for &Entry { column, ticket } in &line.entries[line.first..line.first + count] {
            self.tickets[column as usize] = ticket & !0xff;
        }
        line.first += count;
    }

    /// Void entries are squeezed out on the way.
    #[inline(always)]
    fn front(&mut self) -> impl Iterator<Item = u32> {
        let (Line { entries, first }, tickets) =
            (&mut self.lines[self.highest % RANKS], &self.tickets[..]);
        let end = entries.len().min(*first + NEAR);
        let near = &mut entries[*first..end];
        let is_valid = |entry: &Entry| u64::from(tickets[entry.column as usize] == entry.ticket);
        let mut valid = near.iter().fold(0, |valid, entry| 2 * valid + is_valid(entry));
        let mut kept = near.len();
        while valid != 0 {
            kept -= 1;
            near[kept] = near[near.len() - 1 - valid.trailing_zeros() as usize];
            valid &= valid - 1;
        }
        *first += kept;
        near[kept..].iter().map(|entry| entry.column)
    }
}

impl Courier for Lines {
    #[inline(always)]
    fn wake(&mut self, column: usize, change: f64) {
        self.raise(column, rank_of(change));
    }
}

impl Residual {
    pub fn new(shard: &Shard) -> Self {
        let lines = Box::new(std::array::from_fn(|_| Line::default()));
        let waiting = Lines { lines, tickets: vec![0; shard.wiring.columns()], highest: 0 };
        Residual { waiting, ahead: Ahead::new(shard) }
    }
}

impl Scheduler for Residual {
    fn begin(&mut self) {
        while self.waiting.peek().is_some() {
            self.waiting.pop(1);
        }
    }

    fn step(&mut self, shards: &mut [Shard], _: &Step) -> Result<(), Error> {
        let shard = &mut shards[0];
        let mut end = shard.wiring.columns();
        while let Some(column) = shard.awake.last_before(end) {
            shard.awake.remove(column);
            self.waiting.raise(column, TOP);
            end = column;
        }
        let fired = self.ahead.serve(shard, &mut self.waiting, shard.wiring.columns());
        self.waiting.tidy();
        shard.tally.busy = self.waiting.peek().is_some();
        Ok(fired?)
    }
}
