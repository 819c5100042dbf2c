//! A run beside the exact answer.

use std::time::Instant;

use isocortex_analysis::{
    distance::ErrorBudget,
    exact::{Explanation, Joint, Marginals, Refusal},
};
use ndarray::Array2;

use crate::{
    Error, ModelFile, Origin, Override, Registry, Resources, Result, Simulation,
    columns::{Besom, Rule},
    explain,
    model::Recognition,
    network::Sheet,
};

/// The exact answer to the question that a simulation's model asks.
pub struct Exact {
    /// The distribution and the evidence.
    pub joint: Joint,
    /// Every column's posterior.
    pub marginals: Marginals,
    /// The most probable explanation, if it was asked for.
    pub explanation: Option<Explanation>,
    /// The time that both took.
    pub seconds: f64,
}

impl Exact {
    /// Solves the model of `simulation` within `limit` bytes, which changes nothing in it.
    /// Gives `None` if the evidence is impossible.
    pub fn of(
        simulation: &mut Simulation,
        origin: &Origin,
        limit: u64,
        with_explanation: bool,
    ) -> Result<Option<Self>> {
        let start = Instant::now();
        let joint = Joint::of(simulation).map_err(|error| explain(origin, error))?;
        // This needs at least as much memory as the marginals, so it is the first to be refused.
        let explanation = with_explanation.then(|| joint.most_probable(limit)).transpose();
        match explanation.and_then(|explanation| Ok((joint.marginals(limit)?, explanation))) {
            Ok((marginals, explanation)) => {
                let seconds = start.elapsed().as_secs_f64();
                Ok(Some(Exact { joint, marginals, explanation, seconds }))
            }
            Err(Refusal::Impossible) => Ok(None),
            Err(refusal) => Err(Error::new(refusal)
                .in_file(origin.path().display())
                .help("`--exact-memory` sets the limit, and evidence lowers the need")),
        }
    }

    /// The exact beliefs of `area`, with a row per column.
    pub fn beliefs(&self, area: &Sheet) -> Array2<f64> {
        let beliefs = &self.marginals.beliefs[area.columns()];
        Array2::from_shape_fn((area.count(), area.kind.size()), |(row, state)| beliefs[row][state])
    }

    /// Where the error of a simulation that has just stopped comes from, if its beliefs are meant
    /// to be marginals. This moves it on to its fixed point.
    ///
    /// The rules that count as approximate are BESOM's `Broadcast` and `Ichisugi`.
    pub fn errors(
        &self,
        simulation: &mut Simulation,
        origin: &Origin,
        registry: &Registry,
        resources: &Resources,
    ) -> Result<Option<ErrorBudget>> {
        let network = simulation.network().clone();
        if network.recognition() != Recognition::Marginals {
            return Ok(None);
        }
        let fault = |error| explain(origin, error);
        let approximate =
            |area: &&Sheet| area.kind_as().is_some_and(|b: &Besom| b.rule != Rule::Pearl);
        let mut faithful = None;
        if network.areas().iter().any(|area| approximate(&area)) {
            let mut file = ModelFile { model: network.model().clone(), origin: origin.clone() };
            for area in network.areas().iter().filter(approximate) {
                let rule = Override::new(&format!("areas.\"{}\".column.rule", area.name), "Pearl")?;
                file.set(&rule, registry)?;
            }
            faithful = Some(Simulation::new(file.network(registry)?, resources).map_err(fault)?);
        }
        let (exact, hidden) = (&self.marginals.beliefs, self.joint.hidden());
        ErrorBudget::of(simulation, faithful.as_mut(), exact, &hidden).map(Some).map_err(fault)
    }
}
