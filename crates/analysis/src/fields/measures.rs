//! How oriented a set of receptive fields is, and how orderly their map.
//!
//! Angles are in radians from 0 to π. They give the direction in which an image changes fastest,
//! from the axis of columns towards that of rows, so a vertical bar has angle 0.

use std::f64::consts::{FRAC_PI_4, PI, TAU};

use isocortex_core::model::Size;
use ndarray::{Array2, ArrayView2, ArrayView3, ArrayView4, Axis, Zip};
use serde::Serialize;

/// A field whose index or selectivity is above this counts as oriented.
const ORIENTED: f64 = 0.5;
/// Of a larger map, this many evenly spaced units stand for all in the mean over pairs.
const PAIRED_UNITS: usize = 512;

/// A preferred orientation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tuning {
    /// From 0, for no preference, to 1, for a perfect grating.
    pub strength: f64,
    /// From 0 to π.
    pub angle: f64,
}

impl Tuning {
    /// From the sum of vectors at twice their angle, and the sum of their lengths.
    fn of_sum(x: f64, y: f64, length: f64) -> Self {
        let strength = if length > 0.0 { x.hypot(y) / length } else { 0.0 };
        Tuning { strength, angle: (y.atan2(x) / 2.0).rem_euclid(PI) }
    }

    /// The angle between two orientations, from 0 to π/2.
    pub fn difference(self, other: Tuning) -> f64 {
        let gap = (self.angle - other.angle).abs();
        gap.min(PI - gap)
    }
}

/// The orientation index of an image: how well the gradients of its 2×2 blocks line up.
pub fn orientation_index(image: ArrayView2<f64>) -> Tuning {
    let (mut x, mut y, mut energy) = (0.0, 0.0, 0.0);
    for block in image.windows((2, 2)) {
        let [a, b, c, d] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|at| block[at]);
        let (gx, gy) = ((b - a) + (d - c), (c - a) + (d - b));
        x += gx * gx - gy * gy;
        y += 2.0 * gx * gy;
        energy += gx * gx + gy * gy;
    }
    Tuning::of_sum(x, y, energy)
}

/// Measures orientation selectivity from the power spectrum, for images of one shape.
pub struct Spectrum {
    /// The cosines and sines of the transform along each axis: a row per frequency.
    waves: [[Array2<f64>; 2]; 2],
    /// For each frequency f, exp(2i·angle(f)), or zero unless 0 < |f| ≤ ½.
    directions: Array2<(f64, f64)>,
}

impl Spectrum {
    /// For images of this shape, which are padded with zeros to twice their side and at least 32.
    pub fn new((rows, columns): (usize, usize)) -> Self {
        let side = (2 * rows.max(columns)).max(32);
        let frequency = |index: usize| index as f64 / side as f64 - 0.5;
        let waves = [rows, columns].map(|length| {
            let phase = |(index, at)| TAU * frequency(index) * at as f64;
            let phases = Array2::from_shape_fn((side, length), phase);
            [phases.cos(), phases.sin()]
        });
        let directions = Array2::from_shape_fn((side, side), |(row, column)| {
            let (x, y) = (frequency(column), frequency(row));
            match x * x + y * y {
                square if square == 0.0 || square > 0.25 => (0.0, 0.0),
                square => ((x * x - y * y) / square, 2.0 * x * y / square),
            }
        });
        Spectrum { waves, directions }
    }

    /// The selectivity of an image: the length of the power-weighted mean of exp(2i·angle(f)).
    pub fn selectivity(&self, image: ArrayView2<f64>) -> Tuning {
        // The mean of a flat image is rounded, and what that leaves would count as a pattern.
        let image = &image - image.first().copied().unwrap_or(0.0);
        let image = &image - image.mean().unwrap_or(0.0);
        let [[cos_rows, sin_rows], [cos, sin]] = &self.waves;
        let (even, odd) = (cos_rows.dot(&image), sin_rows.dot(&image));
        let real = even.dot(&cos.t()) - odd.dot(&sin.t());
        let imaginary = even.dot(&sin.t()) + odd.dot(&cos.t());
        let (mut x, mut y, mut total) = (0.0, 0.0, 0.0);
        Zip::from(&real).and(&imaginary).and(&self.directions).for_each(|re, im, &direction| {
            let power = if direction == (0.0, 0.0) { 0.0 } else { re * re + im * im };
            (x, y, total) = (x + power * direction.0, y + power * direction.1, total + power);
        });
        Tuning::of_sum(x, y, total)
    }
}

/// The pairs of units that share an edge on a map.
fn neighbours(map: Size) -> impl Iterator<Item = (usize, usize)> {
    (0..map.count()).flat_map(move |unit| {
        let (row, column) = map.position(unit);
        let right = (column + 1 < map.columns).then_some((unit, unit + 1));
        right.into_iter().chain((row + 1 < map.rows).then_some((unit, unit + map.columns)))
    })
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, n), value| (sum + value, n + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The mean distance between the images of neighbours on `map`, over that between all pairs. It is
/// about 1 without order, and `None` if no two images differ.
pub fn order_ratio(images: ArrayView3<f64>, map: Size) -> Option<f64> {
    let distance = |(a, b): (usize, usize)| {
        let pair = Zip::from(images.index_axis(Axis(0), a)).and(images.index_axis(Axis(0), b));
        pair.fold(0.0, |sum, a, b| sum + (a - b) * (a - b)).sqrt()
    };
    let count = map.count().min(PAIRED_UNITS);
    let unit = |place: usize| place * map.count() / count;
    let pairs = (0..count).flat_map(|a| (0..a).map(move |b| (unit(a), unit(b))));
    let all = mean(pairs.map(distance)).filter(|&all| all > 0.0)?;
    Some(mean(neighbours(map).map(distance))? / all)
}

/// The measures of an area's receptive fields, over the ordinary units of all its columns.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldMeasures {
    /// How many fields were measured.
    pub fields: usize,
    /// The mean [`orientation_index`].
    pub orientation_index: f64,
    /// The share of fields whose index is above 0.5.
    pub oriented_share: f64,
    /// How many of those lie within 22.5° of 0°, 45°, 90° and 135°.
    pub angle_bins: [usize; 4],
    /// The mean standard deviation within a field.
    pub contrast: f64,
    /// The mean [`order_ratio`] of a column.
    pub order_ratio: Option<f64>,
    /// The median [selectivity](Spectrum::selectivity).
    pub median_selectivity: f64,
    /// The share of fields whose selectivity is above 0.5.
    pub selective_share: f64,
    /// The mean difference in spectral orientation between neighbours on the map, in degrees.
    pub neighbour_difference: Option<f64>,
}

