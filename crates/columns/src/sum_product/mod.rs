//! Belief propagation, shared by `Bayes` and `Besom` columns.
//!
//! With `o` the product of a column's evidence and of all messages from below and beside, and `p`
//! its family's prediction from the messages from above, the belief is `o · p`. Kinds differ only
//! in the family: a [`full_table`], a [`linear_sum`] or a [`noisy_or`].

mod add;
mod coupling;
mod fire;
mod full_table;
mod inspect;
mod linear_sum;
mod noisy_or;
mod product;
mod shared_sum;
mod sheet;

use std::collections::HashMap;

pub use add::check_inputs;
use coupling::Couplings;
use full_table::FullTable;
use isocortex_core::{
    ModelError, Network,
    actor::{
        Batch, Block, Failure, Group, Inbox, Kind, Message, Moment, Owner, Payload, Role, Route,
        Site, Visitor,
    },
    factor::Factor,
    model::{NoisyOr, Table},
    network::{Pathway, Sheet},
};
use isocortex_kernels::vector;
use ndarray::Array2;
pub use product::Wide;

use crate::{
    Rule,
    tables::{self, ParentTables},
};

/// A kind whose columns are random variables.
pub trait Describe: Kind {
    fn describe(&self, site: &Site) -> Result<Variable, ModelError>;
}

/// A column's own share of the joint distribution.
pub struct Variable {
    pub bias: Option<Vec<f64>>,
    pub dependence: Dependence,
}

/// How a variable depends on its parents.
pub enum Dependence {
    /// Each table comes with the number of parents that it takes, in port order.
    Tables {
        conditional: Option<(usize, Table)>,
        undirected: Vec<(usize, Table)>,
    },
    LinearSum(Rule),
    NoisyOr(NoisyOr),
}

/// What a random variable sends along `route`: a distribution over the states of the parent, or
/// else of the receiver.
pub fn message(route: Route, rule: Rule) -> Result<Message, ModelError> {
    let Route { network, pathway, role, area, peer } = route;
    if peer.kind.states().is_none() {
        let message = format!("`{}` sends probabilities, but `{}` has none", area.name, peer.name);
        return Err(ModelError::new(message));
    }
    tables::check_link(network, pathway)?;
    let to_children = pathway.is_parental() && role == Role::Below;
    Ok(Message {
        width: if to_children { area } else { peer }.kind.size(),
        payload: Payload::Distribution,
        broadcast: to_children && rule != Rule::Pearl,
    })
}

/// The bytes that a block holds for `area`, apart from its parents' tables.
pub fn memory(network: &Network, area: &Sheet) -> f64 {
    let sends = |pathway: &&Pathway| {
        !pathway.is_parental() && pathway.lanes().any(|lane| lane.from == area.id)
    };
    let mut links = network.pathways_from(area);
    links.extend(network.pathways_to(area).into_iter().filter(|pathway| pathway.source != area.id));
    let couplings: f64 =
        links.into_iter().filter(sends).map(|link| Couplings::memory(network, link)).sum();
    couplings
        + area.count() as f64
            * (size_of::<Column>() + size_of::<Places>() + 8 * area.kind.size()) as f64
}

/// A block of random variables.
pub struct SumProduct {
    describe: fn(&Site) -> Result<Variable, ModelError>,
    columns: Vec<Column>,
    places: Vec<Places>,
    /// Biases and priors, and their products with evidence.
    vectors: Vec<f64>,
    /// Each column's `o · p`, not normalised, or zeros until it fires. Then comes spare room.
    beliefs: Vec<f64>,
    /// The states of all columns together.
    states: usize,
    /// Whether any column has fired since the last reset.
    has_fired: bool,
    /// Those of the columns that fired ahead of their turn, from before they did.
    remembered: Vec<[f64; sheet::SHORT]>,
    tables: Vec<FullTable>,
    /// The tables of the columns that own several.
    table_lists: Vec<Vec<usize>>,
    parent_tables: ParentTables,
    /// Present if the linear sums of this block, which is then one area, are matrix products.
    shared_sum: Option<shared_sum::SharedSum>,
    couplings: Couplings,
    scratch: Vec<f64>,
    /// Where a vector or table with this hash was last put. Real networks repeat them often.
    known: HashMap<u64, usize>,
    /// Where each column that has ever been clamped keeps its product with evidence.
    clamped: HashMap<usize, u32>,
}

/// All that the [`sheet`] kernel needs of a column, apart from the rest so that it reads less.
#[derive(Clone, Copy)]
struct Places {
    /// Where its bias times its evidence starts in `vectors`.
    local: u32,
    /// Where its belief starts.
    belief: u32,
    /// The first of its couplings: one per neighbour, then one per one-way output.
    first_coupling: u32,
    shape: sheet::Shape,
}

#[derive(Clone, Copy)]
struct Column {
    states: u32,
    /// Where its bias times its prior starts in `vectors`.
    bias: u32,

