//! One layer of each of a block's columns: the match, the competition and the choice of learners.

use std::{iter::zip, ops::Range};

use isocortex_core::actor::Failure;
use isocortex_kernels::{
    Key,
    single::{self, Ranking, Sparse, Weights},
};

use super::{
    Lca, Strength,
    lobes::{Lesson, Lobes},
    matches::Matches,
};
use crate::miln::energy;

/// What a column's layer has made of its latest input.
#[derive(Clone, Default)]
pub struct Response {
    /// The input as it came.
    heard: Vec<f32>,
    /// The input, scaled. Empty if the layer is silent.
    input: Sparse,
    matches: Matches,
    /// The [`Layer::version`] of the weights that gave the matches.
    matched: Option<u64>,
    /// The best neurons with their potentials, the best first.
    ranked: Vec<(usize, f32)>,
    /// The neurons that fire, the best first.
    pub output: Sparse,
}

/// What reaches each neuron from other columns.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// β, and the agreement with the areas above.
    pub above: Option<(f32, &'a [f32])>,
    pub beside: Option<&'a [f32]>,
}

impl Context<'_> {
    /// Turns matches into potentials.
    fn weigh(self, matches: &mut [f32], sign_free: bool) {
        if sign_free {
            matches.iter_mut().for_each(|value| *value = value.abs());
        }
        if let Some((beta, above)) = self.above {
            single::blend(beta, matches, 1.0 - beta, above); // Eq 16
        }
        if let Some(beside) = self.beside {
            single::blend(1.0, matches, 1.0, beside); // Eq 14
        }
    }

    /// What reaches some of the neurons.
    fn of<'a>(self, units: &[u32], [above, beside]: &'a mut [Vec<f32>; 2]) -> Context<'a> {
        let gather = |all: &[f32], some: &'a mut Vec<f32>| -> &'a [f32] {
            some.clear();
            some.extend(units.iter().map(|&unit| all[unit as usize]));
            some
        };
        Context {
            above: self.above.map(|(beta, all)| (beta, gather(all, above))),
            beside: self.beside.map(|all| gather(all, beside)),
        }
    }
}

#[derive(Clone)]
pub struct Layer {
    pub kind: Lca,
    pub inputs: usize,
    pub responses: Vec<Response>,
    /// One for each column, or one for all.
    lobes: Vec<Lobes>,
    shared: bool,
    winners: usize,
    learners: usize,
    /// Counts the changes to any weights.
    version: u64,
    ranking: Ranking,
    potentials: Vec<f32>,
    highest: Vec<f32>,
    gathered: [Vec<f32>; 2],
    lessons: Vec<Lesson>,
    spare: Sparse,
}

/// The responses of the best `count` (Eq 10), as far as they are above 0.
#[inline]
fn scaled(ranked: &[(usize, f32)], count: usize) -> impl Iterator<Item = (usize, f32)> + Clone {
    let floor = ranked[count].1;
    let span = ranked[0].1 - floor;
    let firing = ranked[..count]
        .iter()
        .enumerate()
        .take_while(move |(rank, best)| *rank == 0 || best.1 > floor);
    firing.map(move |(_, &(unit, potential))| {
        (unit, if span > 0.0 { (potential - floor) / span } else { 1.0 })
    })
}

impl Layer {
    pub fn new(kind: &Lca, inputs: usize, shared: bool) -> Self {
        Layer {
            kind: kind.clone(),
            inputs,
            responses: Vec::new(),
            lobes: Vec::new(),
            shared,
            winners: kind.winners(),
            learners: kind.learners(),
            version: 0,
            ranking: Ranking::default(),
            potentials: Vec::new(),
            highest: Vec::new(),
            gathered: Default::default(),
            lessons: Vec::new(),
            spare: Sparse::default(),
        }
    }

    /// Adds a column, whose weights, unless they exist, are drawn from `key`.
    pub fn add(&mut self, key: Key, feeds_back: bool) {
        self.responses.push(Response {
            heard: vec![0.0; self.inputs],
            matches: Matches::new(self.kind.units),
            ..Response::default()
        });
        if !self.shared || self.lobes.is_empty() {
            let sketched = !self.shared && !feeds_back && self.kind.may_sketch(self.inputs);
            self.lobes.push(Lobes::new(&self.kind, self.inputs, sketched, key));
        }
    }

    /// Each neuron's match with a column's input.
    pub fn matches(&mut self, column: usize) -> Vec<f64> {
        let (lobes, units) = (&self.lobes[self.owner(column)], 0..self.kind.units);
        let Response { input, matches, .. } = &mut self.responses[column];
        if input.is_empty() {
            return vec![0.0; units.len()];
        }
        matches.refine(units.clone(), lobes, input);
        matches.values[units].iter().map(|&value| value.into()).collect()
    }

    fn owner(&self, column: usize) -> usize {
        if self.shared { 0 } else { column }
    }

    pub fn lobes(&self, column: usize) -> &Lobes {
        &self.lobes[self.owner(column)]
    }

