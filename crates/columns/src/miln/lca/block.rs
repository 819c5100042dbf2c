//! The `Lca` or `Laminar` columns of one area on one shard, and their messages.

use std::iter::zip;

use isocortex_core::{
    ModelError, Network,
    actor::{
        Batch, Block, Failure, Inbox, Moment, Outbox, Owner, Role, Settled, Site, Updates, Visitor,
    },
    network::{Pathway, Sheet},
};
use isocortex_kernels::single::{self, Weights};
use ndarray::Array2;

use super::layer::{Context, Layer};
use crate::miln::{
    energy,
    ports::{self, Afferents, Bundle, Outlet},
};

/// Columns that go through the layers together, few enough for their matches to stay in cache.
const GROUP: usize = 8 * Weights::MANY;

#[derive(Clone)]
struct Column {
    afferents: Afferents,
    above: Vec<Bundle>,
    beside: Vec<Bundle>,
    outlets: Vec<Outlet>,
    feeds_back: bool,
    /// Empty unless it is clamped.
    clamp: Vec<f32>,
}

#[derive(Clone)]
pub struct LcaBlock {
    /// From the bottom. The first hears the areas below, and the last all others.
    layers: Vec<Layer>,
    columns: Vec<Column>,
    shared: bool,
    /// Room for a layer's input, or for the feedback to it.
    lines: Vec<f32>,
    above: Vec<f32>,
    beside: Vec<f32>,
}

impl LcaBlock {
    pub fn new(network: &Network, area: &Sheet) -> Self {
        let shared = super::is_shared(network, area);
        let mut inputs = ports::input_length(network, area);
        let kinds = super::layers(area).into_iter().flatten();
        let layers: Vec<_> = kinds
            .map(|kind| Layer::new(kind, std::mem::replace(&mut inputs, kind.units), shared))
            .collect();
        LcaBlock {
            lines: vec![0.0; layers.iter().map(|layer| layer.inputs).max().unwrap_or(0)],
            above: vec![0.0; area.kind.size()],
            beside: vec![0.0; area.kind.size()],
            layers,
            columns: Vec::new(),
            shared,
        }
    }

    fn top(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    fn listen(&mut self, depth: usize, column: usize, inbox: Inbox) -> Result<(), Failure> {
        let (below, layer) = self.layers[..=depth].split_at_mut(depth);
        let spare = &mut self.lines[..layer[0].inputs];
        layer[0].listen(column, spare, |lines| match below.last() {
            None => self.columns[column].afferents.gather(inbox, lines),
            Some(below) => {
                lines.fill(0.0);
                below.responses[column].output.iter().for_each(|(unit, value)| lines[unit] = value);
            }
        })
    }

    /// Lets the top layer compete, with what comes from above and beside.
    fn compete(&mut self, column: usize, inbox: Inbox, moment: &Moment) -> Result<(), Failure> {
        let Column { above, beside, clamp, .. } = &self.columns[column];
        let top = self.layers.last_mut().expect("a column has a layer");
        if !clamp.is_empty() {
            top.impose(column, clamp);
            return Ok(());
        }
        let mut context = Context::default();
        let beta = top.kind.beta.at(moment.progress) as f32;
        if beta < 1.0 && !above.is_empty() {
            self.above.fill(0.0);
            above.iter().for_each(|bundle| bundle.add(inbox, bundle.gain, &mut self.above));
            // With no message the match stands alone, even if β is 0.
            context.above = (energy(&self.above)? > 0.0).then_some((beta, &self.above));
        }
        if !beside.is_empty() {
            self.beside.fill(0.0);
            for bundle in beside {
                // Private weights give one index another meaning in each column of the area.
                if bundle.size == top.kind.units && (self.shared || !bundle.recurrent) {
                    bundle.add(inbox, bundle.gain, &mut self.beside);
                } else {
                    let input = bundle.gain * bundle.peaks(inbox);
                    self.beside.iter_mut().for_each(|each| *each += input);
                }
            }
            context.beside = (energy(&self.beside)? > 0.0).then_some(&self.beside);
        }
        top.compete(column, context);
        Ok(())
    }

    fn send(&mut self, column: usize, mut outbox: Outbox, moment: &Moment) {
        let bottom = &mut self.layers[0];
        let feeds_back = self.columns[column].feeds_back
            && (moment.training || bottom.kind.always_feeds_back)
            && !bottom.responses[column].output.is_empty();
        if feeds_back {
            bottom.feed_back(column, &mut self.lines[..bottom.inputs]);
        }
        let output = &self.top().responses[column].output;
        for (&outlet, (_, message)) in zip(&self.columns[column].outlets, outbox.iter()) {
            match outlet {
                Outlet::Activity => {
                    let (pairs, rest) = message.as_chunks_mut().0.split_at_mut(output.len());
                    for (pair, (unit, value)) in zip(pairs, output.iter()) {
                        *pair = [(unit as u32).into(), value.into()];
                    }
                    rest.fill([0.0; 2]);
                }
                Outlet::Winner => {
                    message[0] = output.indices().first().map_or(-1.0, |&unit| unit.into())
                }
                Outlet::Feedback(first) if feeds_back => {
                    single::widen(message, &self.lines[first..])
                }
                Outlet::Feedback(_) | Outlet::Nothing => message.fill(0.0),
            }
        }
    }
}

impl Block for LcaBlock {
    fn add(&mut self, site: &Site) -> Result<(), ModelError> {
        let key =
            if self.shared { site.area.weight_key.named("shared") } else { site.weight_key() };
        let outlets = Outlet::all(site);
        let feeds_back = Outlet::any_feedback(&outlets);
        for (depth, layer) in zip(0.., &mut self.layers) {
            layer.add(key.with(depth), feeds_back && depth == 0);
        }
        let mut above = Bundle::all(site, Role::Above);
        above.retain(|bundle| bundle.size == site.area.kind.size());
        self.columns.push(Column {
            afferents: Afferents::new(site),
            above,
            beside: Bundle::all(site, Role::Beside),
            feeds_back,
            outlets,
            clamp: Vec::new(),
        });
        Ok(())
    }

