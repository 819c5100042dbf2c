//! The options of `run` that ask how right an answer is, and why it came or did not.

use std::io::{self, Write};

use clap::Args;
use isocortex_analysis::{
    exact::DEFAULT_MEMORY,
    stability::{DEFAULT_STARTS, Landscape},
};

use super::{
    exact::{Comparison, bytes},
    stability::Why,
};
use crate::{
    Error, Exact, Network, Outcome, Registry, Resources, Result, Selection, Simulation, Verdict,
    cli::{
        options::{Loaded, whole},
        output::JsonObject,
    },
    model::Schedule,
};

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisArgs {
    /// Also give the exact beliefs, and say where the error of the run comes from
    #[arg(long)]
    pub exact: bool,
    /// The memory past which --exact is refused [default: 4GiB, or what is free if that is less]
    #[arg(long, value_name = "SIZE", requires = "exact", value_parser = bytes)]
    exact_memory: Option<u64>,
    /// Say whether the fixed point is stable, which links decide that, and what damping would help
    #[arg(long)]
    stability: bool,
    /// How many starts from random messages look for further fixed points [default: 16]
    #[arg(long, value_name = "N", requires = "stability", value_parser = whole::<u64>)]
    #[arg(allow_negative_numbers = true)]
    starts: Option<u64>,
}

#[derive(Default)]
pub struct Analysis {
    pub comparison: Option<Comparison>,
    /// The fixed points, and whether the run reached one.
    landscape: Option<(Landscape, bool)>,
}

impl AnalysisArgs {
    /// Refuses to analyse a file of many cases.
    pub fn require_none(&self) -> Result {
        if !self.exact && !self.stability {
            return Ok(());
        }
        Err(Error::new("--exact and --stability take one case of evidence, not a file of many"))
    }

    /// The exact answer, if it is asked for and the evidence is possible. It comes before the run,
    /// so that a refusal comes at once.
    pub fn solve(
        &self,
        loaded: &Loaded,
        simulation: &mut Simulation,
        with_explanation: bool,
    ) -> Result<Option<Exact>> {
        if !self.exact {
            return Ok(None);
        }
        let default = || crate::available_memory().unwrap_or(u64::MAX).min(DEFAULT_MEMORY);
        let limit = self.exact_memory.unwrap_or_else(default);
        Exact::of(simulation, &loaded.origin, limit, with_explanation)
    }

    /// Analyses a run that has ended, and corrects its verdict if `exact` proved it impossible.
    pub fn examine(
        &self,
        exact: Option<Exact>,
        loaded: &Loaded,
        (simulation, outcome): (&Simulation, &mut Outcome),
        (registry, resources): (&Registry, &Resources),
    ) -> Result<Analysis> {
        let mut analysis = Analysis::default();
        if matches!(outcome.verdict, Verdict::Impossible { .. }) {
            return Ok(analysis);
        }
        if self.exact && exact.is_none() {
            // Then no column has a state left, so any will do to name.
            outcome.verdict = Verdict::Impossible { column: 0 };
            return Ok(analysis);
        }
        let fault = |error| loaded.explain(error);
        // Analysis moves the messages, and those of the run are still to be reported.
        let twin = || -> Result<_> {
            let mut twin = loaded.simulation(resources)?;
            twin.settle().map_err(fault)?;
            if loaded.network.settings().schedule == Schedule::Free {
                twin.round(&simulation.messages(), &mut simulation.messages()).map_err(fault)?;
            }
            Ok(twin)
        };
        if let Some(exact) = exact {
            let errors = exact.errors(&mut twin()?, &loaded.origin, registry, resources)?;
            analysis.comparison = Some(Comparison { exact, errors });
        }
        if self.stability {
            let starts = self.starts.unwrap_or(DEFAULT_STARTS);
            let landscape = Landscape::explore(&mut twin()?, outcome, starts).map_err(fault)?;
            analysis.landscape = Some((landscape, outcome.verdict == Verdict::Converged));
        }
        Ok(analysis)
    }
}

impl Analysis {
    fn why<'a>(&'a self, network: &'a Network, selection: &'a Selection) -> Option<Why<'a>> {
        let (landscape, converged) = self.landscape.as_ref()?;
        Some(Why { network, selection, landscape, converged: *converged })
    }

    pub fn write_json(
        &self,
        network: &Network,
        selection: &Selection,
        json: &mut JsonObject<impl Write>,
    ) -> io::Result<()> {
        self.comparison.iter().try_for_each(|exact| exact.write_json(selection, json))?;
        self.why(network, selection).map_or(Ok(()), |why| why.write_json(json))
    }

    pub fn write_text(
        &self,
        network: &Network,
        selection: &Selection,
        in_full: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        self.comparison.iter().try_for_each(|exact| exact.write_text(selection, in_full, out))?;
        self.why(network, selection).map_or(Ok(()), |why| why.write_text(out))
    }
}
