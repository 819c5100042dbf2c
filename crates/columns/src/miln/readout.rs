//! Motor layers. Each neuron learns from its own input, output and target alone.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    ModelError, Network,
    actor::{
        Activity, Block, Column, Inbox, Kind, Local, Message, Outbox, Payload, Route, Site,
        Visitor, block_of,
    },
    model::{Rate, Task},
    network::{Pathway, Sheet},
};
use isocortex_kernels::single;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{
    Amnesia, check_units,
    ports::{self, Afferents, Outlet},
    visit_list,
};

/// A motor layer: a neuron for each class or real target, on the activity below scaled to length
/// one. Clamped to a target, it learns it and supervises the layer below.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Readout {
    /// How many neurons.
    pub units: usize,
    /// How they respond and learn.
    pub rule: ReadoutRule,
    /// The number of neurons of each task; by default, as the model's tasks divide them. One of
    /// several that is clamped to zeros alone is free: it responds, and does not learn. A target of
    /// zero is given as −0.
    pub tasks: Vec<usize>,
    /// The step of `Margin` and `Delta`.
    pub rate: Rate,
    /// The plasticity of `Hebb` and `Mean`.
    pub amnesia: Amnesia,
}

impl Default for Readout {
    fn default() -> Self {
        Readout {
            units: 1,
            rule: ReadoutRule::default(),
            tasks: Vec::new(),
            rate: Rate::Linear(1.0, 0.0),
            amnesia: Amnesia::default(),
        }
    }
}

/// How the neurons of a [`Readout`] respond and learn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReadoutRule {
    /// For classes, as in the paper: the weights are the amnesic mean of the class's inputs, and
    /// the response is their cosine with the input.
    #[default]
    Hebb,
    /// For classes: a linear response is pushed above 1 for its class, and below −1 for others.
    Margin,
    /// For real targets: each weight is the amnesic mean of the target while its input is active,
    /// and the response is the mean of the weights, weighted by the input.
    Mean,
    /// For classes or real targets: a linear response is pushed towards the target.
    Delta,
}

impl Kind for Readout {
    fn size(&self) -> usize {
        self.units
    }

    fn message(&self, route: Route) -> Result<Message, ModelError> {
        ports::refuse_probabilities(route)?;
        Ok(ports::feedback(route).unwrap_or(Message::broadcast(Payload::Values, self.units)))
    }

    fn block(&self, _: &Network, _: &Sheet) -> Box<dyn Block> {
        block_of::<Motor>()
    }

    fn leads(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), ModelError> {
        check_units(self.units, "units")?;
        let total = self.tasks.iter().fold(0, |total: usize, &units| total.saturating_add(units));
        let fits = self.tasks.is_empty() || (total == self.units && !self.tasks.contains(&0));
        let need = format_args!("must be positive counts that add up to {}", self.units);
        ModelError::require(fits, "tasks", need)?;
        // On an input of length 1, a step of more than 2 makes the error grow.
        self.rate.check("rate", 0.0..=if self.rule == ReadoutRule::Delta { 2.0 } else { 1e3 })?;
        self.amnesia.check()
    }

    fn check_links(&self, network: &Network, area: &Sheet) -> Result<(), ModelError> {
        ports::check_weighted(network, area)?;
        if area.count() > 1 && ports::links_below(network, area).iter().any(|link| link.is_shared())
        {
            return Err(ModelError::new("read-outs cannot share their weights"));
        }
        let is_for_classes = matches!(self.rule, ReadoutRule::Hebb | ReadoutRule::Margin);
        let is_own =
            |task: &Task| network.select(&task.area).is_ok_and(|(its, _)| its.id == area.id);
        let mut tasks = network.model().training.tasks.iter();
        if let Some((name, _)) = tasks.find(|(_, task)| is_for_classes && task.real && is_own(task))
        {
            let cause =
                format!("the rule `{:?}` learns classes, and the task `{name}` is real", self.rule);
            return Err(ModelError::new(cause).help("use `rule: Mean` or `rule: Delta`"));
        }
        ports::refuse_lateral(network, area)
    }

    fn memory(&self, network: &Network, area: &Sheet) -> f64 {
        // Saving needs the weights in double precision too.
        let inputs = ports::input_length(network, area) as f64;
        area.count() as f64 * (inputs + 4.0) * (12.0 * self.units as f64 + 24.0)
    }
}

