//! The built-in column kinds.
//!
//! They use only the public traits of `isocortex-core`, so a user's kind can do all that they do.

mod bayes;
mod besom;
mod hill_climbing;
mod max_product;
mod miln;
mod recognition;
mod sum_product;
mod tables;
mod value;

use std::sync::Arc;

pub use bayes::Bayes;
pub use besom::{Besom, Learning, Pruning, Rule};
use isocortex_core::Registry;
pub use miln::{Amnesia, Input, Laminar, Lca, Origin, Pool, Readout, ReadoutRule, Strength};
pub use value::Value;

/// A registry of the built-in kinds. Add your own with [`Registry::with`].
pub fn registry() -> Registry {
    Registry::new(|node| Arc::new(Bayes(node.clone())))
        .with::<Bayes>("Bayes")
        .with::<Besom>("Besom")
        .with::<Input>("Input")
        .with::<Lca>("Lca")
        .with::<Laminar>("Laminar")
        .with::<Pool>("Pool")
        .with::<Readout>("Readout")
        .with::<Value>("Value")
}
