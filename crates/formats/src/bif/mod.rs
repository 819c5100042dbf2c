//! The Bayesian Interchange Format, as bnlearn, JavaBayes, pgmpy and pyAgrum write it.

mod lexer;
mod read;
mod write;

pub(crate) use read::read;
pub use write::to_bif;
