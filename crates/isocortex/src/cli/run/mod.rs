//! `isocortex run`.

mod analysis;
mod beliefs;
mod cases;
pub(super) mod exact;
mod explanation;
mod replay;
mod stability;
mod watch;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Instant,
};

use analysis::{Analysis, AnalysisArgs};
use clap::Args;
use explanation::{ExplanationArgs, Found};
pub use replay::Replay;
use watch::{WatchArgs, Watched};

use super::{
    Out, Result, Status,
    lesions::LesionArgs,
    options::{EvidenceArgs, Loaded, ModelArgs, SettingsArgs},
    output::{JsonObject, counted, duration, grouped, unless_closed},
};
use crate::{Beliefs, Error, Network, Outcome, Registry, Selection, Simulation, Verdict};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    model: ModelArgs,
    /// Show only this node, area or column, and all of it; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Write all that `replay` needs to repeat this run, such as the order of a `free` run's threads
    #[arg(long, value_name = "FILE", value_parser = replay::recording_path)]
    record: Option<PathBuf>,
    #[command(flatten)]
    evidence: EvidenceArgs,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    lesions: LesionArgs,
    #[command(flatten)]
    watch: WatchArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    explanation: ExplanationArgs,
}

/// All that one run found, ready to be written as text or as JSON.
struct Findings<'a> {
    network: &'a Network,
    selection: &'a Selection<'a>,
    simulation: Simulation,
    outcome: Outcome,
    analysis: Analysis,
    found: Option<Found>,
    watched: Watched,
    load_seconds: f64,
    solve_seconds: f64,
}

impl Run {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let start = Instant::now();
        let mut file = self.model.read_for_inference(registry)?;
        self.settings.apply(&mut file.model.run, &self.model.set);
        self.settings.warn_unused(file.model.run.schedule, &self.model.set);
        self.lesions.apply(&mut file, registry)?;
        let loaded = Loaded::new(file, &self.evidence, registry)?;
        let network = &*loaded.network;
        for (given, what) in [
            (loaded.cases.is_some(), "a file of many cases"),
            (self.analysis.require_none().is_err(), "--exact and --stability"),
            (self.explanation.mpe, "--mpe"),
            (
                self.record.is_some() || self.watch.is_given(),
                "--record, --html, --onsets and --probe",
            ),
            (!network.model().probes.is_empty(), "the model's `probes`"),
        ] {
            if given {
                super::ranks::require_one(what, "one process must hold the whole network")?;
            }
        }
        let selection = &selection(network, &self.only)?;
        if let Some(cases) = &loaded.cases {
            self.analysis.require_none().map_err(super::Failure::Usage)?;
            self.watch.require_none(network, self.record.is_some())?;
            return cases::run(&self, registry, &loaded, cases, selection, start, out);
        }

        let inputs = [Some(&*self.model.path), self.evidence.evidence.as_deref()];
        self.watch.check_files(
            network,
            &Vec::from_iter(inputs.into_iter().flatten()),
            self.record.as_deref(),
        )?;
        let mut simulation = loaded.simulation(&self.model.resources())?;
        let load_seconds = start.elapsed().as_secs_f64();
        let exact = self.analysis.solve(&loaded, &mut simulation, self.explanation.mpe)?;
        if self.record.is_some() {
            simulation.record();
        }
        let (mut outcome, solve_seconds, watched) =
            self.watch.settle(&mut simulation, &loaded.origin, registry)?;
        if let Some(path) = &self.record {
            crate::save_recording(path, &mut simulation)?;
        }
        let means = (registry, &self.model.resources());
        let analysis = self.analysis.examine(exact, &loaded, (&simulation, &mut outcome), means)?;
        let found = match analysis.comparison.as_ref().and_then(|it| Found::exact(&it.exact)) {
            None => self.explanation.search(network, &[], &outcome, registry, means.1),
            exact => Ok(exact),
        };
        let found = found.map_err(|error| loaded.explain(error))?;
        let findings = Findings {
            network,
            selection,
            simulation,
            outcome,
            analysis,
            found,
            watched,
            load_seconds,
            solve_seconds,
        };

        findings.report(self.model.json, !self.only.is_empty(), &self.model.path, out)
    }
}

fn selection<'a>(network: &'a Network, only: &[String]) -> Result<Selection<'a>> {
    if only.is_empty() {
        return Ok(Selection::all(network));
    }
    Ok(Selection::named(network, only).map_err(|e| Error::from(e).in_file("--only"))?)
}

