//! The built-in column kinds.
//!
//! They use only the public traits of `isocortex-core`, so a user's kind can do all that they do.

mod bayes;
mod besom;
mod sum_product;
mod tables;

use std::sync::Arc;

pub use bayes::Bayes;
pub use besom::{Besom, Rule};
use isocortex_core::Registry;

/// A registry of the built-in kinds. Add your own with [`Registry::with`].
pub fn registry() -> Registry {
    Registry::new(|node| Arc::new(Bayes(node.clone())))
        .with::<Bayes>("Bayes")
        .with::<Besom>("Besom")
}
