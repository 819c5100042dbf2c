//! Running a simulation, and handing over how it ended.

use std::{path::PathBuf, sync::Arc, time::Instant};

use isocortex::{
    Footprint, Outcome, Simulation, Verdict,
    analysis::watch::{self, Camera, Recorder, Stopwatch, Watcher},
    engine::{self, Until},
    model::{Probe, Quantity, Schedule},
    network::Evidence,
    report::run_page,
};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::{prelude::*, types::PyDict};

use crate::{
    error::ImpossibleEvidence,
    evidence,
    job::{Job, Pulse, Threads},
    model::Model,
};

/// A simulation that takes more bytes than this is not kept for the next run.
const SPARE_BYTES: f64 = 64e6;

/// The fields of the Python class `Run`, in order: the last is every column's belief, end to end.
pub type Ran<'py> =
    (&'static str, Option<u64>, u64, Option<u64>, u64, u64, f64, f64, Bound<'py, PyArray1<f64>>);

/// Runs `simulation` without the GIL, and also gives the seconds that it took.
pub fn advance(
    py: Python,
    model: &Model,
    simulation: &mut Simulation,
    until: Until,
    progress: Option<&Py<PyAny>>,
) -> PyResult<(Outcome, f64)> {
    let settings = simulation.network().settings();
    let total = if let Until::Time(end) = until { end } else { settings.max_rounds };
    let status = |simulation: &Simulation| match until {
        Until::Time(_) => ("running", simulation.time(), total),
        _ => ("settling", simulation.outcome(Verdict::Unsettled).rounds, total),
    };
    let timed = |simulation: &mut Simulation, observer: Option<&mut engine::Observer>| {
        let began = Instant::now();
        simulation.run(until, observer).map(|outcome| (outcome, began.elapsed().as_secs_f64()))
    };
    let ran = if simulation.shards() == 1 && settings.schedule != Schedule::Free {
        // Starting a thread would take longer than a small query does.
        let mut pulse = Pulse::new(progress);
        let mut observe = |simulation: &mut Simulation| {
            let going = pulse.beat(|| Some(status(simulation)));
            going.then_some(()).ok_or(engine::Error::Interrupted)
        };
        let ran = py.detach(|| timed(simulation, Some(&mut observe)));
        pulse.finish(py).map(|()| ran)
    } else {
        let ran = Job::run(py, Threads(Some(simulation.shards())), progress, |job| {
            simulation.interrupt_with(job.stop.clone());
            // An observer would make the shards of `timed` meet at every tick.
            let is_sync = simulation.network().settings().schedule == Schedule::Sync;
            let mut observe = |simulation: &mut Simulation| {
                job.report(status(simulation));
                Ok(())
            };
            timed(simulation, if is_sync { Some(&mut observe) } else { None })
        });
        simulation.interrupt_with(Arc::default());
        ran
    };
    ran?.map_err(|error| model.raise(error))
}

/// What Python is told of a run that has ended.
pub fn ran<'py>(
    py: Python<'py>,
    simulation: &Simulation,
    (outcome, seconds): (Outcome, f64),
) -> PyResult<Ran<'py>> {
    let network = simulation.network();
    let period = match outcome.verdict {
        Verdict::Impossible { column } => {
            let name = network.column_name(column);
            let message = format!("the evidence is impossible: it leaves `{name}` no state");
            return Err(ImpossibleEvidence::new_err(message));
        }
        Verdict::Oscillating { period } => Some(period),
        _ => None,
    };
    let length: usize = network.areas().iter().map(|area| area.count() * area.kind.size()).sum();
    let beliefs = PyArray1::zeros(py, length, false);
    {
        let mut writable = beliefs.readwrite();
        let mut rest = writable.as_slice_mut()?;
        for area in network.areas() {
            for index in 0..area.count() {
                let belief = rest.split_off_mut(..area.kind.size()).expect("there is room for all");
                simulation.belief(area, index, belief);
            }
        }
    }
    let Outcome { verdict, rounds, ticks, messages, lost, residual, .. } = outcome;
    Ok((verdict.name(), period, rounds, ticks, messages, lost, residual, seconds, beliefs))
}

fn apply(simulation: &mut Simulation, evidence: &[Evidence]) -> Result<(), engine::Error> {
    evidence.iter().try_for_each(|evidence| simulation.apply(evidence))
}