impl Findings<'_> {
    /// Writes them, and gives the exit status of a run of the model at `path`.
    fn report(&self, json: bool, in_full: bool, path: &Path, out: &mut Out) -> Result<Status> {
        unless_closed(match json {
            true => self.write_json(out),
            false => self
                .write_text(in_full, out)
                .and_then(|()| self.watched.write_text(self.network, out)),
        })?;
        match &self.outcome.verdict {
            Verdict::Impossible { column } => {
                let name = self.network.column_name(*column);
                let message = format!("the evidence is impossible: it leaves `{name}` no state");
                Err(Error::new(message).in_file(path.display()).into())
            }
            verdict => Ok(verdict.into()),
        }
    }

    fn beliefs(&self) -> Beliefs<'_> {
        Beliefs::new(self.selection, |area| self.simulation.beliefs(area))
    }

    fn write_json(&self, out: &mut Out) -> io::Result<()> {
        let mut json = JsonObject::new(out)?;
        write_outcome(&mut json, self.network, &self.outcome)?;
        json.field("schedule", self.network.settings().schedule.name())?;
        json.field("seed", self.network.settings().seed)?;
        json.field("load_seconds", self.load_seconds)?;
        json.field("solve_seconds", self.solve_seconds)?;
        json.field("beliefs", self.beliefs())?;
        self.analysis.write_json(self.network, self.selection, &mut json)?;
        self.found.iter().try_for_each(|found| found.write_json(self.selection, &mut json))?;
        self.watched.write_json(self.network, &mut json)?;
        json.end()
    }

    fn write_text(&self, in_full: bool, out: &mut Out) -> io::Result<()> {
        let Outcome { verdict, rounds, ticks, messages, lost, residual, .. } = &self.outcome;
        let schedule = self.network.settings().schedule;
        write!(out, "{}", verdict.name())?;
        match verdict {
            Verdict::Oscillating { period } => write!(out, " with period {period}")?,
            Verdict::Impossible { column } => {
                write!(out, " at `{}`", self.network.column_name(*column).escape_debug())?;
            }
            _ => {}
        }
        write!(out, " after {} of {schedule} (", counted(*rounds, "round"))?;
        if let Some(ticks) = ticks {
            write!(out, "{}, ", counted(*ticks, "tick"))?;
        }
        write!(out, "{}, ", counted(*messages, "message"))?;
        if *lost > 0 {
            write!(out, "{} lost, ", grouped(*lost))?;
        }
        writeln!(out, "{})", duration(self.solve_seconds))?;
        match (verdict, self.outcome.diverged) {
            (Verdict::Impossible { .. }, _) => return Ok(()),
            (Verdict::Converged, _) => {}
            (_, Some(column)) => {
                let name = self.network.column_name(column);
                return writeln!(
                    out,
                    "`{}` sent a number that is not finite.",
                    name.escape_debug()
                );
            }
            _ if *residual == 0.0 && *lost > 0 => {
                writeln!(out, "Messages have not arrived, so these beliefs are no fixed point.")?
            }
            _ => writeln!(
                out,
                "Messages still change by {residual:.1e}, so these beliefs are no fixed point. \
                 Try --damping or another --schedule."
            )?,
        }
        beliefs::write_table(&self.beliefs(), in_full, out)?;
        self.analysis.write_text(self.network, self.selection, in_full, out)?;
        self.found.iter().try_for_each(|found| found.write_text(self.selection, in_full, out))
    }
}

fn write_outcome(
    json: &mut JsonObject<impl Write>,
    network: &Network,
    outcome: &Outcome,
) -> io::Result<()> {
    json.field("verdict", outcome.verdict.name())?;
    match &outcome.verdict {
        Verdict::Oscillating { period } => json.field("period", period)?,
        Verdict::Impossible { column } => json.field("column", network.column_name(*column))?,
        _ => {}
    }
    json.field("rounds", outcome.rounds)?;
    if let Some(ticks) = outcome.ticks {
        json.field("ticks", ticks)?;
    }
    if let Some(column) = outcome.diverged {
        json.field("diverged", network.column_name(column))?;
    }
    json.field("firings", outcome.firings)?;
    json.field("messages", outcome.messages)?;
    json.field("lost", outcome.lost)?;
    json.field("residual", outcome.residual)
}
