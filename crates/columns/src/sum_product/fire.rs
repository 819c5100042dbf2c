//! One firing of a random variable.

use std::iter::{once, zip};

use isocortex_core::actor::{Activity, Batch, Inbox};
use isocortex_kernels::{
    Fixed, Width,
    vector::{self, FLOOR},
    vectorized,
};

use super::{Family, SumProduct, full_table, linear_sum, noisy_or, product};

impl SumProduct {
    #[inline]
    pub(super) fn fire_batch(&mut self, batch: &mut Batch) {
        self.predict(batch);
        let mut index = batch.columns.start;
        while index < batch.columns.end {
            index = match self.columns[index].states {
                2 => self.fire_run(Fixed::<2>, index, batch),
                3 => self.fire_run(Fixed::<3>, index, batch),
                4 => self.fire_run(Fixed::<4>, index, batch),
                states => self.fire_run(states as usize, index, batch),
            };
        }
        self.answer_parents(batch);
    }

    /// Fires columns from `index` on while they have `width` states. Returns where it stopped.
    #[inline(never)]
    fn fire_run(&mut self, width: impl Width, mut index: usize, batch: &mut Batch) -> usize {
        vectorized!(_simd => loop {
            let (inbox, outbox) = (batch.inbox(index), batch.outputs(index..index + 1));
            if !self.fire_column(width, index, inbox, outbox) {
                batch.report(index, Activity::Impossible);
            }
            index += 1;
            if index == batch.columns.end || self.columns[index].states as usize != width.get() {
                return index;
            }
        })
    }

    /// Returns whether the column has any possible state.
    #[inline(always)]
    fn fire_column<W: Width>(
        &mut self,
        width: W,
        index: usize,
        inbox: Inbox,
        outbox: &mut [f64],
    ) -> bool {
        let (n, column, places) = (width.get(), &self.columns[index], &self.places[index]);
        let local = &self.vectors[places.local as usize..][..n];
        let parents = inbox.slice(0..column.parents as usize);
        let factors = inbox.slice(parents.len()..inbox.len());
        let (children, neighbours) = (column.children as usize, column.neighbours as usize);
        // The ports that get the product of all messages but their own.
        let answered = if column.broadcasts { children } else { 0 }..children + neighbours;

        let (room, scratch) = self.scratch.split_at_mut(4 * n);
        let (cavities, scratch) = scratch.split_at_mut(answered.len() * n);
        let (vectors, spare) = room.split_at_mut(2 * n);
        let (o, p) = vectors.split_at_mut(n);
        let (mut o, mut p) = (width.buffer(o, 0.0), width.buffer(p, 0.0));
        let (o, p) = (o.as_mut(), p.as_mut());

        o.copy_from_slice(local);
        if answered.len() < factors.len() {
            let unanswered =
                [factors.slice(0..answered.start), factors.slice(answered.end..factors.len())];
            for ports in unanswered {
                ports.iter_sized(n).for_each(|message| vector::multiply(o, message));
            }
        }
        let answered = factors.slice(answered);
        for (prefix, message) in zip(cavities.chunks_exact_mut(n), answered.iter_sized(n)) {
            prefix.copy_from_slice(o);
            vector::multiply(o, message);
        }
        let all = || once(local).chain(factors.iter_sized(n));
        // A state that the evidence rules out is zero in every product, so it needs no care.
        let ample = zip(&*o, local)
            .fold(true, |ample, (&o, &local)| ample & ((o >= FLOOR) | (local == 0.0)));
        let plain = ample || product::is_safe(all(), width.buffer(spare, 1.0).as_mut());
        if !plain {
            let wide = product::Wide::product(all(), spare);
            for (cavity, message) in zip(cavities.chunks_exact_mut(n), answered.iter_sized(n)) {
                wide.without(message, cavity);
            }
            p.fill(1.0);
            wide.without(p, o);
            p.fill(0.0);
        }

        let (up, mut outbox) = outbox.split_at_mut(column.upward as usize);
        match column.family {
            Family::Root => p.fill(1.0),
            Family::Table(table) => {
                self.tables[table as usize].fire(width, parents, (local, o), p, up, scratch);
            }
            Family::Tables(list) => {
                let tables =
                    self.table_lists[list as usize].iter().map(|&table| &self.tables[table]);
                // Copies, so that `o` and `p` can stay in registers on the common paths.
                let (o_copy, p_copy) = spare.split_at_mut(n);
                o_copy.copy_from_slice(o);
                full_table::fire_several(tables, parents, (local, o_copy), p_copy, up, scratch);
                p.copy_from_slice(p_copy);
            }
            Family::LinearSum { .. } if let Some(shared) = &mut self.shared_sum => {
                shared.trade(index, o, p)
            }
            Family::LinearSum { owner, keeps_own } => {
                let table = |parent| self.parent_tables.get(owner as usize, parent);
                linear_sum::fire(width, (table, keeps_own), parents, o, p, up, scratch);
            }
            Family::NoisyOr { owner, leak } => {
                let table = |parent| self.parent_tables.get(owner as usize, parent);
                let gate = (table, self.vectors[leak as usize]);
                [p[0], p[1]] = noisy_or::fire(gate, parents, [o[0], o[1]], up, scratch);
            }
        }
        p.iter_mut().for_each(|p| *p = vector::floored(*p));
        vector::multiply(o, p);
        let belief = &*o;
        self.beliefs[places.belief as usize..][..n].copy_from_slice(belief);

        // The rest goes from the last port to the first, while `p` gathers the later messages.
        let first = places.first_coupling as usize;
        let couplings =
            &self.couplings.all()[first..first + neighbours + column.one_way_outputs as usize];
        let (lateral, one_way) = couplings.split_at(neighbours);
        for coupling in one_way.iter().rev() {
            self.couplings.send(coupling, width, belief, &mut outbox);
        }
        let mut lateral = lateral.iter().rev();
        let mut cavity = width.buffer(spare, 0.0);
        let cavity = cavity.as_mut();
        for (prefix, message) in zip(cavities.chunks_exact(n), answered.iter_sized(n)).rev() {
            cavity.copy_from_slice(prefix);
            vector::multiply(cavity, p);
            if plain {
                vector::multiply(p, message);
            }
            match lateral.next() {
                Some(coupling) => self.couplings.send(coupling, width, cavity, &mut outbox),
                None => {
                    vector::normalize(cavity);
                    last(&mut outbox, n).copy_from_slice(cavity);
                }
            }
        }
        if column.broadcasts {
            cavity.copy_from_slice(belief);
            vector::normalize(cavity);
            outbox.chunks_exact_mut(n).for_each(|down| down.copy_from_slice(cavity));
        }
        vector::max(belief) > 0.0
    }
}

/// Takes the last output that is left.
#[inline(always)]
pub(super) fn last<'a>(outbox: &mut &'a mut [f64], width: usize) -> &'a mut [f64] {
    let all = std::mem::take(outbox);
    let (rest, last) = all.split_at_mut(all.len() - width);
    *outbox = rest;
    &mut last[..width]
}
