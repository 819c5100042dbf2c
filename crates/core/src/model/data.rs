//! Where samples come from, and what is done to them before a network sees them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Size, is_default};
use crate::{ModelError, Path};

/// The most numbers in one sample.
pub const MAX_SAMPLE_LENGTH: usize = 1 << 27;
/// The most samples that are drawn or generated.
pub const MAX_DRAWN_SAMPLES: usize = 100_000_000;

/// The `data` section of a model. Numbers are as the file has them: pixels run from 0 to 255.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Data {
    /// `digits`, `photos`, `mnist`, `fashion-mnist`, or a file or folder beside the model.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// The test samples, if `source` has none.
    #[serde(skip_serializing_if = "is_default")]
    pub test: Option<String>,
    /// Samples that are made from the seed, in place of `source`.
    #[serde(skip_serializing_if = "is_default")]
    pub generate: Option<Synthetic>,
    /// Of a folder of images or of `photos`, only these, named without their extension.
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<String>,
    /// The rows and columns of a sample that its file stores as one row.
    #[serde(skip_serializing_if = "is_default")]
    pub shape: Option<Size>,
    /// The columns of a CSV file that hold labels, by heading or by number from 0.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<Vec<String>>,
    /// The headings of the columns of a CSV file that hold a sample, in the order they are fed.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: Vec<String>,
    /// The labels as the files write them, in the order of the classes 0, 1, ….
    #[serde(skip_serializing_if = "is_default")]
    pub classes: Vec<String>,
    /// Such a list for each of a sample's labels, where they differ. An empty one lists nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub classes_by_label: Vec<Vec<String>>,
    /// What is done to each sample, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub transforms: Vec<Transform>,
    /// Keeps this many training samples from being learned, to tune on.
    #[serde(skip_serializing_if = "is_default")]
    pub held_out: usize,
    /// Learns from no more than this many of the others.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: Option<usize>,
}

/// Samples that are made from the seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Synthetic {
    /// One lit row and one lit column on each panel.
    Bars(Bars),
    /// Inputs drawn uniformly from −1 to 1, whose target is the product of sin(πx) over them.
    Regression(Regression),
}

/// Square panels side by side. The labels are the row, then the column, of each panel in turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bars {
    /// The side of a panel.
    pub size: usize,
    /// How many panels.
    pub panels: usize,
    /// The chance that a pixel is inverted.
    pub flip: f64,
    /// How many training samples; the test set has a fifth as many.
    pub samples: usize,
}

impl Default for Bars {
    fn default() -> Self {
        Bars { size: 8, panels: 1, flip: 0.02, samples: 20_000 }
    }
}

/// A smooth target that no linear fit explains, given two inputs or more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Regression {
    /// How many inputs.
    pub inputs: usize,
    /// The standard deviation of Gaussian noise on the target.
    pub noise: f64,
    /// How many training samples; the test set has a fifth as many.
    pub samples: usize,
}

impl Default for Regression {
    fn default() -> Self {
        Regression { inputs: 2, noise: 0.0, samples: 20_000 }
    }
}

/// One step from a stored sample to what the network sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Transform {
    /// Turns red, green and blue into their luma, with the weights of ITU-R BT.601.
    #[serde(alias = "Gray")]
    Grey,
    /// Multiplies by a number.
    Scale(f64),
    /// Divides by a number.
    Divide(f64),
    /// Keeps values between two bounds.
    Clamp(f64, f64),
    /// A Gaussian blur less a second one. Sigmas are in pixels, and borders are reflected.
    DifferenceOfGaussians(f64, f64),
    /// Multiplies the spectrum by f·exp(−(f/cutoff)⁴), with f in cycles per pixel.
    Whiten(f64),
    /// Cuts this many pixels from each border.
    Crop(usize),
    /// Adds this many zeros at each border.
    Pad(usize),
    /// Replaces the images by patches: an image, then a place in it, drawn uniformly.
    Patches(Patches),
    /// Subtracts the sample's mean.
    RemoveMean,
    /// Divides by the sample's standard deviation.
    UnitVariance,
    /// Divides by the sample's Euclidean length.
    UnitLength,
    /// Discards samples shorter than this share of the median length.
    DropFaint(f64),
    /// 1 above this value, and otherwise 0.
    Threshold(f64),
    /// 1 with a chance equal to the value, and otherwise 0.
    Bernoulli,
    /// Adds one constant at the end, so that a sample's direction also tells its length.
    Append(f64),
}

