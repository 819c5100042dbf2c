//! The groups of options that several commands take.

use std::{path::PathBuf, str::FromStr, sync::Arc};

use clap::Args;

use super::{Result, output};
use crate::{
    Error, ModelFile, Network, Origin, Override, Registry, Resources, Simulation, engine,
    formats::evidence::{Cases, EvidenceFile, observation},
    model::{Schedule, Settings, Stimulus},
};

/// More threads than any machine has cores, and fewer than it can start.
const MAX_THREADS: u64 = 1024;

// The model, and the options that every command has.
#[derive(Args)]
pub struct ModelArgs {
    /// A .ron, .bif or .uai file, gzipped or not, or a .safetensors checkpoint
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    /// Change a field of the model, such as `areas.V1.units=8` or `links[0].up.delay=3`
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<Override>,
    /// The source of all randomness
    #[arg(long, value_name = "N", value_parser = whole::<u64>, allow_negative_numbers = true)]
    pub seed: Option<u64>,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = threads, allow_negative_numbers = true)]
    pub threads: Option<usize>,
    /// Print the results as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl ModelArgs {
    /// The model, with `--set` and `--seed`.
    pub fn read(&self, registry: &Registry) -> Result<ModelFile> {
        self.adjust(ModelFile::read(&self.path)?, registry)
    }

    /// The same for inference: a checkpoint gives marginals, unless `--set` asks for another recognition.
    pub fn read_for_inference(&self, registry: &Registry) -> Result<ModelFile> {
        let mut file = ModelFile::read(&self.path)?;
        if file.model.learned.is_some() {
            file.model.run.recognition = None;
        }
        Ok(crate::for_recognition(self.adjust(file, registry)?, registry, &self.resources())?)
    }

    /// Applies `--set` and `--seed` to a model from elsewhere.
    pub fn adjust(&self, mut file: ModelFile, registry: &Registry) -> Result<ModelFile> {
        self.set.iter().try_for_each(|change| file.set(change, registry))?;
        file.model.run.seed = self.seed.unwrap_or(file.model.run.seed);
        super::ranks::require_same(&file.model)?;
        Ok(file)
    }

    pub fn resources(&self) -> Resources {
        crate::ranks::resources(self.threads)
    }
}

// What replaces the model's `run` section.
#[derive(Args, Default)]
#[command(next_help_heading = "Settling")]
pub struct SettingsArgs {
    /// Who fires when: sync, sweep, random, residual, timed or free [default: the model's, or sweep]
    #[arg(long, value_name = "NAME")]
    pub schedule: Option<Schedule>,
    /// A message that changes by no more than this stands still [default: 1e-6]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    #[arg(value_parser = setting(number, |run, value| run.tolerance = value))]
    pub tolerance: Option<f64>,
    /// The share of the last message that is kept in the next
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    #[arg(value_parser = setting(number, |run, value| run.damping = Some(value)))]
    pub damping: Option<f64>,
    /// When to give up [default: 5000]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = setting(whole, |run, value| run.max_rounds = value))]
    pub max_rounds: Option<u64>,
    /// The ticks that each message takes, on every link; selects `timed`
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = setting(whole, |run, value| run.delay = Some(value)))]
    pub delay: Option<u32>,
    /// Each message takes up to this many ticks more; selects `timed`
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = setting(whole, |run, value| run.jitter = Some(value)))]
    pub jitter: Option<u32>,
    /// The chance that a message is lost; selects `timed`
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    #[arg(value_parser = setting(number, |run, value| run.loss = Some(value)))]
    pub loss: Option<f64>,
}

impl SettingsArgs {
    /// Puts these options into `run`. `set` is the command's `--set`, which may choose a schedule.
    pub fn apply(&self, run: &mut Settings, set: &[Override]) {
        let wires = self.delay.is_some() || self.jitter.is_some() || self.loss.is_some();
        let chosen = set.iter().any(|change| change.steps() == ["run", "schedule"]);
        let implied = (wires && !chosen).then_some(Schedule::Timed);
        run.schedule = self.schedule.or(implied).unwrap_or(run.schedule);
        run.tolerance = self.tolerance.unwrap_or(run.tolerance);
        run.max_rounds = self.max_rounds.unwrap_or(run.max_rounds);
        run.damping = self.damping.or(run.damping);
        run.delay = self.delay.or(run.delay);
        run.jitter = self.jitter.or(run.jitter);
        run.loss = self.loss.or(run.loss);
    }

