//! End-to-end tests, as one binary so that they are linked once.
//!
//! The ignored ones need public test data, in the folder that `ISOCORTEX_DATA` names.

mod agent;
mod attention;
mod besom_claims;
mod besom_rules;
mod bif;
mod checkpoints;
mod conformance;
mod convert;
mod data;
mod docs;
mod evidence;
mod exact;
mod explanation;
mod faults;
mod miln;
mod mutations;
mod overrides;
mod pictures;
mod ranks;
mod reference;
mod run;
mod silent;
mod stability;
mod starters;
mod study;
mod support;
mod training;
mod watch;
