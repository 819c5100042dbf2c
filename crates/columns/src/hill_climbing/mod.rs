//! Recognition by hill climbing: each column holds one state, and moves to the state that makes
//! the whole most probable given the messages that it has. `Besom` columns learn from the result.
//!
//! | Link | Up | Down | Who owns the table |
//! |---|---|---|---|
//! | to a `Bayes` child | a log-likelihood per state of the parent | the state | the child |
//! | to a `Besom` child | a [share](family::SHARE) | the state's row | the parent |
//! | with `copies`, or up only | the state | a prediction, if the child is silent | the parent |
//! | lateral, or down only | the state | the state | the receiver |
//!
//! A parent that owns its tables learns them by itself, and its messages are as short as a state
//! of the child. Belief propagation keeps the same tables in the child.

mod add;
mod family;
mod field;
mod fire;
mod habits;
mod inspect;
mod learn;
mod logarithms;
mod product;

use std::ops::Range;

use family::Family;
use field::Field;
use habits::Habits;
use isocortex_core::{
    ModelError, Network,
    actor::{
        Batch, Block, Failure, Inbox, Message, Moment, Owner, Payload, Role, Route, Settled, Site,
        Updates, Visitor,
    },
    factor::Factor,
    model::{Flow, Start},
    network::{Pathway, Sheet},
};
use isocortex_kernels::{Key, vector, vectorized};
use learn::Rates;
use ndarray::Array2;

use crate::{
    Besom, Value,
    sum_product::{Describe, Variable},
    tables::{self, Compatibility},
};

/// What a zero in a table costs. Being finite, it lets a climb leave an impossible start.
const LOG_ZERO: f64 = -1e4;

fn log(weight: f64) -> f64 {
    if weight > 0.0 { weight.ln() } else { LOG_ZERO }
}

/// The state in a [`Payload::State`] message, unless it is at rest or not one of `states`.
#[inline(always)]
fn state_in(message: f64, states: usize) -> Option<usize> {
    Some(message as i32 as usize).filter(|&state| state < states)
}

/// How the two ends of a link talk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tie {
    /// The child's table covers all its parents.
    Table,
    /// The child's parents each add a share to its probability.
    Sum,
    /// The parent explains the child alone.
    Copy,
    /// The receiver weighs the sender's state.
    Coupling,
    /// A [`Value`] column advises the column below.
    Advice,
}

impl Tie {
    fn of(network: &Network, pathway: &Pathway) -> Self {
        let (below, above) = (&network.areas()[pathway.source], &network.areas()[pathway.target]);
        match pathway.vertical() {
            None => Tie::Coupling,
            Some(_) if above.kind_as::<Value>().is_some() => Tie::Advice,
            Some(link) if link.flow == Flow::Down => Tie::Coupling,
            Some(_) if !pathway.is_parental() => Tie::Copy,
            Some(_) if below.kind_as::<Besom>().is_some() => Tie::Sum,
            Some(_) => Tie::Table,
        }
    }

    /// What goes to a receiver on the side `role`.
    fn message(self, role: Role, network: &Network, pathway: &Pathway) -> Message {
        let [below, above] =
            [pathway.source, pathway.target].map(|area| network.areas()[area].kind.size());
        match (self, role) {
            (Tie::Table, Role::Above) => Message::each(Payload::Sparse, above),
            (Tie::Sum, Role::Above) => Message::each(Payload::Sparse, family::SHARE),
            (Tie::Advice, Role::Above) => Message::each(Payload::Sparse, 1 + below),
            (Tie::Sum | Tie::Copy | Tie::Advice, Role::Below) => {
                Message::each(Payload::Sparse, below)
            }
            _ => Message::broadcast(Payload::State, 1),
        }
    }
}