    /// Warns of each delay, jitter or loss on the command line that `schedule` ignores.
    pub fn warn_unused(&self, schedule: Schedule, set: &[Override]) {
        let flags = [
            ("delay", self.delay.is_some()),
            ("jitter", self.jitter.is_some()),
            ("loss", self.loss.is_some()),
        ];
        for (name, given) in flags.into_iter().filter(|_| schedule != Schedule::Timed) {
            if given || set.iter().any(|change| change.steps().last().is_some_and(|s| s == name)) {
                output::warn(format_args!(
                    "{name} has no effect under `{schedule}`: only `--schedule timed` uses it"
                ));
            }
        }
    }
}

// What is observed.
#[derive(Args, Default)]
#[command(next_help_heading = "Evidence")]
pub struct EvidenceArgs {
    /// Observe a node, an area or a column such as `V1[3,4]`; weights (`0.2,0.8`) are soft evidence
    #[arg(long, value_name = "NAME=STATE", value_parser = assignment)]
    pub observe: Vec<String>,
    /// JSON {"name": "state"}, a UAI .evid file, or a CSV file with a row for each case
    #[arg(long, value_name = "FILE")]
    pub evidence: Option<PathBuf>,
}

impl EvidenceArgs {
    /// The stimuli to add to the model's own, and the cases if the file has many.
    pub fn read(&self, network: &Network) -> Result<(Vec<Stimulus>, Option<Cases>)> {
        let file = self.evidence.as_ref().map(|path| EvidenceFile::read(path, network));
        let (mut stimuli, cases) = match file.transpose()? {
            Some(EvidenceFile::One(stimuli)) => (stimuli, None),
            Some(EvidenceFile::Many(cases)) => (Vec::new(), Some(cases)),
            None => (Vec::new(), None),
        };
        let from_file = stimuli.len();
        for text in &self.observe {
            let fault = |error: Error| error.in_file(format_args!("--observe {text}"));
            let new = observation(text, network).map_err(fault)?;
            if stimuli[from_file..].iter().any(|old| old.on == new.on && *old != new) {
                let message = format!("`{}` is observed twice, in different ways", new.on);
                return Err(fault(Error::new(message)).into());
            }
            stimuli.push(new);
        }
        Ok((stimuli, cases))
    }
}

/// A checked network, whose model has all that the command line added to it.
pub struct Loaded {
    pub network: Arc<Network>,
    pub origin: Origin,
    /// The cases, if `--evidence` names a file of many.
    pub cases: Option<Cases>,
}

impl Loaded {
    pub fn new(file: ModelFile, evidence: &EvidenceArgs, registry: &Registry) -> Result<Self> {
        let ModelFile { model, origin } = file;
        let network = Network::new(model, registry).map_err(|error| origin.place(error))?;
        let (stimuli, cases) = evidence.read(&network)?;
        let network = network.with_stimuli(stimuli).map_err(|error| origin.place(error))?;
        Ok(Loaded { network: Arc::new(network), origin, cases })
    }

    pub fn simulation(&self, resources: &Resources) -> crate::Result<Simulation> {
        Simulation::new(self.network.clone(), resources).map_err(|error| self.explain(error))
    }

    pub fn explain(&self, error: impl Into<engine::Error>) -> Error {
        crate::explain(&self.origin, error.into())
    }
}

/// Parses a count, which may be written as `1e6`. Use it with `allow_negative_numbers`.
pub fn whole<T: FromStr>(text: &str) -> Result<T, String> {
    let number = text.parse().ok().filter(|number: &f64| *number >= 0.0 && number.fract() == 0.0);
    let number = number.ok_or("expected a whole number, 0 or more")?;
    text.parse().or_else(|_| number.to_string().parse()).map_err(|_| "this is too large".into())
}

/// Parses a finite number.
pub fn number(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| "expected a finite number, such as 0.5".into())
}

pub fn threads(text: &str) -> Result<usize, String> {
    let count = whole(text).ok().filter(|count| (1..=MAX_THREADS).contains(count));
    count.map(|count| count as usize).ok_or_else(|| format!("expected 1 to {MAX_THREADS} threads"))
}

fn assignment(text: &str) -> Result<String, &'static str> {
    if text.contains('=') { Ok(text.to_owned()) } else { Err("expected NAME=STATE") }
}

/// A parser that also requires the value to be within the range of the setting that `put` sets.
fn setting<T: Copy + 'static>(
    parse: fn(&str) -> Result<T, String>,
    put: fn(&mut Settings, T),
) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync + 'static {
    move |text| {
        let (value, mut run) = (parse(text)?, Settings::default());
        put(&mut run, value);
        run.check().map(|()| value).map_err(|error| error.message)
    }
}
