//! The largest eigenvalues of a linear map that is known only by what it does to a vector.
//!
//! Power iteration alone fails just where it is needed: an oscillation has two eigenvalues of one
//! size. So this is Arnoldi's method, restarted with the unwanted Ritz values as shifts.

use std::iter::zip;

use isocortex_engine::Error;
use isocortex_kernels::{vector, vectorized};
use num_complex::Complex64 as Complex;

use super::hessenberg::Hessenberg;

/// The most vectors in the basis, and the most numbers that they may hold together.
const BASIS: (usize, usize) = (40, 1 << 27);
const RESTARTS: usize = 40;
/// An eigenpair is found when the map misses it by this share of the eigenvalue.
const PRECISION: f64 = 1e-6;
/// Eigenvalues whose sizes differ by less than this share are equally large.
const TIE: f64 = 1e-4;
/// What is left of a unit vector below this is the rounding of the map.
const NOISE: f64 = 1e-8;

/// Writes the image of its first argument into the second.
pub type Map<'a> = dyn FnMut(&[f64], &mut [f64]) -> Result<(), Error> + 'a;

#[derive(Default)]
pub struct Dominant {
    /// The largest eigenvalues. None if all are zero.
    pub values: Vec<Complex>,
    /// The squared size of each entry of the first one's eigenvector.
    pub mode: Vec<f64>,
    /// How far the map misses that eigenpair.
    pub residual: f64,
}

impl Dominant {
    pub fn radius(&self) -> f64 {
        self.values.iter().map(|value| value.norm()).fold(0.0, f64::max)
    }
}

/// Scales `vector` to length 1, and returns the length that it had.
fn normalize(vector: &mut [f64]) -> f64 {
    let length = vector::dot(vector, vector).sqrt();
    vector::scale(vector, 1.0 / length.max(f64::MIN_POSITIVE));
    length
}

/// Applies `map` to `vector` this many times, unless nothing is left of it sooner, as on a tree.
/// Arnoldi's method would make large eigenvalues out of the rounding in such a map.
pub fn survives(map: &mut Map, vector: &mut Vec<f64>, steps: usize) -> Result<bool, Error> {
    let mut image = vec![0.0; vector.len()];
    normalize(vector);
    for _ in 0..steps {
        map(vector, &mut image)?;
        std::mem::swap(vector, &mut image);
        if normalize(vector) < NOISE {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Of equally large eigenvalues, the one that turns fastest comes first if `swinging`, and else last.
pub fn dominant(map: &mut Map, mut start: Vec<f64>, swinging: bool) -> Result<Dominant, Error> {
    let size = (BASIS.1 / start.len()).clamp(8, BASIS.0);
    for restart in 0.. {
        let (basis, matrix, leftover) = arnoldi(map, start, size)?;
        let mut values = matrix.eigenvalues();
        values.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
        let largest = values[0].norm();
        let miss = |value: Complex| leftover * matrix.eigenvector(value)[basis.len() - 1].norm();
        let tied = values.iter().filter(|value| value.norm() >= largest * (1.0 - TIE));
        let residual = tied.clone().map(|&value| miss(value)).fold(f64::INFINITY, f64::min);
        if miss(values[0]) <= PRECISION * largest + NOISE || restart == RESTARTS {
            let found = |value: &&Complex| miss(**value) <= residual.max(TIE * largest);
            let mut values: Vec<_> = tied.filter(found).copied().collect();
            let sign = if swinging { 1.0 } else { -1.0 };
            values.sort_by(|a, b| (sign * a.re).total_cmp(&(sign * b.re)));
            let weights = matrix.eigenvector(values[0]);
            let real = combine(&basis, weights.iter().map(|weight| weight.re));
            let imaginary = combine(&basis, weights.iter().map(|weight| weight.im));
            let mode = zip(real, imaginary).map(|(re, im)| re * re + im * im).collect();
            return Ok(Dominant { values, mode, residual });
        }
        let kept = values[size / 3].norm() * (1.0 - TIE);
        let unwanted = values.iter().filter(|value| value.norm() < kept);
        start = combine(&basis, matrix.filter(unwanted).into_iter());
    }
    unreachable!("the last restart returns")
}

fn combine(basis: &[Vec<f64>], weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sum = vec![0.0; basis[0].len()];
    zip(basis, weights).for_each(|(vector, weight)| vector::add_scaled(&mut sum, weight, vector));
    sum
}

/// An orthonormal basis of `start` and its images, the map within it, and the length of what the
/// last image leaves outside.
fn arnoldi(
    map: &mut Map,
    mut next: Vec<f64>,
    size: usize,
) -> Result<(Vec<Vec<f64>>, Hessenberg, f64), Error> {
    let (mut basis, mut columns) = (Vec::new(), Vec::new());
    normalize(&mut next);
    loop {
        let mut image = vec![0.0; next.len()];
        map(&next, &mut image)?;
        basis.push(next);
        let mut column = vec![0.0; basis.len()];
        // Once leaves too much of the earlier vectors when the image is nearly in their span.
        vectorized!(_simd => for _ in 0..2 {
            for (entry, vector) in zip(&mut column, &basis) {
                let overlap = vector::dot(vector, &image);
                vector::add_scaled(&mut image, -overlap, vector);
                *entry += overlap;
            }
        });
        let leftover = normalize(&mut image);
        let exhausted = leftover <= NOISE * vector::dot(&column, &column).sqrt().max(1.0);
        column.push(leftover);
        columns.push(column);
        if exhausted || basis.len() == size {
            return Ok((basis, Hessenberg::new(&columns), if exhausted { 0.0 } else { leftover }));
        }
        next = image;
    }
}

#[cfg(test)]
mod tests {
    use isocortex_kernels::Key;

    use super::*;

    /// Rotations by one radian, each scaled by its own factor, the largest of which is `radius`.
    fn radius_of_rotations(count: usize, radius: f64) -> Dominant {
        let mut map = |from: &[f64], to: &mut [f64]| {
            for (index, (from, to)) in zip(from.chunks(2), to.chunks_mut(2)).enumerate() {
                let factor = Complex::from_polar(radius * (index + 1) as f64 / count as f64, 1.0);
                let image = factor * Complex::new(from[0], from[1]);
                to.copy_from_slice(&[image.re, image.im]);
            }
            Ok(())
        };
        let start = (0..2 * count).map(|index| Key::new(index as u64).uniform() - 0.5).collect();
        dominant(&mut map, start, true).unwrap()
    }

    #[test]
    fn a_complex_pair_is_found_among_close_neighbours() {
        for count in [1, 5, 300] {
            let found = radius_of_rotations(count, 1.7);
            assert!((found.radius() - 1.7).abs() < 1e-5, "{count}: {}", found.radius());
            assert!((found.values[0].arg().abs() - 1.0).abs() < 1e-5);
            assert!(found.mode[2 * count - 2..].iter().sum::<f64>() > 0.999);
        }
    }
}
