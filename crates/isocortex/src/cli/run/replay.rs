//! `isocortex replay`.

use std::{path::PathBuf, time::Instant};

use clap::Args;

use super::{Findings, selection, watch::WatchArgs};
use crate::{
    Format, Registry,
    cli::{Out, Result, Status, options::threads, output::note},
    resources,
};

#[derive(Args)]
pub struct Replay {
    /// A recording, as `run --record` and `study --record` write them
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Show only this node, area or column, and all of it; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// The most threads to use; it changes no result [default: all cores]
    #[arg(long, value_name = "N", value_parser = threads, allow_negative_numbers = true)]
    threads: Option<usize>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    watch: WatchArgs,
}

impl Replay {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let start = Instant::now();
        let (replay, mut simulation) =
            crate::Replay::open(&self.path, registry, &resources(self.threads))?;
        let network = &*simulation.network().clone();
        let selection = &selection(network, &self.only)?;
        self.watch.check_files(network, &[&self.path], None)?;
        let load_seconds = start.elapsed().as_secs_f64();
        let (outcome, solve_seconds, watched) =
            self.watch.settle(&mut simulation, &replay.origin, registry)?;
        replay.check(&simulation)?;
        note("the replay ended with the same bits as the recorded run");
        let analysis = Default::default();
        let findings = Findings {
            network,
            selection,
            simulation,
            outcome,
            analysis,
            found: None,
            watched,
            load_seconds,
            solve_seconds,
        };
        findings.report(self.json, !self.only.is_empty(), &self.path, out)
    }
}

/// Parses the name of a recording to write, which must not be that of a model.
pub fn recording_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    match Format::of(&path).is_ok() || crate::formats::files::extension(&path) == "safetensors" {
        true => Err("this is the name of a model; try one that ends in `.rec`"),
        false => Ok(path),
    }
}
