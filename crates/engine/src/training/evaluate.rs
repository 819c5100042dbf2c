//! Testing: samples settle with no label, and nothing is learned.

use std::{iter::zip, ops::Range};

use isocortex_core::{
    ModelError,
    learned::Counts,
    model::{Deadline, Target},
    network::{Question, Sheet},
    samples::{Sample, Samples, Shape},
};
use ndarray::{Array2, Array3};
use parking_lot::Mutex;

use super::{
    Score,
    feed::{Input, check_labels},
    settle,
};
use crate::{Error, Footprint, Resources, Simulation, schedule};

/// The samples that a thread takes at a time.
const SHARE: usize = 32;

/// What is asked of a network, and what is taken from it first.
#[derive(Clone, Debug, Default)]
pub struct Exam {
    /// The task. By default the model's first, if it has any and the samples have labels.
    pub task: Option<String>,
    /// The parts of each sample that are not shown.
    pub occlude: Vec<Region>,
    /// The parts of the network that are silenced.
    pub ablate: Vec<Target>,
    /// Of how many samples, from the first, the filled-in input is kept.
    pub pictures: usize,
    /// The area whose beliefs are kept for every sample.
    pub features: Option<String>,
}

/// A rectangle of a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its rows.
    pub rows: Range<usize>,
    /// Its columns.
    pub columns: Range<usize>,
}

/// What a test found. It is the same on any number of threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The name of the task.
    pub task: Option<String>,
    /// The belief of each sample (a row) in each of the task's units; NaN if it was impossible.
    pub answers: Array2<f64>,
    /// The beliefs of each sample (a row) in [`Exam::features`], column after column.
    pub features: Array2<f64>,
    /// The answers against the labels, if the samples have labels.
    pub score: Option<Score>,
    /// What the network made of the occluded pixels, if each is a column with states.
    pub filling: Option<Filling>,
    /// What settling cost.
    pub counts: Counts,
}

/// The occluded pixels as the network believes them to be: the mean of each column's state.
#[derive(Clone, Debug, PartialEq)]
pub struct Filling {
    /// Whether each pixel was occluded.
    pub hidden: Array2<bool>,
    /// The mean square error of the occluded pixels.
    pub error: f64,
    /// That of the mean of the same samples, which is the best that any fixed image can do.
    pub mean_image_error: f64,
    /// The first samples, whole.
    pub originals: Array3<f64>,
    /// The same, with their occluded pixels filled in.
    pub filled: Array3<f64>,
}

/// Tests `simulation` on `samples`, as its model's `training.test` says, and leaves it reset.
/// Threads call `progress` with the number of samples that they have just done.
pub fn evaluate(
    simulation: &mut Simulation,
    samples: &dyn Samples,
    exam: &Exam,
    resources: &Resources,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Evaluation, Error> {
    let network = simulation.network().clone();
    let (course, test) = (network.course()?, &network.model().training.test);
    let question = match &exam.task {
        Some(name) => Some(&course.questions[course.question(name)?]),
        None => course.questions.first(),
    };
    let area = &network.areas()[course.input];
    let as_states = Input::new(area, samples)?.as_states;
    let scored = question.filter(|_| exam.task.is_some() || !samples.labels(0).is_empty());
    scored.map(|question| check_labels(question, samples)).transpose()?;
    let hidden = hidden(&exam.occlude, samples.shape())?;
    let paper = Paper {
        samples,
        input: area,
        asked: question.map(|question| (question, &network.areas()[question.area])),
        kept: exam.features.as_ref().map(|name| network.area(name)).transpose()?,
        until: test.until,
        fills: as_states && !hidden.is_empty(),
        pictures: exam.pictures.min(samples.count()),
        hidden,
    };

    let forks = (1..workers(simulation, samples.count(), resources))
        .map(|_| simulation.fork(&network, &Resources::single_thread()));
    let mut forks = forks.collect::<Result<Vec<_>, _>>()?;
    let mut shares: Vec<_> =
        (0..samples.count().div_ceil(SHARE)).map(|_| Share::default()).collect();
    let queue = Mutex::new(shares.iter_mut().enumerate());
    let workers: Vec<_> = std::iter::once(&mut *simulation).chain(&mut forks).collect();
    let worked = schedule::each(workers.into_iter(), true, |simulation| {
        simulation.reset();
        test.silence.iter().chain(&exam.ablate).try_for_each(|part| simulation.lesion(part))?;
        let mut input = Input::new(area, samples)?;
        while let Some((number, share)) = { || queue.lock().next() }() {
            let mut indices = number * SHARE..samples.count().min((number + 1) * SHARE);
            let answered =
                indices.try_for_each(|index| paper.answer(simulation, &mut input, index, share));
            // Shares are taken in order and finished, so the first fault is the same on any threads.
            if let Err(error) = answered {
                share.fault = Some(error);
                queue.lock().by_ref().for_each(drop);
            }
            progress(share.counts.samples);
        }
        Ok::<_, Error>(())
    });
    simulation.reset();
    worked?;

    let mut all = Share::default();
    for share in shares {
        share.fault.map_or(Ok(()), Err)?;
        all.answers.extend(share.answers);
        all.features.extend(share.features);
        all.filled.extend(share.filled);
        all.squares += share.squares;
        all.counts += share.counts;
    }
    let shape = (samples.count(), question.map_or(0, |question| question.units.len()));
    let answers = Array2::from_shape_vec(shape, all.answers).expect("each sample gave one row");
    let shape = (samples.count(), paper.kept.map_or(0, |area| area.count() * area.kind.size()));
    let features = Array2::from_shape_vec(shape, all.features).expect("each sample gave one row");
    Ok(Evaluation {
        task: question.map(|question| question.name.clone()),
        score: scored.map(|question| Score::new(question, samples, &answers)),
        filling: paper.fills.then(|| paper.filling(all.squares, all.filled)),
        counts: all.counts,
        answers,
        features,
    })
}

/// A network that is large enough to be cut into shards uses the threads for those.
fn workers(simulation: &Simulation, samples: usize, resources: &Resources) -> usize {
    if simulation.shards() > 1 || resources.threads == Some(1) {
        return 1;
    }
    let each = Footprint::of(simulation.network()).bytes;
    let room =
        resources.memory_limit.map_or(usize::MAX, |limit| (limit as f64 / 2.0 / each) as usize);
    resources
        .threads
        .unwrap_or_else(rayon::current_num_threads)
        .min(room)
        .min(samples / (4 * SHARE))
}

/// Whether each of a sample's numbers is in one of `regions`; empty if there are none.
fn hidden(regions: &[Region], shape: Shape) -> Result<Vec<bool>, ModelError> {
    let mut hidden = vec![false; if regions.is_empty() { 0 } else { shape.count() }];
    for Region { rows, columns } in regions {
        if rows.is_empty()
            || columns.is_empty()
            || rows.end > shape.rows
            || columns.end > shape.columns
        {
            return Err(ModelError::new(format!(
                "rows {rows:?} and columns {columns:?} are no part of a {shape} sample"
            )));
        }
        for row in rows.clone() {
            let at = |column: usize| (row * shape.columns + column) * shape.channels;
            hidden[at(columns.start)..at(columns.end)].fill(true);
        }
    }
    Ok(hidden)
}

/// The questions that every thread puts.
struct Paper<'a> {
    samples: &'a dyn Samples,
    input: &'a Sheet,
    asked: Option<(&'a Question, &'a Sheet)>,
    kept: Option<&'a Sheet>,
    until: Deadline,
    hidden: Vec<bool>,
    fills: bool,
    pictures: usize,
}

