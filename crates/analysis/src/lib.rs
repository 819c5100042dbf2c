//! Whether, why, how fast and to what a network settles.

pub mod fields;
pub mod study;
pub mod watch;
