//! What each transform does to one sample.

use std::mem;

use isocortex_core::{
    model::{MAX_SAMPLE_LENGTH, Patches, Transform},
    samples::{Sample, Shape},
};
use isocortex_kernels::{Key, vectorized};

use super::{filters, store::Store};

/// The shape of a sample after `transform`, or why it cannot be applied.
pub fn shape_after(transform: &Transform, shape: Shape) -> Result<Shape, String> {
    let Shape { rows, columns, channels } = shape;
    let refuse =
        |need: &str| Err(format!("the sample is {shape}, and `{transform:?}` needs {need}"));
    let after = match *transform {
        Transform::Grey => Shape::plane(rows, columns),
        Transform::DifferenceOfGaussians(..) | Transform::Whiten(_) if channels > 1 => {
            return refuse("`Grey` before it");
        }
        Transform::Crop(border) if 2 * border >= rows.min(columns) => {
            return refuse("a larger one");
        }
        Transform::Crop(border) => {
            Shape { rows: rows - 2 * border, columns: columns - 2 * border, channels }
        }
        Transform::Pad(border) => {
            Shape { rows: rows + 2 * border, columns: columns + 2 * border, channels }
        }
        Transform::Append(_) => Shape::plane(1, shape.count() + 1),
        Transform::Patches(ref patches) => {
            let widest = extent(patches, patches.largest.unwrap_or(patches.size.rows), channels);
            if widest.rows > rows || widest.columns > columns {
                return Err(format!("the image is {shape}, too small for a patch of {widest}"));
            }
            extent(patches, patches.size.rows, channels)
        }
        _ => shape,
    };
    if after.count() > MAX_SAMPLE_LENGTH { refuse("a smaller one") } else { Ok(after) }
}

/// The shape of what a patch covers when it is `rows` high.
fn extent(patches: &Patches, rows: usize, channels: usize) -> Shape {
    Shape { rows, columns: rows * patches.size.columns / patches.size.rows, channels }
}

/// Reads the patch that `key` picks from one of the images in `store`.
pub fn read_patch(
    patches: &Patches,
    store: &Store,
    image: usize,
    key: Key,
    sample: &mut Sample,
) -> Shape {
    let ((start, whole), least) = (store.find(image), patches.size.rows);
    let height = least + key.with(0).below(patches.largest.unwrap_or(least) - least + 1);
    let [covered, shape] = [height, least].map(|rows| extent(patches, rows, whole.channels));
    let top = key.with(1).below(whole.rows - covered.rows + 1);
    let left = key.with(2).below(whole.columns - covered.columns + 1);
    sample.values.resize(covered.count(), 0.0);
    for (row, pixels) in
        sample.values.chunks_exact_mut(covered.columns * whole.channels).enumerate()
    {
        store.copy(start + ((top + row) * whole.columns + left) * whole.channels, pixels);
    }
    if covered != shape {
        filters::shrink(&sample.values, covered, shape, &mut sample.spare);
        mem::swap(&mut sample.values, &mut sample.spare);
    }
    shape
}

/// Applies a transform to a sample of shape `shape`, and returns the new shape.
pub fn apply(transform: &Transform, key: Key, sample: &mut Sample, shape: Shape) -> Shape {
    let Sample { values, spare } = sample;
    let after = shape_after(transform, shape).expect("every shape was checked");
    let line = |shape: Shape| shape.columns * shape.channels;
    match *transform {
        Transform::Grey => {
            for pixel in 0..after.count() {
                values[pixel] = match values[pixel * shape.channels..][..shape.channels] {
                    [red, green, blue, ..] => 0.299 * red + 0.587 * green + 0.114 * blue,
                    ref grey => grey[0],
                };
            }
            values.truncate(after.count());
        }
        Transform::Scale(factor) => map(values, |value| value * factor),
        Transform::Divide(divisor) => map(values, |value| value / divisor),
        Transform::Clamp(low, high) => map(values, |value| value.max(low).min(high)),
        Transform::Threshold(level) => map(values, |value| f64::from(value > level)),
        Transform::Bernoulli => {
            let mut random = key.stream();
            values
                .iter_mut()
                .for_each(|value| *value = f64::from(random.draw().uniform() < *value));
        }
        Transform::RemoveMean => {
            let mean = mean(values);
            map(values, |value| value - mean);
        }
        Transform::UnitVariance => {
            let mean = mean(values);
            let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
            divide(values, (squares / shape.count() as f64).sqrt());
        }
        Transform::UnitLength => {
            let length = length(values);
            divide(values, length);
        }
        Transform::DifferenceOfGaussians(centre, surround) => {
            filters::difference_of_gaussians(values, shape, centre, surround);
        }
        Transform::Whiten(cutoff) => filters::whiten(values, shape, cutoff),
        Transform::Crop(border) => {
            for row in 0..after.rows {
                let start = (row + border) * line(shape) + border * shape.channels;
                values.copy_within(start..start + line(after), row * line(after));
            }
            values.truncate(after.count());
        }
        Transform::Pad(border) => {
            spare.clear();
            spare.resize(after.count(), 0.0);
            for (row, pixels) in values.chunks_exact(line(shape)).enumerate() {
                let start = (row + border) * line(after) + border * shape.channels;
                spare[start..][..pixels.len()].copy_from_slice(pixels);
            }
            mem::swap(values, spare);
        }
        Transform::Append(value) => values.push(value),
        Transform::Patches(_) | Transform::DropFaint(_) => {
            unreachable!("these act on the whole set")
        }
    }
    after
}

#[inline(always)]
fn map(values: &mut [f64], change: impl Fn(f64) -> f64) {
    vectorized!(_simd => values.iter_mut().for_each(|value| *value = change(*value)));
}

/// A blank sample stays as it is.
fn divide(values: &mut [f64], divisor: f64) {
    if divisor > 0.0 {
        map(values, |value| value / divisor);
    }
}

fn mean(values: &[f64]) -> f64 {
    isocortex_kernels::vector::sum(values) / values.len() as f64
}

pub fn length(values: &[f64]) -> f64 {
    isocortex_kernels::vector::dot(values, values).sqrt()
}
