//! The residual of a run, round by round.

use serde::{Deserialize, Serialize};

/// A curve is thinned whenever it gets this long.
const MOST_POINTS: usize = 256;

/// The largest change of a message as a run goes on. A long run's points each stand for several
/// rounds, and give the largest change in any of them.
///
/// `free` cannot be watched while it runs, so its curve has a point only where its threads stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The number of the run.
    pub run: usize,
    /// Rounds and residuals.
    pub points: Vec<(u64, f64)>,
}

impl Curve {
    /// Adds a residual. Rounds must not decrease.
    pub fn note(&mut self, round: u64, residual: f64) {
        let stride = round.div_ceil(MOST_POINTS as u64 / 2).next_power_of_two();
        let absorb = |later: &mut (u64, f64), earlier: &mut (u64, f64)| {
            let together = later.0.div_ceil(stride) == earlier.0.div_ceil(stride);
            if together {
                *earlier = (later.0, later.1.max(earlier.1));
            }
            together
        };
        let mut point = (round, residual);
        if !self.points.last_mut().is_some_and(|last| absorb(&mut point, last)) {
            self.points.push(point);
        }
        if self.points.len() >= MOST_POINTS {
            self.points.dedup_by(absorb);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_stays_short_and_keeps_its_peak_and_its_end() {
        let mut curve = Curve::default();
        (1..=100_000).for_each(|round| curve.note(round, if round == 777 { 2.0 } else { 1.0 }));
        assert!(curve.points.len() < MOST_POINTS && curve.points.is_sorted());
        assert!(curve.points.iter().any(|&(_, residual)| residual == 2.0));
        assert_eq!(curve.points.last(), Some(&(100_000, 1.0)));
    }
}