/// What came of some neighbouring samples.
#[derive(Default)]
struct Share {
    answers: Vec<f64>,
    features: Vec<f64>,
    filled: Vec<f64>,
    /// The sum of the squared errors of occluded pixels.
    squares: f64,
    counts: Counts,
    fault: Option<Error>,
    belief: Vec<f64>,
}

impl Paper<'_> {
    fn answer(
        &self,
        simulation: &mut Simulation,
        input: &mut Input,
        index: usize,
        share: &mut Share,
    ) -> Result<(), Error> {
        input.begin(simulation, self.samples, index, &self.hidden)?;
        if !simulation.network().model().stimuli.is_empty()
            && let Some((question, area)) = self.asked
        {
            question.columns.clone().for_each(|column| simulation.clamp(area, column, None));
        }
        let possible = settle(simulation, self.until, &mut share.counts)?;
        if let Some((Question { columns, units, .. }, area)) = self.asked {
            let start = share.answers.len();
            share.answers.resize(start + units.len(), if possible { 0.0 } else { f64::NAN });
            share.belief.resize(area.kind.size(), 0.0);
            for column in columns.clone() {
                simulation.belief(area, column, &mut share.belief);
                zip(&mut share.answers[start..], &share.belief[units.clone()])
                    .for_each(|(answer, belief)| *answer += belief / columns.len() as f64);
            }
        }
        if let Some(area) = self.kept {
            let beliefs = simulation.beliefs(area).into_iter();
            share.features.extend(beliefs.map(|belief| if possible { belief } else { f64::NAN }));
        }
        if self.fills {
            share.belief.resize(self.input.kind.size(), 0.0);
            let pixels = &mut input.sample.values;
            for (column, pixel) in pixels.iter_mut().enumerate().filter(|(at, _)| self.hidden[*at])
            {
                simulation.belief(self.input, column, &mut share.belief);
                let mean: f64 =
                    zip(0u32.., &share.belief).map(|(state, p)| f64::from(state) * p).sum();
                share.squares += (mean - *pixel).powi(2);
                *pixel = mean;
            }
            if index < self.pictures {
                share.filled.extend(&*pixels);
            }
        }
        Ok(())
    }

    fn filling(&self, squares: f64, filled: Vec<f64>) -> Filling {
        let (count, mut sample) = (self.samples.count() as f64, Sample::default());
        let (mut moments, mut originals) = (vec![(0.0, 0.0); self.hidden.len()], Vec::new());
        for index in 0..self.samples.count() {
            self.samples.read(index, &mut sample);
            for ((sum, squares), value) in zip(&mut moments, &sample.values) {
                (*sum, *squares) = (*sum + value, *squares + value * value);
            }
            if index < self.pictures {
                originals.extend(&sample.values);
            }
        }
        let occluded = || zip(&moments, &self.hidden).filter(|(_, hidden)| **hidden);
        let spread: f64 = occluded().map(|((sum, squares), _)| squares - sum * sum / count).sum();
        let pixels = occluded().count() as f64 * count;
        let rows = self.samples.shape().rows;
        let columns = self.hidden.len() / rows;
        let stack = |values| {
            Array3::from_shape_vec((self.pictures, rows, columns), values).expect("they are whole")
        };
        Filling {
            hidden: Array2::from_shape_fn((rows, columns), |(row, at)| {
                self.hidden[row * columns + at]
            }),
            error: squares / pixels,
            mean_image_error: spread / pixels,
            originals: stack(originals),
            filled: stack(filled),
        }
    }
}
