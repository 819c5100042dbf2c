//! Notices that messages repeat, from one number per round.
//!
//! Keeping old copies of all messages would cost as much memory as the network. A random projection
//! of them repeats when they do, and almost surely only then.

use std::collections::VecDeque;

/// The longest period that is looked for, in steps.
const LONGEST: usize = 64;
/// Steps without the residual halving before fingerprints are worth their cost.
const PATIENCE: u32 = 16;
/// A repeat must hold for twice its period, and for at least this many steps.
const EVIDENCE: usize = 24;
/// How closely, against the size of the swing. An oscillation that dies more slowly than this
/// would outlast any limit on rounds.
const CLOSENESS: f64 = 1e-8;

#[derive(Default)]
pub struct CycleWatch {
    lowest: Option<f64>,
    stalled: u32,
    /// Times and fingerprints, the latest first.
    history: VecDeque<(u64, i64)>,
}

impl CycleWatch {
    /// Notes a step that ended at `time`, and returns the period if there is one.
    pub fn note(
        &mut self,
        time: u64,
        residual: f64,
        fingerprint: impl FnOnce() -> i64,
    ) -> Option<u64> {
        if residual > 0.0 && self.lowest.is_none_or(|lowest| residual < lowest / 2.0) {
            (self.lowest, self.stalled) = (Some(residual), 0);
            self.history.clear();
        }
        self.stalled = self.stalled.saturating_add(1);
        if self.stalled < PATIENCE {
            return None;
        }
        self.history.truncate(3 * LONGEST);
        self.history.push_front((time, fingerprint()));
        let history = &self.history;
        let gap =
            |a: usize, b: usize| history[a].1.wrapping_sub(history[b].1).unsigned_abs() as f64;
        let repeats = |&period: &usize| {
            let span = EVIDENCE.max(2 * period);
            if history.len() < span + period {
                return false;
            }
            let swing = (0..period).map(|step| gap(step, step + 1)).fold(0.0, f64::max);
            swing > 0.0 && (0..span).all(|step| gap(step, step + period) <= CLOSENESS * swing)
        };
        (2..=LONGEST).find(repeats).map(|period| time - history[period].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period_of(signal: impl Fn(f64) -> f64) -> Option<u64> {
        let mut watch = CycleWatch::default();
        (0..2000).find_map(|time| watch.note(time, 1.0, || (signal(time as f64) * 1e14) as i64))
    }

    #[test]
    fn only_a_lasting_repeat_is_an_oscillation() {
        assert_eq!(period_of(|time| time % 2.0 + 0.5f64.powf(time)), Some(2));
        assert_eq!(period_of(|time| (time % 7.0).powi(2)), Some(7));
        assert_eq!(period_of(|time| (-0.99999f64).powf(time)), None);
        assert_eq!(period_of(|time| time * 1e-9), None);
        assert_eq!(period_of(|_| 0.25), None);
    }
}
