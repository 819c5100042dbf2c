//! The basal ganglia of BESOM's motor loop: a value for each unit of the column below.

use isocortex_core::{
    ModelError, Network,
    actor::{
        Activity, Block, Column, Inbox, Kind, Local, Message, Outbox, Payload, Role, Route, Site,
        Visitor, block_of,
    },
    model::Rate,
    network::Sheet,
};
use isocortex_kernels::Key;
use ndarray::ArrayViewMut1;
use serde::{Deserialize, Serialize};

use crate::Besom;

/// What the chosen unit's score gains, in nats: more than any difference of fit between candidates.
const SELECTION: f64 = 100.0;

/// A column that learns the value of each unit of one [`Besom`] column by temporal differences,
/// and makes the best of the units that fit the input win there.
///
/// Its belief is that unit's value. When it learns unclamped, it marks the winner below. When it
/// next learns clamped to a reward, the marked unit's value moves towards the reward plus the
/// discounted belief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Value {
    /// The share of the error by which a value moves.
    pub rate: Rate,
    /// What a reward one step later is worth.
    pub discount: f64,
    /// A unit is a candidate if it gives its observed children more than this probability.
    pub threshold: f64,
}

impl Default for Value {
    fn default() -> Self {
        Value { rate: Rate::Constant(0.5), discount: 0.95, threshold: 0.5 }
    }
}

impl Kind for Value {
    fn size(&self) -> usize {
        1
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        Ok(Message::each(Payload::Sparse, route.peer.kind.size()))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        block_of::<Critic>()
    }

    fn variables(&self) -> &[&str] {
        &["values", "candidates"]
    }

    fn check(&self) -> Result<(), ModelError> {
        let share = |value: f64, field| {
            ModelError::require((0.0..=1.0).contains(&value), field, "must be between 0 and 1")
        };
        self.rate.check("rate", 0.0..=1.0)?;
        share(self.discount, "discount")?;
        share(self.threshold, "threshold")
    }
}

struct Critic {
    kind: Value,
    values: Vec<f64>,
    /// The unit whose reward is still to come, or −1.
    marked: [f64; 1],
    best: [f64; 1],
    candidates: usize,
    /// What settles ties between candidates for this sample.
    luck: Option<Key>,
}

impl Column for Critic {
    type Kind = Value;

    fn new(kind: &Value, site: &Site) -> Result<Self, ModelError> {
        let ([port], [_]) = (site.inputs, site.outputs) else { return Err(misplaced()) };
        if port.role != Role::Below || port.peer.kind_as::<Besom>().is_none() {
            return Err(misplaced());
        }
        let values = vec![0.0; port.peer.kind.size()];
        Ok(Critic {
            kind: kind.clone(),
            values,
            marked: [-1.0],
            best: [0.0],
            candidates: 0,
            luck: None,
        })
    }

    fn fire(&mut self, me: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        let luck = *self.luck.get_or_insert_with(|| me.random.draw());
        let fits = &inbox.get(0)[1..];
        let candidates = (0..fits.len()).filter(|&unit| fits[unit] > self.kind.threshold);
        self.candidates = candidates.clone().count();
        let tie = |unit: usize| luck.with(unit as u64).bits();
        let best = candidates
            .max_by(|&a, &b| self.values[a].total_cmp(&self.values[b]).then(tie(a).cmp(&tie(b))));
        self.best = [best.map_or(0.0, |unit| self.values[unit])];
        let advice = outbox.get(0);
        advice.fill(0.0);
        if let Some(unit) = best {
            advice[unit] = SELECTION;
        }
        Activity::Settled
    }

    fn belief(&self) -> &[f64] {
        &self.best
    }

    fn reset(&mut self) {
        (self.best, self.candidates, self.luck) = ([0.0], 0, None);
    }

    fn learn(&mut self, me: Local, inbox: Inbox) {
        let Some(&[reward]) = me.clamp else {
            self.marked = [inbox.get(0)[0] - 1.0];
            return;
        };
        let [marked] = std::mem::replace(&mut self.marked, [-1.0]);
        if let Some(value) = self.values.get_mut(marked as usize).filter(|_| marked >= 0.0) {
            let error = reward + self.kind.discount * self.best[0] - *value;
            *value += self.kind.rate.at(me.moment.progress) * error;
        }
    }

    fn weights(&mut self, visit: &mut Visitor) {
        visit("values", ArrayViewMut1::from(&mut self.values).into_dyn());
        visit("marked", ArrayViewMut1::from(&mut self.marked).into_dyn());
    }

    fn variable(&self, name: &str) -> Option<Vec<f64>> {
        match name {
            "values" => Some(self.values.clone()),
            "candidates" => Some(vec![self.candidates as f64]),
            _ => None,
        }
    }
}

fn misplaced() -> ModelError {
    ModelError::new("a `Value` column needs one two-way link, to one `Besom` column below it")
}
