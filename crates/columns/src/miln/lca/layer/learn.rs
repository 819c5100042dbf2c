//! Which neurons learn from a response, and how much.

use isocortex_kernels::single::Sparse;

use super::{Layer, Lca, Lesson, Lobes, Response, compete::scaled};

impl Layer {
    /// Has a column learn from its last response. If the weights are shared, it returns the update
    /// for [`apply`](Self::apply) instead: the number of lessons, the lessons and the input.
    pub fn learn(&mut self, column: usize, progress: f64) -> Option<impl Iterator<Item = f64>> {
        self.choose_lessons(column, progress);
        let response = &mut self.responses[column];
        if response.input.is_empty() || response.matched.take().is_none() {
            return None;
        }
        if !self.shared {
            let (lessons, Response { matches, input, .. }) = (&mut self.lessons, &mut *response);
            matches.refine(lessons.iter().map(|lesson| lesson.unit), &self.lobes[column], input);
            lessons.iter_mut().for_each(|lesson| lesson.overlap = matches.values[lesson.unit]);
            self.version += 1;
            teach(&mut self.lobes[column], &self.kind, &mut self.lessons, &response.input);
            return None;
        }
        let lessons = self.lessons.iter().map(|lesson| (lesson.unit, lesson.share));
        let pairs =
            lessons.chain(response.input.iter()).flat_map(|(at, value)| [at as f64, value.into()]);
        Some(std::iter::once(self.lessons.len() as f64).chain(pairs))
    }

    pub fn apply(&mut self, update: &[f64]) {
        let (lessons, input) = update[1..].as_chunks::<2>().0.split_at(update[0] as usize);
        self.spare.clear();
        self.spare.extend(input.iter().map(|&[line, value]| (line as usize, value as f32)));
        self.lessons.clear();
        // Earlier updates have changed the weights, so the overlaps are worked out anew.
        self.lessons.extend(lessons.iter().map(|&[unit, share]| Lesson {
            unit: unit as usize,
            share: share as f32,
            overlap: self.lobes[0].overlap(unit as usize, &self.spare),
        }));
        self.version += 1;
        teach(&mut self.lobes[0], &self.kind, &mut self.lessons, &self.spare);
    }

    fn choose_lessons(&mut self, column: usize, progress: f64) {
        let (ranked, lessons) = (&self.responses[column].ranked, &mut self.lessons);
        lessons.clear();
        if ranked.is_empty() || self.learners == 0 {
            return;
        }
        let responses = scaled(ranked, self.learners);
        let total: f32 = responses.clone().map(|(_, response)| response).sum();
        // Eq 11. The overlaps are filled in where the lessons are taught.
        let lesson = |unit, response| Lesson { unit, share: response / total, overlap: 0.0 };
        lessons.extend(responses.map(|(unit, response)| lesson(unit, response)));
        if progress >= self.kind.neighbours && self.kind.neighbours < 1.0 {
            return;
        }
        let sheet = self.kind.sheet();
        let (row, column) = sheet.position(ranked[0].0);
        for near_row in row.saturating_sub(1)..row + 2 {
            for near_column in column.saturating_sub(1)..sheet.columns.min(column + 2) {
                let unit = near_row * sheet.columns + near_column;
                if unit >= self.kind.units {
                    break;
                }
                let distance =
                    ((near_row.abs_diff(row) + near_column.abs_diff(column)) as f32).sqrt();
                let near = lesson(unit, 1.0 - distance / 2.0);
                match lessons.iter_mut().find(|lesson| lesson.unit == unit) {
                    Some(lesson) => lesson.share = lesson.share.max(near.share),
                    None => lessons.push(near),
                }
            }
        }
    }
}

fn teach(lobes: &mut Lobes, kind: &Lca, lessons: &mut [Lesson], input: &Sparse) {
    if !lobes.is_full() {
        return lobes.seed(input);
    }
    if kind.sign_free {
        lessons.iter_mut().for_each(|lesson| lesson.share *= lesson.overlap); // Eq 4
    }
    lobes.learn(lessons, input, &kind.amnesia);
}
