//! Samples and labels as their source has them.

use isocortex_core::{model::MAX_SAMPLE_LENGTH, samples::Shape};
use ndarray::ArrayViewD;

use super::{fault, labels::Labels, store::Store};
use crate::{Error, Result};

/// Samples and labels as their source has them. There is at least one sample, and all are finite.
pub struct Raw {
    pub(super) store: Store,
    pub(super) labels: Labels,
    pub(super) places: Places,
    /// The heading of each number of a sample, if the source has distinct ones.
    pub(super) headings: Vec<String>,
}

/// Where a user can find each sample.
pub(super) enum Places {
    /// By its index in an array, with its labels in a second.
    Arrays { samples: String, labels: String },
    /// In these rows of a file.
    Rows(String, Vec<usize>),
    /// In a file of its own.
    Files(Vec<String>),
}

impl Places {
    pub fn of(&self, index: usize, label: bool) -> String {
        match self {
            Places::Arrays { samples, labels } => {
                format!("{}, row {index} (from 0)", if label { labels } else { samples })
            }
            Places::Rows(file, rows) => format!("{file}, row {}", rows[index]),
            Places::Files(files) => files[index].clone(),
        }
    }
}

impl Raw {
    /// Samples along the first axis of an array, and their labels along that of another, with NaN
    /// where one is missing. Errors call them `name`.
    pub fn from_arrays(
        name: &str,
        samples: ArrayViewD<f64>,
        labels: Option<ArrayViewD<f64>>,
    ) -> Result<Self> {
        let places =
            Places::Arrays { samples: name.into(), labels: format!("the labels of {name}") };
        let shape = sample_shape(samples.shape()).map_err(|error| error.in_file(name))?;
        let store = collect(samples.iter().copied(), shape, &places)?;
        let mut raw = Raw { store, labels: Labels::default(), places, headings: Vec::new() };
        if let Some(labels) = labels {
            raw.label(labels.shape(), labels.iter().copied().collect(), f64::is_infinite)?;
        }
        Ok(raw)
    }

    /// Gives the samples the labels in an array with these `axes`, unless one `is_bad`.
    pub(super) fn label(
        &mut self,
        axes: &[usize],
        labels: Vec<f64>,
        is_bad: fn(f64) -> bool,
    ) -> Result {
        let (found, count) = (axes.first().copied().unwrap_or(0), self.store.count());
        if found != count {
            let cause = format!("there are labels for {found} samples, and {count} samples");
            return Err(fault(self.places.of(found.min(count), true), cause));
        }
        if let Some(at) = labels.iter().position(|&label| is_bad(label)) {
            let cause = format!("the label {} is not a finite number", labels[at]);
            return Err(fault(self.places.of(at / (labels.len() / count), true), cause));
        }
        self.labels = labels.into();
        Ok(())
    }
}

/// The shape of one sample of an array with these `axes`.
pub(super) fn sample_shape(axes: &[usize]) -> Result<Shape> {
    let shape = match *axes {
        _ if axes.contains(&0) => return Err(Error::new("it holds no samples")),
        [_, columns] => Shape::plane(1, columns),
        [_, rows, columns] | [_, 1, rows, columns] => Shape::plane(rows, columns),
        [_, rows, columns, channels @ ..=4] => Shape { rows, columns, channels },
        _ => {
            return Err(Error::new(format_args!(
                "an array of shape {axes:?} is no list of samples"
            ))
            .help("its axes must be samples × numbers, or samples × rows × columns × channels"));
        }
    };
    if shape.count() > MAX_SAMPLE_LENGTH || axes[0] > u32::MAX as usize {
        let limits = format!("{} samples of {MAX_SAMPLE_LENGTH} numbers", u32::MAX);
        return Err(Error::new(format_args!(
            "an array of shape {axes:?} is past the limit of {limits}"
        )));
    }
    Ok(shape)
}

/// Cuts `values` into samples, and refuses any that is not finite.
pub(super) fn collect(
    mut values: impl Iterator<Item = f64>,
    shape: Shape,
    places: &Places,
) -> Result<Store> {
    let (mut store, mut sample) = (Store::default(), Vec::new());
    loop {
        sample.clear();
        sample.extend(values.by_ref().take(shape.count()));
        let place = |store: &Store| places.of(store.count(), false);
        if let Some(value) = sample.iter().find(|value| !value.is_finite()) {
            return Err(fault(place(&store), format_args!("{value} is not a finite number")));
        }
        if sample.is_empty() {
            return Ok(store);
        }
        store.push(&sample, shape).map_err(|error| error.in_file(place(&store)))?;
    }
}
