//! The phases in turn, the order of samples, and the learning curve.

use std::{iter::zip, mem, sync::Arc};

use isocortex_core::{
    Model, Network,
    actor::Moment,
    learned::{Learned, Point, Record},
    network::Course,
    samples::Samples,
};
use parking_lot::Mutex;

use super::{
    Exam,
    cache::Cache,
    evaluate::evaluate,
    feed::{Input, check_labels},
    memory::InMemory,
    phase::Phase,
};
use crate::{Error, Resources, Simulation};

/// What one phase runs on.
#[derive(Clone)]
pub struct Stage {
    /// The network, with the phase's changes. Stages that share one also share their wiring.
    pub network: Arc<Network>,
    /// The samples. There is at least one.
    pub samples: Arc<dyn Samples>,
    /// The samples on which the learning curve measures the error.
    pub probe: Option<Arc<dyn Samples>>,
}

/// Trains a simulation through the phases of its model, a stretch at a time.
pub struct Trainer {
    simulation: Simulation,
    resources: Resources,
    course: Course,
    stages: Vec<Stage>,
    /// The number of the first sample of each phase, and the total.
    starts: Vec<u64>,
    record: Record,
    /// The network as it is tested, and a simulation of it if that differs from the phase's.
    tested: (Arc<Network>, Option<Simulation>),
    /// The phase that the simulation is set up for.
    active: Option<(usize, Phase)>,
    /// The phase and epoch that `order` is for.
    shuffled: Option<(usize, u64)>,
    order: Vec<u32>,
    /// The phase that the cache is for.
    cached: Option<usize>,
    cache: Cache,
}

impl Trainer {
    /// A trainer that goes on from `record`, with a stage for each phase of the model. It refuses
    /// data that does not fit before anything is learned.
    pub fn new(
        simulation: Simulation,
        stages: Vec<Stage>,
        tested: Arc<Network>,
        record: Record,
        resources: Resources,
    ) -> Result<Self, Error> {
        let course = simulation.network().course()?;
        assert_eq!(stages.len(), course.lessons.len(), "each phase needs one stage");
        resources.world.admit(&tested)?;
        stages.iter().try_for_each(|stage| resources.world.admit(&stage.network))?;
        let mut starts = vec![0u64];
        for (lesson, stage) in zip(&course.lessons, &stages) {
            Input::new(&stage.network.areas()[course.input], &*stage.samples)?;
            for question in lesson.taught.iter().map(|&question| &course.questions[question]) {
                check_labels(question, &*stage.samples)?;
            }
            let epochs =
                lesson.phase.epochs.unwrap_or(1).saturating_mul(stage.samples.count() as u64);
            starts.push(
                starts[starts.len() - 1].saturating_add(lesson.phase.samples.unwrap_or(epochs)),
            );
        }
        Ok(Trainer {
            record: Record { total: starts[stages.len()], ..record },
            tested: (tested, None),
            active: None,
            shuffled: None,
            order: Vec::new(),
            cached: None,
            cache: Cache::default(),
            simulation,
            resources,
            course,
            stages,
            starts,
        })
    }

    /// How far training has come.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The simulation, for its weights.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// The weights as they are, for simulations of `model` to start from.
    pub fn into_learned(self, model: Model) -> Learned {
        Learned(Arc::new(InMemory {
            simulation: Mutex::new(self.simulation),
            model,
            record: self.record,
        }))
    }

    /// The index of the phase that the next sample belongs to, or of the last phase.
    pub fn phase(&self) -> usize {
        let begun = self.starts.partition_point(|&start| start <= self.record.samples);
        begun.min(self.stages.len()) - 1
    }

    /// Learns from up to `count` more samples. After an error, [`Error::Interrupted`] included,
    /// the record still tells which samples the weights have learned from.
    pub fn advance(&mut self, count: u64) -> Result<(), Error> {
        let goal = self.record.total.min(self.record.samples.saturating_add(count));
        while let Some((phase, point)) = self.next_point() {
            self.present(phase, point.min(goal))?;
            if point > goal {
                break;
            }
            let error = self.probe(phase)?;
            let counts = mem::take(&mut self.record.recent);
            self.record.curve.push(Point { phase, sample: point, counts, error });
        }
        Ok(())
    }

    /// The phase of the next point of the curve, and after how many samples it is due.
    fn next_point(&self) -> Option<(usize, u64)> {
        let last = self.record.curve.last().map_or(0, |point| point.sample);
        let phase = self.starts.partition_point(|&start| start <= last) - 1;
        let (start, end) = (self.starts[phase], *self.starts.get(phase + 1)?);
        let points = self.simulation.network().model().training.curve_points.max(1);
        let step = (end - start).div_ceil(points.into());
        Some((phase, end.min(last.saturating_add(step))))
    }

