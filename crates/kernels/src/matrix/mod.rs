//! Products of a row-major matrix with vectors.

mod batched;

use std::iter::zip;

pub use batched::{rows_added, rows_dotted};
use fearless_simd::{f64x4, prelude::*};

use crate::{Width, vector, vectorized};

/// Rows taken together, so that each load of a vector serves several.
const TILE: usize = 4;

/// `sums += Σ weights[i] · row i`, for rows of `width`.
#[inline(always)]
pub fn add_rows(width: impl Width, matrix: &[f64], weights: &[f64], sums: &mut [f64]) {
    let sums = &mut sums[..width.get()];
    let matrix = &matrix[..weights.len() * width.get()];
    for (row, &weight) in zip(matrix.chunks_exact(width.get()), weights) {
        vector::add_scaled(sums, weight, row);
    }
}

/// Both products in one pass over the matrix: [`add_rows`], and `dots[i] = row i · vector`.
#[inline(always)]
pub fn add_rows_and_dot(
    width: impl Width,
    matrix: &[f64],
    (weights, sums): (&[f64], &mut [f64]),
    (vector, dots): (&[f64], &mut [f64]),
) {
    let width = width.get();
    let (vector, sums) = (&vector[..width], &mut sums[..width]);
    let (matrix, dots) = (&matrix[..weights.len() * width], &mut dots[..weights.len()]);
    if width > 4 {
        return wide(matrix, weights, sums, vector, dots);
    }
    row_by_row(matrix, weights, sums, vector, dots);
}

#[inline(always)]
fn row_by_row(matrix: &[f64], weights: &[f64], sums: &mut [f64], vector: &[f64], dots: &mut [f64]) {
    for (row, (&weight, dot)) in zip(matrix.chunks_exact(vector.len()), zip(weights, dots)) {
        *dot = vector::dot(row, vector);
        vector::add_scaled(sums, weight, row);
    }
}

fn wide(matrix: &[f64], weights: &[f64], sums: &mut [f64], vector: &[f64], dots: &mut [f64]) {
    vectorized!(simd => tiled(simd, matrix, weights, sums, vector, dots));
}

#[inline(always)]
fn tiled<S: Simd>(
    simd: S,
    matrix: &[f64],
    weights: &[f64],
    sums: &mut [f64],
    vector: &[f64],
    dots: &mut [f64],
) {
    let (width, tiled) = (vector.len(), weights.len() / TILE * TILE);
    for top in (0..tiled).step_by(TILE) {
        let rows: [&[f64]; TILE] =
            std::array::from_fn(|row| &matrix[(top + row) * width..][..width]);
        let weights: [f64; TILE] = std::array::from_fn(|row| weights[top + row]);
        let mut totals = [f64x4::splat(simd, 0.0); TILE];
        let lanes = rows.map(|row| &row.as_chunks::<4>().0[..width / 4]);
        let pairs = zip(vector.as_chunks::<4>().0, sums.as_chunks_mut::<4>().0);
        for (at, (vector, sum)) in pairs.enumerate() {
            let vector = f64x4::load_array_ref(simd, vector);
            let mut running = f64x4::load_array_ref(simd, sum);
            for row in 0..TILE {
                let entries = f64x4::load_array_ref(simd, &lanes[row][at]);
                totals[row] = entries.mul_add(vector, totals[row]);
                running = entries.mul_add(weights[row], running);
            }
            running.store_array(sum);
        }
        let rest = width / 4 * 4;
        for row in 0..TILE {
            dots[top + row] =
                totals[row].reduce_sum() + vector::dot(&rows[row][rest..], &vector[rest..]);
            vector::add_scaled(&mut sums[rest..], weights[row], &rows[row][rest..]);
        }
    }
    row_by_row(&matrix[tiled * width..], &weights[tiled..], sums, vector, &mut dots[tiled..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    #[test]
    fn both_products_match_their_definitions_at_every_shape() {
        let draw =
            |seed, count| (0..count).map(|i| Key::new(seed).with(i as u64).uniform()).collect();
        for (height, width) in (1..12).flat_map(|height| (1..14).map(move |width| (height, width)))
        {
            let [matrix, weights, vector]: [Vec<f64>; 3] =
                [draw(1, height * width), draw(2, height), draw(3, width)];
            let (mut sums, mut dots) = (vec![0.0; width], vec![0.0; height]);
            add_rows_and_dot(width, &matrix, (&weights, &mut sums), (&vector, &mut dots));
            for (x, sum) in sums.iter().enumerate() {
                let expected: f64 = (0..height).map(|u| weights[u] * matrix[u * width + x]).sum();
                assert!((sum - expected).abs() < 1e-13);
            }
            for (u, dot) in dots.iter().enumerate() {
                let expected: f64 = (0..width).map(|x| vector[x] * matrix[u * width + x]).sum();
                assert!((dot - expected).abs() < 1e-13);
            }
        }
    }
}
