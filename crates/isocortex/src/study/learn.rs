//! A run that trains and tests, in place of settling once.

use std::time::Instant;

use super::{Bench, Ending, Row};
use crate::{
    Model, ModelFile, Resources, Result,
    model::{Deadline, is_default},
    training::{Control, Input, Testing, TrainOptions, evaluate, train},
};

/// Whether a study of `model` has an error rate to measure.
pub fn has_task(model: &Model) -> bool {
    !model.training.tasks.is_empty() && !is_default(&model.data)
}

impl Bench<'_> {
    /// Trains the model unless it has learned weights, and tests it. The costs in `row` are the
    /// means over the test samples.
    pub(super) fn learn(&self, file: ModelFile, resources: Resources, row: &mut Row) -> Result {
        let control = Control { stop: self.interrupt.clone(), ..Control::default() };
        let start = Instant::now();
        let file = match file.model.learned {
            Some(_) => file,
            None => {
                let options = TrainOptions { input: Input::Model, resources, ..Default::default() };
                let trained = train(&file, self.registry, &options, &control)?;
                if !trained.record.is_finished() {
                    return Err(crate::explain(&file.origin, crate::engine::Error::Interrupted));
                }
                trained.file
            }
        };
        let testing = Testing { resources, ..Testing::default() };
        let evaluation = evaluate(&file, self.registry, &testing, &control)?.evaluation;
        row.solve_seconds = start.elapsed().as_secs_f64();
        row.error_rate = evaluation.score.map(|score| score.error()).filter(|e| e.is_finite());
        let counts = evaluation.counts;
        let mean = |total: u64| total.div_ceil(counts.samples.max(1));
        (row.rounds, row.messages) = (mean(counts.rounds), mean(counts.messages));
        row.lost = mean(counts.lost);
        // A sample that is stopped at a deadline is not known to have converged.
        let waits = file.model.training.test.until == Deadline::Settled;
        let settled = waits && counts.unsettled + counts.impossible == 0;
        row.verdict = if settled { Ending::Converged } else { Ending::Unsettled };
        Ok(())
    }
}