impl Model {
    pub fn evidence(&self, evidence: &Bound<PyDict>) -> PyResult<Vec<Evidence>> {
        evidence::checked(&self.network, &evidence::stimuli(&self.network, evidence)?)
    }

    /// Wires a simulation, and gives it `evidence`.
    fn prepare(
        &self,
        threads: Threads,
        evidence: &[Evidence],
        job: &Job,
    ) -> isocortex::Result<Simulation> {
        let mut simulation = self.wire(threads, job)?;
        apply(&mut simulation, evidence).map(|()| simulation).map_err(|error| self.explain(error))
    }
}

#[pymethods]
impl Model {
    /// Settles the model from its start.
    fn run<'py>(
        &self,
        evidence: &Bound<'py, PyDict>,
        threads: Threads,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Ran<'py>> {
        let (py, evidence) = (evidence.py(), self.evidence(evidence)?);
        let spare = self.spare.lock().take().filter(|(own, _)| *own == threads);
        let keep = spare.is_some() || Footprint::of(&self.network).bytes < SPARE_BYTES;
        let mut simulation = match spare {
            Some((_, mut simulation)) => {
                simulation.reset();
                apply(&mut simulation, &evidence).map_err(|error| self.raise(error))?;
                simulation
            }
            None => self.job(py, threads, None, |job| self.prepare(threads, &evidence, job))?,
        };
        let ended = advance(py, self, &mut simulation, Until::Settled, progress.as_ref())?;
        let ran = ran(py, &simulation, ended);
        if keep && simulation.shards() == 1 {
            drop(self.spare.lock().replace((threads, simulation)));
        }
        ran
    }

    /// The `to` of each of the model's own probes.
    fn probes(&self) -> Vec<String> {
        self.file.model.probes.iter().map(|probe| probe.to.clone()).collect()
    }

    /// As `run`, with the model's probes and then those of `(quantity, name)` written to `0.npy`,
    /// `1.npy`, … in `folder`.
    fn probe<'py>(
        &self,
        evidence: &Bound<'py, PyDict>,
        probes: Vec<(String, Option<String>)>,
        folder: PathBuf,
        threads: Threads,
    ) -> PyResult<Ran<'py>> {
        let (py, evidence) = (evidence.py(), self.evidence(evidence)?);
        let asked = probes.into_iter().map(|(of, on)| {
            let of = Quantity::named(&of);
            Probe { of, on, to: String::new(), every: None, stride: None, mean: false }
        });
        let (simulation, ended) = self.job(py, threads, None, |job| {
            let mut simulation = self.prepare(threads, &evidence, job)?;
            let probes = self.file.model.probes.iter().cloned().chain(asked).enumerate();
            let recorders = probes.map(|(number, probe)| {
                let probe = Probe { to: format!("{number}.npy"), ..probe };
                Recorder::new(&mut simulation, &probe, &folder)
            });
            let mut recorders = recorders.collect::<isocortex::Result<Vec<_>>>()?;
            let mut watchers: Vec<_> =
                recorders.iter_mut().map(|it| it as &mut dyn Watcher).collect();
            let began = Instant::now();
            let outcome = watch::settle(&mut simulation, &mut watchers);
            let ended = (outcome.map_err(|e| self.explain(e))?, began.elapsed().as_secs_f64());
            recorders.into_iter().try_for_each(|recorder| recorder.finish().map(drop))?;
            Ok((simulation, ended))
        })?;
        ran(py, &simulation, ended)
    }

    /// The HTML page that plays a run.
    fn page(&self, py: Python) -> PyResult<String> {
        self.job(py, Threads::default(), None, |job| {
            let mut simulation = self.wire(Threads::default(), job)?;
            let stopwatch =
                Stopwatch::new(&simulation, &self.kinds.registry, Stopwatch::THRESHOLD, None);
            let mut stopwatch = stopwatch.map_err(|error| self.explain(error))?;
            let mut camera = Camera::new(&simulation);
            let outcome = watch::settle(&mut simulation, &mut [&mut stopwatch, &mut camera]);
            let outcome = outcome.map_err(|error| self.explain(error))?;
            let times = stopwatch.times(outcome.verdict);
            Ok(run_page(&self.name(), &self.network, &outcome, &camera.film(), &times).html())
        })
    }
}
