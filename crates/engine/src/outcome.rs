//! How a run ended, and what it cost.

use serde::{Deserialize, Serialize};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every column has answered its latest inputs, every message has arrived, and none would change
    /// by more than the tolerance.
    Converged,
    /// The messages repeat.
    Oscillating {
        /// In ticks under `timed`, and in rounds otherwise.
        period: u64,
    },
    /// It was stopped with messages still changing.
    Unsettled,
    /// Local messages proved that the evidence cannot happen.
    Impossible {
        /// The number in the network of a column that was left with no possible state.
        column: usize,
    },
}

impl Verdict {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Converged => "converged",
            Verdict::Oscillating { .. } => "oscillating",
            Verdict::Unsettled => "unsettled",
            Verdict::Impossible { .. } => "impossible",
        }
    }
}

/// How a run ended, and what it has cost since the simulation was last reset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// How it ended.
    pub verdict: Verdict,
    /// Rounds. Where a schedule has none of its own, a round is as many firings as there are columns.
    pub rounds: u64,
    /// Under `timed`, the tick of the last firing or arrival.
    pub ticks: Option<u64>,
    /// Firings of columns.
    pub firings: u64,
    /// Messages sent, one per receiver.
    pub messages: u64,
    /// Those of them that were lost, or were still on their way at the end.
    pub lost: u64,
    /// Those of them that went to another shard.
    pub crossed: u64,
    /// The largest undamped change of a message in the last round or tick.
    pub residual: f64,
    /// A column that produced an infinite number or NaN, which stopped the run as unsettled.
    pub diverged: Option<usize>,
}

/// What shards report after a step. Merging is exact and commutative, so no sharding shows in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub(crate) firings: u64,
    pub(crate) messages: u64,
    pub(crate) lost: u64,
    pub(crate) crossed: u64,
    pub(crate) in_flight: u64,
    pub(crate) residual: f64,
    /// Whether anything is left to do.
    pub(crate) busy: bool,
    /// Under `timed`, the next tick at which something happens.
    pub(crate) next_tick: Option<u64>,
    /// Under `timed`, the last tick at which something happened.
    pub(crate) last_tick: u64,
    pub(crate) impossible: Option<usize>,
    pub(crate) diverged: Option<usize>,
    pub(crate) interrupted: bool,
    pub(crate) fingerprint: i64,
}

impl Tally {
    /// The tally of two sets of shards together.
    #[must_use]
    pub fn merge(self, other: Tally) -> Tally {
        Tally {
            firings: self.firings + other.firings,
            messages: self.messages + other.messages,
            lost: self.lost + other.lost,
            crossed: self.crossed + other.crossed,
            in_flight: self.in_flight + other.in_flight,
            residual: self.residual.max(other.residual),
            busy: self.busy || other.busy,
            next_tick: least(self.next_tick, other.next_tick),
            last_tick: self.last_tick.max(other.last_tick),
            impossible: least(self.impossible, other.impossible),
            diverged: least(self.diverged, other.diverged),
            interrupted: self.interrupted || other.interrupted,
            fingerprint: self.fingerprint.wrapping_add(other.fingerprint),
        }
    }
}

pub(crate) fn least<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}
