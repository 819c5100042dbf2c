//! One matrix with many vectors, which may lie anywhere in memory.

use std::iter::zip;

use fearless_simd::{f64x4, f64x8, prelude::*};

use super::TILE;
use crate::vectorized;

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
        let left = add_strips(simd, (matrix, width), &weights, products);
        for (index, product) in products.chunks_exact_mut(width).enumerate().filter(|_| left < width) {
            for (at, product) in zip(left.., &mut product[left..]) {
                let terms = zip(weights(index), matrix.chunks_exact(width));
                *product = terms.fold(0.0, |sum, (weight, row)| sum + weight * row[at]);
            }
        }
    });
}

/// A strip of the matrix stays in the nearest cache while every vector passes over it. Returns where
/// the strips end, which is the same on every processor.
#[inline(always)]
fn add_strips<'a, S: Simd>(
    simd: S,
    matrix: (&[f64], usize),
    weights: &impl Fn(usize) -> &'a [f64],
    products: &mut [f64],
) -> usize {
    let (mut left, end) = (0, matrix.1 / 4 * 4);
    while left + 24 <= end && S::f64s::LEN == 8 {
        left = add_strip::<S, f64x8<S>, 3>(simd, matrix, left, weights, products);
    }
    while left + 12 <= end {
        left = add_strip::<S, f64x4<S>, 3>(simd, matrix, left, weights, products);
    }
    while left < end {
        left = add_strip::<S, f64x4<S>, 1>(simd, matrix, left, weights, products);
    }
    left
}

/// Returns where the strip ends.
#[inline(always)]
fn add_strip<'a, S: Simd, V: SimdFloat<S, Element = f64>, const WIDE: usize>(
    simd: S,
    (matrix, width): (&[f64], usize),
    left: usize,
    weights: &impl Fn(usize) -> &'a [f64],
    products: &mut [f64],
) -> usize {
    let (count, height) = (products.len() / width, matrix.len() / width);
    let tiled = count / TILE * TILE;
    for top in (0..tiled).step_by(TILE) {
        let weights = [0, 1, 2, 3].map(|row| weights(top + row));
        add_tile::<S, V, TILE, WIDE>(
            simd,
            (matrix, width, height),
            left,
            weights,
            &mut products[top * width..],
        );
    }
    for top in tiled..count {
        add_tile::<S, V, 1, WIDE>(
            simd,
            (matrix, width, height),
            left,
            [weights(top)],
            &mut products[top * width..],
        );
    }
    left + WIDE * V::LEN
}

#[inline(always)]
fn add_tile<S: Simd, V: SimdFloat<S, Element = f64>, const TALL: usize, const WIDE: usize>(
    simd: S,
    (matrix, width, height): (&[f64], usize, usize),
    left: usize,
    mut weights: [&[f64]; TALL],
    products: &mut [f64],
) {
    weights.iter_mut().for_each(|weights| *weights = &weights[..height]);
    let mut sums = [[V::splat(simd, 0.0); WIDE]; TALL];
    for row in 0..height {
        let entries = &matrix[row * width + left..][..V::LEN * WIDE];
        for tall in 0..TALL {
            for wide in 0..WIDE {
                sums[tall][wide] = V::from_slice(simd, &entries[V::LEN * wide..][..V::LEN])
                    .mul_add(weights[tall][row], sums[tall][wide]);
            }
        }
    }
    for (tall, sums) in sums.iter().enumerate() {
        for (wide, sum) in sums.iter().enumerate() {
            let start = tall * width + left + V::LEN * wide;
            sum.store_slice(&mut products[start..start + V::LEN]);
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
            let vectors = [0, 1, 2, 3].map(|row| vector(top + row));
            dot_rows(simd, (matrix, width, height), vectors, &mut products[top * height..]);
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
    let (mut first, from) = (0, |first: usize| (&matrix[first * width..], width, height));
    while first + 5 <= height && S::f64s::LEN == 8 && TALL == TILE {
        dot_tile::<S, f64x8<S>, TALL, 5>(simd, from(first), vectors, &mut products[first..]);
        first += 5;
    }
    while first + 3 <= height {
        dot_tile::<S, f64x4<S>, TALL, 3>(simd, from(first), vectors, &mut products[first..]);
        first += 3;
    }
    for first in first..height {
        dot_tile::<S, f64x4<S>, TALL, 1>(simd, from(first), vectors, &mut products[first..]);
    }
}

/// Each sum runs in four lanes on every processor, so a register of eight serves two vectors.
#[inline(always)]
fn dot_tile<S: Simd, V: SimdFloat<S, Element = f64>, const TALL: usize, const ROWS: usize>(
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
    let (served, mut sums) = (V::LEN / 4, [[V::splat(simd, 0.0); ROWS]; TALL]);
    for at in 0..width / 4 {
        for set in 0..TALL / served {
            let vectors = V::from_fn(simd, |lane| lanes[served * set + lane / 4][at][lane % 4]);
            for row in 0..ROWS {
                let entries = V::from_fn(simd, |lane| rows[row][at][lane % 4]);
                sums[set][row] = entries.mul_add(vectors, sums[set][row]);
            }
        }
    }
    for tall in 0..TALL {
        for row in 0..ROWS {
            let own = &sums[tall / served][row].as_slice()[4 * (tall % served)..][..4];
            products[tall * height + row] = f64x4::from_slice(simd, own).reduce_sum();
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
    use crate::{Key, matrix::add_rows_and_dot, vector};

    #[test]
    fn products_of_many_vectors_equal_those_of_one_at_a_time() {
        for (height, width, count) in
            [(1, 1, 1), (5, 17, 6), (17, 5, 4), (33, 31, 9), (8, 24, 3), (13, 62, 5)]
        {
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
