//! Learning from the states that a sample has settled in.

use std::iter::zip;

use isocortex_core::actor::{Settled, Updates};

use super::{HillClimbing, fire::Room};
use crate::{Besom, Pruning};

/// The neighbourhood ends this many radii from the winner.
const REACH: f64 = 3.0;
/// The largest α. At 1, a unit's total would have to grow without bound.
const FASTEST: f64 = 1.0 - 1e-12;

/// An area's rates at the present sample. While the area does not learn, they do nothing.
#[derive(Default)]
pub struct Rates {
    pub learning: bool,
    pub has_inactive_unit: bool,
    /// How far the bias of the inactive unit is from its last value.
    pub inactive_shift: f64,
    pub counting: bool,
    /// By distance from the winner: what a count gains, or if not counting, its gain over the total.
    pub neighbourhood: Vec<f64>,
    pub recruit: bool,
    pub win_count_penalty: f64,
    pub win_rate_penalty: f64,
    pub inhibition: f64,
    pub recency: f64,
    pub pruning: Option<Pruning>,
}

impl Rates {
    /// `progress` is how far the area is through a phase in which it learns.
    pub fn set(&mut self, besom: &Besom, progress: Option<f64>) {
        (self.learning, self.has_inactive_unit) = (progress.is_some(), besom.inactive.is_some());
        let (Some(progress), learning) = (progress, &besom.learning) else { return };
        self.inactive_shift =
            besom.inactive.as_ref().map_or(0.0, |bias| bias.at(progress) - bias.at(1.0));
        (self.counting, self.recruit) = (learning.counting, learning.recruit);
        self.win_count_penalty = learning.win_count_penalty.at(progress);
        self.win_rate_penalty = learning.win_rate_penalty.at(progress);
        self.inhibition = learning.inhibition.at(progress);
        self.recency = learning.recency;
        self.pruning = learning.prune.filter(|pruning| progress >= pruning.after);

        let (rate, radius) = (learning.rate.at(progress), learning.radius.at(progress));
        let reach = besom.units.count().min((REACH * radius) as usize);
        let nearness = |distance: usize| match distance {
            0 => 1.0,
            _ => (-0.5 * (distance as f64 / radius).powi(2)).exp(),
        };
        self.neighbourhood.clear();
        self.neighbourhood.extend((0..=reach).map(nearness).map(|nearness| {
            let alpha = FASTEST.min(rate * nearness);
            if learning.counting { nearness } else { alpha / (1.0 - alpha) }
        }));
    }
}

impl HillClimbing {
    #[inline(always)]
    pub(super) fn learn_columns(&mut self, settled: &Settled, updates: &mut Updates) {
        if !self.rates.learning {
            return;
        }
        let Room { lesson, spare, .. } = &mut self.room;
        for index in settled.columns.clone() {
            let (column, inbox) = (&mut self.columns[index], settled.rows.inbox(index));
            let Some(winner) = column.state.filter(|_| column.firings > 0) else { continue };
            let mut taught = false;
            for (ports, children) in column.children() {
                let field = &mut self.fields[children.field];
                let mut heard = zip(&children.places, inbox.slice(ports).iter()).peekable();
                // Children at the same place of a shared field teach it in turn.
                while heard.peek().is_some() {
                    lesson.clear();
                    lesson.resize(field.kept.len(), -1.0);
                    let mut any = false;
                    while let Some((&place, message)) =
                        heard.next_if(|(place, _)| lesson[**place as usize] < 0.0)
                    {
                        let state = children.state(message, field.states);
                        lesson[place as usize] =
                            state.map_or(-1.0, |state| f64::from(state as i32));
                        any |= state.is_some();
                    }
                    taught |= any;
                    if any && field.shared {
                        let header = [children.field as f64, winner as f64];
                        updates.push(header.into_iter().chain(lesson.iter().copied()));
                    } else if any {
                        field.learn(&self.rates, winner, lesson, spare);
                    }
                }
            }
            if taught {
                let mut habits = std::mem::take(&mut column.habits);
                let neighbours = column.neighbours(inbox).map(|(n, state)| (n.states, state));
                habits.note_win(winner, neighbours, self.rates.recency);
                column.habits = habits;
            }
        }
    }

    /// Teaches a shared field. Those come first in `fields`, so every shard numbers them alike.
    #[inline(always)]
    pub(super) fn apply_lesson(&mut self, update: &[f64]) {
        if let [field, winner, seen @ ..] = update {
            let field = &mut self.fields[*field as usize];
            field.learn(&self.rates, *winner as usize, seen, &mut self.room.spare);
        }
    }
}
