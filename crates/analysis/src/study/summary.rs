//! The runs of one combination of settings, taken together.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::{Ending, Row, Study};

/// Some runs taken together. Costs are medians, and distances are over the converged runs only.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// How many runs there are.
    pub runs: usize,
    /// How many converged.
    pub converged: usize,
    /// How many oscillated.
    pub oscillating: usize,
    /// How many were stopped.
    pub unsettled: usize,
    /// How many had impossible evidence.
    pub impossible: usize,
    /// The share that converged.
    pub share_converged: f64,
    /// The rounds to converge.
    pub rounds: Option<f64>,
    /// The model time to converge, under `timed`.
    pub ticks: Option<f64>,
    /// The messages to converge.
    pub messages: Option<f64>,
    /// The time to converge.
    pub solve_seconds: Option<f64>,
    /// The mean distance from the exact beliefs.
    pub distance: Option<f64>,
    /// The most distinct fixed points reached on any one network.
    pub fixed_points: usize,
    /// The mean error rate of all runs.
    pub error_rate: Option<f64>,
}

impl Summary {
    /// Sums up rows of an [arranged](Study::arrange) study.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let ended = |ending| rows.iter().filter(move |row| row.verdict == ending);
        let converged = || ended(Ending::Converged);
        let mut points: HashMap<u64, HashSet<u64>> = HashMap::new();
        converged().for_each(|row| points.entry(row.network).or_default().extend(row.fixed_point));
        Summary {
            runs: rows.len(),
            converged: converged().count(),
            oscillating: ended(Ending::Oscillating).count(),
            unsettled: ended(Ending::Unsettled).count(),
            impossible: ended(Ending::Impossible).count(),
            share_converged: converged().count() as f64 / rows.len().max(1) as f64,
            rounds: median(converged().map(|row| row.rounds as f64)),
            ticks: median(converged().filter_map(|row| Some(row.ticks? as f64))),
            messages: median(converged().map(|row| row.messages as f64)),
            solve_seconds: median(converged().map(|row| row.solve_seconds)),
            distance: mean(converged().filter_map(|row| row.distance)),
            fixed_points: points.values().map(HashSet::len).max().unwrap_or(0),
            error_rate: mean(rows.iter().filter_map(|row| row.error_rate)),
        }
    }
}

impl Study {
    /// For each combination that has runs, the index of its value on each axis and its summary.
    /// The last axis varies fastest.
    pub fn summaries(&self) -> Vec<(Vec<usize>, Summary)> {
        let mut groups = BTreeMap::new();
        for row in &self.rows {
            let run = self.design.run(row.run);
            groups.entry(run.combination).or_insert((run.levels, Vec::new())).1.push(row);
        }
        groups.into_values().map(|(levels, rows)| (levels, Summary::of(rows))).collect()
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