    /// How many parents, children and two-way lateral neighbours it has.
    parents: u32,
    children: u32,
    neighbours: u32,
    one_way_outputs: u32,
    /// The total length of its messages to its parents.
    upward: u32,
    /// Whether its children get its belief, and not a message each.
    broadcasts: bool,
    family: Family,
}

#[derive(Clone, Copy)]
enum Family {
    /// No parents.
    Root,
    Table(u32),
    Tables(u32),
    LinearSum {
        owner: u32,
        keeps_own: bool,
    },
    /// Its leak is in `vectors`.
    NoisyOr {
        owner: u32,
        leak: u32,
    },
}

impl SumProduct {
    pub fn new<K: Describe>() -> Self {
        SumProduct {
            describe: |site| site.kind::<K>().describe(site),
            columns: Vec::new(),
            places: Vec::new(),
            vectors: Vec::new(),
            beliefs: Vec::new(),
            states: 0,
            has_fired: false,
            remembered: Vec::new(),
            tables: Vec::new(),
            table_lists: Vec::new(),
            parent_tables: ParentTables::default(),
            shared_sum: None,
            couplings: Couplings::default(),
            scratch: Vec::new(),
            known: HashMap::new(),
            clamped: HashMap::new(),
        }
    }
}

impl Block for SumProduct {
    fn add(&mut self, site: &Site) -> Result<(), ModelError> {
        self.add_column(site)
    }

    fn fire(&mut self, batch: &mut Batch) -> Result<(), Failure> {
        self.has_fired = true;
        self.fire_batch(batch);
        Ok(())
    }

    fn fire_group(&mut self, group: &mut Group) -> Result<(), Failure> {
        self.has_fired = true;
        while let Some(column) = group.peek() {
            let shape = self.places[column].shape;
            if !(shape.is_sheet() && self.fire_sheet(shape, group))
                && let Some(mut batch) = group.take_run(|next| !self.places[next].shape.is_sheet())
            {
                self.fire_batch(&mut batch);
            }
        }
        Ok(())
    }

    fn remember(&mut self, group: &[u32], first: usize) -> usize {
        self.remember_beliefs(group.iter().map(|&column| column as usize - first))
    }

    fn undo(&mut self, column: usize, place: usize) {
        let Places { belief, shape, .. } = self.places[column];
        let remembered = &self.remembered[place][..shape.states.into()];
        vector::copy(&mut self.beliefs[belief as usize..][..remembered.len()], remembered);
    }

    fn least_batch(&self) -> usize {
        self.shared_sum.as_ref().map_or(1, |_| shared_sum::LEAST_BATCH)
    }

    fn belief(&self, column: usize, belief: &mut [f64]) {
        belief
            .copy_from_slice(&self.beliefs[self.places[column].belief as usize..][..belief.len()]);
        // Unlike a product with the reciprocal, this gives an observed state exactly 1.
        let total = vector::sum(belief);
        if total > 0.0 {
            belief.iter_mut().for_each(|weight| *weight /= total);
        } else {
            vector::normalize(belief);
        }
    }

    fn clamp(&mut self, index: usize, evidence: Option<&[f64]>) {
        let column = &self.columns[index];
        let Some(evidence) = evidence else {
            self.places[index].local = column.bias;
            return;
        };
        self.places[index].local = *self.clamped.entry(index).or_insert_with(|| {
            self.vectors.extend(evidence);
            (self.vectors.len() - evidence.len()) as u32
        });
        let (bias, local) = (column.bias as usize, self.places[index].local as usize);
        self.vectors.copy_within(bias..bias + evidence.len(), local);
        let local = &mut self.vectors[local..][..evidence.len()];
        std::iter::zip(&mut *local, tables::scaled(evidence))
            .for_each(|(weight, factor)| *weight *= factor);
        if vector::max(local) > 0.0 {
            vector::normalize(local);
        }
    }

    fn reset(&mut self, _: &Moment) {
        if std::mem::take(&mut self.has_fired) {
            self.beliefs[..self.states].fill(0.0);
        }
    }

    fn weights(&mut self, owner: Owner, visit: &mut Visitor) {
        match owner {
            Owner::Shared => self.parent_tables.visit(owner, visit),
            Owner::Column(column) => {
                if let Family::LinearSum { owner, .. } = self.columns[column].family {
                    self.parent_tables.visit(Owner::Column(owner as usize), visit);
                }
            }
        }
    }

    fn link_weights(&self, column: usize, site: &Site, link: &Pathway) -> Option<Array2<f64>> {
        self.tables_on(column, site, link)
    }

    fn variable(&mut self, column: usize, name: &str, inbox: Inbox) -> Option<Vec<f64>> {
        self.named_variable(column, name, inbox)
    }

    fn factors(&self, column: usize, site: &Site) -> Option<Vec<Factor>> {
        self.owned_factors(column, site)
    }
}
