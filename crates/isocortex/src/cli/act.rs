//! `isocortex act`.

use std::{
    io::{self, Write},
    time::Instant,
};

use clap::Args;

use super::{
    Out, Result, Status,
    options::{EvidenceArgs, Loaded, ModelArgs, SettingsArgs},
    output::{JsonObject, counted, duration, unless_closed},
};
use crate::{
    Registry,
    agent::{Agent, Environment, Episode, Gridworld},
    engine,
};

/// The mean length is given for this many of the first and of the last episodes.
const COMPARED: usize = 20;

#[derive(Args)]
pub struct Act {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// What an agent did and learned.
struct Life {
    world: Gridworld,
    episodes: Vec<Episode>,
    /// By state, the best action if it has tried them all, and its value.
    policy: Vec<Option<usize>>,
    values: Vec<f64>,
    seconds: f64,
}

impl Act {
    pub fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        let mut file = self.model.read(registry)?;
        self.settings.apply(&mut file.model.run, &self.model.set);
        self.settings.warn_unused(file.model.run.schedule, &self.model.set);
        let loaded = Loaded::new(file, &EvidenceArgs::default(), registry)?;
        let simulation = loaded.simulation(&self.model.resources())?;
        let life = Life::live(simulation).map_err(|error| loaded.explain(error))?;
        unless_closed(if self.model.json { life.write_json(out) } else { life.write_text(out) })?;
        Ok(Status::Done)
    }
}

impl Life {
    fn live(simulation: crate::Simulation) -> Result<Self, engine::Error> {
        let mut world = Gridworld::new(&Agent::settings(simulation.network())?.grid)?;
        let mut agent = Agent::new(simulation, &world)?;
        let (start, mut episodes) = (Instant::now(), Vec::new());
        agent.learn(&mut world, |episode| {
            episodes.push(episode);
            Ok(())
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let policy =
            (0..world.states()).map(|state| agent.choose(state)).collect::<Result<_, _>>()?;
        let values =
            (0..world.states()).map(|state| agent.value(state)).collect::<Result<_, _>>()?;
        Ok(Life { world, episodes, policy, values, seconds })
    }

    fn optimal_states(&self) -> usize {
        let optimal = |&&state: &&usize| {
            self.policy[state].is_some_and(|action| self.world.is_optimal(state, action))
        };
        self.world.starts().iter().filter(optimal).count()
    }

    fn map(&self) -> Vec<String> {
        let sign = |cell: &Option<usize>| match *cell {
            None => '#',
            Some(state) if self.world.starts().binary_search(&state).is_err() => 'G',
            Some(state) => self.policy[state].map_or('?', |action| Gridworld::ARROWS[action]),
        };
        self.world.cells().iter().map(|row| row.iter().map(sign).collect()).collect()
    }

    fn write_json(&self, out: &mut Out) -> io::Result<()> {
        let row = |row: &Vec<Option<usize>>| {
            row.iter().map(|cell| cell.map(|state| self.values[state])).collect()
        };
        let mut json = JsonObject::new(out)?;
        json.field("states", self.world.starts().len())?;
        json.field("optimal_states", self.optimal_states())?;
        json.field("policy", self.map())?;
        json.field("values", self.world.cells().iter().map(row).collect::<Vec<Vec<_>>>())?;
        json.field("act_seconds", self.seconds)?;
        json.field("episodes", &self.episodes)?;
        json.end()
    }

    fn write_text(&self, out: &mut Out) -> io::Result<()> {
        let steps =
            |episodes: &[Episode]| episodes.iter().map(|episode| episode.steps).sum::<u64>();
        let all = counted(self.episodes.len() as u64, "episode");
        writeln!(
            out,
            "{all} ({}, {})",
            counted(steps(&self.episodes), "step"),
            duration(self.seconds)
        )?;
        if let [first, .., last] = self.episodes.chunks_exact(COMPARED).collect::<Vec<_>>()[..] {
            let [first, last] = [first, last].map(|some| steps(some) as f64 / COMPARED as f64);
            writeln!(out, "An episode took {first:.1} steps at first, and {last:.1} in the end.")?;
        }
        let (optimal, states) = (self.optimal_states(), self.world.starts().len());
        writeln!(out, "The preferred move is on a shortest way in {optimal} of {states} cells.\n")?;
        let spaced = |row: &String| row.chars().flat_map(|sign| [' ', sign]).collect::<String>();
        self.map().iter().try_for_each(|row| writeln!(out, "{}", spaced(row)))
    }
}
