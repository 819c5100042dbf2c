//! Pictures of models, runs, studies and what was learned.
//!
//! Every function here returns text, and touches no file: a [`Figure`] gives SVG, and a [`Page`]
//! one HTML document that needs no network. Names from a model always stay text in both.

mod architecture;
mod draw;
mod figure;
pub mod learned;
mod page;
mod run;
pub mod study;

pub use architecture::{architecture, dot};
pub use draw::chart::{Chart, Marks, Scale, Series};
pub use figure::Figure;
pub use page::Page;
pub use run::run_page;
