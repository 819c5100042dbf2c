//! Long calls: without the GIL, with progress, and ended by Ctrl-C.
//!
//! Python handles a signal only when its main thread asks. So the calling thread either waits for
//! a [`Job`] and asks as it waits, or does a short run itself and asks between rounds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::error::raise;

const TICK: Duration = Duration::from_millis(100);
const MAX_THREADS: usize = 1024;
/// As much as the main thread of the command line has.
const STACK_BYTES: usize = 8 << 20;

/// What is being done, how much of it is done, and how much there is.
pub type Status = (&'static str, u64, u64);

/// The number of threads that a caller asked for, checked.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Threads(pub Option<usize>);

impl FromPyObject<'_, '_> for Threads {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        match value.extract::<Option<i64>>()? {
            Some(count) if !(1..=MAX_THREADS as i64).contains(&count) => {
                Err(PyValueError::new_err(format!("expected 1 to {MAX_THREADS} threads")))
            }
            count => Ok(Threads(count.map(|count| count as usize))),
        }
    }
}

/// Gives Python a turn, now and then, to handle signals and show progress.
pub struct Pulse<'a> {
    progress: Option<&'a Py<PyAny>>,
    began: Instant,
    due: Duration,
    shown: Option<Status>,
    raised: Option<PyErr>,
}

impl<'a> Pulse<'a> {
    pub fn new(progress: Option<&'a Py<PyAny>>) -> Self {
        Pulse { progress, began: Instant::now(), due: TICK, shown: None, raised: None }
    }

    /// Returns whether the work should go on.
    pub fn beat(&mut self, status: impl FnOnce() -> Option<Status>) -> bool {
        if self.raised.is_none() && self.began.elapsed() >= self.due {
            self.shown = status();
            let turn = |py: Python| py.check_signals().and_then(|()| self.show(py, false));
            self.raised = Python::attach(turn).err();
            self.due = self.began.elapsed() + TICK;
        }
        self.raised.is_none()
    }

    /// Ends the display, and raises what stopped the work.
    pub fn finish(self, py: Python) -> PyResult<()> {
        let shown = self.show(py, true);
        self.raised.map_or(shown, Err)
    }

    fn show(&self, py: Python, over: bool) -> PyResult<()> {
        let (Some(progress), Some((task, done, total))) = (self.progress, self.shown) else {
            return Ok(());
        };
        progress.call1(py, (task, done, total, self.began.elapsed().as_secs_f64(), over)).map(drop)
    }
}

/// What some work shares with the thread that waits for it.
#[derive(Default)]
pub struct Job {
    pub stop: Arc<AtomicBool>,
    status: Mutex<Option<Status>>,
}

impl Job {
    /// Does `work` on threads of its own. Rayon's global ones would not survive a `fork`.
    pub fn run<T: Send>(
        py: Python,
        threads: Threads,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(&Job) -> T + Send,
    ) -> PyResult<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.0.unwrap_or(0));
        let pool = pool.stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| raise(isocortex::Error::new(error)))?;
        let (job, mut pulse) = (&Job::default(), Pulse::new(progress));
        let result = py.detach(|| {
            let (sender, receiver) = mpsc::channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(work(job))));
                loop {
                    match receiver.recv_timeout(TICK / 2) {
                        Err(RecvTimeoutError::Timeout) => {
                            let going = pulse.beat(|| *job.status.lock());
                            job.stop.store(!going, Ordering::Relaxed);
                        }
                        ended => break ended.ok(),
                    }
                }
            })
        });
        pulse.shown = pulse.shown.and(*job.status.lock());
        pulse.finish(py)?;
        Ok(result.expect("the scope passes on a panic"))
    }

    pub fn report(&self, status: Status) {
        *self.status.lock() = Some(status);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
