//! `isocortex train`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Once},
    time::Duration,
};

use clap::Args;

use super::{
    Out, Result, Status,
    options::{ModelArgs, SettingsArgs, number},
    output::{self, JsonObject, counted, duration, grouped, unless_closed},
    progress::{Progress, catch_signals},
};
use crate::{
    Registry,
    training::{Control, Counts, Event, Input, TrainOptions, Trained, train},
};

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    model: ModelArgs,
    /// digits, photos, mnist, fashion-mnist, a file or a folder [default: the model's]
    #[arg(long, value_name = "SOURCE")]
    data: Option<String>,
    /// The checkpoint to write; an unfinished one is resumed [default: MODEL.safetensors]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start afresh, and overwrite whatever FILE holds
    #[arg(long)]
    force: bool,
    /// How often to write the checkpoint on the way
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    save_every: Duration,
    #[command(flatten)]
    settings: SettingsArgs,
}

fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(number(text)?)
        .map_err(|_| "expected a time of 0 or more".to_owned())
}

impl Train {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let mut file = self.model.read(registry)?;
        self.settings.apply(&mut file.model.run, &self.model.set);
        self.settings.warn_unused(file.model.run.schedule, &self.model.set);
        let output = &self.output.clone().unwrap_or_else(|| match file.model.learned {
            Some(_) => self.model.path.clone(),
            None => Path::new(self.model.path.file_name().unwrap_or_default())
                .with_extension("safetensors"),
        });
        let options = TrainOptions {
            input: self.data.as_deref().map_or(Input::Model, Input::Source),
            output: Some(output),
            force: self.force,
            save_every: self.save_every,
            resources: self.model.resources(),
        };
        let trained = {
            let (progress, stop, started) =
                (Progress::new(&file.model.training.phases), Arc::default(), Once::new());
            let on_event = &|event: Event| {
                // Until there is something to save, Ctrl-C ends the program as usual.
                if let Event::Training { .. } = event {
                    started.call_once(|| catch_signals(&stop));
                }
                progress.show(event);
            };
            train(&file, registry, &options, &Control { on_event, stop: stop.clone() })?
        };

        let Trained { record, resumed_from, .. } = &trained;
        warn_of_failures(&record.counts());
        if !record.is_finished() {
            output::note("interrupted; the same command goes on from here");
        } else if *resumed_from == record.samples && record.samples > 0 {
            output::note("this training was already complete; `--force` does it again");
        }
        unless_closed(match self.model.json {
            true => write_json(&trained, output, out),
            false => write_text(&trained, output, out),
        })?;
        Ok(if record.is_finished() { Status::Done } else { Status::Interrupted })
    }
}

pub fn warn_of_failures(counts: &Counts) {
    let share = |part| format!("{} of {}", grouped(part), counted(counts.samples, "sample"));
    if counts.unsettled > 0 {
        output::warn(format_args!("{} did not converge", share(counts.unsettled)));
    }
    if counts.impossible > 0 {
        output::warn(format_args!(
            "the network holds {} to be impossible",
            share(counts.impossible)
        ));
    }
}

pub fn write_counts(json: &mut JsonObject<impl Write>, counts: &Counts) -> io::Result<()> {
    json.field("rounds", counts.rounds)?;
    json.field("messages", counts.messages)?;
    json.field("lost", counts.lost)?;
    json.field("lost_share", counts.lost_share())?;
    json.field("unsettled", counts.unsettled)?;
    json.field("impossible", counts.impossible)
}

pub fn write_losses(counts: &Counts, out: &mut Out) -> io::Result<()> {
    if counts.lost == 0 {
        return Ok(());
    }
    let share = 100.0 * counts.lost_share();
    writeln!(out, "{share:.1}% of {} never arrived", counted(counts.messages, "message"))
}

fn write_json(trained: &Trained, output: &Path, out: &mut Out) -> io::Result<()> {
    let mut json = JsonObject::new(out)?;
    json.field("samples", trained.record.samples)?;
    json.field("train_seconds", trained.seconds)?;
    json.field("resumed_from", trained.resumed_from)?;
    json.field("finished", trained.record.is_finished())?;
    json.field("checkpoint", output.to_string_lossy())?;
    write_counts(&mut json, &trained.record.counts())?;
    json.field("curve", &trained.record.curve)?;
    json.end()
}

fn write_text(trained: &Trained, output: &Path, out: &mut Out) -> io::Result<()> {
    let Trained { record, resumed_from, seconds, .. } = trained;
    let presented = record.samples - resumed_from;
    write!(out, "trained on {} in {}", counted(presented, "sample"), duration(*seconds))?;
    write!(out, " ({} a second)", grouped((presented as f64 / seconds) as u64))?;
    if presented != record.total {
        write!(out, ", reaching {} of {}", grouped(record.samples), grouped(record.total))?;
    }
    writeln!(out)?;
    write_losses(&record.counts(), out)?;
    writeln!(out, "the checkpoint is {}", output.display())
}
