//! Which messages and which block serve a random variable, by what the run asks it to work out.

use isocortex_core::{
    ModelError, Network,
    actor::{Block, Message, Route, block_of},
    model::Recognition,
    network::Sheet,
};

use crate::{
    Rule,
    hill_climbing::{self, HillClimbing},
    max_product::MaxProduct,
    sum_product::{self, Describe, SumProduct},
};

pub fn message(route: Route, rule: Rule) -> Result<Message, ModelError> {
    match route.network.recognition() {
        Recognition::Marginals => sum_product::message(route, rule),
        Recognition::MaxProduct => sum_product::message(route, Rule::Pearl),
        Recognition::HillClimbing => hill_climbing::message(route),
    }
}

pub fn block<K: Describe>(network: &Network, area: &Sheet) -> Box<dyn Block> {
    match network.recognition() {
        Recognition::Marginals => Box::new(SumProduct::new::<K>()),
        Recognition::MaxProduct => block_of::<MaxProduct<K>>(),
        Recognition::HillClimbing => Box::new(HillClimbing::new::<K>(network, area)),
    }
}

/// The bytes that a block holds for `area`, apart from its parents' tables.
pub fn memory(network: &Network, area: &Sheet) -> f64 {
    // Unlike belief propagation, the other two keep a few small allocations for each column.
    const APART: f64 = 1024.0;
    let apart = if network.recognition() == Recognition::Marginals { 0.0 } else { APART };
    sum_product::memory(network, area) + apart * area.count() as f64
}
