//! The small matrix that Arnoldi's method leaves: zero below its first subdiagonal.

use std::iter::zip;

use ndarray::{Array1, Array2, s};
use num_complex::Complex64 as Complex;

/// QR steps per eigenvalue. Three or four are the rule.
const MOST_STEPS: usize = 200;

/// Its subdiagonal has no zero.
pub struct Hessenberg(Array2<Complex>);

fn unit(vector: Array1<Complex>) -> Array1<Complex> {
    let length = vector.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
    vector / length.max(f64::MIN_POSITIVE)
}

impl Hessenberg {
    /// The square matrix whose columns start with these entries.
    pub fn new(columns: &[Vec<f64>]) -> Self {
        let entry = |(row, column): (usize, usize)| columns[column].get(row).map_or(0.0, |e| *e);
        Hessenberg(Array2::from_shape_fn((columns.len(), columns.len()), |at| entry(at).into()))
    }

    /// All eigenvalues, by the shifted QR algorithm.
    pub fn eigenvalues(&self) -> Vec<Complex> {
        let mut h = self.0.clone();
        let negligible = f64::EPSILON * h.iter().map(|entry| entry.norm()).fold(0.0, f64::max);
        for last in (1..h.nrows()).rev() {
            for step in 1..=MOST_STEPS {
                let below = h[(last, last - 1)];
                if below.norm() <= negligible {
                    break;
                }
                // Wilkinson's shift, and now and then another, to break a symmetry.
                let (corner, product) = (h[(last, last)], below * h[(last - 1, last)]);
                let half = (h[(last - 1, last - 1)] - corner) / 2.0;
                let root = (half * half + product).sqrt();
                let root = if (half + root).norm() < (half - root).norm() { root } else { -root };
                let jolt = if step % 10 == 0 { below * Complex::new(0.7, 0.4) } else { 0.0.into() };
                qr_step(&mut h, last + 1, corner + half + root + jolt);
            }
        }
        h.diag().to_vec()
    }

    /// The unit eigenvector of an eigenvalue, solved from the last row up.
    pub fn eigenvector(&self, value: Complex) -> Array1<Complex> {
        let size = self.0.nrows();
        let mut vector = Array1::zeros(size);
        vector[size - 1] = Complex::ONE;
        for row in (1..size).rev() {
            let sum: Complex = zip(self.0.row(row), &vector).map(|(h, v)| h * v).sum();
            vector[row - 1] = (value * vector[row] - sum) / self.0[(row, row - 1)];
            vector = unit(vector);
        }
        vector
    }

    /// The first unit vector without its parts along these eigenvalues, which come in conjugates.
    pub fn filter<'a>(&self, unwanted: impl Iterator<Item = &'a Complex>) -> Vec<f64> {
        let mut vector = Array1::zeros(self.0.nrows());
        vector[0] = Complex::ONE;
        for &value in unwanted {
            let image = self.0.rows().into_iter().map(|row| zip(row, &vector).map(|(h, v)| h * v));
            vector = unit(
                zip(image, &vector).map(|(row, v)| row.sum::<Complex>() - value * v).collect(),
            );
        }
        vector.iter().map(|entry| entry.re).collect()
    }
}

/// Replaces the leading `size` rows and columns, QR + shift, with RQ + shift.
fn qr_step(h: &mut Array2<Complex>, size: usize, shift: Complex) {
    let mut h = h.slice_mut(s![..size, ..size]);
    h.diag_mut().map_inplace(|entry| *entry -= shift);
    let mut rotations = Vec::with_capacity(size);
    for row in 0..size - 1 {
        let (a, b) = (h[(row, row)], h[(row + 1, row)]);
        let length = (a.norm_sqr() + b.norm_sqr()).sqrt();
        let (c, s) = if length > 0.0 { (a / length, b / length) } else { (Complex::ONE, b) };
        for column in row..size {
            let (x, y) = (h[(row, column)], h[(row + 1, column)]);
            (h[(row, column)], h[(row + 1, column)]) = (c.conj() * x + s.conj() * y, c * y - s * x);
        }
        rotations.push((c, s));
    }
    for (column, (c, s)) in rotations.into_iter().enumerate() {
        for row in 0..column + 2 {
            let (x, y) = (h[(row, column)], h[(row, column + 1)]);
            (h[(row, column)], h[(row, column + 1)]) = (x * c + y * s, y * c.conj() - x * s.conj());
        }
    }
    h.diag_mut().map_inplace(|entry| *entry += shift);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cyclic_shift_has_the_roots_of_unity() {
        let column = |index| (0..7).map(|row| f64::from(row == (index + 1) % 7)).collect();
        let values = Hessenberg::new(&(0..7).map(column).collect::<Vec<_>>()).eigenvalues();
        assert!(values.iter().all(|value| (value.powu(7) - 1.0).norm() < 1e-12), "{values:?}");
        assert!(values.iter().sum::<Complex>().norm() < 1e-12);
    }
}
