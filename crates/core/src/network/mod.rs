//! A model checked and resolved: names become indices, kinds become objects, links a graph.
//!
//! Building a [`Network`] allocates nothing per column or connection, so any model can be sized
//! before it is wired.

mod build;
mod course;
mod field;
mod hierarchy;
mod names;
mod pathway;
mod timeline;

use std::{any::Any, collections::HashMap, sync::Arc};

pub use course::{Course, Lesson, Question};
pub use field::Edge;
use isocortex_kernels::Key;
pub use pathway::{Lane, Pathway};
use petgraph::{
    Direction,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};
pub use timeline::{Change, Event, Evidence};

use crate::{
    Model, ModelError, Path,
    actor::Kind,
    model::{Clock, Recognition, Settings, Size},
};

/// An area or node of a [`Network`].
#[derive(Clone, Debug)]
pub struct Sheet {
    /// Its index among the network's areas: nodes first, each in the order written.
    pub id: usize,
    /// Its name.
    pub name: String,
    /// Rows and columns.
    pub grid: Size,
    /// Whether opposite edges are joined.
    pub wrap: bool,
    /// When its columns fire under `timed`.
    pub clock: Clock,
    /// Its height in the hierarchy: as given, or one more than the highest area below it.
    pub level: u32,
    /// Its kind of column.
    pub kind: Arc<dyn Kind>,
    /// The number in the network of its first column. The rest follow row by row.
    pub first: usize,
    /// Whether it was written under `nodes`.
    pub is_node: bool,
    /// The source of its weights.
    pub weight_key: Key,
    /// The source of its randomness while running.
    pub run_key: Key,
}

impl Sheet {
    /// How many columns it has.
    pub fn count(&self) -> usize {
        self.grid.count()
    }

    /// The numbers in the network of its columns.
    pub fn columns(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.count()
    }

    /// Its parameters, if they are a `K`.
    pub fn kind_as<K: Kind>(&self) -> Option<&K> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    /// Where the model describes it.
    pub fn path(&self) -> Path {
        Path::of(if self.is_node { "nodes" } else { "areas" }).field(&self.name)
    }

    /// Places a fault in the parameters of its kind.
    pub fn fault(&self, error: ModelError) -> ModelError {
        error.under(if self.is_node { self.path() } else { self.path().field("column") })
    }
}

/// A model that has been checked and can be wired.
#[derive(Clone, Debug)]
pub struct Network {
    model: Model,
    areas: Vec<Sheet>,
    by_name: HashMap<String, usize>,
    pathways: Vec<Pathway>,
    hierarchy: DiGraph<(), ()>,
    order: Vec<usize>,
    events: Vec<Event>,
    recognition: Recognition,
}

impl Network {
    /// The description that it was built from.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How it is to be settled.
    pub fn settings(&self) -> &Settings {
        &self.model.run
    }

    /// What its random variables work out. Unless the run says, that is marginals; but it is hill
    /// climbing with learned weights, or next to a kind that has no probabilities.
    pub fn recognition(&self) -> Recognition {
        self.recognition
    }

    /// Its nodes, then its areas.
    pub fn areas(&self) -> &[Sheet] {
        &self.areas
    }

    /// The links that its nodes imply, then those written under `links`.
    pub fn pathways(&self) -> &[Pathway] {
        &self.pathways
    }

    /// The graph whose node `i` is area `i` and whose edge `j` is pathway `j`, source to target.
    pub fn hierarchy(&self) -> &DiGraph<(), ()> {
        &self.hierarchy
    }

    /// The areas from the top of the hierarchy down: parents come before their children.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// Its stimuli and lesions, in order of time.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// How many columns it has.
    pub fn columns(&self) -> usize {
        self.areas.last().map_or(0, |area| area.columns().end)
    }

    /// The source of what is drawn once for the network, such as sampled stimuli.
    pub fn weight_key(&self) -> Key {
        Key::new(self.settings().network_seed.unwrap_or(self.settings().seed)).named("weights")
    }

    /// The source of a run's randomness, such as firing orders.
    pub fn run_key(&self) -> Key {
        Key::new(self.settings().seed).named("run")
    }

    /// The pathways that start at `area` (it is below, or first), in order.
    pub fn pathways_from(&self, area: &Sheet) -> Vec<&Pathway> {
        self.pathways_at(area, Direction::Outgoing)
    }

    /// The pathways that end at `area` (it is above, or second), in order.
    pub fn pathways_to(&self, area: &Sheet) -> Vec<&Pathway> {
        self.pathways_at(area, Direction::Incoming)
    }

    fn pathways_at(&self, area: &Sheet, direction: Direction) -> Vec<&Pathway> {
        let edges = self.hierarchy.edges_directed(NodeIndex::new(area.id), direction);
        let mut pathways: Vec<_> = edges.map(|edge| &self.pathways[edge.id().index()]).collect();
        pathways.sort_unstable_by_key(|pathway| pathway.id);
        pathways
    }

    /// Every way that messages travel.
    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.pathways.iter().flat_map(Pathway::lanes)
    }

    /// Requires that the network has a joint distribution, and otherwise says why it has none.
    pub fn check_joint(&self) -> Result<(), ModelError> {
        let refusal = |path: Path, cause: String| {
            Err(path.error(format!("{cause}, so the network has no joint distribution")))
        };
        if let Some(area) = self.areas.iter().find(|area| area.kind.states().is_none()) {
            return refusal(area.path(), format!("`{}` has no probabilities", area.name));
        }
        match self.pathways.iter().find(|pathway| pathway.is_one_way()) {
            Some(pathway) => {
                let cause = format!("the link {} is one-way", self.pathway_name(pathway));
                refusal(pathway.path(self), cause)
            }
            None => Ok(()),
        }
    }
}
