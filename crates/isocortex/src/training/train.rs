//! Training, with checkpoints on the way.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use isocortex_core::{learned::Record, samples::Samples};
use isocortex_engine::training::{Stage, Trainer};

use super::{Control, Event, Input, changed, phase_path, resume, save::save_checkpoint, test_path};
use crate::{
    ModelFile, Network, Registry, Resources, Result, Simulation, engine, explain,
    formats::{checkpoint, data::Dataset},
    model::Data,
};

/// The most held-out samples on which the learning curve measures the error.
const HELD_OUT_PROBE: usize = 1000;
/// The training samples on which it does so when none are held out.
const TRAINING_PROBE: usize = 200;
/// About how long training goes on between two reports of progress.
const STRETCH: Duration = Duration::from_millis(20);

/// How to train.
#[derive(Clone, Debug)]
pub struct TrainOptions<'a> {
    /// The samples.
    pub input: Input<'a>,
    /// The checkpoint to write, and to resume from if it is there.
    pub output: Option<&'a Path>,
    /// Overwrites `output`, whatever it holds.
    pub force: bool,
    /// How often it is written on the way.
    pub save_every: Duration,
    /// The threads and memory to use.
    pub resources: Resources,
}

impl Default for TrainOptions<'_> {
    fn default() -> Self {
        TrainOptions {
            input: Input::Model,
            output: None,
            force: false,
            save_every: Duration::from_secs(60),
            resources: crate::resources(None),
        }
    }
}

/// What came of training.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model with its weights, to test, run or train on.
    pub file: ModelFile,
    /// How far it came. It is [finished](Record::is_finished) unless it was stopped.
    pub record: Record,
    /// How many of its samples had been presented before this call.
    pub resumed_from: u64,
    /// The time that it took, without loading and saving.
    pub seconds: f64,
}

/// Trains a model through its phases.
pub fn train(
    file: &ModelFile,
    registry: &Registry,
    options: &TrainOptions,
    control: &Control,
) -> Result<Trained> {
    let mut file = options.input.apply(file);
    let explain = |file: &ModelFile, error| explain(&file.origin, error);
    options.output.map(checkpoint::check_destination).transpose()?;
    // Only the first simulation takes stored weights; the others take them from that one.
    let weights = file.model.learned.take();
    let Plan { stages, tested, checksum } =
        Plan::new(&mut file, registry, &options.input, control)?;
    file.model.learned = weights;
    let start = resume::start(&file, checksum, options.output.filter(|_| !options.force))?;
    file.model.learned = None;
    let world = options.resources.world;
    world.agree("data and checkpoint", start.record.samples << 32 | u64::from(checksum))?;

    let (resumed_from, is_saved) =
        (start.record.samples, start.is_saved && start.record.is_finished());
    let wire = || {
        let mut simulation = Simulation::new(stages[0].network.clone(), &options.resources)?;
        start
            .weights
            .map(|weights| weights.0.restore(&stages[0].network, &mut simulation))
            .transpose()?;
        simulation.interrupt_with(control.stop.clone());
        Trainer::new(simulation, stages, tested, start.record, options.resources)
    };
    let mut trainer = wire().map_err(|error| explain(&file, error))?;
    let save = |trainer: &mut Trainer| {
        let record = trainer.record().clone();
        let write = |path| save_checkpoint(trainer.simulation(), &file.model, &record, path);
        options.output.map(write).transpose()
    };

    let (mut spent, mut stretch, mut saved) = (Duration::ZERO, 1, Instant::now());
    loop {
        (control.on_event)(Event::Training { record: trainer.record(), phase: trainer.phase() });
        let began = Instant::now();
        let advanced = trainer.advance(stretch);
        let took = began.elapsed();
        spent += took;
        match advanced {
            Err(engine::Error::Interrupted) => break,
            advanced => advanced.map_err(|error| explain(&file, error))?,
        }
        if trainer.record().is_finished() {
            break;
        }
        // Ranks must stop to save at the same sample, so they go by the leader's clock.
        let (was_brief, is_due) =
            world.broadcast(0, || (took < STRETCH, saved.elapsed() >= options.save_every));
        stretch = if was_brief { stretch.saturating_mul(2) } else { stretch.div_ceil(2) };
        if is_due {
            if let Err(error) = save(&mut trainer) {
                (control.on_event)(Event::SaveFailed(&error));
            }
            saved = Instant::now();
        }
    }
    if !is_saved {
        save(&mut trainer)?;
    }

    let (record, mut model) = (trainer.record().clone(), file.model);
    model.run.network_seed.get_or_insert(model.run.seed);
    model.learned = Some(trainer.into_learned(model.clone()));
    let file = ModelFile::new(file.origin.path().file_name().unwrap_or_default(), model);
    Ok(Trained { file, record, resumed_from, seconds: spent.as_secs_f64() })
}

