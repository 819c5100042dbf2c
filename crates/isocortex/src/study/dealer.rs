//! Hands the runs of a study to ranks as they fall idle.
//!
//! No rank is set aside for this. While their threads work, all ranks meet many times a second, give
//! the leader what they have finished, and say how many runs they want. From that, each works out
//! the same deal.

use std::{mem, sync::atomic::Ordering, time::Duration};

use crossbeam_channel::{Receiver, Sender};
use serde::{Deserialize, Serialize};

use super::{Bench, Curve, Row, instance::REMEMBERED};

/// How often ranks meet.
const MEET_EVERY: Duration = Duration::from_millis(10);
/// Runs that take less than this are dealt ahead, since waiting for a meeting would show.
const QUICK_SECONDS: f64 = 0.2;
/// One process stores its runs this often, so that a study of tiny runs is not spent on writing them.
const STORE_EVERY: Duration = Duration::from_millis(50);

pub struct Dealer<'a> {
    bench: &'a Bench<'a>,
    threads: usize,
    /// The runs that no rank has been dealt.
    left: &'a [usize],
    /// The way to this rank's threads, until there is nothing more for them.
    hand: Option<Sender<usize>>,
    /// How many runs this rank has been dealt and has not finished.
    holding: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Report {
    wanted: usize,
    stopped: bool,
    done: bool,
    rows: Vec<Row>,
    curves: Vec<Curve>,
    why_no_distance: Option<String>,
}

impl<'a> Dealer<'a> {
    /// A dealer of `runs`, and the queue of those for this rank's `threads`. One process gets all.
    pub fn new(bench: &'a Bench, runs: &'a [usize], threads: usize) -> (Self, Receiver<usize>) {
        let (hand, queue) = crossbeam_channel::unbounded();
        let mut dealer = Dealer { bench, threads, left: runs, hand: Some(hand), holding: 0 };
        match bench.world.is_alone() {
            true => dealer.deal(0, runs.len()),
            false => _ = dealer.meet(&mut Vec::new(), &mut Vec::new(), false),
        }
        (dealer, queue)
    }

    /// The time between two meetings.
    pub fn interval(&self) -> Duration {
        if self.bench.world.is_alone() { STORE_EVERY } else { MEET_EVERY }
    }

    /// Moves all ranks' new `rows` and `curves` to the leader's, and deals more runs. Returns whether
    /// all ranks are `done`.
    pub fn meet(&mut self, rows: &mut Vec<Row>, curves: &mut Vec<Curve>, done: bool) -> bool {
        let Bench { world, interrupt, .. } = self.bench;
        self.holding -= rows.len();
        let quick = rows.iter().filter(|row| row.seconds < QUICK_SECONDS).count();
        let wanted = (self.threads + 2 * quick).saturating_sub(self.holding);
        let stopped = interrupt.load(Ordering::Relaxed);
        let reports = world.swap(|to| {
            let mut report = Report { wanted, stopped, done, ..Report::default() };
            if to == 0 {
                (report.rows, report.curves) = (mem::take(rows), mem::take(curves));
                report.why_no_distance = self.bench.why_no_distance().map(String::from);
            }
            report
        });
        if reports.iter().any(|report| report.stopped) {
            interrupt.store(true, Ordering::Relaxed);
            self.left = &[];
        }
        // Towards the end, hands get smaller, so that ranks finish together.
        let most = self.left.len().div_ceil(2 * reports.len());
        let all_done = reports.iter().all(|report| report.done);
        for (rank, report) in reports.into_iter().enumerate() {
            self.deal(rank, self.with_rest_of_network(report.wanted).min(most));
            rows.extend(report.rows);
            curves.extend(report.curves);
            report.why_no_distance.into_iter().for_each(|why| self.bench.note_no_distance(why));
        }
        all_done
    }

    /// `count` of the next runs, and the others on the last one's network. They share its exact
    /// answer, which may cost more than all of them, and which another rank would work out again.
    fn with_rest_of_network(&self, count: usize) -> usize {
        let last = self.left.get(..count).and_then(<[_]>::last);
        let (Some(last), per_network @ 2..) = (last, self.bench.runs_per_answer()) else {
            return count;
        };
        self.left.partition_point(|run| run / per_network <= last / per_network)
    }

    fn deal(&mut self, rank: usize, count: usize) {
        let runs;
        (runs, self.left) = self.left.split_at(count.min(self.left.len()));
        if let Some(hand) = self.hand.as_ref().filter(|_| rank == self.bench.world.rank()) {
            // Threads start on different networks, or all would wait for one exact answer.
            let (per_network, abreast) =
                (self.bench.runs_per_answer(), self.threads.min(REMEMBERED / 2));
            let mut runs = runs.to_vec();
            runs.sort_by_key(|run| (run / (per_network * abreast), run % per_network));
            self.holding += runs.iter().filter(|&&run| hand.send(run).is_ok()).count();
        }
        self.hand.take_if(|_| self.left.is_empty());
    }
}

/// However the study ends here, as when another rank has failed, its threads stop too.
impl Drop for Dealer<'_> {
    fn drop(&mut self) {
        self.bench.interrupt.store(true, Ordering::Relaxed);
    }
}