/// What a climbing column sends along `route`.
pub fn message(route: Route) -> Result<Message, ModelError> {
    let Route { network, pathway, role, area, peer } = route;
    let tie = Tie::of(network, pathway);
    if peer.kind.states().is_none() && tie != Tie::Advice {
        let message = format!("`{}` sends states, but `{}` has none", area.name, peer.name);
        return Err(ModelError::new(message).help("a link with `flow: Up` can feed it winners"));
    }
    tables::check_link(network, pathway)?;
    Ok(tie.message(role, network, pathway))
}

/// A block of climbing columns.
pub struct HillClimbing {
    describe: fn(&Site) -> Result<Variable, ModelError>,
    columns: Vec<Column>,
    /// The tables that the columns own as parents.
    fields: Vec<Field>,
    /// The link and the index in `fields` of those that the present area's columns share.
    shared: Vec<(usize, usize)>,
    /// The area of the last column added.
    area: Option<usize>,
    /// The parameters of a `Besom` area. Other kinds do not learn.
    besom: Option<Besom>,
    /// The phases of training in which the area takes part without learning.
    idle_phases: Vec<usize>,
    rates: Rates,
    random_start: bool,
    annealing: u64,
    room: fire::Room,
}

struct Column {
    states: usize,
    /// The logarithm of its prior times its bias; empty if that is flat.
    bias: Vec<f64>,
    evidence: Evidence,
    family: Family,
    /// How many of its first ports lead to parents.
    parents: usize,
    /// Its other inputs, link by link.
    sources: Vec<(Range<usize>, Source)>,
    /// Its other outputs, link by link.
    answers: Vec<Answer>,
    /// Whether its best state can depend on a column whose best state depends on it.
    entangled: bool,
    /// The temperature at which annealing starts.
    hottest: f64,
    key: Key,
    state: Option<usize>,
    /// The log-probability of each state, up to a constant, as of its last firing.
    scores: Vec<f64>,
    firings: u64,
    habits: Habits,
}

enum Evidence {
    None,
    State(usize),
    /// The logarithm of a weight for each state.
    Soft(Vec<f64>),
}

/// What arrives on one link.
enum Source {
    /// A logarithm for each state, to be added to its score.
    Scores,
    Children(Children),
    /// Distributions over the column's states, from parents that have a copy of it.
    Predictions,
    Neighbours(Vec<Neighbour>),
}

/// The children on one link whose tables the column owns.
struct Children {
    link: usize,
    field: usize,
    /// Where each child's table is in the field.
    places: Vec<u32>,
    /// Whether they send shares, and not states.
    shares: bool,
}

struct Neighbour {
    states: usize,
    /// A diagonal one holds logarithms.
    compatibility: Compatibility,
    /// Whether this column's states pick the rows of a table.
    is_source: bool,
    /// Whether this end counts the connection in the joint probability.
    counts: bool,
}

/// What leaves on one link.
#[derive(Clone, Copy)]
enum Answer {
    State,
    /// The state, unless the column has too little to go on.
    Winner,
    /// A row for each of the children at this index of `sources`.
    Rows(usize),
    /// The state plus 1, then how well each state fits the children, for this many receivers.
    Fits(usize),
}

impl HillClimbing {
    pub fn new<K: Describe>(network: &Network, area: &Sheet) -> Self {
        let besom = area.kind_as::<Besom>().cloned();
        let course = besom.as_ref().and_then(|_| network.course().ok());
        let lessons = course.iter().flat_map(|course| course.lessons.iter().enumerate());
        let idle = lessons.filter(|(_, lesson)| !lesson.learners.contains(&area.id));
        HillClimbing {
            describe: |site| site.kind::<K>().describe(site),
            columns: Vec::new(),
            fields: Vec::new(),
            shared: Vec::new(),
            area: None,
            idle_phases: idle.map(|(phase, _)| phase).collect(),
            besom,
            rates: Rates::default(),
            random_start: network.settings().start == Start::Random,
            annealing: network.settings().annealing.into(),
            room: fire::Room::default(),
        }
    }

    fn has_inactive_unit(&self) -> bool {
        self.besom.as_ref().is_some_and(|besom| besom.inactive.is_some())
    }
}