impl FieldMeasures {
    /// Measures images given by column, unit, pixel row and pixel column. The units of each column
    /// fill `map` row by row. Gives `None` if there are none.
    pub fn of(images: ArrayView4<f64>, map: Size) -> Option<Self> {
        let (columns, units, height, width) = images.dim();
        let spectrum = Spectrum::new((height, width));
        let each = || images.outer_iter().flat_map(|column| column.into_outer_iter());
        let gradients: Vec<_> = each().map(orientation_index).collect();
        let spectra: Vec<_> = each().map(|image| spectrum.selectivity(image)).collect();
        let share = |all: &[Tuning]| mean(all.iter().map(|it| f64::from(it.strength > ORIENTED)));
        let mut angle_bins = [0; 4];
        for tuning in gradients.iter().filter(|tuning| tuning.strength > ORIENTED) {
            angle_bins[(tuning.angle / FRAC_PI_4).round() as usize % 4] += 1;
        }
        let mut strengths: Vec<_> = spectra.iter().map(|tuning| tuning.strength).collect();
        strengths.sort_by(f64::total_cmp);
        let middle = [strengths.len().checked_sub(1)? / 2, strengths.len() / 2];
        let differences = spectra.chunks(units).flat_map(|column| {
            neighbours(map).map(|(a, b)| column[a].difference(column[b]).to_degrees())
        });
        Some(FieldMeasures {
            fields: columns * units,
            orientation_index: mean(gradients.iter().map(|tuning| tuning.strength))?,
            oriented_share: share(&gradients)?,
            angle_bins,
            contrast: mean(each().map(|image| image.std(0.0)))?,
            order_ratio: mean(images.outer_iter().filter_map(|column| order_ratio(column, map))),
            median_selectivity: mean(middle.map(|at| strengths[at]))?,
            selective_share: share(&spectra)?,
            neighbour_difference: mean(differences),
        })
    }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;
    use ndarray::{Array3, Array4, array};

    use super::*;

    #[test]
    fn gratings_that_turn_along_a_map_are_oriented_and_orderly() {
        let images = Array4::from_shape_fn((1, 12, 16, 16), |(_, unit, row, column)| {
            let (sin, cos) = (unit as f64 * PI / 12.0).sin_cos();
            (cos * (column as f64 - 7.5) + sin * (row as f64 - 7.5)).sin()
        });
        let measures = FieldMeasures::of(images.view(), (1, 12).into()).unwrap();
        assert!((measures.orientation_index - 1.0).abs() < 1e-9);
        // From NumPy's FFT.
        assert!((measures.median_selectivity - 0.843941).abs() < 1e-6, "{measures:?}");
        assert_eq!((measures.angle_bins, measures.oriented_share), ([3; 4], 1.0));
        assert!((measures.neighbour_difference.unwrap() - 15.0).abs() < 0.1, "{measures:?}");
        let image = images.slice(ndarray::s![0, 2, .., ..]);
        for tuning in [orientation_index(image), Spectrum::new((16, 16)).selectivity(image)] {
            assert!((tuning.angle.to_degrees() - 30.0).abs() < 2.0, "{tuning:?}");
        }
    }

    #[test]
    fn noise_has_no_orientation_or_order_and_a_flat_image_no_nan() {
        let mut random = Key::new(1).stream();
        let noise = Array4::from_shape_simple_fn((1, 256, 16, 16), || random.draw().uniform());
        let measures = FieldMeasures::of(noise.view(), 16.into()).unwrap();
        assert!((measures.median_selectivity - 0.08).abs() < 0.02, "{measures:?}");
        assert!((measures.neighbour_difference.unwrap() - 45.0).abs() < 4.0);
        assert!((measures.order_ratio.unwrap() - 1.0).abs() < 0.02);
        let flat = FieldMeasures::of(Array4::from_elem((1, 2, 7, 7), 0.1).view(), (1, 2).into());
        let FieldMeasures { orientation_index, median_selectivity, order_ratio, .. } =
            flat.unwrap();
        assert_eq!((orientation_index, median_selectivity, order_ratio), (0.0, 0.0, None));
    }

    #[test]
    fn small_cases_match_arithmetic_by_hand() {
        // The blocks have gradients (2, 0) and (−1, 1), so the sums are (4, −2) and 6.
        let index = orientation_index(array![[0.0, 1.0, 0.0], [0.0, 1.0, 1.0]].view());
        assert!((index.strength - 20f64.sqrt() / 6.0).abs() < 1e-12);
        let ramp = Array3::from_shape_fn((3, 1, 1), |(unit, ..)| unit as f64);
        assert_eq!(order_ratio(ramp.view(), (1, 3).into()), Some(0.75));
    }
}