    pub fn lobes_mut(&mut self, column: usize) -> &mut Lobes {
        self.version += 1;
        let owner = self.owner(column);
        &mut self.lobes[owner]
    }

    pub fn reset(&mut self) {
        for response in &mut self.responses {
            response.input.clear();
            response.output.clear();
            response.matched = None;
        }
    }

    /// Gives a column the bottom-up input that `gather` writes. If that has not changed, the matches
    /// still hold. `spare` is as long as the input.
    #[inline]
    pub fn listen(
        &mut self,
        column: usize,
        spare: &mut [f32],
        gather: impl FnOnce(&mut [f32]),
    ) -> Result<(), Failure> {
        let Response { heard, input, matched, .. } = &mut self.responses[column];
        if matched.is_none() {
            gather(heard);
        } else {
            gather(spare);
            if single::equal(heard, spare) {
                return Ok(());
            }
            heard.copy_from_slice(spare);
            *matched = None;
        }
        let mut lines = &heard[..];
        if self.kind.centre {
            spare.copy_from_slice(heard);
            single::centre(spare);
            lines = spare;
        }
        input.keep_nonzero(lines);
        let energy = energy(input.values())?;
        if energy < f32::MIN_POSITIVE.max(self.kind.threshold.powi(2) as f32) {
            input.clear();
        }
        single::scale(input.values_mut(), (energy + self.kind.softening as f32).sqrt().recip());
        Ok(())
    }

    /// Brings the matches of some columns up to date. Most of the time is spent here.
    pub fn match_inputs(&mut self, columns: Range<usize>) {
        let mut waiting = Vec::new();
        for (column, response) in zip(columns.clone(), &mut self.responses[columns]) {
            let lobes = &mut self.lobes[if self.shared { 0 } else { column }];
            if response.input.is_empty()
                || response.matched.replace(self.version) == Some(self.version)
            {
                continue;
            }
            if self.shared && response.input.len() == self.inputs {
                waiting.push(response);
            } else {
                response.matches.find(lobes, &response.input);
            }
        }
        let (groups, rest) = waiting.as_chunks_mut::<{ Weights::MANY }>();
        for group in groups {
            let lobes = &self.lobes[0];
            let mut inputs = [&[][..]; Weights::MANY];
            let mut slots = inputs.iter_mut();
            let sums = group.each_mut().map(|response| {
                *slots.next().expect("there is one for each") = response.input.values();
                &mut response.matches.values[..]
            });
            lobes.directions.plain().apply_to_many(inputs, sums);
            group.iter_mut().for_each(|each| {
                single::multiply(&mut each.matches.values, &lobes.inverse_lengths)
            });
        }
        rest.iter_mut()
            .for_each(|response| response.matches.find(&mut self.lobes[0], &response.input));
    }

    /// Lets a column's neurons compete, once it has its matches.
    pub fn compete(&mut self, column: usize, context: Context) {
        let (lobes, count) = (&self.lobes[self.owner(column)], self.winners.max(self.learners) + 1);
        let Layer { kind, potentials, highest, gathered, ranking, .. } = self;
        let Response { input, matches, ranked, output, .. } = &mut self.responses[column];
        ranked.clear();
        output.clear();
        if input.is_empty() || !lobes.is_full() {
            return;
        }
        let mut all = &matches.values[..kind.units];
        let is_exact = matches.errors.is_empty();
        if kind.sign_free || context.above.is_some() || context.beside.is_some() || !is_exact {
            all.clone_into(potentials);
            context.weigh(potentials, kind.sign_free);
            all = potentials;
        }
        if is_exact {
            ranked.extend_from_slice(ranking.top(all, count));
            if kind.sigmoid {
                squash(all, ranked);
            }
        } else {
            highest.resize(kind.units, 0.0);
            single::bracket(
                potentials,
                highest,
                context.above.map_or(1.0, |(beta, _)| beta),
                &matches.errors,
            );
            let (units, potentials) = ranking.shortlist(potentials, highest, count).split_mut();
            matches.refine(units.iter().map(|&unit| unit as usize), lobes, input);
            zip(&mut *potentials, units)
                .for_each(|(to, &unit)| *to = matches.values[unit as usize]);
            context.of(units, gathered).weigh(potentials, kind.sign_free);
            ranked.extend_from_slice(ranking.best(count));
        }

        let best = ranked[0].0;
        let lateral = context.beside.map_or(0.0, |beside| beside[best]);
        let matched = matches.values[best];
        let drive = lateral + if kind.sign_free { matched.abs() } else { matched };
        if drive <= 0.0 && (lateral < 0.0 || kind.strength == Strength::Match) {
            return ranked.clear();
        }
        output.extend(scaled(ranked, self.winners));
        let values = output.values_mut();
        match kind.exponent {
            1.0 => {}
            2.0 => values.iter_mut().for_each(|value| *value *= *value),
            exponent => values.iter_mut().for_each(|value| *value = value.powf(exponent as f32)),
        }
        let factor = match kind.strength {
            // In place of Eq 11: the receiver scales its input anyway.
            Strength::Unit => values.iter().map(|value| value * value).sum::<f32>().sqrt().recip(),
            Strength::Match => drive,
        };
        values.iter_mut().for_each(|value| *value *= factor);
    }

