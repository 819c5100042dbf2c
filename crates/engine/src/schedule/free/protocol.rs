//! How workers with no barrier know that all work is done.
//!
//! One counter holds the number of busy workers plus parcels in flight. It is raised before a
//! parcel is sent, so it reaches zero only when nothing is left anywhere. Each worker has a fixed
//! number of parcels for each other, and gets them back empty; while it has none, newer messages
//! replace older ones. So no channel grows, and no send ever blocks.

use crate::transport::Parcel;

/// The parcels that one worker may have on their way to another.
const PARCELS: usize = 2;

pub enum Note {
    Mail(Parcel),
    /// A parcel handed back by this worker.
    Empty(usize, Parcel),
    Stop,
}

/// A worker's channels to the others, and the counter, which starts at the number of workers.
pub trait Line {
    fn send(&self, to: usize, note: Note);
    fn try_receive(&self) -> Option<Note>;
    fn receive(&self) -> Note;
    fn raise(&self);
    /// Returns whether the counter reached zero.
    fn lower(&self) -> bool;
}

pub enum Progress {
    Busy,
    Idle,
    /// All workers must stop, done or not.
    Halt,
}

pub trait Work {
    fn open(&mut self, parcel: &Parcel);
    /// Does a little of what there is to do.
    fn advance(&mut self) -> Progress;
    fn has_mail(&self, to: usize) -> bool;
    fn pack(&mut self, to: usize, parcel: &mut Parcel);
}

/// Stops all workers when one leaves, even by a panic.
struct Farewell<'a, L: Line>(&'a L, usize);

impl<L: Line> Drop for Farewell<'_, L> {
    fn drop(&mut self) {
        (0..self.1).for_each(|to| self.0.send(to, Note::Stop));
    }
}

/// Runs worker `me` of `workers` until all are idle or one halts.
pub fn serve(me: usize, workers: usize, line: &impl Line, work: &mut impl Work) {
    let _farewell = Farewell(line, workers);
    let mut empties = vec![vec![Parcel::default(); PARCELS]; workers];
    let (mut counted, mut wait) = (true, false);
    loop {
        let mut next = if wait { Some(line.receive()) } else { line.try_receive() };
        while let Some(note) = next {
            match note {
                Note::Stop => return,
                Note::Empty(from, parcel) => empties[from].push(parcel),
                Note::Mail(mut parcel) => {
                    work.open(&parcel);
                    // An idle worker takes over the parcel's count as its own.
                    if std::mem::replace(&mut counted, true) {
                        line.lower();
                    }
                    parcel.clear();
                    line.send(parcel.from, Note::Empty(me, parcel));
                }
            }
            next = line.try_receive();
        }
        wait = match work.advance() {
            Progress::Halt => return,
            Progress::Busy => false,
            Progress::Idle => true,
        };
        let mut held_back = false;
        for (to, empties) in empties.iter_mut().enumerate() {
            if !work.has_mail(to) {
                continue;
            }
            let Some(mut parcel) = empties.pop() else {
                held_back = true;
                continue;
            };
            parcel.from = me;
            work.pack(to, &mut parcel);
            line.raise();
            line.send(to, Note::Mail(parcel));
        }
        if wait && !held_back && std::mem::take(&mut counted) && line.lower() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use shuttle::{
        sync::{
            atomic::{AtomicUsize, Ordering::SeqCst},
            mpsc,
        },
        thread,
    };

    use super::*;

    const WORKERS: usize = 3;
    const GOAL: f64 = 6.0;

    struct Shuttled(Vec<mpsc::Sender<Note>>, mpsc::Receiver<Note>, Arc<AtomicUsize>);

    impl Line for Shuttled {
        fn send(&self, to: usize, note: Note) {
            _ = self.0[to].send(note);
        }
        fn try_receive(&self) -> Option<Note> {
            self.1.try_recv().ok()
        }
        fn receive(&self) -> Note {
            self.1.recv().unwrap()
        }
        fn raise(&self) {
            self.2.fetch_add(1, SeqCst);
        }
        fn lower(&self) -> bool {
            self.2.fetch_sub(1, SeqCst) == 1
        }
    }

    /// Answers the highest number heard with the next, up to the goal. Any early stop leaves some
    /// worker short of having heard the goal from everyone.
    struct Counting {
        me: usize,
        said: f64,
        heard: [f64; WORKERS],
        unsent: [bool; WORKERS],
        halts_at: f64,
    }

    impl Work for Counting {
        fn open(&mut self, parcel: &Parcel) {
            self.heard[parcel.from] = parcel.values[0];
        }
        fn advance(&mut self) -> Progress {
            let others = (0..WORKERS).filter(|&other| other != self.me);
            let wanted = others.map(|other| self.heard[other] + 1.0).fold(0.0, f64::max).min(GOAL);
            if self.said >= wanted {
                return Progress::Idle;
            }
            self.said += 1.0;
            self.unsent = std::array::from_fn(|to| to != self.me);
            if self.said == self.halts_at { Progress::Halt } else { Progress::Busy }
        }
        fn has_mail(&self, to: usize) -> bool {
            self.unsent[to]
        }
        fn pack(&mut self, to: usize, parcel: &mut Parcel) {
            self.unsent[to] = false;
            parcel.values.push(self.said);
        }
    }

    fn count(halts_at: f64) -> Vec<Counting> {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..WORKERS).map(|_| mpsc::channel()).unzip();
        let counter = Arc::new(AtomicUsize::new(WORKERS));
        let spawn = |(me, receiver)| {
            let line = Shuttled(senders.clone(), receiver, counter.clone());
            let halts_at = if me == 1 { halts_at } else { f64::INFINITY };
            thread::spawn(move || {
                let mut work = Counting {
                    me,
                    said: 0.0,
                    heard: [0.0; WORKERS],
                    unsent: [false; WORKERS],
                    halts_at,
                };
                serve(me, WORKERS, &line, &mut work);
                work
            })
        };
        let workers: Vec<_> = receivers.into_iter().enumerate().map(spawn).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    }

    #[test]
    fn workers_stop_exactly_when_everything_has_been_heard() {
        let check = || {
            for work in count(f64::INFINITY) {
                let expected: [f64; WORKERS] =
                    std::array::from_fn(|other| if other == work.me { 0.0 } else { GOAL });
                assert_eq!(work.heard, expected);
            }
        };
        shuttle::check_random(check, 1500);
        shuttle::check_pct(check, 1500, 4);
    }

    #[test]
    fn one_worker_that_halts_wakes_all_the_others() {
        shuttle::check_random(|| assert!(count(3.0)[1].said <= 3.0), 500);
    }
}
