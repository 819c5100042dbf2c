//! Messages that a sweep can send before a sample settles, since they depend on the sample alone.
//!
//! Otherwise a layer fires on the way up, and again when the label's message comes down.

use isocortex_core::{
    Network,
    actor::{Failure, Role},
    model::{Schedule, Start},
    network::{Course, Lane, Lesson},
};

use crate::Simulation;

#[derive(Default)]
pub struct HeadStart {
    /// The taught areas that fire first, and only then.
    leaders: Vec<usize>,
    /// The input area, if it is one column that only passes the sample on, and so need not fire.
    pub relay: Option<usize>,
}

impl HeadStart {
    /// As much of one as leaves every column with the same messages in the end.
    pub fn new(network: &Network, course: &Course, lesson: &Lesson) -> Self {
        let (settings, areas) = (network.settings(), network.areas());
        let is_damped = |area: usize| settings.damping.unwrap_or(areas[area].kind.damping()) > 0.0;
        if settings.schedule != Schedule::Sweep
            || settings.start == Start::Random
            || lesson.phase.columns.is_some()
            || !(network.events().is_empty() && lesson.phase.silence.is_empty())
            || (0..areas.len()).any(is_damped)
        {
            return HeadStart::default();
        }
        let from = |area: usize| network.lanes().filter(move |lane| lane.from == area);
        let goes_down =
            |lane: &Lane| lane.role == Role::Below && network.pathways()[lane.id / 2].is_parental();
        // Nobody else may hear what a child would first have sent without the label.
        let leads = |&area: &usize| {
            let is_private =
                |child: usize| from(child).all(|lane| lane.to == area || goes_down(lane));
            areas[area].kind.leads()
                && from(area).all(|lane| goes_down(lane) && is_private(lane.to))
        };
        let taught = lesson.taught.iter().map(|&question| course.questions[question].area);
        let mut leaders: Vec<_> = taught.filter(leads).collect();
        leaders.sort_unstable();
        leaders.dedup();
        let relays = |&area: &usize| {
            let goes_up = |lane: &Lane| {
                lane.role == Role::Above
                    && lesson.live.contains(&lane.to)
                    && network.pathways()[lane.id / 2].is_parental()
            };
            areas[area].kind.relays()
                && areas[area].count() == 1
                && lesson.frozen.is_empty()
                && from(area).all(goes_up)
        };
        HeadStart { leaders, relay: Some(course.input).filter(relays) }
    }

    /// Whether there is none. Otherwise the simulation needs a focus, which leaves out the relay.
    pub fn is_empty(&self) -> bool {
        self.leaders.is_empty() && self.relay.is_none()
    }

    /// Comes before a sample begins.
    #[inline]
    pub fn prepare(&self, simulation: &mut Simulation) {
        for &area in &self.leaders {
            let all = 0..simulation.network().areas()[area].count();
            simulation.let_fire(area, &[all], true);
        }
    }

    /// Comes after it has begun. `read` writes its numbers.
    #[inline]
    pub fn send(
        &self,
        simulation: &mut Simulation,
        read: impl FnMut(&mut [f64]),
    ) -> Result<(), Failure> {
        if let Some(area) = self.relay {
            simulation.relay(area, read);
        }
        self.leaders.iter().try_for_each(|&area| simulation.fire_once(area))
    }
}