/// How patches are drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patches {
    /// The rows and columns of a patch.
    pub size: Size,
    /// How many.
    pub count: usize,
    /// Each covers a random height from `size` up to this many pixels, and is shrunk to `size`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub largest: Option<usize>,
}

fn count(value: usize, field: &str, most: usize) -> Result<(), ModelError> {
    ModelError::require((1..=most).contains(&value), field, format_args!("must be 1 to {most}"))
}

impl Data {
    /// The classes that are listed for one of a sample's labels.
    pub fn classes_of(&self, label: usize) -> &[String] {
        self.classes_by_label.get(label).unwrap_or(&self.classes)
    }

    /// Requires that every field is within its range.
    pub fn check(&self) -> Result<(), ModelError> {
        let one = self.source.is_none() || self.generate.is_none();
        ModelError::require(one, "generate", "cannot be given with `source`")?;
        count(self.shape.map_or(1, Size::count), "shape", MAX_SAMPLE_LENGTH)?;
        ModelError::require(self.limit != Some(0), "limit", "must be at least 1")?;
        let distinct = |list: &Vec<String>| list.iter().collect::<HashSet<_>>().len() == list.len();
        ModelError::require(distinct(&self.classes), "classes", "names a class twice")?;
        let (lists, field) = (&self.classes_by_label, "classes_by_label");
        ModelError::require(lists.iter().all(distinct), field, "names a class twice")?;
        let one = self.classes.is_empty() || lists.is_empty();
        ModelError::require(one, field, "cannot be given with `classes`")?;
        if let Some(synthetic) = &self.generate {
            synthetic.check().map_err(|error| error.under(Path::of("generate")))?;
        }
        self.transforms.iter().enumerate().try_for_each(|(index, transform)| {
            transform.check().map_err(|error| error.under(Path::of("transforms").index(index)))
        })
    }
}

impl Synthetic {
    fn check(&self) -> Result<(), ModelError> {
        let (samples, length) = match *self {
            Synthetic::Bars(Bars { size, panels, flip, samples }) => {
                count(size, "size", 1024)?;
                count(panels, "panels", 64)?;
                ModelError::require((0.0..=1.0).contains(&flip), "flip", "must be 0 to 1")?;
                (samples, size * size * panels + 16 * panels)
            }
            Synthetic::Regression(Regression { inputs, noise, samples }) => {
                count(inputs, "inputs", 1024)?;
                ModelError::require((0.0..=1e6).contains(&noise), "noise", "must be 0 to 1e6")?;
                (samples, 8 * inputs + 8)
            }
        };
        // They are all kept in memory, in at most 2 GiB.
        count(samples, "samples", MAX_DRAWN_SAMPLES.min((1 << 31) / length))
    }
}

impl Transform {
    fn check(&self) -> Result<(), ModelError> {
        let sigma = |sigma: f64| (0.0..=1000.0).contains(&sigma);
        let (holds, need) = match *self {
            Transform::Scale(value) | Transform::Threshold(value) | Transform::Append(value) => {
                (value.is_finite(), "a finite number")
            }
            Transform::Divide(value) => (value.is_normal(), "a finite number other than 0"),
            Transform::Clamp(low, high) => (low <= high, "its lower bound first"),
            Transform::DifferenceOfGaussians(a, b) => (sigma(a) && sigma(b), "sigmas of 0 to 1000"),
            Transform::Whiten(cutoff) => (cutoff > 0.0, "a cutoff above 0"),
            Transform::Crop(border) | Transform::Pad(border) => (border <= 4096, "at most 4096"),
            Transform::DropFaint(share) => ((0.0..=1.0).contains(&share), "a share of 0 to 1"),
            Transform::Patches(Patches { size, count: patches, largest }) => {
                count(size.count(), "size", MAX_SAMPLE_LENGTH)?;
                count(patches, "count", MAX_DRAWN_SAMPLES)?;
                let fits = largest.is_none_or(|largest| (size.rows..1 << 20).contains(&largest));
                (fits, "a `largest` of at least `size`")
            }
            _ => (true, ""),
        };
        if holds { Ok(()) } else { Err(ModelError::new(format!("this transform needs {need}"))) }
    }
}
