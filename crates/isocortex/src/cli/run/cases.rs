//! `isocortex run --evidence cases.csv`: a row of results for each case.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::Instant,
};

use super::{Found, Run, write_outcome};
use crate::{
    Beliefs, Error, Network, Outcome, Registry, Selection, Simulation, Verdict,
    cli::{
        Failure, Out, Result, Status,
        options::Loaded,
        output::{JsonObject, counted, duration, grouped, note},
    },
    formats::{
        evidence::{Case, Cases},
        files::CsvWriter,
    },
    settle_cases,
};

pub fn run(
    Run { model, explanation, .. }: &Run,
    registry: &Registry,
    loaded: &Loaded,
    cases: &Cases,
    selection: &Selection,
    start: Instant,
    out: &mut Out,
) -> Result<Status> {
    let Loaded { network, origin, .. } = loaded;
    let load_seconds = start.elapsed().as_secs_f64();
    let resources = crate::resources(Some(1));
    let describe = |case: &Case, simulation: &mut Simulation, outcome: &Outcome| {
        let beliefs = Beliefs::new(selection, |area| simulation.beliefs(area));
        let found = explanation.search(network, &case.stimuli, outcome, registry, &resources);
        let found = found.map_err(|error| loaded.explain(error))?;
        let (mut text, explained) =
            (Vec::new(), explanation.mpe.then_some((selection, found.as_ref())));
        let written = match model.json {
            true => write_json(case, network, outcome, &beliefs, explained, &mut text),
            false => write_row(case, outcome, &beliefs, explained, &mut text),
        };
        written.map(|()| (outcome.verdict, text)).map_err(Error::new)
    };
    let (mut tally, mut worst) = (BTreeMap::new(), Verdict::Converged);
    let emit = |(verdict, text): (Verdict, Vec<u8>)| {
        // Nothing is written until a case has settled, so a model that cannot be wired leaves none.
        match (tally.is_empty(), model.json) {
            (true, true) => out.write_all(b"{\"cases\":[\n")?,
            (true, false) => write_header(selection, explanation.mpe, out)?,
            (false, true) => out.write_all(b",")?,
            (false, false) => {}
        }
        *tally.entry(verdict.name()).or_insert(0) += 1;
        if worst == Verdict::Converged || matches!(verdict, Verdict::Impossible { .. }) {
            worst = verdict;
        }
        out.write_all(&text).map_err(Failure::from)
    };
    settle_cases(network, origin, cases, &model.resources(), describe, emit)?;

    let solve_seconds = start.elapsed().as_secs_f64() - load_seconds;
    if model.json {
        let verdict = worst.name();
        write!(out, "],\"verdict\":\"{verdict}\",\"load_seconds\":{load_seconds},")?;
        writeln!(out, "\"solve_seconds\":{solve_seconds}}}")?;
    }
    out.flush()?;
    let tally: Vec<_> = tally.iter().map(|(name, &n)| format!("{} {name}", grouped(n))).collect();
    let all = counted(cases.count() as u64, "case");
    note(format_args!("{all} in {}: {}", duration(solve_seconds), tally.join(", ")));
    Ok(Status::from(&worst))
}

fn write_json(
    case: &Case,
    network: &Network,
    outcome: &Outcome,
    beliefs: &Beliefs,
    explained: Option<(&Selection, Option<&Found>)>,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut json = JsonObject::new(out)?;
    json.field("case", &case.label)?;
    write_outcome(&mut json, network, outcome)?;
    json.field("beliefs", beliefs)?;
    if let Some((selection, Some(found))) = explained {
        found.write_json(selection, &mut json)?;
    }
    json.end()
}

fn write_header(selection: &Selection, mpe: bool, out: &mut Out) -> io::Result<()> {
    let mut csv = CsvWriter::new(out);
    ["case", "verdict", "rounds"].iter().try_for_each(|heading| csv.text(heading))?;
    for (area, indices) in selection.runs() {
        for name in indices.clone().map(|index| area.column_name(index)) {
            let mut states = (0..area.kind.size()).map(|state| Beliefs::state_name(area, state));
            states.try_for_each(|state| csv.text(format_args!("{name}={state}")))?;
        }
    }
    if mpe {
        csv.text("mpe_log_probability")?;
        for (area, indices) in selection.runs() {
            let mut names = indices.clone().map(|index| area.column_name(index));
            names.try_for_each(|name| csv.text(format_args!("mpe:{name}")))?;
        }
    }
    csv.end_row()?;
    csv.flush()
}

fn write_row(
    case: &Case,
    outcome: &Outcome,
    beliefs: &Beliefs,
    explained: Option<(&Selection, Option<&Found>)>,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut csv = CsvWriter::new(out);
    csv.text(&case.label)?;
    csv.text(outcome.verdict.name())?;
    csv.text(outcome.rounds)?;
    // Impossible evidence gives no beliefs, so its cells stay empty.
    let possible = !matches!(outcome.verdict, Verdict::Impossible { .. });
    for (_, indices, beliefs) in beliefs.areas() {
        let mut values = indices.flat_map(|index| beliefs.row(index));
        values.try_for_each(|&value| csv.number(if possible { value } else { f64::NAN }))?;
    }
    if let Some((selection, found)) = explained {
        let found = found.filter(|found| !found.failed());
        csv.number(found.map_or(f64::NAN, |found| found.explanation.log_probability))?;
        let mut states = found.into_iter().flat_map(|found| found.states(selection));
        for _ in selection.runs().iter().flat_map(|(_, indices)| indices.clone()) {
            csv.text(states.next().unwrap_or_default().1)?;
        }
    }
    csv.end_row()?;
    csv.flush()
}