    fn least_batch(&self) -> usize {
        if self.shared { GROUP } else { 1 }
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        let (moment, top) = (batch.moment, self.layers.len() - 1);
        for first in batch.columns.clone().step_by(GROUP) {
            let group = first..batch.columns.end.min(first + GROUP);
            for depth in 0..=top {
                group
                    .clone()
                    .try_for_each(|column| self.listen(depth, column, batch.inbox(column)))?;
                self.layers[depth].match_inputs(group.clone());
                if depth < top {
                    group
                        .clone()
                        .for_each(|column| self.layers[depth].compete(column, Context::default()));
                }
            }
            for column in group {
                self.compete(column, batch.inbox(column), moment)?;
                self.send(column, batch.outbox(column), moment);
            }
        }
        Ok(())
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        belief.fill(0.0);
        self.top().responses[column]
            .output
            .iter()
            .for_each(|(unit, value)| belief[unit] = value.into());
    }

    fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        let values = values.unwrap_or_default().iter();
        self.columns[column].clamp =
            values.map(|&value| (value as f32).clamp(-1e18, 1e18)).collect();
    }

    fn reset(&mut self, _: &Moment) {
        self.layers.iter_mut().for_each(Layer::reset);
    }

    fn learn(&mut self, settled: &Settled, updates: &mut Updates) -> Result<(), Failure> {
        for column in settled.columns.clone() {
            for (depth, layer) in self.layers.iter_mut().enumerate() {
                if let Some(update) = layer.learn(column, settled.moment.progress) {
                    updates.push(std::iter::once(depth as f64).chain(update));
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, update: &[f64], _: &Moment) {
        self.layers[update[0] as usize].apply(&update[1..]);
    }

    fn weights(&mut self, owner: Owner, visit: &mut Visitor) {
        let column = match (owner, self.shared) {
            (Owner::Column(column), false) => column,
            (Owner::Shared, true) => 0,
            _ => return,
        };
        let prefixes = if self.layers.len() == 1 { &[""][..] } else { &["l4_", "l23_"] };
        for (prefix, layer) in zip(prefixes, &mut self.layers) {
            layer.lobes_mut(column).visit(prefix, visit);
        }
    }

    fn duplicate(&self) -> Option<Box<dyn Block>> {
        Some(Box::new(self.clone()))
    }

    fn link_weights(&self, column: usize, site: &Site, link: &Pathway) -> Option<Array2<f64>> {
        let (bottom, top) = (self.layers[0].lobes(column), self.top().lobes(column));
        if self.layers.len() == 1 {
            return ports::link_weights(site, link, |unit, line| top.weight(unit, line));
        }
        // The composite weights of Eq 17.
        let l4 = 0..self.top().inputs;
        let total = |unit| l4.clone().map(|via| top.weight(unit, via).abs()).sum::<f64>();
        let totals: Vec<_> =
            (0..top.ages.len()).map(|unit| total(unit).max(f64::MIN_POSITIVE)).collect();
        ports::link_weights(site, link, |unit, line| {
            l4.clone().map(|via| top.weight(unit, via) * bottom.weight(via, line)).sum::<f64>()
                / totals[unit]
        })
    }

    fn variable(&mut self, column: usize, name: &str, _: Inbox) -> Option<Vec<f64>> {
        let top = self.layers.last_mut()?;
        match name {
            "match" => Some(top.matches(column)),
            "age" => Some(top.lobes(column).ages.clone()),
            _ => None,
        }
    }
}
