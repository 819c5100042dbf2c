//! The promises that a column kind makes to the engine, as checks that anyone can run.
//!
//! Write a small model that uses your kind, and pass it to [`check`] in a test. Every built-in kind
//! passes.
//!
//! ```
//! let file = isocortex::Example::named("sprinkler")?.file()?;
//! isocortex::conformance::check(&file, &isocortex::registry())?;
//! # Ok::<(), isocortex::Error>(())
//! ```

mod promises;
mod subject;

use std::panic::{AssertUnwindSafe, catch_unwind};

use promises::PROMISES;
use subject::Subject;

use crate::{Error, ModelFile, Registry, Result};

/// A promise that does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    /// The promise, such as "reset forgets the last sample".
    pub promise: &'static str,
    /// What was seen instead.
    pub evidence: String,
}

/// The promises that the kinds of a model break. Its input area is shown random samples, and its
/// tasks random labels. A model that cannot even be wired is an error.
pub fn breaches(file: &ModelFile, registry: &Registry) -> Result<Vec<Breach>> {
    let subject = Subject::new(file, registry)?;
    let broken = PROMISES.iter().filter_map(|&(promise, holds)| {
        let evidence = match catch_unwind(AssertUnwindSafe(|| holds(&subject))) {
            Ok(Ok(())) => return None,
            Ok(Err(failure)) => failure.to_string(),
            Err(_) => "it panicked".to_owned(),
        };
        Some(Breach { promise, evidence })
    });
    Ok(broken.collect())
}

/// Requires that there are no [`breaches`].
pub fn check(file: &ModelFile, registry: &Registry) -> Result {
    let breaches = breaches(file, registry)?;
    let Some((Breach { promise, evidence }, others)) = breaches.split_first() else {
        return Ok(());
    };
    let error = Error::new(format_args!("a kind breaks the promise that {promise}: {evidence}"))
        .in_file(file.origin.path().display());
    let others: Vec<_> = others.iter().map(|breach| breach.promise).collect();
    Err(match others.is_empty() {
        true => error,
        false => error.help(format_args!("also broken: {}", others.join("; "))),
    })
}
