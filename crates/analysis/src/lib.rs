//! Whether, why, how fast and to what a network settles.

pub mod distance;
pub mod exact;
pub mod fields;
pub mod stability;
pub mod study;
pub mod watch;