impl Readout {
    fn units_by_task(&self, site: &Site) -> Result<Vec<Range<usize>>, ModelError> {
        let mut bounds = vec![0];
        self.tasks.iter().for_each(|units| bounds.push(bounds[bounds.len() - 1] + units));
        for task in site.network.model().training.tasks.values().filter(|_| self.tasks.is_empty()) {
            let (area, columns) = site.network.select(&task.area)?;
            bounds.extend(
                (area.id == site.area.id && columns.contains(&site.index)).then_some(task.offset),
            );
        }
        bounds.push(self.units);
        bounds.sort_unstable();
        bounds.dedup();
        Ok(bounds.windows(2).map(|ends| ends[0]..ends[1]).collect())
    }
}

struct Motor {
    kind: Readout,
    tasks: Vec<Range<usize>>,
    afferents: Afferents,
    outlets: Vec<Outlet>,
    /// A row per neuron.
    weights: Array2<f32>,
    /// One over the length of each row, or 0; `None` if the row has changed since.
    inverse_lengths: Vec<Option<f32>>,
    /// Under `Hebb`, by neuron. Under `Mean`, the activity so far, by task and input.
    ages: Vec<f64>,
    input: Vec<f32>,
    /// The target that `feedback` answers, or nothing if the weights have changed since.
    target: Vec<f64>,
    feedback: Vec<f32>,
    /// Room to work it out.
    factors: Vec<f32>,
    mix: single::Sparse,
    activity: Vec<f64>,
}

fn inverse_length(vector: &[f32]) -> f32 {
    Some(1.0 / single::dot(vector, vector).sqrt()).filter(|x| x.is_finite()).unwrap_or(0.0)
}

impl Motor {
    fn row(&self, unit: usize) -> &[f32] {
        self.weights.row(unit).to_slice().expect("rows are contiguous")
    }

    fn inverse_length(&mut self, unit: usize) -> f32 {
        let known = self.inverse_lengths[unit].unwrap_or_else(|| inverse_length(self.row(unit)));
        *self.inverse_lengths[unit].insert(known)
    }

    fn is_taught(&self, task: usize, clamp: &[f64]) -> bool {
        self.tasks.len() == 1 || clamp[self.tasks[task].clone()].iter().any(|it| it.to_bits() != 0)
    }

    /// Reads the input, and returns the factor that gives it length 1, or under `Mean` sum 1.
    fn listen(&mut self, inbox: Inbox) -> f32 {
        self.afferents.gather(inbox, &mut self.input);
        if self.kind.rule != ReadoutRule::Mean {
            return inverse_length(&self.input);
        }
        self.input.iter_mut().for_each(|line| *line = line.max(0.0));
        Some(1.0 / self.input.iter().sum::<f32>()).filter(|x| x.is_finite()).unwrap_or(0.0)
    }

    fn response(&mut self, unit: usize, scale: f32) -> f32 {
        let linear = scale * single::dot(self.row(unit), &self.input);
        if self.kind.rule == ReadoutRule::Hebb {
            linear * self.inverse_length(unit)
        } else {
            linear
        }
    }

    /// The cosine between the target and each input's fan-out (Eq 16).
    fn feed_back(&mut self, target: &[f64]) {
        if self.target == target {
            return;
        }
        target.clone_into(&mut self.target);
        let length = target.iter().map(|target| target * target).sum::<f64>().sqrt();
        self.factors.clear();
        self.mix.clear();
        for (unit, &target) in target.iter().enumerate() {
            let factor = self.inverse_length(unit);
            self.factors.push(factor);
            if target != 0.0 {
                self.mix.push(unit, factor * (target / length) as f32);
            }
        }
        let rows = self.weights.as_slice().expect("rows are contiguous");
        single::column_cosines(rows, &self.factors, &self.mix, &mut self.feedback);
    }

    /// The share of a neuron's weights that stays, and the gain of the input.
    fn step(&mut self, unit: usize, target: f32, scale: f32, rate: f32) -> (f32, f32) {
        match self.kind.rule {
            ReadoutRule::Hebb if target > 0.0 => {
                self.ages[unit] += 1.0;
                let rate = self.kind.amnesia.rate(self.ages[unit]) as f32;
                (1.0 - rate, rate * target) // Eq 12
            }
            ReadoutRule::Margin => {
                let side = if target > 0.0 { 1.0 } else { -1.0 };
                (1.0, rate * side * (1.0 - side * self.response(unit, scale)).max(0.0))
            }
            ReadoutRule::Delta => (1.0, rate * (target - self.response(unit, scale))),
            ReadoutRule::Hebb | ReadoutRule::Mean => (1.0, 0.0),
        }
    }

