//! The engine and the probabilistic columns together, against independent answers.

mod allocation;
mod besom;
mod exactness;
mod miln;
mod ranks;
mod schedules;
mod support;
mod training;
mod verdicts;
