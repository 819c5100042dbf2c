//! `isocortex study`.

mod summary;

use std::{ops::ControlFlow, path::PathBuf, time::Instant};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    Failure, Out, Result, Status,
    options::{EvidenceArgs, ModelArgs, SettingsArgs, whole},
    output::{counted, grouped, note, unless_closed},
    run::exact::bytes,
    show::{page_path, write_picture},
};
use crate::{
    Error, Registry,
    report::study::Plots,
    study::{self, Axis, Bench, Ending, Options, Study as Results},
};

const RECORDINGS: &str = "recordings";

#[derive(Args)]
pub struct Study {
    #[command(flatten)]
    model: ModelArgs,
    /// Sweep a setting or any field of the model: `damping=0,0.5`, `links[0].coupling=0.1:1:10`
    /// (from, to, count) or `schedule=all` [default: the model's `study` section, or schedule=all]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<Axis>,
    /// How many seeds each combination gets, counting up from --seed [default: the model's, or 5]
    #[arg(long, value_name = "N", value_parser = whole::<usize>, allow_negative_numbers = true)]
    seeds: Option<usize>,
    /// Keep a CSV row for each run in this folder; the same command resumes the study there
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write a page of phase diagrams, measures and residual curves, which works offline
    #[arg(long, value_name = "FILE", value_parser = page_path, conflicts_with = "row")]
    html: Option<PathBuf>,
    /// Do only the run with this number, and print its row
    #[arg(long, value_name = "N", value_parser = whole::<usize>, allow_negative_numbers = true)]
    row: Option<usize>,
    /// Record each `free` run, so that --row and `replay` can repeat it
    #[arg(long, requires = "output")]
    record: bool,
    /// The memory for each network's exact answer, such as 4GiB; 0 for none [default: 32MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    exact_memory: Option<u64>,
    /// Only settle a model that has a task; by default each run trains it, unless it is a
    /// checkpoint, and measures its error rate
    #[arg(long)]
    settle: bool,
    #[command(flatten)]
    evidence: EvidenceArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

impl Study {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let start = Instant::now();
        let bench = self.bench(registry)?;
        if let Some(index) = self.row {
            return self.rerun(&bench, index, out);
        }
        let leads = crate::ranks::leads();
        let stored =
            self.output.as_deref().filter(|_| leads).map(|path| bench.open(path)).transpose()?;
        let (runs, kept) =
            (bench.design().runs(), stored.as_ref().map_or(0, |(_, s)| s.rows.len()));
        if kept > 0 {
            let all = counted(runs as u64, "run");
            note(format_args!("resuming: the folder has {} of {all}", grouped(kept as u64)));
        }
        let style =
            ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} runs, {eta} left");
        let bar = ProgressBar::new(runs as u64).with_position(kept as u64);
        bar.set_style(style.expect("the template is valid"));
        bar.reset_eta();
        let results = bench.run_all(stored, |done| {
            bar.set_position(done as u64);
            ControlFlow::Continue(())
        });
        bar.finish_and_clear();
        let results = results?;
        if !leads {
            return Ok(Status::Done);
        }

        let report = summary::Report {
            study: &results,
            seconds: start.elapsed().as_secs_f64(),
            why_no_distance: bench.why_no_distance().filter(|_| self.exact_memory != Some(0)),
            folder: self.output.as_deref(),
        };
        unless_closed(if self.model.json {
            report.write_json(out)
        } else {
            report.write_text(out)
        })?;
        if let Some(path) = &self.html {
            let network = bench.model_of(&bench.design().run(0))?.network(registry)?;
            write_picture(path, &Plots::new(&results).page(Some(&network)).html())?;
        }
        if results.rows.iter().all(|row| row.verdict == Ending::Impossible) {
            let error = Error::new("the evidence is impossible in every run");
            return Err(error.in_file(self.model.path.display()).into());
        }
        Ok(Status::Done)
    }

    fn bench<'a>(&self, registry: &'a Registry) -> Result<Bench<'a>> {
        let mut file = self.model.read(registry)?;
        let observes = !self.evidence.observe.is_empty() || self.evidence.evidence.is_some();
        let evaluate = study::has_task(&file.model) && !self.settle && !observes;
        if evaluate && self.record {
            let error = Error::new("training and testing cannot be recorded");
            return Err(Failure::Usage(error.help("add `--settle`, or leave out `--record`")));
        }
        if !evaluate && file.model.learned.is_some() {
            file = self.model.read_for_inference(registry)?;
        }
        self.settings.apply(&mut file.model.run, &self.model.set);
        if observes {
            let (stimuli, None) = self.evidence.read(&file.network(registry)?)? else {
                let error =
                    Error::new("a study takes one case of evidence, and this file has many");
                return Err(error.in_file("--evidence").into());
            };
            file.model.stimuli.extend(stimuli);
        }
        let planned = study::plan(&mut file, self.vary.clone(), self.seeds, &self.pinned());
        let from_options = !self.vary.is_empty() || self.seeds.is_some();
        let design = planned.map_err(if from_options { Failure::Usage } else { Failure::Input })?;
        if !design.axes.iter().any(Axis::is_schedule) {
            let schedule = file.model.run.schedule;
            let timing = design.axes.iter().filter(|axis| axis.is_timing());
            let varied: Vec<_> = timing.flat_map(|axis| axis.overrides(0)).flatten().collect();
            self.settings.warn_unused(schedule, &[&self.model.set[..], &varied].concat());
        }
        let default = Options::default();
        let options = Options {
            resources: self.model.resources(),
            exact_memory: self.exact_memory.unwrap_or(default.exact_memory),
            curves: (self.output.is_some() || self.html.is_some()) && self.row.is_none(),
            evaluate,
            recordings: self.recordings().filter(|_| self.record && self.row.is_none()),
        };
        Ok(Bench::new(file, design, registry, options)?)
    }

    /// The fields that the command line sets.
    fn pinned(&self) -> Vec<String> {
        let settings = &self.settings;
        let flags = [
            ("schedule", settings.schedule.is_some()),
            ("tolerance", settings.tolerance.is_some()),
            ("damping", settings.damping.is_some()),
            ("max_rounds", settings.max_rounds.is_some()),
            ("delay", settings.delay.is_some()),
            ("jitter", settings.jitter.is_some()),
            ("loss", settings.loss.is_some()),
        ];
        let flags = flags.into_iter().filter(|flag| flag.1).map(|(name, _)| format!("run.{name}"));
        flags.chain(self.model.set.iter().map(|change| change.steps().join("."))).collect()
    }

    fn recordings(&self) -> Option<PathBuf> {
        self.output.as_ref().map(|folder| folder.join(RECORDINGS))
    }

    fn rerun(&self, bench: &Bench, index: usize, out: &mut Out) -> Result<Status> {
        let replayed = self.recordings().map(|folder| bench.replay(index, &folder)).transpose()?;
        let row = match replayed.flatten() {
            Some(row) => row,
            None => {
                let (row, _) = bench.run(index)?;
                if row.schedule == crate::model::Schedule::Free {
                    note("a `free` run repeats only from its recording, which --record makes");
                }
                row
            }
        };
        let design = bench.design().clone();
        unless_closed(match self.model.json {
            true => summary::write_row_json(&row, &design, out),
            false => Results { name: String::new(), design, rows: vec![row], curves: Vec::new() }
                .write_csv(out),
        })?;
        Ok(Status::Done)
    }
}
