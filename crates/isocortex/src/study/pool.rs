//! All runs of a study, over the cores of one machine or of each rank.

use std::{mem, ops::ControlFlow, sync::atomic::Ordering};

use crossbeam_channel::RecvTimeoutError;
use parking_lot::Mutex;

use super::{Bench, Curve, Folder, Row, Study, dealer::Dealer};
use crate::{Error, Result};

#[derive(Default)]
struct Finished {
    rows: Vec<Row>,
    curves: Vec<Curve>,
    failure: Option<Error>,
}

impl Bench<'_> {
    /// Does the runs that are missing from `stored`, which comes from [`open`](Self::open), and adds
    /// them to its folder. With none it does all runs, and writes nothing.
    ///
    /// `progress` is told how many runs are done. If it breaks, the study so far is returned.
    ///
    /// Of several ranks, only the leader has `stored`, and only it gets the rows.
    pub fn run_all(
        &self,
        stored: Option<(Folder, Study)>,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Study> {
        let (folder, study) = stored.unzip();
        let mut study = study.unwrap_or_else(|| Study {
            name: self.name(),
            design: self.design.clone(),
            rows: Vec::new(),
            curves: Vec::new(),
        });
        let mut done = vec![false; self.design.runs()];
        study.rows.iter().for_each(|row| done[row.run] = true);
        let missing = || (0..done.len()).filter(|&run| !done[run]).collect();
        let missing: Vec<_> = self.world.broadcast(0, missing);

        let threads = self.threads().min(missing.len()).max(1);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)?;
        let finished = Mutex::new(Finished::default());
        let (working, all_idle) = crossbeam_channel::bounded::<()>(0);
        self.interrupt.store(false, Ordering::Relaxed);
        let stop = || self.interrupt.swap(true, Ordering::Relaxed);
        let (dealer, queue) = Dealer::new(self, &missing, threads);
        let work = || {
            while let Ok(run) = queue.recv()
                && !self.interrupt.load(Ordering::Relaxed)
            {
                match self.run(run) {
                    Ok((row, curve)) => {
                        let mut finished = finished.lock();
                        finished.rows.push(row);
                        finished.curves.extend(curve);
                    }
                    // The runs that are cut short by the first failure fail too.
                    Err(_) if stop() => {}
                    Err(error) => finished.lock().failure = Some(error),
                }
            }
        };
        let stored = pool.in_place_scope(|scope| {
            // It must be dropped before the scope waits for the threads.
            let mut dealer = dealer;
            for working in vec![working; threads] {
                scope.spawn(move |_| {
                    work();
                    drop(working);
                });
            }
            loop {
                let idle =
                    all_idle.recv_timeout(dealer.interval()) == Err(RecvTimeoutError::Disconnected);
                let Finished { mut rows, mut curves, failure } = mem::take(&mut *finished.lock());
                let over = dealer.meet(&mut rows, &mut curves, idle && failure.is_none());
                if let Some(folder) = folder.as_ref().filter(|_| !rows.is_empty()) {
                    folder.append(&self.design, &rows, &curves).inspect_err(|_| _ = stop())?;
                }
                study.rows.extend(rows);
                study.curves.extend(curves);
                failure.map_or(Ok(()), Err)?;
                if progress(study.rows.len()).is_break() {
                    stop();
                }
                if over {
                    return Ok(());
                }
            }
        });
        self.interrupt.store(false, Ordering::Relaxed);
        study.arrange();
        match (stored, folder) {
            (Ok(()), Some(folder)) => folder.finish(&study).map(|()| study),
            (stored, _) => stored.map(|()| study),
        }
    }

    /// How many runs go on at once: one for each thread, as far as memory allows.
    pub(super) fn threads(&self) -> usize {
        let resources = &self.options.resources;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let room = resources.memory_limit.map_or(f64::MAX, |bytes| bytes as f64 / self.footprint);
        resources.threads.unwrap_or_else(cores).min(room as usize).max(1)
    }
}
