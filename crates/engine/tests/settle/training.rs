//! The trainer and the evaluator, on a kind whose learning can be worked out by hand.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use isocortex_core::{
    Model, ModelError, Network,
    actor::{
        Activity, Block, Column, Inbox, Kind, Local, Message, Outbox, Payload, Role, Route, Site,
        Visitor, block_of,
    },
    learned::Record,
    model::{Schedule, Start},
    network::Sheet,
    samples::{Sample, Samples, Shape},
};
use isocortex_engine::{
    Error, Resources, Simulation,
    training::{Exam, Stage, Trainer, evaluate},
};
use ndarray::ArrayViewMut1;
use serde::Deserialize;

use crate::support::model;

/// Sends up its clamp plus `gain` times all that is below it, and sends down its clamp. It learns
/// sums, one of which depends on the order of the samples.
#[derive(Debug, Deserialize)]
struct Adder {
    #[serde(default)]
    gain: f64,
}

impl Kind for Adder {
    fn size(&self) -> usize {
        1
    }

    fn message(&self, _: Route) -> Result<Message, ModelError> {
        Ok(Message::broadcast(Payload::Values, 1))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        block_of::<Sums>()
    }
}

struct Sums {
    gain: f64,
    value: [f64; 1],
    /// Samples, and the sums of: the input from below, that from above, progress, and a trace.
    learned: [f64; 5],
}

fn total(inbox: Inbox, role: Role) -> f64 {
    inbox.from(role).map(|message| message[0]).sum()
}

impl Column for Sums {
    type Kind = Adder;

    fn new(kind: &Adder, _: &Site) -> Result<Self, ModelError> {
        Ok(Sums { gain: kind.gain, value: [0.0], learned: [0.0; 5] })
    }

    fn fire(&mut self, me: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        let clamp = me.clamp.map_or(0.0, |clamp| clamp[0]);
        self.value = [clamp + self.gain * total(inbox, Role::Below)];
        for (role, message) in outbox.iter() {
            message[0] = if role == Role::Above { self.value[0] } else { clamp };
        }
        Activity::Settled
    }

    fn belief(&self) -> &[f64] {
        &self.value
    }

    fn reset(&mut self) {
        self.value = [0.0];
    }

    fn learn(&mut self, me: Local, inbox: Inbox) {
        let (below, above) = (total(inbox, Role::Below), total(inbox, Role::Above));
        let steps = [1.0, below, above, me.moment.progress, 0.1 * (below - self.learned[4])];
        self.learned.iter_mut().zip(steps).for_each(|(sum, step)| *sum += step);
    }

    fn weights(&mut self, visit: &mut Visitor) {
        visit("sums", ArrayViewMut1::from(&mut self.learned).into_dyn());
    }
}

/// Sample `i` is `[i, 0, 1, 0]`, with the target `i`.
struct Ramp(Vec<f64>);

impl Samples for Ramp {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn shape(&self) -> Shape {
        Shape::plane(2, 2)
    }

    fn read(&self, index: usize, sample: &mut Sample) {
        sample.values = vec![index as f64, 0.0, 1.0, 0.0];
    }

    fn labels(&self, index: usize) -> &[f64] {
        &self.0[index..=index]
    }

    fn place(&self, index: usize) -> String {
        format!("sample {index}")
    }
}

fn ramp(count: u32) -> Arc<Ramp> {
    Arc::new(Ramp((0..count).map(f64::from).collect()))
}

fn tower(phases: &str) -> Model {
    model(&format!(
        r#"(
        areas: {{
            "in": (grid: 2, column: Adder()),
            "mid": (grid: 2, column: Adder(gain: 0.1)),
            "top": (column: Adder(gain: 1)),
        }},
        links: [Vertical(below: "in", above: "mid"), Vertical(below: "mid", above: "top")],
        training: (tasks: {{"ramp": (area: "top", real: true)}}, phases: [{phases}]),
    )"#
    ))
}

fn wire(model: &Model, shards: usize) -> Simulation {
    let registry = isocortex_columns::registry().with::<Adder>("Adder");
    let network = Network::new(model.clone(), &registry).unwrap();
    Simulation::new(network, &Resources { shards: Some(shards), ..Resources::default() }).unwrap()
}

fn trainer(simulation: Simulation, record: Record) -> Trainer {
    let network = simulation.network().clone();
    let stage = Stage { network: network.clone(), samples: ramp(10), probe: Some(ramp(3)) };
    let stages = vec![stage; network.course().unwrap().lessons.len()];
    Trainer::new(simulation, stages, network, record, Resources::default()).unwrap()
}

fn trained(model: &Model, shards: usize) -> Trainer {
    let mut trainer = trainer(wire(model, shards), Record::default());
    trainer.advance(u64::MAX).unwrap();
    assert!(trainer.record().is_finished());
    trainer
}

/// What each column of an area has learned.
fn sums(trainer: &mut Trainer, area: &str) -> Vec<Vec<f64>> {
    let simulation = trainer.simulation();
    let (area, mut sums) = (simulation.network().area(area).unwrap().clone(), Vec::new());
    for index in 0..area.count() {
        simulation.private_weights(&area, index, &mut |_, array| {
            sums.push(array.iter().copied().collect())
        });
    }
    sums
}

