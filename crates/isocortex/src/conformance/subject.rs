//! The model under test, and what the checks do to it.

use std::{iter::zip, slice};

use isocortex_core::learned::Weighted;

use crate::{
    ModelFile, Network, Outcome, Registry, Resources, Result, Simulation,
    actor::{Failure, Moment},
    engine::Until,
    explain,
    kernels::Key,
    model::{Recognition, Schedule},
};

/// The rounds that a sample gets. A kind need not converge to conform.
const ROUNDS: u64 = 40;
/// The samples that are learned from at a time.
const SAMPLES: u64 = 12;

pub type Checked<T = ()> = Result<T, Failure>;

pub struct Subject<'a> {
    file: &'a ModelFile,
    registry: &'a Registry,
}

impl<'a> Subject<'a> {
    pub fn new(file: &'a ModelFile, registry: &'a Registry) -> Result<Self> {
        let wired = Simulation::new(file.network(registry)?, &crate::resources(Some(1)));
        wired.map(|_| Subject { file, registry }).map_err(|error| explain(&file.origin, error))
    }

    /// The model as it is run.
    pub fn wire(&self, schedule: Schedule, shards: usize) -> Checked<Simulation> {
        self.wire_with(schedule, shards, None)
    }

    /// The model as it is trained.
    pub fn learner(&self, shards: usize) -> Checked<Simulation> {
        self.wire_with(Schedule::Sync, shards, Some(Recognition::HillClimbing))
    }

    fn wire_with(
        &self,
        schedule: Schedule,
        shards: usize,
        recognition: Option<Recognition>,
    ) -> Checked<Simulation> {
        let mut model = self.file.model.clone();
        model.run.schedule = schedule;
        model.run.recognition = model.run.recognition.or(recognition);
        let resources = Resources { shards: Some(shards), ..Resources::default() };
        Ok(Simulation::new(Network::new(model, self.registry)?, &resources)?)
    }
}

/// Settles the random sample with this number, without its labels.
pub fn present(simulation: &mut Simulation, sample: u64) -> Checked<Outcome> {
    settle(simulation, Moment { sample, ..Moment::default() })
}

/// Has every area learn from the random samples of the lesson with this number.
pub fn teach(simulation: &mut Simulation, lesson: u64) -> Checked {
    let network = simulation.network().clone();
    for step in 0..SAMPLES {
        let (sample, progress) = (lesson * SAMPLES + step, step as f64 / SAMPLES as f64);
        let outcome = settle(simulation, Moment { sample, phase: 0, progress, training: true })?;
        if !matches!(outcome.verdict, crate::Verdict::Impossible { .. }) {
            for area in network.areas() {
                simulation.learn(area, slice::from_ref(&(0..area.count())))?;
            }
        }
    }
    Ok(())
}

fn settle(simulation: &mut Simulation, moment: Moment) -> Checked<Outcome> {
    let network = simulation.network().clone();
    let (course, mut random) = (network.course()?, Key::new(moment.sample).stream());
    let one_hot = |state: usize, size: usize| -> Vec<f64> {
        (0..size).map(|unit| f64::from(u8::from(unit == state))).collect()
    };
    simulation.reset();
    simulation.begin(moment)?;
    let input = &network.areas()[course.input];
    for index in 0..input.count() {
        let size = input.kind.size();
        let values = match input.kind.states() {
            // Some columns stay free, so that a network of one area has something to work out.
            Some(_) if input.count() > 1 && random.draw().below(4) == 0 => continue,
            Some(_) => one_hot(random.draw().below(size), size),
            None => (0..size).map(|_| random.draw().uniform()).collect(),
        };
        simulation.clamp(input, index, Some(&values));
    }
    for question in course.questions.iter().filter(|_| moment.training) {
        let area = &network.areas()[question.area];
        let class = question.units.start + random.draw().below(question.units.len());
        for index in question.columns.clone() {
            simulation.clamp(area, index, Some(&one_hot(class, area.kind.size())));
        }
    }
    let outcome = simulation.run(Until::Rounds(ROUNDS), None)?;
    match outcome.diverged.map(|column| network.column_name(column)) {
        Some(name) => Err(format!("`{name}` sent a number that is not finite").into()),
        None => Ok(outcome),
    }
}

/// The bits of some numbers of each area, under its name.
pub struct Snapshot(Vec<(String, Vec<u64>)>);

impl Snapshot {
    pub fn of_beliefs(simulation: &Simulation) -> Self {
        let areas = simulation.network().areas().iter().map(|area| {
            let bits = simulation.beliefs(area).iter().map(|value| value.to_bits()).collect();
            (format!("the beliefs of `{}`", area.name), bits)
        });
        Snapshot(areas.collect())
    }

    pub fn of_weights(simulation: &mut Simulation) -> Self {
        let network = simulation.network().clone();
        let areas = network.areas().iter().map(|area| {
            let mut bits = Vec::new();
            for owner in area.owners() {
                simulation.visit(area, owner, 0, &mut |_, array| {
                    bits.extend(array.iter().map(|value| value.to_bits()));
                });
            }
            (format!("the weights of `{}`", area.name), bits)
        });
        Snapshot(areas.collect())
    }

    /// Requires the same bits in `other`, which was taken `when`.
    pub fn same(&self, other: &Snapshot, when: &str) -> Checked {
        match zip(&self.0, &other.0).find(|(own, other)| own != other) {
            Some(((what, _), _)) => Err(format!("{what} differ {when}").into()),
            None => Ok(()),
        }
    }
}