/// The network and the samples of each phase. Phases that can share one do.
struct Plan {
    stages: Vec<Stage>,
    tested: Arc<Network>,
    checksum: u32,
}

impl Plan {
    /// Also notes in the model the classes and headings that its data turned out to have.
    fn new(
        file: &mut ModelFile,
        registry: &Registry,
        input: &Input,
        control: &Control,
    ) -> Result<Self> {
        let base = changed(file, &[], test_path(), registry)?;
        let training = &base.model().training;
        let mut networks = vec![(&[][..], base.clone())];
        let mut network = |set, path| match networks.iter().find(|(known, _)| *known == set) {
            Some((_, network)) => Ok(network.clone()),
            None => {
                changed(file, set, path, registry).inspect(|new| networks.push((set, new.clone())))
            }
        };
        let tested = network(&training.test.set, test_path())?;
        let phases = 0..training.phases.len().max(1);
        let set = |index: usize| training.phases.get(index).map_or(&[][..], |phase| &phase.set);
        let networks = phases
            .map(|index| network(set(index), phase_path(index)))
            .collect::<Result<Vec<_>>>()?;

        let (mut stages, mut checksum) = (Vec::<Stage>::new(), 0u32);
        let lessons = base.course()?.lessons;
        let own_data =
            |index: usize| training.phases.get(index).and_then(|phase| phase.data.as_ref());
        for (index, network) in networks.into_iter().enumerate() {
            if let Some(twin) = (0..index).find(|&twin| own_data(twin) == own_data(index)) {
                stages.push(Stage { network, ..stages[twin].clone() });
                continue;
            }
            let (input, mut data) = match own_data(index) {
                Some(data) => (&Input::Model, data.clone()),
                None => (input, file.model.data.clone()),
            };
            // All that is taught must number its classes alike, and as a later test will.
            let shares_classes = data.classes.is_empty()
                && data.classes_by_label.is_empty()
                && (own_data(index).is_none() || !lessons[index].taught.is_empty());
            if shares_classes {
                data.classes = file.model.data.classes.clone();
                data.classes_by_label = file.model.data.classes_by_label.clone();
            }
            let all = input.load_training(&base, &data, control)?;
            if shares_classes {
                all.list_classes(&mut file.model.data);
            }
            if own_data(index).is_none() && data.inputs.is_empty() {
                file.model.data.inputs = all.headings().to_vec();
            }
            checksum = checksum.rotate_left(1) ^ all.checksum();
            stages.push(
                stage(network, &all, &data)
                    .map_err(|error| error.in_file(file.origin.path().display()))?,
            );
        }
        Ok(Plan { stages, tested, checksum })
    }
}

fn stage(network: Arc<Network>, all: &Dataset, data: &Data) -> Result<Stage> {
    let (samples, held_out) = all.split(data)?;
    let probe =
        (network.model().training.curve_points > 0).then(|| -> Arc<dyn Samples> {
            Arc::new(held_out.map_or_else(
                || samples.draw(0, TRAINING_PROBE),
                |held| held.draw(0, HELD_OUT_PROBE),
            ))
        });
    Ok(Stage { network, samples: Arc::new(samples), probe })
}