    fn learn_means(&mut self, task: usize, targets: &[f64], scale: f32) {
        let ages = &mut self.ages[task * self.input.len()..];
        for (line, &value) in self.input.iter().enumerate().filter(|&(_, &value)| value > 0.0) {
            let share = f64::from(scale * value);
            ages[line] += share;
            let rate = (share * self.kind.amnesia.rate(ages[line]) / ages[line].min(1.0)).min(1.0);
            for unit in self.tasks[task].clone() {
                let weight = &mut self.weights[(unit, line)];
                *weight += rate as f32 * (targets[unit] as f32 - *weight);
                self.inverse_lengths[unit] = None;
            }
        }
    }
}

impl Column for Motor {
    type Kind = Readout;

    fn new(kind: &Readout, site: &Site) -> Result<Self, ModelError> {
        let inputs = ports::input_length(site.network, site.area);
        let tasks = kind.units_by_task(site)?;
        let ages = match kind.rule {
            ReadoutRule::Hebb => kind.units,
            ReadoutRule::Mean => tasks.len() * inputs,
            ReadoutRule::Margin | ReadoutRule::Delta => 0,
        };
        Ok(Motor {
            kind: kind.clone(),
            tasks,
            afferents: Afferents::new(site),
            outlets: Outlet::all(site),
            weights: Array2::zeros((kind.units, inputs)),
            inverse_lengths: vec![None; kind.units],
            ages: vec![0.0; ages],
            input: vec![0.0; inputs],
            target: Vec::new(),
            feedback: vec![0.0; inputs],
            factors: Vec::new(),
            mix: single::Sparse::default(),
            activity: vec![0.0; kind.units],
        })
    }

    fn fire(&mut self, me: Local, inbox: Inbox, mut outbox: Outbox) -> Activity {
        let mut scale = None;
        for task in 0..self.tasks.len() {
            let units = self.tasks[task].clone();
            match me.clamp.filter(|clamp| self.is_taught(task, clamp)) {
                Some(clamp) => self.activity[units.clone()].copy_from_slice(&clamp[units]),
                None => {
                    let scale = *scale.get_or_insert_with(|| self.listen(inbox));
                    units.for_each(|unit| self.activity[unit] = self.response(unit, scale).into());
                }
            }
        }
        if let Some(clamp) = me.clamp.filter(|_| Outlet::any_feedback(&self.outlets)) {
            self.feed_back(clamp);
        }
        for (&outlet, (_, message)) in zip(&self.outlets, outbox.iter()) {
            match outlet {
                Outlet::Activity => message.copy_from_slice(&self.activity),
                Outlet::Feedback(first) if me.clamp.is_some() => {
                    single::widen(message, &self.feedback[first..]);
                }
                _ => message.fill(0.0),
            }
        }
        Activity::Settled
    }

    fn belief(&self) -> &[f64] {
        &self.activity
    }

    fn reset(&mut self) {
        self.activity.fill(0.0);
    }

    fn learn(&mut self, me: Local, inbox: Inbox) {
        let Some(targets) = me.clamp else { return };
        let (scale, rate) = (self.listen(inbox), self.kind.rate.at(me.moment.progress) as f32);
        for task in 0..self.tasks.len() {
            if scale == 0.0 || !self.is_taught(task, targets) {
                continue;
            }
            self.target.clear();
            if self.kind.rule == ReadoutRule::Mean {
                self.learn_means(task, targets, scale);
            }
            for unit in self.tasks[task].clone() {
                let (keep, gain) = self.step(unit, targets[unit] as f32, scale, rate);
                if gain != 0.0 {
                    let row = self.weights.row_mut(unit).into_slice().expect("rows are contiguous");
                    single::blend(keep, row, gain * scale, &self.input);
                    self.inverse_lengths[unit] = None;
                }
            }
        }
    }

    fn weights(&mut self, visit: &mut Visitor) {
        let mut weights = self.weights.mapv(f64::from);
        visit("weights", weights.view_mut().into_dyn());
        self.weights = weights.mapv(|weight| weight as f32);
        if !self.ages.is_empty() {
            visit_list(visit, "ages", &mut self.ages);
        }
        self.inverse_lengths.fill(None);
        self.target.clear();
    }

    fn link_weights(&self, site: &Site, link: &Pathway) -> Option<Array2<f64>> {
        ports::link_weights(site, link, |unit, line| self.weights[(unit, line)].into())
    }
}
