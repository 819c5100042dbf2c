//! Fires columns ahead of their turn, for the schedules that take one at a time.
//!
//! A lone firing at a scattered address waits for memory and misleads the processor. So the next
//! few columns fire as a group, and are committed when their turns come. One whose input has changed
//! by then is taken back and fires again. The results are those of firing in turn.

use std::iter::zip;

use isocortex_core::actor::Failure;

use crate::shard::{Courier, Draft, Shard};

/// The most columns that fire ahead.
const MOST: usize = 24;
/// And at most one in this many of all columns, or too many would be each other's neighbours.
const SPARSENESS: usize = 64;
/// A group that was all but useless is followed by this many times as many lone firings.
const PAUSE: usize = 4;
/// The size of a table that finds a column in the group. A false match only costs a firing.
const TABLE: usize = 1 << 12;
/// In the table, for no column of the group.
const NOWHERE: u8 = MOST as u8;

/// Columns that wait for their turn.
pub trait Queue: Courier {
    /// The column whose turn it is.
    fn peek(&mut self) -> Option<u32>;

    /// That column, and some that come next unless others get in first.
    fn front(&mut self) -> impl Iterator<Item = u32>;

    /// Whether another may get in among the [`front`](Self::front) after news of this size.
    fn is_upset_by(&self, change: f64) -> bool;

    /// Removes the first `count` of the front, after a peek.
    fn pop(&mut self, count: usize);
}

pub struct Ahead {
    draft: Draft,
    most: usize,
    /// The columns of the draft, of which the first `served` have had their turn.
    group: Vec<u32>,
    served: usize,
    /// The place of each in the group, by the low bits of its number.
    places: Box<[u8; TABLE]>,
    /// A bit for each that must fire again, and for each after which the queue may be upset.
    stale: u64,
    upsetting: u64,
}

/// Passes news on, and notes whom it makes stale.
struct Noting<'a, C> {
    places: &'a [u8; TABLE],
    stale: &'a mut u64,
    courier: &'a mut C,
}

impl<C: Courier> Courier for Noting<'_, C> {
    #[inline(always)]
    fn wake(&mut self, column: usize, change: f64) {
        *self.stale |= 1 << self.places[column % TABLE];
        self.courier.wake(column, change);
    }
}

impl Ahead {
    pub fn new(shard: &Shard) -> Self {
        let most = MOST.min(shard.wiring.columns() / SPARSENESS);
        let (draft, places) = (shard.new_draft(most), Box::new([NOWHERE; TABLE]));
        Ahead { draft, most, group: Vec::new(), served: 0, places, stale: 0, upsetting: 0 }
    }

    /// Gives at most `turns` columns of `queue` their turn.
    pub fn serve(
        &mut self,
        shard: &mut Shard,
        queue: &mut impl Queue,
        turns: usize,
    ) -> Result<(), Failure> {
        if self.most < 2 || shard.scope.is_some() || !shard.is_narrow() {
            return serve_singly(shard, queue, turns);
        }
        let served = self.serve_ahead(shard, queue, turns);
        self.take_back(shard, self.served);
        served
    }

    #[inline(always)]
    fn serve_ahead(
        &mut self,
        shard: &mut Shard,
        queue: &mut impl Queue,
        mut turns: usize,
    ) -> Result<(), Failure> {
        let mut pause = 0;
        while turns > 0
            && let Some(column) = queue.peek()
        {
            if self.served == self.group.len() && pause == 0 {
                self.fire(shard, queue, turns)?;
                let sound = !self.stale & ((1 << self.group.len()) - 1);
                pause = match self.group.len() {
                    0 => MOST,
                    count if 4 * sound.count_ones() as usize <= count => PAUSE * count,
                    _ => 0,
                };
            }
            let first = self.served;
            if self.group.get(first) == Some(&column) && self.stale >> first & 1 == 0 {
                let sound = (self.stale >> first | self.upsetting >> first << 1).trailing_zeros();
                let count = (sound as usize).min(self.group.len() - first).min(turns);
                queue.pop(count);
                shard.commit(&mut self.draft, first..first + count, &self.group, queue);
                (self.served, turns) = (first + count, turns - count);
            } else {
                queue.pop(1);
                self.fire_in_turn(shard, column, queue)?;
                (turns, pause) = (turns - 1, pause.saturating_sub(1));
            }
        }
        Ok(())
    }

    /// Fires the front of `queue`, as far as its block can take that back.
    #[inline(never)]
    fn fire(
        &mut self,
        shard: &mut Shard,
        queue: &mut impl Queue,
        turns: usize,
    ) -> Result<(), Failure> {
        self.group.drain(..).for_each(|column| self.places[column as usize % TABLE] = NOWHERE);
        self.group.extend(queue.front().take(self.most.min(turns)));
        (self.served, self.stale, self.upsetting) = (0, 0, 0);
        let first = self.group[0] as usize;
        let (most, block) = (shard.batch_size(first), shard.block(first).0.columns.clone());
        let alike = self.group.iter().take_while(|&&column| block.contains(&(column as usize)));
        self.group.truncate(alike.count().min(most));
        shard.prefetch(&self.group, 0);
        let undoable = shard.block(first).0.block.remember(&self.group, block.start);
        self.group.truncate(undoable);
        if undoable == 0 {
            return Ok(());
        }

        shard.draft(&self.group, &mut self.draft).inspect_err(|_| self.group.clear())?;

        let mut upsetting = 0;
        let (places, mut stale, mut starts) = (&mut *self.places, 0u64, [0; u64::BITS as usize]);
        for (place, (&column, (start, change))) in
            zip(0u8.., zip(&self.group, self.draft.firings()))
        {
            stale |= 1 << std::mem::replace(&mut places[column as usize % TABLE], place);
            upsetting |= u64::from(queue.is_upset_by(change)) << place;
            starts[usize::from(place)] = start;
        }
        self.upsetting = upsetting;
        shard.foresee(&self.draft, undoable, |output, reader| {
            let place = places[reader % TABLE];
            stale |= u64::from(output < starts[usize::from(place) % starts.len()]) << place;
        });
        self.stale = self
            .draft
            .reports
            .drain(..)
            .fold(stale, |stale, (column, _)| stale | 1 << places[column % TABLE]);
        Ok(())
    }

    #[inline(never)]
    fn fire_in_turn(
        &mut self,
        shard: &mut Shard,
        column: u32,
        queue: &mut impl Queue,
    ) -> Result<(), Failure> {
        match self.group[self.served..].iter().position(|&waiting| waiting == column) {
            None => {}
            Some(0) => {
                undo(shard, column, self.served);
                self.served += 1;
            }
            Some(later) => self.take_back(shard, self.served + later),
        }
        let courier = &mut Noting { places: &self.places, stale: &mut self.stale, courier: queue };
        shard.activate(&[column], courier)
    }

    /// Takes back the firings from `first` on.
    fn take_back(&mut self, shard: &mut Shard, first: usize) {
        for (place, column) in zip(first.., self.group.drain(first..)) {
            undo(shard, column, place);
            self.places[column as usize % TABLE] = NOWHERE;
        }
    }
}

#[inline(always)]
fn serve_singly(shard: &mut Shard, queue: &mut impl Queue, turns: usize) -> Result<(), Failure> {
    for _ in 0..turns {
        let Some(column) = queue.peek() else { break };
        queue.pop(1);
        shard.activate(&[column], queue)?;
    }
    Ok(())
}

fn undo(shard: &mut Shard, column: u32, place: usize) {
    let (placed, column, _) = shard.block(column as usize);
    placed.block.undo(column, place);
}