impl Block for HillClimbing {
    fn add(&mut self, site: &Site) -> Result<(), ModelError> {
        self.add_column(site)
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        vectorized!(_simd => self.fire_batch(batch));
        Ok(())
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        self.columns[column].belief(belief);
    }

    fn clamp(&mut self, column: usize, values: Option<&[f64]>) {
        self.columns[column].evidence = values.map_or(Evidence::None, |values| {
            // Counting, unlike searching, has no branch for random pixels to mispredict.
            let possible = values.iter().enumerate().map(|(at, &weight)| (weight > 0.0, at));
            let (count, state) = possible.fold((0, 0), |(count, sum), (possible, at)| {
                (count + usize::from(possible), sum + usize::from(possible) * at)
            });
            if count == 1 {
                return Evidence::State(state);
            }
            let largest = vector::max(values);
            Evidence::Soft(values.iter().map(|weight| log(weight / largest)).collect())
        });
    }

    fn reset(&mut self, moment: &Moment) {
        if let Some(besom) = self.besom.as_ref().filter(|_| !self.fields.is_empty()) {
            let learning = moment.training && !self.idle_phases.contains(&moment.phase);
            self.rates.set(besom, learning.then_some(moment.progress));
        }
        let inactive = self.has_inactive_unit().then_some(0);
        for column in &mut self.columns {
            column.firings = 0;
            column.state = match self.random_start {
                true => Some(column.key.named("start").with(moment.sample).below(column.states)),
                false => inactive,
            };
        }
    }

    fn learn(&mut self, settled: &Settled, updates: &mut Updates) -> Result<(), Failure> {
        vectorized!(_simd => self.learn_columns(settled, updates));
        Ok(())
    }

    fn apply(&mut self, update: &[f64], _: &Moment) {
        vectorized!(_simd => self.apply_lesson(update));
    }

    fn weights(&mut self, owner: Owner, visit: &mut Visitor) {
        self.visit_weights(owner, visit);
    }

    fn link_weights(&self, column: usize, _: &Site, link: &Pathway) -> Option<Array2<f64>> {
        self.tables_on(column, link)
    }

    fn variable(&mut self, column: usize, name: &str, inbox: Inbox) -> Option<Vec<f64>> {
        self.named_variable(column, name, inbox)
    }

    fn factors(&self, _: usize, site: &Site) -> Option<Vec<Factor>> {
        (self.describe)(site).ok()?.described_factors(site)
    }
}

impl Column {
    fn children(&self) -> impl Iterator<Item = (Range<usize>, &Children)> {
        self.sources.iter().filter_map(|(ports, source)| match source {
            Source::Children(children) => Some((ports.clone(), children)),
            _ => None,
        })
    }

    /// Each coupled neighbour with its state, if that has arrived.
    fn neighbours<'a>(
        &'a self,
        inbox: Inbox<'a>,
    ) -> impl Iterator<Item = (&'a Neighbour, Option<usize>)> {
        let links = self.sources.iter().filter_map(move |(ports, source)| match source {
            Source::Neighbours(all) => Some(all.iter().zip(inbox.slice(ports.clone()).iter())),
            _ => None,
        });
        links.flatten().map(|(neighbour, said)| (neighbour, state_in(said[0], neighbour.states)))
    }
}

impl Children {
    /// The state in a child's message, if it has given one.
    #[inline(always)]
    fn state(&self, message: &[f64], states: usize) -> Option<usize> {
        state_in(message[0] - f64::from(u8::from(self.shares)), states)
    }
}

impl Neighbour {
    /// The logarithm of how well two states agree.
    #[inline(always)]
    fn agreement(&self, own: usize, theirs: usize) -> f64 {
        match &self.compatibility {
            &Compatibility::Diagonal { same, other } => [other, same][usize::from(own == theirs)],
            Compatibility::Table(table) => {
                log(table.view()[if self.is_source { (own, theirs) } else { (theirs, own) }])
            }
        }
    }
}
