//! The built-in column kinds.
