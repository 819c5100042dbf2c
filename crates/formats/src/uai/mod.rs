//! The format of the UAI inference competitions. Its variables and states go by index.

mod read;
mod words;
mod write;

pub(crate) use read::read;
pub(crate) use words::Words;
pub use write::to_uai;
