//! Running studies: many runs of one model, under every combination of some settings.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use isocortex::{Format, ModelFile, formats::files::Source, study};
//!
//! let text = r#"Network(
//!     areas: {"spins": (grid: 4, column: Bayes(random_field: 0.5))},
//!     links: [Lateral(within: "spins", field: Radius(1), coupling: Ising(0.2))],
//! )"#;
//! let mut file = ModelFile::parse(Source::new("spins", text), Format::Ron)?;
//! let design = study::plan(&mut file, vec!["damping=0,0.5".parse()?], Some(3), &[])?;
//! let registry = isocortex::registry();
//! let bench = study::Bench::new(file, design, &registry, study::Options::default())?;
//! let study = bench.run_all(None, |_done| ControlFlow::Continue(()))?;
//! assert_eq!(study.rows.len(), 6);
//! assert!(study.summaries().iter().all(|(_, summary)| summary.distance.unwrap() < 0.01));
//! # Ok::<(), isocortex::Error>(())
//! ```
//!
//! [`plan`] says which runs there are, [`Bench::run`] does one, and a [`Folder`] stores its row.
//! [`Bench::run_all`] joins the three on the cores of one machine, or of several
//! [ranks](crate::ranks).

mod dealer;
mod instance;
mod learn;
mod pool;
mod trial;

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use instance::Instances;
pub use isocortex_analysis::study::*;
pub use learn::has_task;

use crate::{
    Error, Footprint, ModelFile, Network, Registry, Resources, Result, formats, model::Schedule,
    ranks::World,
};

/// How many seeds each combination gets, unless the model or the caller says.
pub const DEFAULT_SEEDS: usize = 5;
/// Of an axis with more values than this, only so many are checked before the study starts.
const VALUES_CHECKED: usize = 64;

/// The design that varies `axes`; or, with none, what the model's `study` section does; or else the
/// schedule. `pinned` are the paths, such as `run.damping`, that the caller has set and wants kept.
///
/// Varying a delay, jitter, loss or clock makes the model's schedule `timed`, unless that is pinned.
pub fn plan(
    file: &mut ModelFile,
    mut axes: Vec<Axis>,
    seeds: Option<usize>,
    pinned: &[String],
) -> Result<Design> {
    let is_pinned = |axis: &Axis| {
        let changes = axis.overrides(0).unwrap_or_default();
        changes.iter().any(|change| pinned.contains(&change.steps().join(".")))
    };
    if let Some(axis) = axes.iter().find(|axis| is_pinned(axis)) {
        return Err(Error::new(format_args!("`{}` is both set and varied", axis.key)));
    }
    let section = std::mem::take(&mut file.model.study);
    if axes.is_empty() {
        for (index, text) in section.vary.iter().enumerate() {
            let path = isocortex_core::Path::of("study").field("vary").index(index);
            axes.push(
                text.parse().map_err(|e: Error| file.origin.place(path.error(e.to_string())))?,
            );
        }
        axes.extend(section.vary.is_empty().then(Axis::schedules));
        axes.retain(|axis| !is_pinned(axis));
    }
    if axes.iter().any(Axis::is_timing) && !is_pinned(&Axis::schedules()) {
        file.model.run.schedule = Schedule::Timed;
    }
    let seeds = seeds.or(section.seeds).unwrap_or(DEFAULT_SEEDS);
    let design = Design { axes, seeds, first_seed: file.model.run.seed };
    design.check().map(|()| design)
}

/// How the runs of a study are done.
#[derive(Clone, Debug)]
pub struct Options {
    /// The threads and memory for all runs together.
    pub resources: Resources,
    /// The bytes that the exact answer for one network may take. The default keeps it quick.
    pub exact_memory: u64,
    /// Whether to make residual curves, which repeats the runs that [keep one](Design::keeps_curve).
    pub curves: bool,
    /// Whether each run tests the model on its [task](has_task), after training it unless it has
    /// learned weights. Otherwise a run settles it once, on its stimuli.
    pub evaluate: bool,
    /// The folder for recordings of `free` runs, if they are to be recorded.
    pub recordings: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let resources = crate::resources(None);
        Options {
            resources,
            exact_memory: 32 << 20,
            curves: false,
            evaluate: false,
            recordings: None,
        }
    }
}

/// A model and a design, ready to do any of its runs on any thread.
pub struct Bench<'a> {
    file: ModelFile,
    design: Design,
    registry: &'a Registry,
    options: Options,
    /// The ranks that share the runs. Each run stays within one of them.
    world: World,
    /// The bytes that the largest run needs, as far as that was checked.
    footprint: f64,
    instances: Instances,
    interrupt: Arc<AtomicBool>,
}

impl<'a> Bench<'a> {
    /// Checks that the model takes the values of each axis.
    pub fn new(
        file: ModelFile,
        design: Design,
        registry: &'a Registry,
        mut options: Options,
    ) -> Result<Self> {
        design.check()?;
        let world = std::mem::take(&mut options.resources.world);
        let (instances, interrupt) = Default::default();
        let mut bench =
            Bench { file, design, registry, options, world, footprint: 0.0, instances, interrupt };
        let first = bench.design.run(0);
        let mut samples = vec![first.clone()];
        for (index, axis) in bench.design.axes.iter().enumerate() {
            let step = axis.values.len().div_ceil(VALUES_CHECKED);
            samples.extend((1..axis.values.len()).rev().step_by(step).map(|level| {
                let mut run = first.clone();
                run.levels[index] = level;
                run
            }));
        }
        for run in &samples {
            let network = bench.model_of(run)?.network(registry)?;
            bench.footprint = bench.footprint.max(Footprint::of(&network).bytes);
        }
        Ok(bench)
    }

    /// Which runs there are.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The model of one run, with its values and its seed.
    pub fn model_of(&self, run: &Run) -> Result<ModelFile> {
        let mut file = self.file.clone();
        for (axis, &level) in self.design.axes.iter().zip(&run.levels) {
            let value = &axis.values[level];
            if axis.is_schedule() {
                file.model.run.schedule = value.parse()?;
                continue;
            }
            for change in axis.overrides(level)? {
                let place =
                    |error: Error| error.in_file(format_args!("--vary {}={value}", axis.key));
                file.set(&change, self.registry).map_err(place)?;
            }
        }
        file.model.run.seed = run.seed;
        Ok(file)
    }

    /// Starts this study in the folder at `path`, or takes it up there, and gives the rows so far.
    pub fn open(&self, path: &std::path::Path) -> Result<(Folder, Study)> {
        let mut inputs = serde_json::Map::new();
        inputs.insert("exact_memory".into(), self.options.exact_memory.into());
        inputs.insert("recorded".into(), self.options.recordings.is_some().into());
        inputs.insert("evaluated".into(), self.options.evaluate.into());
        if self.file.model.learned.is_some() {
            inputs.insert("weights".into(), format!("{:016x}", self.weights_digest()?).into());
        }
        let manifest = Manifest { name: self.name(), design: self.design.clone(), inputs };
        Folder::open(path, &manifest, &formats::to_ron(&self.file.model))
    }

    fn name(&self) -> String {
        self.file.origin.path().display().to_string()
    }

    fn network(&self, file: &ModelFile) -> Result<Arc<Network>> {
        file.network(self.registry).map(Arc::new)
    }
}
