//! What `run` and `replay` write down on the way: probes, onset times and the page.

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    iter::zip,
    path::{Path, PathBuf},
};

use clap::Args;
use serde_json::{Map, json};

use crate::{
    Error, Network, Origin, Outcome, Registry, Simulation,
    analysis::watch::{self, AreaTimes, Camera, Recorder, Stopwatch, Watcher},
    cli::{
        Failure, Result,
        options::{number, whole},
        output::{JsonObject, counted, grouped, note, warn},
        show::{page_path, title, write_picture},
        table::Table,
    },
    explain,
    model::{Probe, Quantity, Schedule},
    report::run_page,
};

#[derive(Args)]
#[command(next_help_heading = "Watching")]
pub struct WatchArgs {
    /// Write a page that plays the run, and works offline
    #[arg(long, value_name = "FILE", value_parser = page_path)]
    html: Option<PathBuf>,
    /// Show when each area's beliefs leave rest, and when they settle
    #[arg(long)]
    onsets: bool,
    /// The change of a belief that counts for --onsets [default: 0.01]
    #[arg(long, value_name = "X", value_parser = threshold, allow_hyphen_values = true)]
    threshold: Option<f64>,
    /// Take the beliefs just before this time as rest [default: the first stimulus]
    #[arg(long, value_name = "TIME", value_parser = whole::<u64>, allow_negative_numbers = true)]
    since: Option<u64>,
    /// Stream belief, residual, entropy, traffic or a kind's own variable to a .csv or .npy file,
    /// such as `belief:V1=v1.npy`; without `:NAME`, of all areas
    #[arg(long, value_name = "WHAT[:NAME]=FILE", value_parser = probe)]
    probe: Vec<Probe>,
    /// Have each --probe take at most one sample in this many ticks (or rounds)
    #[arg(long, value_name = "N", requires = "probe", value_parser = whole::<u64>)]
    probe_every: Option<u64>,
    /// Have each --probe read only every so many rows and columns of a sheet
    #[arg(long, value_name = "N", requires = "probe", value_parser = whole::<usize>)]
    probe_stride: Option<usize>,
    /// Have each --probe give the mean of each area
    #[arg(long, requires = "probe")]
    probe_mean: bool,
    /// The folder for the model's own `probes`
    #[arg(long, value_name = "DIR", default_value = "probes")]
    probe_dir: PathBuf,
}

/// What was seen.
pub struct Watched {
    /// By area, if they were asked for.
    times: Option<Vec<AreaTimes>>,
    /// The file of each probe, and its number of samples.
    probes: Vec<(PathBuf, u64)>,
}

impl WatchArgs {
    fn wants_times(&self) -> bool {
        self.onsets || self.threshold.is_some() || self.since.is_some()
    }

    /// Whether any of these options asks for something.
    pub fn is_given(&self) -> bool {
        self.html.is_some() || self.wants_times() || !self.probe.is_empty()
    }

    /// For a run of many cases: requires that none of these options is given, nor `--record`.
    pub fn require_none(&self, network: &Network, records: bool) -> Result {
        if records || self.is_given() {
            let message = "--record, --html, --onsets and --probe need one case of evidence";
            return Err(Failure::Usage(Error::new(message)));
        }
        if !network.model().probes.is_empty() {
            warn("the model's probes are not written for many cases");
        }
        Ok(())
    }

    /// Requires that the files to be written, `more` among them, have a folder to go to, and are
    /// neither each other nor one of `inputs`.
    pub fn check_files(&self, network: &Network, inputs: &[&Path], more: Option<&Path>) -> Result {
        let own = &network.model().probes;
        if !own.is_empty() {
            let made = fs::create_dir_all(&self.probe_dir);
            made.map_err(|error| Error::io("write", &self.probe_dir, &error))?;
        }
        let own = own.iter().map(|probe| self.probe_dir.join(&probe.to));
        let given = self.probe.iter().map(|probe| Path::new(&probe.to));
        let given = given.chain(self.html.as_deref()).chain(more).map(Path::to_owned);
        let mut taken: HashSet<_> = inputs.iter().flat_map(|path| path.canonicalize()).collect();
        for path in own.chain(given) {
            let place = path.canonicalize().or_else(|_| {
                let folder = path.with_file_name(".").canonicalize()?;
                Ok(folder.join(path.file_name().unwrap_or_default()))
            });
            if !taken.insert(place.map_err(|error| Error::io("write", &path, &error))?) {
                let error = Error::new("this file is already an input or an output of the command");
                return Err(Failure::Usage(error.in_file(path.display())));
            }
        }
        Ok(())
    }

