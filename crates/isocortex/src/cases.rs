//! Settling one network on many cases of evidence.

use std::{num::NonZero, sync::Arc, thread};

use crossbeam_channel::{Receiver, bounded};

use crate::{
    Error, Footprint, Network, Origin, Outcome, Resources, Result, Simulation, explain,
    formats::evidence::{Case, Cases},
};

/// Cases are handed out in batches of about this many columns, to spare the channels.
const COLUMNS_PER_BATCH: usize = 1 << 12;
/// The batches by which a worker may be ahead of the one whose results are due.
const BATCHES_AHEAD: usize = 4;

/// Settles each case from the model's own start, with a simulation for each thread.
///
/// `describe` runs on the workers. `emit` gets what it returns in the order of the cases, and can
/// stop the work with an error. Only a few cases are in memory at a time.
pub fn settle_cases<T: Send, E: From<Error>>(
    network: &Arc<Network>,
    origin: &Origin,
    cases: &Cases,
    resources: &Resources,
    describe: impl Fn(&Case, &mut Simulation, &Outcome) -> Result<T> + Sync,
    mut emit: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let fit = resources.memory_limit.unwrap_or(u64::MAX) as f64 / Footprint::of(network).bytes;
    let workers = resources.threads.unwrap_or(cores).min(cases.count()).min(fit as usize).max(1);
    let batch = (COLUMNS_PER_BATCH / network.columns()).min(cases.count() / workers).max(1);
    let each = Resources { threads: Some(1), ..resources.alone() };
    let explained = |error| explain(origin, error);

    let settle = |simulation: &mut Simulation, case: Case| {
        simulation.reset();
        for stimulus in &case.stimuli {
            simulation.stimulate(stimulus).map_err(explained)?;
        }
        let outcome = simulation.settle().map_err(explained)?;
        describe(&case, simulation, &outcome)
    };
    let work = |batches: Receiver<Vec<Result<Case>>>| {
        let mut simulation = Simulation::new(network.clone(), &each).map_err(explained);
        batches.into_iter().map(move |batch| {
            let settled = |case: Result<Case>| {
                settle(simulation.as_mut().map_err(|error| error.clone())?, case?)
            };
            batch.into_iter().map(settled).collect::<Vec<_>>()
        })
    };

    // Batches are dealt to the workers in turn and collected in turn, which keeps their order.
    let mut cases = cases.iter(network)?;
    thread::scope(|scope| {
        let start_worker = |_| {
            let ((deal, batches), (report, results)) =
                (bounded(BATCHES_AHEAD), bounded(BATCHES_AHEAD));
            scope.spawn(move || work(batches).all(|settled| report.send(settled).is_ok()));
            (deal, results)
        };
        let (deals, results): (Vec<_>, Vec<_>) = (0..workers).map(start_worker).unzip();
        scope.spawn(move || {
            deals.iter().cycle().all(|deal| {
                let batch: Vec<_> = cases.by_ref().take(batch).collect();
                !batch.is_empty() && deal.send(batch).is_ok()
            })
        });
        let batches = results.iter().cycle().map_while(|results| results.recv().ok());
        batches.flatten().try_for_each(|described| emit(described?))
    })
}
