//! How good a network's answers were.

use std::{collections::BTreeMap, iter::zip};

use isocortex_core::{network::Question, samples::Samples};
use ndarray::{Array2, ArrayView1};

use super::feed::Answer;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// The answers to one task, against the labels. Samples without a label do not count.
#[derive(Clone, Debug, PartialEq)]
pub enum Score {
    /// For a task with classes: how many samples of each class got each answer. A sample whose
    /// evidence was impossible got none, which is an error.
    Classes(BTreeMap<(usize, Option<usize>), u64>),
    /// For a task with real targets.
    Real {
        /// How many samples had targets.
        samples: u64,
        /// The root mean square error.
        rmse: f64,
        /// That of always answering the targets' mean.
        mean_rmse: f64,
    },
}

impl Score {
    pub(super) fn new(question: &Question, samples: &dyn Samples, answers: &Array2<f64>) -> Self {
        let (mut confusion, mut pairs) = (BTreeMap::new(), Vec::new());
        for (index, given) in answers.rows().into_iter().enumerate() {
            match Answer::of(question, samples.labels(index)) {
                Some(Answer::Class(class)) => {
                    *confusion.entry((class, best(given))).or_default() += 1
                }
                Some(Answer::Real(targets)) => pairs.push((targets, given)),
                None => {}
            }
        }
        if !question.task.real {
            return Score::Classes(confusion);
        }
        let (count, mut squares, mut spread) = (pairs.len() as f64, 0.0, 0.0);
        for unit in 0..answers.ncols() {
            let mean = pairs.iter().map(|(targets, _)| targets[unit]).sum::<f64>() / count;
            for (targets, given) in &pairs {
                squares += (targets[unit] - given[unit]).powi(2);
                spread += (targets[unit] - mean).powi(2);
            }
        }
        let root = |sum: f64| (sum / (count * answers.ncols() as f64)).sqrt();
        Score::Real { samples: pairs.len() as u64, rmse: root(squares), mean_rmse: root(spread) }
    }

    /// How many samples were scored.
    pub fn samples(&self) -> u64 {
        match self {
            Score::Classes(confusion) => confusion.values().sum(),
            Score::Real { samples, .. } => *samples,
        }
    }

    /// How many got the wrong class.
    pub fn mistakes(&self) -> Option<u64> {
        let Score::Classes(confusion) = self else { return None };
        let wrong = confusion.iter().filter(|&(&(class, given), _)| given != Some(class));
        Some(wrong.map(|(_, count)| count).sum())
    }

    /// The share of wrong classes, or the root mean square error.
    pub fn error(&self) -> f64 {
        match self {
            Score::Real { rmse, .. } => *rmse,
            _ => self.mistakes().unwrap_or(0) as f64 / self.samples() as f64,
        }
    }

    /// Wilson's 95% interval for the share of wrong classes.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let (wrong, count) = (self.mistakes()? as f64, self.samples() as f64);
        let half = Z * (wrong * (count - wrong) / count + Z * Z / 4.0).sqrt();
        let bound = |half: f64| ((wrong + Z * Z / 2.0 + half) / (count + Z * Z)).clamp(0.0, 1.0);
        Some((bound(-half), bound(half)))
    }
}

/// The unit with the highest belief; of equals, the first.
fn best(beliefs: ArrayView1<f64>) -> Option<usize> {
    // A column that has heard nothing, or learned nothing, has not chosen its first unit.
    if beliefs.len() > 1 && beliefs.iter().all(|&belief| belief == beliefs[0]) {
        return None;
    }
    let known = zip(0.., beliefs).filter(|(_, belief)| !belief.is_nan());
    known.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(unit, _)| unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        // From scipy.stats.binomtest(81, 263).proportion_ci(method="wilson").
        let score =
            Score::Classes([((0, Some(0)), 182), ((0, Some(1)), 80), ((1, None), 1)].into());
        let (low, high) = score.interval().unwrap();
        assert!((low - 0.255289).abs() < 1e-6 && (high - 0.366210).abs() < 1e-6, "{low} {high}");
    }
}
