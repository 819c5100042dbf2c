//! One matrix with many vectors, which may lie anywhere in memory.

use std::iter::zip;

use fearless_simd::{f64x4, prelude::*};

use super::TILE;
use crate::{vector, vectorized};

/// Writes row `i` of `products` as Σ `weights(i)[j]` · row `j` of `matrix`.
///
/// A row's bits do not depend on how many others there are.
pub fn rows_added<'a>(
    matrix: &[f64],
    width: usize,
    weights: impl Fn(usize) -> &'a [f64],
    products: &mut [f64],
) {
    vectorized!(simd => {
        // A strip of the matrix stays in the nearest cache while every vector passes over it.
        let mut left = 0;
        while left + 12 <= width {
            add_strip::<_, 3>(simd, (matrix, width), left, &weights, products);
            left += 12;
        }
        while left + 4 <= width {
            add_strip::<_, 1>(simd, (matrix, width), left, &weights, products);
            left += 4;
        }
        for (index, product) in products.chunks_exact_mut(width).enumerate().filter(|_| left < width) {
            product[left..].fill(0.0);
            for (row, &weight) in zip(matrix.chunks_exact(width), weights(index)) {
                vector::add_scaled(&mut product[left..], weight, &row[left..]);
            }
        }
    });
}

#[inline(always)]
fn add_strip<'a, S: Simd, const WIDE: usize>(
    simd: S,
    (matrix, width): (&[f64], usize),
    left: usize,
    weights: &impl Fn(usize) -> &'a [f64],
    products: &mut [f64],
) {
    let (count, height) = (products.len() / width, matrix.len() / width);
    let tiled = count / TILE * TILE;
    for top in (0..tiled).step_by(TILE) {
        let weights = [0, 1, 2, 3].map(|row| weights(top + row));
        add_tile::<S, TILE, WIDE>(
            simd,
            (matrix, width, height),
            left,
            weights,
            &mut products[top * width..],
        );
    }
    for top in tiled..count {
        add_tile::<S, 1, WIDE>(
            simd,
            (matrix, width, height),
            left,
            [weights(top)],
            &mut products[top * width..],
        );
    }
}

#[inline(always)]
fn add_tile<S: Simd, const TALL: usize, const WIDE: usize>(
    simd: S,
    (matrix, width, height): (&[f64], usize, usize),
    left: usize,
    mut weights: [&[f64]; TALL],
    products: &mut [f64],
) {
    weights.iter_mut().for_each(|weights| *weights = &weights[..height]);
    let mut sums = [[f64x4::splat(simd, 0.0); WIDE]; TALL];
    for row in 0..height {
        let entries = matrix[row * width + left..][..4 * WIDE].as_chunks::<4>().0;
        for tall in 0..TALL {
            for wide in 0..WIDE {
                sums[tall][wide] = f64x4::load_array_ref(simd, &entries[wide])
                    .mul_add(weights[tall][row], sums[tall][wide]);
            }
        }
    }
    for tall in 0..TALL {
        for wide in 0..WIDE {
            sums[tall][wide].store_slice(&mut products[tall * width + left + 4 * wide..][..4]);
        }
    }
}

/// Writes row `i` of `products` as the dot product of each row of `matrix` with `vector(i)`.
///
/// A row's bits do not depend on how many others there are.
pub fn rows_dotted<'a>(
    matrix: &[f64],
    width: usize,
    vector: impl Fn(usize) -> &'a [f64],
    products: &mut [f64],
) {
    let height = matrix.len() / width;
    let (count, tiled) = (products.len() / height, products.len() / height / TILE * TILE);
    vectorized!(simd => {
        for top in (0..tiled).step_by(TILE) {
            dot_rows(simd, (matrix, width, height), [0, 1, 2, 3].map(|row| vector(top + row)), &mut products[top * height..]);
        }
        for top in tiled..count {
            dot_rows(simd, (matrix, width, height), [vector(top)], &mut products[top * height..]);
        }
    });
}

#[inline(always)]
fn dot_rows<S: Simd, const TALL: usize>(
    simd: S,
    (matrix, width, height): (&[f64], usize, usize),
    vectors: [&[f64]; TALL],
    products: &mut [f64],
) {
    let tiled = height / 3 * 3;
    for first in (0..tiled).step_by(3) {
        dot_tile::<S, TALL, 3>(
            simd,
            (&matrix[first * width..], width, height),
            vectors,
            &mut products[first..],
        );
    }
    for first in tiled..height {
        dot_tile::<S, TALL, 1>(
            simd,
            (&matrix[first * width..], width, height),
            vectors,
            &mut products[first..],
        );
    }
}

#[inline(always)]
fn dot_tile<S: Simd, const TALL: usize, const ROWS: usize>(
    simd: S,
    (matrix, width, height): (&[f64], usize, usize),
    vectors: [&[f64]; TALL],
    products: &mut [f64],
) {
    let (mut rows, mut lanes) = ([&[][..]; ROWS], [&[][..]; TALL]);
    for row in 0..ROWS {
        rows[row] = &matrix[row * width..].as_chunks::<4>().0[..width / 4];
    }
    for tall in 0..TALL {
        lanes[tall] = &vectors[tall].as_chunks::<4>().0[..width / 4];
    }
    let mut sums = [[f64x4::splat(simd, 0.0); ROWS]; TALL];
    for at in 0..width / 4 {
        for tall in 0..TALL {
            let vector = f64x4::load_array_ref(simd, &lanes[tall][at]);
            for row in 0..ROWS {
                sums[tall][row] =
                    f64x4::load_array_ref(simd, &rows[row][at]).mul_add(vector, sums[tall][row]);
            }
        }
    }
    for tall in 0..TALL {
        for row in 0..ROWS {
            products[tall * height + row] = sums[tall][row].reduce_sum();
        }
    }
    for at in width / 4 * 4..width {
        for tall in 0..TALL {
            for row in 0..ROWS {
                products[tall * height + row] += matrix[row * width + at] * vectors[tall][at];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Key, matrix::add_rows_and_dot};

    #[test]
    fn products_of_many_vectors_equal_those_of_one_at_a_time() {
        for (height, width, count) in [(1, 1, 1), (5, 17, 6), (17, 5, 4), (33, 31, 9), (8, 24, 3)] {
            let numbers: Vec<f64> = (0..1100).map(|i| Key::new(i).uniform()).collect();
            let (matrix, vector) =
                (&numbers[..height * width], |index: usize| &numbers[7 * index..]);
            let (mut added, mut dotted) = (vec![9.0; count * width], vec![9.0; count * height]);
            rows_added(matrix, width, vector, &mut added);
            rows_dotted(matrix, width, vector, &mut dotted);
            for index in 0..count {
                let (mut sums, mut dots) = (vec![0.0; width], vec![0.0; height]);
                add_rows_and_dot(
                    width,
                    matrix,
                    (&vector(index)[..height], &mut sums),
                    (vector(index), &mut dots),
                );
                let (added, dotted) =
                    (&added[index * width..][..width], &dotted[index * height..][..height]);
                assert!(
                    vector::largest_gap(added, &sums) < 1e-13
                        && vector::largest_gap(dotted, &dots) < 1e-13
                );
                rows_added(matrix, width, |_| vector(index), &mut sums);
                rows_dotted(matrix, width, |_| vector(index), &mut dots);
                assert_eq!((added, dotted), (&sums[..], &dots[..]));
            }
        }
    }
}