    /// Makes a column's response the given one, as when it is clamped.
    pub fn impose(&mut self, column: usize, activity: &[f32]) {
        let Response { ranked, output, .. } = &mut self.responses[column];
        self.ranking.top(activity, self.winners.max(self.learners) + 1).clone_into(ranked);
        output.clear();
        output.extend(ranked[..self.winners].iter().copied().filter(|&(_, value)| value > 0.0));
        if output.is_empty() {
            ranked.clear();
        }
    }

    /// Writes the column's message to the lines below it.
    pub fn feed_back(&mut self, column: usize, feedback: &mut [f32]) {
        let owner = self.owner(column);
        self.lobes[owner].feed_back(&self.responses[column].output, feedback);
    }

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
        let lesson = |unit, response| Lesson { unit, share: response / total, overlap: 0.0 }; // Eq 11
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

/// Eq 9, with the spread of the layer's potentials as σ.
fn squash(potentials: &[f32], ranked: &mut [(usize, f32)]) {
    let count = potentials.len() as f32;
    let mean = potentials.iter().sum::<f32>() / count;
    let spread = (potentials.iter().map(|p| (p - mean).powi(2)).sum::<f32>() / count).sqrt();
    // Near 1 the sigmoid has no precision left, so its distance from 1 is kept. Eq 10 ignores that.
    let squashed = |potential: f32| -1.0 / (1.0 + (potential / spread).exp());
    if spread > 0.0 {
        ranked.iter_mut().for_each(|(_, potential)| *potential = squashed(*potential));
    }
}

#[cfg(test)]
mod tests {
    use super::{super::directions::Directions, *};

    /// Trains a sketched layer beside a plain one, and returns whether it kept its sketch.
    fn keeps_its_sketch(kind: &Lca, pixel: impl Fn(f32) -> f32) -> bool {
        const INPUTS: usize = 400;
        let mut layers = [false, true].map(|feeds_back| {
            let mut layer = Layer::new(kind, INPUTS, false);
            layer.add(Key::new(1), feeds_back);
            layer
        });
        let is_sketched =
            |layer: &Layer| matches!(layer.lobes[0].directions, Directions::Sketched(_));
        assert_eq!(layers.each_ref().map(is_sketched), [true, false]);
        let mut random = Key::new(2).stream();
        let mut draw =
            |count| (0..count).map(|_| random.draw().uniform() as f32).collect::<Vec<_>>();
        let patterns: Vec<_> = (0..60).map(|_| draw(INPUTS)).collect();
        for sample in 0..1500 {
            let input: Vec<_> = zip(&patterns[sample % 60], draw(INPUTS))
                .map(|(a, b)| pixel(0.7 * a + 0.3 * b))
                .collect();
            let [above, beside] = [0.3, -0.05]
                .map(|gain| draw(kind.units).iter().map(|x| gain * x).collect::<Vec<_>>());
            let context = Context {
                above: (sample % 3 > 0).then_some((0.4, &above)),
                beside: (sample % 2 > 0).then_some(&beside),
            };
            let [sketched, plain] = layers.each_mut().map(|layer| {
                layer.reset();
                layer.listen(0, &mut [0.0; INPUTS], |lines| lines.copy_from_slice(&input)).unwrap();
                layer.match_inputs(0..1);
                layer.compete(0, context);
                let matches = (sample % 500 == 0).then(|| layer.matches(0));
                let output: Vec<_> = layer.responses[0].output.iter().collect();
                assert!(layer.learn(0, 0.0).is_none());
                (output, matches)
            });
            assert_eq!(sketched, plain, "sample {sample}");
            assert!(sample < kind.units || !plain.0.is_empty());
        }
        let [sketched, plain] = layers.each_ref().map(|layer| {
            (0..kind.units * INPUTS).map(|at| layer.lobes[0].weight(at / INPUTS, at % INPUTS))
        });
        assert!(sketched.eq(plain));
        is_sketched(&layers[0])
    }

    #[test]
    fn a_sketch_changes_no_bit_and_goes_if_it_cannot_tell_neurons_apart() {
        let tuned = Lca {
            units: 330,
            winners: Some(4),
            learners: Some(1),
            neighbours: 0.0,
            ..Lca::default()
        };
        assert!(keeps_its_sketch(&tuned, |x| (x - 0.6).max(0.0)));
        let signed = Lca {
            centre: true,
            sign_free: true,
            neighbours: 1.0,
            learners: Some(3),
            ..tuned.clone()
        };
        keeps_its_sketch(&signed, |x| x);
        assert!(!keeps_its_sketch(&tuned, |x| 100.0 + x));
    }
}
