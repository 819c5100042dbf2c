//! A [linear sum](super::linear_sum) whose tables are shared, as two matrix products per table.
//!
//! The predictions need only the inboxes, so they are made before the columns of a batch fire. The
//! messages to the parents need each column's `o`, so they are made after.

use isocortex_core::actor::Batch;
use isocortex_kernels::{matrix, vector};

use super::{Family, SumProduct, linear_sum};

/// With fewer states, a table is too small to gain.
pub const NARROWEST: usize = 16;
/// Enough columns that each strip of a table is fetched once for many.
pub const LEAST_BATCH: usize = 48;

/// Working space for one batch of a block whose columns all have `states` states.
#[derive(Default)]
pub struct SharedSum {
    states: usize,
    first: usize,
    /// Each column's `p` before it fires, and its `o` after.
    exchange: Vec<f64>,
    /// The batch's connections to parents, by table.
    uses: Vec<Use>,
    products: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Use {
    /// The address of the table, which tells it from the others.
    table: usize,
    column: usize,
    owner: usize,
    parent: usize,
    /// Where the message to that parent starts in the column's outbox.
    start: usize,
}

impl SharedSum {
    pub fn new(states: usize) -> Self {
        SharedSum { states, ..Self::default() }
    }

    #[inline(always)]
    fn place(&self, column: usize) -> std::ops::Range<usize> {
        (column - self.first) * self.states..(column - self.first + 1) * self.states
    }

    /// Gives a firing column its `p`, and takes its `o`.
    #[inline(always)]
    pub fn trade(&mut self, column: usize, o: &[f64], p: &mut [f64]) {
        let place = self.place(column);
        p.copy_from_slice(&self.exchange[place.clone()]);
        self.exchange[place].copy_from_slice(o);
    }
}

impl SumProduct {
    /// k = Wᵀ b and p = Σ k, for the whole batch.
    pub(super) fn predict(&mut self, batch: &Batch) {
        let Some(shared) = &mut self.shared_sum else { return };
        let n = shared.states;
        shared.first = batch.columns.start;
        shared.uses.clear();
        for column in batch.columns.clone() {
            let Family::LinearSum { owner, .. } = self.columns[column].family else { continue };
            let (owner, mut start) = (owner as usize, 0);
            for parent in 0..self.columns[column].parents as usize {
                let table = self.parent_tables.get(owner, parent).as_ptr().addr();
                shared.uses.push(Use { table, column, owner, parent, start });
                start += batch.inbox(column).get(parent).len();
            }
        }
        shared.uses.sort_unstable_by_key(|used| (used.table, used.column, used.parent));
        shared.exchange.clear();
        shared.exchange.resize(batch.columns.len() * n, 0.0);
        for uses in shared.uses.chunk_by(|a, b| a.table == b.table) {
            let down = |index: usize| batch.inbox(uses[index].column).get(uses[index].parent);
            let table = &self.parent_tables.get(uses[0].owner, uses[0].parent)[..down(0).len() * n];
            shared.products.resize(uses.len() * n, 0.0);
            matrix::rows_added(table, n, down, &mut shared.products);
            for (used, k) in std::iter::zip(uses, shared.products.chunks_exact(n)) {
                let place = shared.place(used.column);
                vector::add_scaled(&mut shared.exchange[place], 1.0, k);
            }
        }
    }

    /// l = z + W o, for the whole batch.
    pub(super) fn answer_parents(&mut self, batch: &mut Batch) {
        let Some(shared) = &mut self.shared_sum else { return };
        let (n, mut products) = (shared.states, std::mem::take(&mut shared.products));
        for uses in shared.uses.chunk_by(|a, b| a.table == b.table) {
            let rows = batch.inbox(uses[0].column).get(uses[0].parent).len();
            let table = &self.parent_tables.get(uses[0].owner, uses[0].parent)[..rows * n];
            products.resize(uses.len() * rows, 0.0);
            matrix::rows_dotted(
                table,
                n,
                |index| &shared.exchange[shared.place(uses[index].column)],
                &mut products,
            );
            for (used, likelihood) in std::iter::zip(uses, products.chunks_exact(rows)) {
                batch.outputs(used.column..used.column + 1)[used.start..][..rows]
                    .copy_from_slice(likelihood);
            }
        }
        shared.products = products;
        isocortex_kernels::vectorized!(_simd => for index in batch.columns.clone() {
            let column = &self.columns[index];
            if let Family::LinearSum { keeps_own, .. } = column.family {
                let parents = batch.inbox(index).slice(0..column.parents as usize);
                let up = &mut batch.outputs(index..index + 1)[..column.upward as usize];
                linear_sum::add_other_parents(keeps_own, parents, up, &mut self.scratch);
            }
        });
    }
}
