//! A network that acts in an environment and learns from its rewards.
//!
//! A motor column has the state and the action for children, so each of its units comes to stand
//! for one pair of them. A `Value` column above it makes the best of the units that fit the state
//! win, and that unit's prediction is the action.

mod gridworld;

use std::sync::Arc;

pub use gridworld::Gridworld;

use crate::{
    ModelError, Network, Simulation,
    actor::Moment,
    engine::Error,
    kernels::{Key, Stream, vector},
    model::Agent as Settings,
    network::Sheet,
};
use isocortex_core::Path;

/// A world with numbered states and actions.
pub trait Environment {
    /// How many states it has.
    fn states(&self) -> usize;

    /// How many actions it has.
    fn actions(&self) -> usize;

    /// Starts an episode, and returns its first state.
    fn reset(&mut self, random: &mut Stream) -> usize;

    /// Takes an action. Returns the reward, and the next state unless the episode is over.
    fn step(&mut self, action: usize, random: &mut Stream) -> (f64, Option<usize>);
}

/// What came of one episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Episode {
    /// The actions taken.
    pub steps: u64,
    /// The sum of their rewards.
    pub reward: f64,
}

/// A simulation, driven as its model's `agent` section says.
pub struct Agent {
    simulation: Simulation,
    settings: Settings,
    sensor: Sheet,
    effector: Sheet,
    critic: Sheet,
    key: Key,
    moment: Moment,
}

impl Agent {
    /// An agent for an environment of this size.
    pub fn new(simulation: Simulation, environment: &impl Environment) -> Result<Self, Error> {
        let network = simulation.network().clone();
        let settings = Self::settings(&network)?.clone();
        let at = |field| Path::of("agent").field(field);
        settings
            .exploration
            .check("exploration", 0.0..=1.0)
            .map_err(|e| e.under(Path::of("agent")))?;
        let column = |field, name: &str, size: usize| {
            let area = network.area(name).map_err(|error| error.under(at(field)))?;
            match (area.count(), area.kind.size()) == (1, size) {
                true => Ok(area.clone()),
                false => {
                    Err(at(field).error(format!("`{name}` must be one column of size {size}")))
                }
            }
        };
        let critic = column("critic", &settings.critic, 1)?;
        if !critic.kind.variables().contains(&"candidates") {
            return Err(at("critic").error("the critic must be a `Value` column").into());
        }
        Ok(Agent {
            sensor: column("sensor", &settings.sensor, environment.states())?,
            effector: column("effector", &settings.effector, environment.actions())?,
            critic,
            key: network.run_key().named("agent"),
            moment: Moment::default(),
            settings,
            simulation,
        })
    }

    /// The `agent` section of a network's model.
    pub fn settings(network: &Network) -> Result<&Settings, ModelError> {
        network
            .model()
            .agent
            .as_ref()
            .ok_or_else(|| ModelError::new("the model has no `agent` section"))
    }

    /// The simulation, for what it has learned.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// Learns from all the model's episodes. `report` is told of each, and stops them with an error.
    pub fn learn(
        &mut self,
        environment: &mut impl Environment,
        mut report: impl FnMut(Episode) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for number in 0..self.settings.episodes {
            self.moment.progress = number as f64 / self.settings.episodes as f64;
            report(self.episode(environment, &mut self.key.with(number).stream())?)?;
        }
        Ok(())
    }

    /// The action that it thinks best in `state`, once it has tried every action there.
    pub fn choose(&mut self, state: usize) -> Result<Option<usize>, Error> {
        self.settle(Some(state), None, None)?;
        let candidates = self.simulation.variable(&self.critic, 0, "candidates");
        let tried_all =
            candidates.is_some_and(|count| count[0] >= self.effector.kind.size() as f64);
        let mut belief = vec![0.0; self.effector.kind.size()];
        self.simulation.belief(&self.effector, 0, &mut belief);
        Ok(tried_all.then(|| vector::argmax(&belief)))
    }

    /// The value of the best action in `state`.
    pub fn value(&mut self, state: usize) -> Result<f64, Error> {
        self.settle(Some(state), None, None)?;
        Ok(self.simulation.beliefs(&self.critic)[(0, 0)])
    }

    fn episode(
        &mut self,
        environment: &mut impl Environment,
        random: &mut Stream,
    ) -> Result<Episode, Error> {
        let network: Arc<Network> = self.simulation.network().clone();
        let only = std::slice::from_ref(&(0..1));
        let exploration = self.settings.exploration.at(self.moment.progress);
        let (mut next, mut episode) = (Some(environment.reset(random)), Episode::default());
        while let Some(state) = next.filter(|_| episode.steps < self.settings.steps) {
            let best = self.choose(state)?.filter(|_| random.draw().uniform() >= exploration);
            let action = best.unwrap_or_else(|| random.draw().below(environment.actions()));

            // The winner for this pair learns it, and the critic marks that unit.
            self.settle(Some(state), Some(action), None)?;
            for area in network.areas() {
                self.simulation.learn(area, std::slice::from_ref(&(0..area.count())))?;
            }

            let reward;
            (reward, next) = environment.step(action, random);
            self.settle(next, None, Some(reward))?;
            self.simulation.learn(&self.critic, only)?;
            episode = Episode { steps: episode.steps + 1, reward: episode.reward + reward };
        }
        Ok(episode)
    }

    /// The columns are in training only while they are shown an action.
    fn settle(
        &mut self,
        state: Option<usize>,
        action: Option<usize>,
        reward: Option<f64>,
    ) -> Result<(), Error> {
        self.moment.sample += 1;
        self.simulation.begin(Moment { training: action.is_some(), ..self.moment })?;
        for (area, shown) in [(&self.sensor, state), (&self.effector, action)] {
            let size = area.kind.size();
            if let Some(shown) = shown.filter(|&shown| shown >= size) {
                let message = format!("the environment gave state {shown}, and has only {size}");
                return Err(Error::Column(message.into()));
            }
            let one_hot =
                shown.map(|shown| (0..size).map(|at| f64::from(at == shown)).collect::<Vec<_>>());
            self.simulation.clamp(area, 0, one_hot.as_deref());
        }
        if reward.is_some_and(|reward| !reward.is_finite()) {
            return Err(Error::Column("the environment gave a reward that is not finite".into()));
        }
        self.simulation.clamp(&self.critic, 0, reward.as_ref().map(std::slice::from_ref));
        self.simulation.settle().map(drop)
    }
}
