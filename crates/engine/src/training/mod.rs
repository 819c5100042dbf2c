//! Training and testing: each sample is clamped, settles under the network's schedule, and is
//! learned from or asked about.
//!
//! Everything random is keyed by the sample's number. So the weights and a
//! [`Record`](isocortex_core::learned::Record) are all that it takes to resume, to the same bits.

mod cache;
mod evaluate;
mod feed;
mod head_start;
mod memory;
mod phase;
mod score;
mod trainer;

pub use evaluate::{Evaluation, Exam, Filling, Region, evaluate};
use isocortex_core::{learned::Counts, model::Deadline};
pub use score::Score;
pub use trainer::{Stage, Trainer};

use crate::{Error, Simulation, Until, Verdict};

/// Settles the sample that has begun, and adds what it cost to `counts`. Returns whether it was
/// possible.
#[inline]
fn settle(
    simulation: &mut Simulation,
    deadline: Deadline,
    counts: &mut Counts,
) -> Result<bool, Error> {
    let until = match deadline {
        Deadline::Settled => Until::Settled,
        Deadline::Rounds(rounds) => Until::Rounds(rounds),
        Deadline::Ticks(ticks) => Until::Ticks(ticks),
    };
    let outcome = simulation.run(until, None)?;
    if let Some(column) = outcome.diverged {
        let name = simulation.network().column_name(column);
        return Err(Error::Column(format!("`{name}` sent a number that is not finite").into()));
    }
    let possible = !matches!(outcome.verdict, Verdict::Impossible { .. });
    *counts += Counts {
        samples: 1,
        rounds: outcome.rounds,
        messages: outcome.messages,
        lost: outcome.lost,
        unsettled: u64::from(
            possible && until == Until::Settled && outcome.verdict != Verdict::Converged,
        ),
        impossible: u64::from(!possible),
    };
    Ok(possible)
}
