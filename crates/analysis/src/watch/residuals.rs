//! The residual of a whole network, round by round.

use std::mem::take;

use isocortex_core::model::Schedule;
use isocortex_engine::{Error, Simulation, Until, Verdict};

use super::thinned::Thinned;

const POINTS: usize = 400;

/// Settles `simulation`, and gives at most a few hundred pairs of a round and the largest residual
/// since the pair before.
pub fn residual_curve(simulation: &mut Simulation) -> Result<Vec<(f64, f64)>, Error> {
    let (schedule, columns) =
        (simulation.network().settings().schedule, simulation.network().columns());
    if schedule == Schedule::Free {
        return free_curve(simulation);
    }
    let mut curve = Thinned::<(f64, f64)>::new(POINTS, |old, new| new.1 = new.1.max(old.1));
    let (mut round, mut largest) = (0, 0.0f64);
    let mut observe = |simulation: &mut Simulation| {
        let so_far = simulation.outcome(Verdict::Unsettled);
        // Under `timed` a round takes many ticks, at some of which nothing fires.
        let whole = if schedule == Schedule::Timed {
            so_far.firings / columns as u64
        } else {
            so_far.rounds
        };
        largest = largest.max(so_far.residual);
        if whole > round {
            round = whole;
            curve.step(|| (round as f64, take(&mut largest)));
        }
        Ok(())
    };
    let outcome = simulation.run(Until::Settled, Some(&mut observe))?;
    if outcome.rounds > round {
        curve.step(|| (outcome.rounds as f64, take(&mut largest)));
    }
    curve.flush(|| (outcome.rounds as f64, largest));
    Ok(curve.into_items())
}

/// Free threads cannot be watched without stopping them, so each point is the end of its own run.
fn free_curve(simulation: &mut Simulation) -> Result<Vec<(f64, f64)>, Error> {
    let whole = simulation.settle()?;
    let lengths = std::iter::successors(Some(1), |rounds| Some(rounds + 1 + rounds / 4));
    let mut curve = Vec::new();
    for rounds in lengths.take_while(|&rounds| rounds < whole.rounds) {
        simulation.reset();
        let cut = simulation.run(Until::Rounds(rounds), None)?;
        curve.extend((cut.rounds < whole.rounds).then_some((cut.rounds as f64, cut.residual)));
    }
    curve.push((whole.rounds as f64, whole.residual));
    curve.sort_by(|a, b| a.0.total_cmp(&b.0));
    curve.dedup_by_key(|point| point.0);
    Ok(curve)
}
