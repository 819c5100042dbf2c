//! One run of a study.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use isocortex_analysis::distance::{Distance, beliefs_by_column};

use super::{Bench, Curve, Row, Signature};
use crate::{
    Error, Network, Resources, Result, Simulation, Verdict,
    engine::{Recording, Until},
    explain,
    formats::recording,
    model::{Recognition, Schedule},
};

impl Bench<'_> {
    /// Does the run with this number. Unless its schedule is `free`, all but the timings in its row
    /// are the same whenever and wherever it is done.
    pub fn run(&self, index: usize) -> Result<(Row, Option<Curve>)> {
        self.trial(index, None)
    }

    /// Does a `free` run again, in the order of events that was recorded in the folder `recordings`.
    /// Gives `None` if there is no recording of it.
    pub fn replay(&self, index: usize, recordings: &Path) -> Result<Option<Row>> {
        let path = recording_in(recordings, index);
        if !path.exists() {
            return Ok(None);
        }
        let recorded = recording::read::<Recording>(&path)?;
        let mut own = self.model_of(&self.design.run(index))?.model;
        own.learned = None;
        let Some(order) = recorded.order.filter(|_| recorded.model.model == own) else {
            return Err(Error::new("this is a recording of another study").in_file(path.display()));
        };
        self.trial(index, Some(order)).map(|(row, _)| Some(row))
    }

    fn trial(&self, index: usize, order: Option<Recording>) -> Result<(Row, Option<Curve>)> {
        let start = Instant::now();
        if index >= self.design.runs() {
            let last = self.design.runs() - 1;
            return Err(Error::new(format_args!(
                "there is no run {index}: the runs are 0 to {last}"
            )));
        }
        let run = self.design.run(index);
        let file = self.model_of(&run)?;
        let fault = |error| explain(&file.origin, error);
        let network = self.network(&file)?;
        let schedule = network.settings().schedule;
        let mut row = Row { schedule, seed: run.seed, ..Row::blank(index) };
        if self.options.evaluate {
            row.network = (run.variant * self.design.seeds + run.repeat) as u64;
            self.learn(file, self.resources_for(&network), &mut row)?;
            row.seconds = start.elapsed().as_secs_f64();
            return Ok((row, None));
        }
        row.network = self.instance(&run, &file, &network)?;

        let mut resources = self.resources_for(&network);
        resources.shards = order.as_ref().map(Recording::shards).or(resources.shards);
        let mut simulation = Simulation::new(network.clone(), &resources).map_err(fault)?;
        simulation.interrupt_with(self.interrupt.clone());
        let folder = self.options.recordings.as_ref().filter(|_| order.is_none());
        match order {
            Some(order) => simulation.replay(order).map_err(fault)?,
            None if folder.is_some() => simulation.record(),
            None => {}
        }
        let settling = Instant::now();
        let outcome = simulation.settle().map_err(fault)?;
        row.solve_seconds = settling.elapsed().as_secs_f64();
        if let Some((folder, order)) = folder.zip(simulation.take_recording()) {
            std::fs::create_dir_all(folder).map_err(|error| Error::io("write", folder, &error))?;
            let path = recording_in(folder, index);
            recording::write(&path, &file.model, Some(order), simulation.digest())?;
        }

        (row.verdict, row.rounds, row.ticks) =
            (outcome.verdict.into(), outcome.rounds, outcome.ticks);
        (row.messages, row.lost) = (outcome.messages, outcome.lost);
        match outcome.verdict {
            Verdict::Converged => row.signature = Some(Signature::of(&simulation, &outcome)),
            Verdict::Oscillating { period } => row.period = Some(period),
            _ => {}
        }
        if outcome.diverged.is_none() && !matches!(outcome.verdict, Verdict::Impossible { .. }) {
            row.residual = Some(outcome.residual);
            let has_marginals = network.recognition() == Recognition::Marginals;
            if has_marginals && let Some(truth) = self.truth(row.network, &mut simulation) {
                let beliefs = beliefs_by_column(&simulation);
                let distance = Distance::between(&beliefs, &truth.beliefs, &truth.hidden);
                (row.distance, row.worst_distance) = (Some(distance.mean), Some(distance.worst));
            }
        }

        // Watching would slow the run that is timed.
        let mut curve = None;
        if self.options.curves && self.design.keeps_curve(&run) {
            simulation.reset();
            let mut seen = Curve { run: index, points: Vec::new() };
            let mut watch = |simulation: &mut Simulation| {
                let so_far = simulation.outcome(Verdict::Unsettled);
                seen.note(so_far.rounds, so_far.residual);
                Ok(())
            };
            simulation.run(Until::Settled, Some(&mut watch)).map_err(fault)?;
            curve = Some(seen).filter(|seen| !seen.points.is_empty());
        }
        drop((simulation, network, file));
        row.seconds = start.elapsed().as_secs_f64();
        Ok((row, curve))
    }

    /// One thread, except under `free`, which on one would have nothing to race with.
    fn resources_for(&self, network: &Network) -> Resources {
        let races = network.settings().schedule == Schedule::Free && network.columns() > 1;
        let shards = Some(if races { 2 } else { 1 });
        Resources { threads: Some(1), shards, ..self.options.resources }
    }
}

fn recording_in(folder: &Path, run: usize) -> PathBuf {
    folder.join(format!("run-{run}.rec.gz"))
}
