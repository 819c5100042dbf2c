//! What a column makes of its parents' messages, and what it tells them.

use std::iter::zip;

use isocortex_core::{actor::Inbox, model::Table};
use isocortex_kernels::vector;

use super::{LOG_ZERO, log, product::LEAST, state_in};

/// The length of a share: the child's state plus 1, the sum of the chances that its other parents
/// give that state, and how many of those it has not heard from.
pub const SHARE: usize = 3;

/// How a column depends on its parents.
pub enum Family {
    Root,
    /// Each parent sends a row: zeros until it has a state, and negative if it has been pruned.
    Sum,
    /// Tables that take the parents in turn, with each parent's number of states.
    Tables(Vec<(Vec<usize>, Table)>),
    /// For each parent and each of its states, the chance that it switches the column on.
    NoisyOr {
        leak: f64,
        strengths: Vec<Vec<f64>>,
    },
}

/// The row of a table that the parents' states pick, once all have arrived.
fn row(sizes: &[usize], parents: Inbox) -> Option<usize> {
    zip(sizes, parents.iter())
        .try_fold(0, |row, (&size, said)| Some(row * size + state_in(said[0], size)?))
}

/// The logarithm of the chance that one parent leaves a noisy-OR gate off.
fn miss(strengths: &[f64], said: &[f64]) -> f64 {
    state_in(said[0], strengths.len()).map_or(0.0, |state| log_miss(strengths[state]))
}

fn log_miss(strength: f64) -> f64 {
    (-strength).ln_1p().max(LOG_ZERO)
}

fn gate(log_off: f64, state: usize) -> f64 {
    if state == 0 { log_off } else { log(-log_off.exp_m1()) }
}

/// Adds to `scores` the logarithm of the mean of the rows that have arrived; returns whether any has.
#[inline(always)]
pub fn add_mean_row(rows: Inbox, sum: &mut Vec<f64>, scores: &mut [f64]) -> bool {
    sum.clear();
    sum.resize(scores.len(), 0.0);
    let mut count = 0.0;
    for row in rows.iter().filter(|row| row[0] > 0.0) {
        zip(&mut *sum, row).for_each(|(sum, p)| *sum += if *p > 2.0 * LEAST { *p } else { 0.0 });
        count += 1.0;
    }
    if count > 0.0 {
        zip(scores, sum).for_each(|(score, sum)| *score += log(*sum / count));
    }
    count > 0.0
}

impl Family {
    /// Adds the logarithm of P(state | parents) to each state's score.
    pub fn score(&self, parents: Inbox, spare: &mut Vec<f64>, scores: &mut [f64]) {
        match self {
            Family::Root => {}
            Family::Sum => _ = add_mean_row(parents, spare, scores),
            Family::Tables(tables) => {
                let mut first = 0;
                for (sizes, table) in tables {
                    if let Some(row) = row(sizes, parents.slice(first..first + sizes.len())) {
                        let entries = &table.entries()[row * scores.len()..];
                        zip(&mut *scores, entries).for_each(|(score, &p)| *score += log(p));
                    }
                    first += sizes.len();
                }
            }
            Family::NoisyOr { leak, strengths } => {
                let misses = zip(strengths, parents.iter()).map(|(a, said)| miss(a, said));
                let off = log_miss(*leak) + misses.sum::<f64>();
                scores.iter_mut().enumerate().for_each(|(state, score)| *score += gate(off, state));
            }
        }
    }

    /// Writes the messages of a column in `state` to its parents, and returns the rest of `out`.
    #[inline(always)]
    pub fn answer<'a>(&self, parents: Inbox, state: usize, out: &'a mut [f64]) -> &'a mut [f64] {
        match self {
            Family::Root => out,
            Family::Sum => {
                let (shares, rest) = out.split_at_mut(SHARE * parents.len());
                answer_sum(parents, state, shares.as_chunks_mut().0);
                rest
            }
            Family::Tables(tables) => answer_tables(tables, parents, state, out),
            Family::NoisyOr { leak, strengths } => {
                answer_gate(*leak, strengths, parents, state, out)
            }
        }
    }
}

/// Adding up the other parents' terms, unlike subtracting a parent's own, leaves its message
/// exactly as it was when that parent moves.
#[inline(always)]
fn answer_sum(parents: Inbox, state: usize, shares: &mut [[f64; SHARE]]) {
    let term = |parent: usize| {
        let p = parents.get(parent)[state];
        (vector::larger(p, 0.0), if p == 0.0 { 1.0 } else { 0.0 })
    };
    let (mut sum, mut unheard) = (0.0, 0.0);
    for (parent, share) in shares.iter_mut().enumerate() {
        *share = [f64::from(state as i32 + 1), sum, unheard];
        let (p, silent) = term(parent);
        (sum, unheard) = (sum + p, unheard + silent);
    }
    (sum, unheard) = (0.0, 0.0);
    for parent in (0..shares.len()).rev() {
        let ([_, earlier, earlier_unheard], (p, silent)) = (&mut shares[parent], term(parent));
        (*earlier, *earlier_unheard) = (*earlier + sum, *earlier_unheard + unheard);
        (sum, unheard) = (sum + p, unheard + silent);
    }
}

fn answer_tables<'a>(
    tables: &[(Vec<usize>, Table)],
    parents: Inbox,
    state: usize,
    mut out: &'a mut [f64],
) -> &'a mut [f64] {
    let mut first = 0;
    for (sizes, table) in tables {
        let parents = parents.slice(first..first + sizes.len());
        first += sizes.len();
        let (row, mut stride) = (row(sizes, parents), table.height());
        for (&size, said) in zip(sizes, parents.iter()) {
            let message;
            (message, out) = out.split_at_mut(size);
            stride /= size;
            let first_row = row.map(|row| row - said[0] as usize * stride);
            for (other, score) in message.iter_mut().enumerate() {
                let entry =
                    |row: usize| table.entries()[(row + other * stride) * table.width() + state];
                *score = first_row.map_or(0.0, |row| log(entry(row)));
            }
        }
    }
    out
}

fn answer_gate<'a>(
    leak: f64,
    strengths: &[Vec<f64>],
    parents: Inbox,
    state: usize,
    out: &'a mut [f64],
) -> &'a mut [f64] {
    let (messages, rest) = out.split_at_mut(strengths.iter().map(Vec::len).sum());
    // Each message first holds the misses of the earlier parents.
    let (mut start, mut earlier) = (0, log_miss(leak));
    for (strengths, said) in zip(strengths, parents.iter()) {
        messages[start] = earlier;
        (start, earlier) = (start + strengths.len(), earlier + miss(strengths, said));
    }
    let mut later = 0.0;
    for (strengths, said) in zip(strengths, parents.iter()).rev() {
        start -= strengths.len();
        let others = messages[start] + later;
        for (score, &strength) in zip(&mut messages[start..], strengths) {
            *score = gate(others + log_miss(strength), state);
        }
        later += miss(strengths, said);
    }
    rest
}