    /// Settles `simulation`, and writes the files. Also gives the seconds that settling took.
    pub fn settle(
        &self,
        simulation: &mut Simulation,
        origin: &Origin,
        registry: &Registry,
    ) -> Result<(Outcome, f64, Watched)> {
        let network = simulation.network().clone();
        let mut recorders = Vec::new();
        for probe in &network.model().probes {
            recorders.push(Recorder::new(simulation, probe, &self.probe_dir)?);
        }
        for probe in &self.probe {
            let (every, stride, mean) = (self.probe_every, self.probe_stride, self.probe_mean);
            let probe = Probe { every, stride, mean, ..probe.clone() };
            network.probed(&probe).map_err(|error| {
                let error = crate::ModelError { path: Default::default(), ..error };
                Error::from(error).in_file(format_args!("--probe for {}", probe.to))
            })?;
            recorders.push(Recorder::new(simulation, &probe, Path::new(""))?);
        }
        let threshold = self.threshold.unwrap_or(Stopwatch::THRESHOLD);
        let timed = self.wants_times() || self.html.is_some();
        let stopwatch = timed.then(|| Stopwatch::new(simulation, registry, threshold, self.since));
        let mut stopwatch = stopwatch.transpose().map_err(|error| explain(origin, error))?;
        let mut camera = self.html.is_some().then(|| Camera::new(simulation));

        let mut watchers: Vec<&mut dyn Watcher> = recorders.iter_mut().map(|it| it as _).collect();
        watchers.extend(stopwatch.as_mut().map(|it| it as &mut dyn Watcher));
        watchers.extend(camera.as_mut().map(|it| it as &mut dyn Watcher));
        if !watchers.is_empty() && network.settings().schedule == Schedule::Free {
            warn(
                "a `free` run is seen only where its threads stop: before a stimulus, and at the end",
            );
        }
        let start = std::time::Instant::now();
        let outcome = watch::settle(simulation, &mut watchers).map_err(|e| explain(origin, e))?;
        let seconds = start.elapsed().as_secs_f64();

        let probes =
            recorders.into_iter().map(Recorder::finish).collect::<crate::Result<Vec<_>>>()?;
        for (path, samples) in &probes {
            note(format_args!("wrote {}: {}", path.display(), counted(*samples, "sample")));
        }
        let times = stopwatch.map(|stopwatch| stopwatch.times(outcome.verdict));
        if let (Some(path), Some(camera), Some(times)) = (&self.html, camera, &times) {
            let page = run_page(&title(origin.path()), &network, &outcome, &camera.film(), times);
            write_picture(path, &page.html())?;
        }
        Ok((outcome, seconds, Watched { times: times.filter(|_| self.wants_times()), probes }))
    }
}

impl Watched {
    pub fn write_json(
        &self,
        network: &Network,
        json: &mut JsonObject<impl Write>,
    ) -> io::Result<()> {
        if let Some(times) = &self.times {
            let areas =
                zip(network.areas(), times).map(|(area, it)| (area.name.clone(), json!(it)));
            json.field("areas", Map::from_iter(areas))?;
        }
        if !self.probes.is_empty() {
            let probe = |(path, samples): &(PathBuf, u64)| json!({"file": path.to_string_lossy(), "samples": samples});
            json.field("probes", Vec::from_iter(self.probes.iter().map(probe)))?;
        }
        Ok(())
    }

    pub fn write_text(&self, network: &Network, out: &mut impl Write) -> io::Result<()> {
        let Some(times) = &self.times else { return Ok(()) };
        let unit = if network.settings().schedule == Schedule::Timed { "tick" } else { "round" };
        let mut areas: Vec<_> = zip(network.areas(), times).collect();
        areas.sort_by_key(|(_, times)| times.onset.unwrap_or(u64::MAX));
        let mut table = Table::right_aligned([1, 2]);
        table.row(["area", &format!("onset {unit}"), &format!("settled {unit}")]);
        for (area, AreaTimes { onset, settled }) in areas {
            let (onset, settled) = (onset.map(grouped), settled.map(grouped));
            table.row([
                &area.name,
                onset.as_deref().unwrap_or("never"),
                settled.as_deref().unwrap_or("-"),
            ]);
        }
        table.write(out)
    }
}

fn probe(text: &str) -> Result<Probe, &'static str> {
    let (what, to) = text.rsplit_once('=').ok_or("expected WHAT=FILE or WHAT:NAME=FILE")?;
    let (of, on) = what.split_once(':').map_or((what, None), |(of, on)| (of, Some(on.to_owned())));
    Ok(Probe {
        of: Quantity::named(of),
        on,
        to: to.to_owned(),
        every: None,
        stride: None,
        mean: false,
    })
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    number(text).ok().filter(|&number| number >= 0.0).ok_or("expected a number, 0 or more")
}
