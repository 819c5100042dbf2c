//! One phase at work on a simulation: clamp, settle, learn.

use std::{ops::Range, sync::Arc};

use isocortex_core::{
    ModelError, Network, Path,
    actor::Moment,
    learned::Counts,
    model::{Deadline, Schedule},
    network::{Course, Lesson, Sheet},
    samples::Samples,
};
use isocortex_kernels::Key;

use super::{
    cache::Cache,
    feed::{Input, Teacher},
    head_start::HeadStart,
    settle,
};
use crate::{Error, Simulation, bits::Bits, simulation::Focus};

pub struct Phase {
    samples: Arc<dyn Samples>,
    input: Input,
    teacher: Teacher,
    until: Deadline,
    unlabelled: f64,
    withhold_key: Key,
    learners: Vec<Learner>,
    head_start: HeadStart,
    frozen: Option<Frozen>,
    /// Whether the model has stimuli of its own, which must not take the sample's place.
    stimulated: bool,
}

struct Learner {
    area: Sheet,
    /// The columns that learn from this sample.
    columns: Vec<Range<usize>>,
    /// How many of them are drawn, from what key, and room to draw them.
    draw: Option<(usize, Key, Bits)>,
}

struct Frozen {
    /// The focus on the frozen areas, while that on the others is in force.
    focus: Focus,
    /// The messages from the frozen areas to the others.
    places: Vec<(usize, Range<usize>)>,
    until: Deadline,
}

impl Phase {
    /// Resets `simulation`, and sets it up for `lesson`.
    pub fn start(
        simulation: &mut Simulation,
        course: &Course,
        lesson: &Lesson,
        samples: Arc<dyn Samples>,
    ) -> Result<Self, Error> {
        let network = simulation.network().clone();
        let Lesson { phase, live, frozen, .. } = lesson;
        check_deadline(&network, course, lesson)?;
        simulation.reset();
        phase.silence.iter().try_for_each(|target| simulation.lesion(target))?;

        let members = |areas: &[usize]| {
            let mut members = vec![false; network.areas().len()];
            areas.iter().for_each(|&area| members[area] = true);
            members
        };
        let (is_live, is_frozen) = (members(live), members(frozen));
        let (mut unheard, mut held) = (Vec::new(), vec![false; 2 * network.pathways().len()]);
        for lane in network.lanes() {
            held[lane.id] = is_frozen[lane.from] && is_live[lane.to];
            if !(is_live[lane.to] || is_frozen[lane.from] && is_frozen[lane.to]) {
                unheard.push(lane.id);
            }
        }
        if !unheard.is_empty() {
            simulation.silence(&unheard);
        }
        let head_start = HeadStart::new(&network, course, lesson);
        if live.len() < network.areas().len() || phase.columns.is_some() || !head_start.is_empty() {
            // A random start has left messages in the areas that will not fire.
            let all: Vec<_> = (0..network.areas().len()).collect();
            simulation.swap_focus(&mut simulation.focus_on(&[], &all));
            simulation.begin(Moment::default())?;
            let firing: Vec<_> =
                live.iter().copied().filter(|&area| Some(area) != head_start.relay).collect();
            simulation.swap_focus(&mut simulation.focus_on(&firing, &firing));
        }

        let learner = |&area: &usize| {
            let area = network.areas()[area].clone();
            let drawn =
                phase.columns.filter(|&count| count < area.count() && area.id != course.input);
            let draw =
                drawn.map(|count| (count, area.run_key.named("learners"), Bits::new(area.count())));
            Learner { columns: std::iter::once(0..area.count()).collect(), draw, area }
        };
        Ok(Phase {
            input: Input::new(&network.areas()[course.input], &*samples)?,
            teacher: Teacher::new(&network, lesson.taught.iter().map(|&q| &course.questions[q])),
            samples,
            until: lesson.until,
            unlabelled: phase.unlabelled,
            withhold_key: network.run_key().named("unlabelled"),
            learners: lesson.learners.iter().map(learner).collect(),
            head_start,
            frozen: (!frozen.is_empty()).then(|| Frozen {
                focus: simulation.focus_on(frozen, &[&frozen[..], live].concat()),
                places: simulation.places_of(&held),
                until: network.model().training.test.until,
            }),
            stimulated: !network.model().stimuli.is_empty(),
        })
    }

