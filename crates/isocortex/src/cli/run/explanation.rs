//! `isocortex run --mpe`.

use std::{
    io::{self, Write},
    time::Instant,
};

use clap::Args;

use crate::{
    Beliefs, Explainer, Explanation, Network, Outcome, Registry, Resources, Search, Selection,
    Verdict,
    cli::{
        options::whole,
        output::{JsonObject, duration, grouped},
        table::{SHORT, Table},
    },
    engine,
    model::Stimulus,
};

#[derive(Args)]
#[command(next_help_heading = "Most probable explanation")]
pub struct ExplanationArgs {
    /// Also search for the likeliest state of all columns together
    #[arg(long)]
    pub mpe: bool,
    /// How many hill climbs start from random states [default: 10]
    #[arg(long, value_name = "N", requires = "mpe", value_parser = whole::<u32>, allow_negative_numbers = true)]
    restarts: Option<u32>,
    /// The firings for which each column anneals before it climbs [default: 100]
    #[arg(long, value_name = "N", requires = "mpe", value_parser = whole::<u32>, allow_negative_numbers = true)]
    annealing: Option<u32>,
}

/// An explanation, and how long the search took.
pub struct Found {
    pub explanation: Explanation,
    seconds: f64,
    is_exact: bool,
}

impl ExplanationArgs {
    /// The best explanation of the model's stimuli and then these, if one is asked for and the
    /// `outcome` of settling has not shown that there is none.
    pub fn search(
        &self,
        network: &Network,
        stimuli: &[Stimulus],
        outcome: &Outcome,
        registry: &Registry,
        resources: &Resources,
    ) -> Result<Option<Found>, engine::Error> {
        if !self.mpe || matches!(outcome.verdict, Verdict::Impossible { .. }) {
            return Ok(None);
        }
        let default = Search::default();
        let in_model = Some(network.settings().annealing).filter(|&firings| firings > 0);
        let search = Search {
            restarts: self.restarts.unwrap_or(default.restarts),
            annealing: self.annealing.or(in_model).unwrap_or(default.annealing),
        };
        let mut explainer = Explainer::new(network, registry, resources, search)?;
        let start = Instant::now();
        let explanation = explainer.explain(stimuli)?;
        Ok(Some(Found { explanation, seconds: start.elapsed().as_secs_f64(), is_exact: false }))
    }
}

impl Found {
    /// The explanation of `--exact`, if one was asked for.
    pub fn exact(exact: &crate::Exact) -> Option<Self> {
        let best = exact.explanation.as_ref()?;
        let explanation = Explanation {
            states: best.states.clone(),
            log_probability: best.log_weight,
            from_max_product: false,
            settled: true,
            proven: true,
        };
        Some(Found { explanation, seconds: exact.seconds, is_exact: true })
    }

    /// The name and state of each column of `selection`.
    pub fn states<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl Iterator<Item = (String, String)> {
        selection.runs().iter().flat_map(|(area, indices)| {
            indices.clone().map(|index| {
                let state = self.explanation.states[area.first + index];
                (area.column_name(index), Beliefs::state_name(area, state).into_owned())
            })
        })
    }

    /// Whether the search never came to rest on something possible.
    pub fn failed(&self) -> bool {
        !(self.explanation.settled && self.explanation.log_probability.is_finite())
    }

    fn method(&self) -> &'static str {
        if self.is_exact {
            "junction tree"
        } else if self.explanation.from_max_product {
            "max-product"
        } else {
            "hill climbing"
        }
    }

    pub fn write_json(
        &self,
        selection: &Selection,
        json: &mut JsonObject<impl Write>,
    ) -> io::Result<()> {
        let mut states = serde_json::Serializer::new(json.key("mpe")?);
        serde::Serializer::collect_map(&mut states, self.states(selection))?;
        json.field("mpe_log_probability", self.explanation.log_probability)?;
        json.field("mpe_method", self.method())?;
        json.field("mpe_settled", self.explanation.settled)?;
        json.field("mpe_proven", self.explanation.proven)?;
        json.field("mpe_seconds", self.seconds)
    }

    pub fn write_text(
        &self,
        selection: &Selection,
        in_full: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Explanation { log_probability, settled, proven, .. } = self.explanation;
        if !log_probability.is_finite() {
            return writeln!(
                out,
                "\nThe search found no possible explanation. Try more --restarts."
            );
        }
        let what = match (proven, settled) {
            (true, _) => "The most probable explanation",
            (_, true) => "The best explanation found",
            _ => "The last states of a search that did not settle",
        };
        let (method, time) = (self.method(), duration(self.seconds));
        writeln!(out, "\n{what}, by {method} (log-probability {log_probability:.6}, {time}):")?;
        let (mut table, mut states) = (Table::default(), self.states(selection));
        let shown = states.by_ref().take(if in_full { usize::MAX } else { SHORT });
        shown.for_each(|(name, state)| table.row([name, state]));
        table.write(out)?;
        match states.count() {
            0 => Ok(()),
            more => writeln!(out, "… and {} more", grouped(more as u64)),
        }
    }
}