    fn present(&mut self, phase: usize, end: u64) -> Result<(), Error> {
        if self.record.samples >= end {
            return Ok(());
        }
        self.enter(phase)?;
        let (start, samples) = (self.starts[phase], &self.stages[phase].samples);
        let (length, count) = ((self.starts[phase + 1] - start) as f64, samples.count() as u64);
        while self.record.samples < end {
            let done = self.record.samples - start;
            self.shuffle(phase, done / count);
            let Some((_, active)) = &mut self.active else { unreachable!("it was just entered") };
            let first = (done % count) as usize;
            let turns = (end - self.record.samples).min(count - first as u64) as usize;
            for turn in first..first + turns {
                let sample = self.record.samples;
                let progress = (sample - start) as f64 / length;
                let moment = Moment { sample, phase, progress, training: true };
                let (index, counts) = (self.order[turn] as usize, &mut self.record.recent);
                self.stages[phase].samples.expect(&self.order[turn + 1..]);
                active.present(&mut self.simulation, index, moment, &mut self.cache, counts)?;
                self.record.samples += 1;
            }
        }
        Ok(())
    }

    fn enter(&mut self, phase: usize) -> Result<(), Error> {
        if self.active.as_ref().is_some_and(|(active, _)| *active == phase) {
            return Ok(());
        }
        let stage = self.stages[phase].clone();
        if self
            .cached
            .replace(phase)
            .is_none_or(|last| last != phase && !self.shares_cache(last, phase))
        {
            self.cache = Cache::new(stage.samples.count(), self.cache_budget(phase));
        }
        if !Arc::ptr_eq(&stage.network, self.simulation.network()) {
            self.simulation = self.simulation.fork(&stage.network, &self.resources)?;
        }
        let lesson = &self.course.lessons[phase];
        let active = Phase::start(&mut self.simulation, &self.course, lesson, stage.samples)?;
        self.active = Some((phase, active));
        Ok(())
    }

    /// Whether the frozen areas send the same messages to the same places in both phases.
    fn shares_cache(&self, first: usize, second: usize) -> bool {
        let ([a, b], lessons) = ([first, second].map(|at| &self.stages[at]), &self.course.lessons);
        let network = &a.network;
        let parts = |phase: usize| {
            let lesson = &lessons[phase];
            let leaving = network.lanes().filter(|lane| lesson.frozen.contains(&lane.from));
            let heard: Vec<_> = leaving.map(|lane| lesson.live.contains(&lane.to)).collect();
            (&lesson.frozen, &lesson.phase.silence, heard)
        };
        Arc::ptr_eq(network, &b.network)
            && Arc::ptr_eq(&a.samples, &b.samples)
            && parts(first) == parts(second)
    }

    /// No memory goes to messages that will not be wanted again.
    fn cache_budget(&self, phase: usize) -> usize {
        let length = self.starts[phase + 1] - self.starts[phase];
        let reused = length > self.stages[phase].samples.count() as u64
            || (phase + 1 < self.stages.len() && self.shares_cache(phase, phase + 1));
        if !reused || self.course.lessons[phase].frozen.is_empty() {
            return 0;
        }
        let wanted = u64::from(self.simulation.network().model().training.cache_mib) << 20;
        self.resources.memory_limit.map_or(wanted, |limit| wanted.min(limit / 2)) as usize
    }

    fn shuffle(&mut self, phase: usize, epoch: u64) {
        if self.shuffled.replace((phase, epoch)) == Some((phase, epoch)) {
            return;
        }
        let Stage { network, samples, .. } = &self.stages[phase];
        let key = network.run_key().named("shuffle").with(phase as u64).with(epoch);
        self.order.clear();
        for index in 0..samples.count() {
            self.order.push(index as u32);
            self.order.swap(index, key.with(index as u64).below(index + 1));
        }
    }

    /// The error, as a test would find it, on the first task that the phase teaches.
    fn probe(&mut self, phase: usize) -> Result<Option<f64>, Error> {
        let taught = self.course.lessons[phase].taught.first();
        let (Some(&question), Some(samples)) = (taught, &self.stages[phase].probe) else {
            return Ok(None);
        };
        self.active = None;
        let simulation = match &mut self.tested {
            (network, _) if Arc::ptr_eq(network, self.simulation.network()) => &mut self.simulation,
            (network, Some(twin)) => {
                self.simulation.give_weights(network.areas(), twin).map(|()| twin)?
            }
            (network, twin) => twin.insert(self.simulation.fork(network, &self.resources)?),
        };
        let task = Some(self.course.questions[question].name.clone());
        let exam = Exam { task, ..Exam::default() };
        match evaluate(simulation, &**samples, &exam, &Resources::single_thread(), &|_| {}) {
            Ok(evaluation) => Ok(evaluation.score.map(|score| score.error())),
            // So few samples may all lack labels.
            Err(Error::Data { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