    /// Learns from the sample at `index`, and adds what it cost to `counts`.
    pub fn present(
        &mut self,
        simulation: &mut Simulation,
        index: usize,
        moment: Moment,
        cache: &mut Cache,
        counts: &mut Counts,
    ) -> Result<(), Error> {
        // Ranks settle together, though their caches fill up at different samples.
        if self.frozen.is_some() && !simulation.world().all(cache.contains(index)) {
            self.settle_frozen(simulation, index, cache)?;
        }
        self.head_start.prepare(simulation);
        self.learners.iter_mut().for_each(|learner| learner.draw(simulation, moment.sample));
        self.show(simulation, index)?;
        simulation.begin(moment)?;
        if self.stimulated {
            self.input.forget();
            self.show(simulation, index)?;
        }
        if let Some(frozen) = &self.frozen {
            cache.restore(index, simulation, &frozen.places);
            simulation.deliver_all();
        }
        self.head_start
            .send(simulation, |into| self.samples.read_into(index, &mut self.input.sample, into))?;
        if settle(simulation, self.until, counts)? {
            for Learner { area, columns, .. } in &self.learners {
                simulation.learn(area, columns)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn show(&mut self, simulation: &mut Simulation, index: usize) -> Result<(), Error> {
        let withheld = self.withhold_key.with(index as u64).uniform() < self.unlabelled;
        self.teacher.show(simulation, if withheld { &[] } else { self.samples.labels(index) });
        if self.frozen.is_none() && self.head_start.relay.is_none() {
            self.input.show(simulation, &*self.samples, index, &[])?;
        }
        Ok(())
    }

    fn settle_frozen(
        &mut self,
        simulation: &mut Simulation,
        index: usize,
        cache: &mut Cache,
    ) -> Result<(), Error> {
        let Some(frozen) = &mut self.frozen else { return Ok(()) };
        simulation.swap_focus(&mut frozen.focus);
        let settled = (self.input.begin(simulation, &*self.samples, index, &[]))
            .and_then(|()| settle(simulation, frozen.until, &mut Counts::default()));
        simulation.swap_focus(&mut frozen.focus);
        settled.map(|_| cache.store(index, simulation, &frozen.places))
    }
}

/// Requires that a sample can reach every area that learns before the deadline.
fn check_deadline(network: &Network, course: &Course, lesson: &Lesson) -> Result<(), ModelError> {
    let schedule = network.settings().schedule;
    let crossed = match (schedule, lesson.until) {
        (Schedule::Sync, Deadline::Rounds(steps) | Deadline::Ticks(steps)) => steps,
        (Schedule::Timed, Deadline::Ticks(ticks)) => ticks.saturating_sub(1),
        // The first tick fires every column, and so is a whole round.
        (Schedule::Timed, Deadline::Rounds(1)) => 0,
        _ => return Ok(()),
    };
    let mut links = vec![None; network.areas().len()];
    let mut reached = [&lesson.frozen[..], &[course.input]].concat();
    for distance in 0.. {
        reached.retain(|&area| links[area].is_none() && links[area].replace(distance).is_none());
        if reached.is_empty() {
            break;
        }
        reached = network
            .lanes()
            .filter(|lane| links[lane.from] == Some(distance))
            .map(|lane| lane.to)
            .collect();
    }
    match lesson.learners.iter().filter_map(|&area| Some((links[area]?, area))).max() {
        Some((needed, area)) if needed > crossed => {
            let name = &network.areas()[area].name;
            let message = format!(
                "under `{schedule}`, no sample reaches `{name}` by the deadline, so it would learn nothing"
            );
            let help = format!("it is {needed} links away: give `until` more rounds or ticks");
            Err(Path::of("training").field("until").error(message).help(help))
        }
        _ => Ok(()),
    }
}

impl Learner {
    /// Draws the columns that fire and learn, by Floyd's algorithm.
    fn draw(&mut self, simulation: &mut Simulation, sample: u64) {
        let Some((count, key, drawn)) = &mut self.draw else { return };
        simulation.let_fire(self.area.id, &self.columns, false);
        for last in self.area.count() - *count..self.area.count() {
            if !drawn.insert(key.with(sample).with(last as u64).below(last + 1)) {
                drawn.insert(last);
            }
        }
        self.columns.clear();
        drawn.drain(|column| self.columns.push(column..column + 1));
        simulation.let_fire(self.area.id, &self.columns, true);
    }
}
