//! Linear filters on images with one number a pixel.

use std::iter::zip;

use isocortex_core::samples::Shape;
use ndarray::{Array2, ArrayView2, Axis};
use rustfft::{FftDirection, FftPlannerScalar, num_complex::Complex64};

fn view(pixels: &[f64], shape: Shape) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((shape.rows, shape.columns), pixels).expect("the image is grey")
}

pub fn difference_of_gaussians(pixels: &mut [f64], shape: Shape, centre: f64, surround: f64) {
    let image = view(pixels, shape);
    let difference = blur(image, centre) - blur(image, surround);
    zip(pixels, &difference).for_each(|(pixel, value)| *pixel = *value);
}

/// A Gaussian blur that reaches four sigmas, with borders reflected as in `dcba|abcd|dcba`.
fn blur(image: ArrayView2<f64>, sigma: f64) -> Array2<f64> {
    let reach = (4.0 * sigma + 0.5) as isize;
    let height = |at: isize| if at == 0 { 1.0 } else { (-0.5 * (at as f64 / sigma).powi(2)).exp() };
    let total: f64 = (-reach..=reach).map(height).sum();
    let weights: Vec<_> = (-reach..=reach).map(|at| height(at) / total).collect();
    let (mut blurred, mut padded) = (image.to_owned(), Vec::new());
    for axis in [Axis(0), Axis(1)] {
        for mut line in blurred.lanes_mut(axis) {
            let length = line.len() as isize;
            padded.clear();
            padded.extend((-reach..length + reach).map(|at| {
                let at = at.rem_euclid(2 * length);
                line[at.min(2 * length - 1 - at) as usize]
            }));
            for (pixel, around) in zip(&mut line, padded.windows(weights.len())) {
                *pixel = zip(around, &weights).map(|(value, weight)| value * weight).sum();
            }
        }
    }
    blurred
}

/// The filter of Olshausen and Field: f·exp(−(f/cutoff)⁴), with f in cycles per pixel.
pub fn whiten(pixels: &mut [f64], shape: Shape, cutoff: f64) {
    let mut spectrum = view(pixels, shape).mapv(Complex64::from);
    transform(&mut spectrum, FftDirection::Forward);
    let frequency = |at: usize, length: usize| at.min(length - at) as f64 / length as f64;
    for ((row, column), wave) in spectrum.indexed_iter_mut() {
        let f = frequency(row, shape.rows).hypot(frequency(column, shape.columns));
        *wave *= f * (-(f / cutoff).powi(4)).exp() / shape.count() as f64;
    }
    transform(&mut spectrum, FftDirection::Inverse);
    zip(pixels, &spectrum).for_each(|(pixel, value)| *pixel = value.re);
}

fn transform(image: &mut Array2<Complex64>, direction: FftDirection) {
    let (mut planner, mut values) = (FftPlannerScalar::new(), Vec::new());
    for axis in [Axis(0), Axis(1)] {
        let fft = planner.plan_fft(image.len_of(axis), direction);
        for mut line in image.lanes_mut(axis) {
            values.clear();
            values.extend(line.iter().copied());
            fft.process(&mut values);
            zip(&mut line, &values).for_each(|(old, new)| *old = *new);
        }
    }
}

/// Shrinks an image by giving each new pixel the mean of the area that it covers.
pub fn shrink(pixels: &[f64], from: Shape, to: Shape, shrunk: &mut Vec<f64>) {
    // The old pixels under a new one, and the share of each.
    let covered = |at: usize, old: usize, new: usize| {
        (at * old / new..((at + 1) * old).div_ceil(new)).map(move |source| {
            let overlap = ((source + 1) * new).min((at + 1) * old) - (source * new).max(at * old);
            (source, overlap as f64 / old as f64)
        })
    };
    shrunk.clear();
    shrunk.resize(to.count(), 0.0);
    for (index, pixel) in shrunk.chunks_exact_mut(to.channels).enumerate() {
        for (row, down) in covered(index / to.columns, from.rows, to.rows) {
            for (column, across) in covered(index % to.columns, from.columns, to.columns) {
                let source = &pixels[(row * from.columns + column) * from.channels..];
                zip(&mut *pixel, source).for_each(|(pixel, value)| *pixel += down * across * value);
            }
        }
    }
}
