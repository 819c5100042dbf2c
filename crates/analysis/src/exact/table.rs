//! Tables over some variables, and the walk over a clique that multiplies and sums them.

use std::iter::zip;

use isocortex_kernels::vector;

use super::arithmetic::Arithmetic;

/// The most entries of a clique that are worked on at a time, unless one variable has more states.
const BLOCK: usize = 512;

/// Weights over variables in increasing order, the last varying fastest.
#[derive(Default)]
pub struct Table {
    pub scope: Vec<usize>,
    pub values: Vec<f64>,
}

impl Table {
    /// The entry where each variable `v` is in the state `choices[v]`.
    pub fn at(&self, states: &[usize], choices: &[usize]) -> f64 {
        self.values[self.scope.iter().fold(0, |at, &v| at * states[v] + choices[v])]
    }
}

/// Every sum of one offset from each axis, with the last axis varying fastest.
pub fn offsets(axes: impl DoubleEndedIterator<Item = impl Iterator<Item = usize>>) -> Vec<u32> {
    let mut sums = vec![0];
    for mut axis in axes.rev() {
        let (first, length) = (axis.next().unwrap_or(0) as u32, sums.len());
        for offset in axis {
            sums.extend_from_within(..length);
            let start = sums.len() - length;
            sums[start..].iter_mut().for_each(|sum| *sum += offset as u32);
        }
        sums[..length].iter_mut().for_each(|sum| *sum += first);
    }
    sums
}

/// How the entries of a block line up with those of a table.
enum Pattern {
    /// The table has none of the block's variables.
    Constant,
    /// It has all of them.
    Same,
    /// It has the last few, so that this many of its entries repeat.
    Repeating(usize),
    /// It has the first few, so that each of its entries meets this many.
    Stretched(usize),
    Scattered(Vec<u32>),
}

/// Where one table stands in a [`Walk`].
struct Cursor {
    start: usize,
    /// By outer variable.
    strides: Vec<usize>,
    pattern: Pattern,
}

/// A pass over the entries of a clique, a block at a time, with a cursor in each of some tables.
pub struct Walk {
    /// The number of states of each outer variable, and its present state.
    outer: Vec<(usize, usize)>,
    cursors: Vec<Cursor>,
    pub block: Vec<f64>,
}

impl Walk {
    /// A walk over `clique`, in tables with these scopes.
    pub fn new<'a>(
        clique: &[usize],
        states: &[usize],
        scopes: impl Iterator<Item = &'a [usize]>,
    ) -> Self {
        let (mut split, mut length) = (clique.len(), 1);
        while split > 0 && (length == 1 || length * states[clique[split - 1]] <= BLOCK) {
            split -= 1;
            length *= states[clique[split]];
        }
        let inner = &clique[split..];
        let cursor = |scope: &[usize]| {
            let (mut strides, mut stride) = (vec![0; clique.len()], 1);
            let (mut own, mut size) = (scope.iter().rev().peekable(), 1);
            for (place, variable) in clique.iter().enumerate().rev() {
                if own.next_if_eq(&variable).is_some() {
                    strides[place] = stride;
                    stride *= states[*variable];
                    size = if place >= split { stride } else { size };
                }
            }
            let shared = &scope[scope.partition_point(|v| !inner.contains(v))..];
            let pattern = match size {
                1 => Pattern::Constant,
                _ if size == length => Pattern::Same,
                8.. if inner.ends_with(shared) => Pattern::Repeating(size),
                _ if length / size >= 8 && inner.starts_with(shared) => {
                    Pattern::Stretched(length / size)
                }
                _ => Pattern::Scattered(offsets(
                    zip(inner, &strides[split..])
                        .map(|(&v, stride)| (0..states[v]).map(move |state| state * stride)),
                )),
            };
            strides.truncate(split);
            Cursor { start: 0, strides, pattern }
        };
        let outer = clique[..split].iter().map(|&variable| (states[variable], 0)).collect();
        Walk { outer, cursors: scopes.map(cursor).collect(), block: vec![0.0; length] }
    }

    /// Moves to the next block, unless this was the last.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        for (place, (count, state)) in self.outer.iter_mut().enumerate().rev() {
            *state += 1;
            if state < count {
                self.cursors.iter_mut().for_each(|cursor| cursor.start += cursor.strides[place]);
                return true;
            }
            *state = 0;
            for cursor in &mut self.cursors {
                cursor.start -= cursor.strides[place] * (*count - 1);
            }
        }
        false
    }

    /// Makes the block the product of the tables of the first cursors. Returns false, and may leave
    /// the block unfinished, if it is plainly all zero.
    #[inline(always)]
    pub fn multiply<A: Arithmetic>(&mut self, tables: &[&[f64]]) -> bool {
        let tables = || zip(&self.cursors, tables);
        let constant = tables().filter(|(cursor, _)| matches!(cursor.pattern, Pattern::Constant));
        let scale =
            constant.fold(A::ONE, |all, (cursor, table)| A::times(all, table[cursor.start]));
        if scale == A::ZERO {
            return false;
        }
        let block = &mut self.block[..];
        block.fill(scale);
        for (cursor, table) in tables() {
            let table = &table[cursor.start..];
            let times = |(entry, &factor): (&mut f64, &f64)| *entry = A::times(*entry, factor);
            match &cursor.pattern {
                Pattern::Constant => {}
                Pattern::Same => zip(&mut *block, table).for_each(times),
                Pattern::Repeating(size) => {
                    block.chunks_exact_mut(*size).for_each(|run| zip(run, table).for_each(times));
                }
                Pattern::Stretched(size) => {
                    for (run, factor) in zip(block.chunks_exact_mut(*size), table) {
                        run.iter_mut().for_each(|entry| times((entry, factor)));
                    }
                }
                Pattern::Scattered(places) => {
                    zip(&mut *block, places.iter().map(|&at| &table[at as usize])).for_each(times);
                }
            }
        }
        true
    }

    /// Adds the block into the table of the cursor at `index`.
    #[inline(always)]
    pub fn add_into<A: Arithmetic>(&self, index: usize, table: &mut [f64]) {
        let Cursor { start, pattern, .. } = &self.cursors[index];
        let (table, block) = (&mut table[*start..], &self.block[..]);
        let plus = |(sum, &term): (&mut f64, &f64)| *sum = A::plus(*sum, term);
        match pattern {
            Pattern::Constant => plus((&mut table[0], &A::total(block))),
            Pattern::Same => zip(table, block).for_each(plus),
            Pattern::Repeating(size) => {
                block.chunks_exact(*size).for_each(|run| zip(&mut *table, run).for_each(plus));
            }
            Pattern::Stretched(size) => {
                for (sum, run) in zip(table, block.chunks_exact(*size)) {
                    plus((sum, &A::total(run)));
                }
            }
            Pattern::Scattered(places) => {
                zip(places, block).for_each(|(&at, term)| plus((&mut table[at as usize], term)));
            }
        }
    }
}

/// The least entry that is not zero.
#[inline(always)]
pub fn least_positive(values: &[f64]) -> f64 {
    let positive = |value, _| if value > 0.0 { value } else { f64::INFINITY };
    vector::fold(values, values, positive, f64::INFINITY, vector::smaller)
}