fn everything(trainer: &mut Trainer) -> (Record, [Vec<Vec<f64>>; 3]) {
    (trainer.record().clone(), ["in", "mid", "top"].map(|area| sums(trainer, area)))
}

#[track_caller]
fn assert_starts_with(found: &[f64], expected: &[f64]) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(close, "{found:?} is not {expected:?}");
}

#[test]
fn every_epoch_shows_each_sample_once_with_its_label_under_every_schedule() {
    for schedule in Schedule::ALL {
        let mut model = tower("(epochs: 3)");
        model.run.schedule = schedule;
        let mut trainer = trained(&model, 1);
        assert_starts_with(&sums(&mut trainer, "mid")[3], &[30.0, 3.0 * 55.0, 3.0 * 45.0, 14.5]);
        assert_starts_with(&sums(&mut trainer, "top")[0], &[30.0, 3.0 * 0.4 * 55.0]);
    }
}

#[test]
fn areas_that_take_no_part_neither_speak_nor_learn() {
    for schedule in Schedule::ALL {
        let mut model = tower(r#"(areas: ["in", "mid"], learn: ["mid"])"#);
        (model.run.schedule, model.run.start) = (schedule, Start::Random);
        let mut trainer = trained(&model, 1);
        assert_starts_with(&sums(&mut trainer, "mid")[0], &[10.0, 55.0, 0.0]);
        assert_eq!((sums(&mut trainer, "in")[0][0], sums(&mut trainer, "top")[0][0]), (0.0, 0.0));
    }
}

#[test]
fn silence_and_withheld_labels_last_for_their_phase_only() {
    let mut trainer = trained(&tower("(silence: [TopDown]), (unlabelled: 1), ()"), 1);
    assert_starts_with(&sums(&mut trainer, "mid")[0], &[30.0, 165.0, 45.0]);
}

#[test]
fn only_the_drawn_columns_fire_and_learn() {
    let mut trainer = trained(&tower("(columns: 1, epochs: 40)"), 1);
    let turns: Vec<_> = sums(&mut trainer, "mid").iter().map(|sums| sums[0]).collect();
    assert_eq!(turns.iter().sum::<f64>(), 400.0);
    assert!(turns.iter().all(|turns| (70.0..130.0).contains(turns)), "{turns:?}");
    assert_starts_with(&sums(&mut trainer, "top")[0], &[400.0, 40.0 * 0.1 * 55.0]);
}

#[test]
fn the_cache_changes_no_bit_under_any_schedule() {
    for schedule in Schedule::ALL {
        let mut model = tower(r#"(frozen: ["in", "mid"], epochs: 2), (frozen: ["in", "mid"])"#);
        model.run.schedule = schedule;
        let mut cached = trained(&model, 2);
        assert_starts_with(&sums(&mut cached, "top")[0], &[30.0, 3.0 * 0.4 * 55.0]);
        assert_eq!(sums(&mut cached, "mid")[0][0], 0.0);
        model.training.cache_mib = 0;
        assert_eq!(everything(&mut cached).1, everything(&mut trained(&model, 2)).1, "{schedule}");
    }
}

#[test]
fn shards_and_interruptions_change_no_bit_over_lossy_links() {
    let mut model =
        tower(r#"(columns: 3, samples: 23), (samples: 0), (frozen: ["in"], epochs: 3)"#);
    model.training.until = isocortex_core::model::Deadline::Ticks(4);
    (model.run.schedule, model.run.jitter, model.run.loss) = (Schedule::Timed, Some(2), Some(0.3));
    let whole = everything(&mut trained(&model, 1));
    assert!((0.3..0.7).contains(&whole.0.counts().lost_share()));

    let mut last = trainer(wire(&model, 3), Record::default());
    while !last.record().is_finished() {
        let (network, stop) =
            (last.simulation().network().clone(), Arc::new(AtomicBool::new(false)));
        let resources = Resources { shards: Some(2), ..Resources::default() };
        let mut simulation = last.simulation().fork(&network, &resources).unwrap();
        simulation.interrupt_with(stop.clone());
        last = trainer(simulation, last.record().clone());
        last.advance(7).unwrap();
        stop.store(true, Ordering::Relaxed);
        assert!(last.record().is_finished() || matches!(last.advance(1), Err(Error::Interrupted)));
    }
    assert_eq!(everything(&mut last), whole);
}

#[test]
fn a_test_shows_no_label_and_is_the_same_on_any_threads() {
    let (mut trainer, samples) = (trained(&tower("()"), 1), ramp(1000));
    let before = everything(&mut trainer);
    let [one, three] = [1, 3].map(|threads| {
        let resources = Resources { threads: Some(threads), ..Resources::default() };
        evaluate(trainer.simulation(), &*samples, &Exam::default(), &resources, &|_| {}).unwrap()
    });
    assert_eq!(one, three);
    let squares = (0..1000).map(|i| (0.4 * f64::from(i + 1) - f64::from(i)).powi(2)).sum::<f64>();
    assert_starts_with(&[one.score.unwrap().error()], &[(squares / 1000.0).sqrt()]);
    assert_eq!(everything(&mut trainer), before);
}
