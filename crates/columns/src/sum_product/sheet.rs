//! Columns of few states that have only diagonal couplings, as in Ising and Potts sheets.
//!
//! Their vectors are too short to fill a register, so neighbouring columns share one, a lane each.
//! A lone column runs the same code with one lane, and so gets the same bits.

use isocortex_core::actor::Batch;
use isocortex_kernels::{
    lanes::{Four, Lanes, One},
    vector::FLOOR,
    vectorized,
};

use super::{Column, SumProduct};

/// The columns that fire together.
const LANES: usize = 4;
/// The most states that such a column has.
const WIDEST: usize = 4;
/// The most neighbours.
const DEGREE: usize = 8;

impl SumProduct {
    /// Notes whether the column just added, which has `inputs` inputs, belongs to a sheet.
    pub(super) fn join_sheet(&mut self, inputs: usize) {
        let Some((new, earlier)) = self.columns.split_last_mut() else { return };
        let first = new.first_coupling as usize;
        let couplings = self.couplings.get(first..self.couplings.len());
        let fits = (2..=WIDEST).contains(&(new.states as usize))
            && inputs <= DEGREE
            && matches!(new.family, super::Family::Root)
            && [inputs, couplings.len()] == [new.neighbours as usize; 2]
            && couplings.iter().all(|coupling| coupling.is_diagonal());
        new.sheet = fits.into();
        let shape = |column: &Column| (column.sheet > 0, column.states, column.neighbours);
        let alike = earlier
            .iter_mut()
            .rev()
            .take(LANES - 1)
            .take_while(|column| fits && shape(column) == shape(new));
        alike.for_each(|column| column.sheet += 1);
    }

    /// Fires columns of a sheet from `first` on, and returns how many. It stops at one whose
    /// product may have underflowed or is zero, which needs the general path.
    #[inline(always)]
    pub(super) fn fire_sheet(&mut self, first: usize, batch: &mut Batch) -> usize {
        match self.columns[first].states {
            2 => self.fire_run::<2>(first, batch),
            3 => self.fire_run::<3>(first, batch),
            _ => self.fire_run::<4>(first, batch),
        }
    }

    #[inline(never)]
    fn fire_run<const N: usize>(&mut self, first: usize, batch: &mut Batch) -> usize {
        let (degree, end) = (self.columns[first].neighbours as usize, batch.columns.end);
        let mut next = first;
        // How many columns from `next` on, up to a group, have the shape of the first.
        let alike = |columns: &[Column], next: usize| match columns[..end].get(next) {
            Some(column) if (column.states as usize, column.neighbours as usize) == (N, degree) => {
                usize::from(column.sheet).min(end - next)
            }
            _ => 0,
        };
        if alike(&self.columns, first) == LANES {
            // The last group overlaps the one before, whose columns only repeat themselves.
            vectorized!(simd => while let count @ 1.. = alike(&self.columns, next) {
                if !self.fire_group::<_, N>(Four(simd), next + count - LANES, batch) {
                    break;
                }
                next += count;
            });
        }
        if next > first { next - first } else { self.fire_group::<_, N>(One, first, batch).into() }
    }

    #[inline(always)]
    fn fire_group<L: Lanes, const N: usize>(
        &mut self,
        lanes: L,
        first: usize,
        batch: &mut Batch,
    ) -> bool {
        match self.columns[first].neighbours as usize {
            4 => self.fire_lanes::<L, N, 4>(lanes, 4, first, batch),
            degree => self.fire_lanes::<L, N, DEGREE>(lanes, degree, first, batch),
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain loops unroll, and keep all in registers")]
    fn fire_lanes<L: Lanes, const N: usize, const ROOM: usize>(
        &mut self,
        lanes: L,
        degree: usize,
        first: usize,
        batch: &mut Batch,
    ) -> bool {
        let Column { belief, first_coupling, .. } = self.columns[first];
        let inboxes = batch.inboxes(first..first + L::COUNT).slice(0..L::COUNT * degree);
        let (starts, vectors) = (&self.locals[first..first + L::COUNT], &self.vectors[..]);
        let splat = |value: f64| lanes.gather(|_| value);

        let mut local = [splat(0.0); N];
        for state in 0..N {
            local[state] = lanes.gather(
                #[inline(always)]
                |lane| vectors[starts[lane] as usize..starts[lane] as usize + N][state],
            );
        }
        let (mut prefixes, mut messages, mut product) = ([local; ROOM], [local; ROOM], local);
        for port in 0..degree {
            prefixes[port] = product;
            for state in 0..N {
                messages[port][state] = lanes.gather(
                    #[inline(always)]
                    |lane| inboxes.get_sized(lane * degree + port, N)[state],
                );
                product[state] = product[state] * messages[port][state];
            }
        }
        let mut safe = L::all_at_least(total(product), splat(FLOOR));
        for state in 0..N {
            safe &= L::all_at_least(product[state], splat(FLOOR) * local[state]);
        }
        if !safe {
            return false;
        }
        let beliefs = &mut self.beliefs[belief as usize..belief as usize + L::COUNT * N];
        for entry in 0..L::COUNT * N {
            beliefs[entry] = L::lane(product[entry % N], entry / N);
        }

        let couplings = self
            .couplings
            .get(first_coupling as usize..first_coupling as usize + L::COUNT * degree);
        let outputs = &mut batch.outputs(first..first + L::COUNT)[..L::COUNT * degree * N];
        let mut suffix = [splat(1.0); N];
        for port in (0..degree).rev() {
            let mut cavity = prefixes[port];
            for state in 0..N {
                cavity[state] = cavity[state] * suffix[state];
                suffix[state] = suffix[state] * messages[port][state];
            }
            let keep = lanes.gather(
                #[inline(always)]
                |lane| couplings[lane * degree + port].keep,
            ) / total(cavity);
            let spread = lanes.gather(
                #[inline(always)]
                |lane| couplings[lane * degree + port].spread,
            );
            for state in 0..N {
                cavity[state] = keep * cavity[state] + spread;
            }
            for lane in 0..L::COUNT {
                for state in 0..N {
                    outputs[(lane * degree + port) * N + state] = L::lane(cavity[state], lane);
                }
            }
        }
        true
    }
}

#[inline(always)]
fn total<V: Copy + std::ops::Add<Output = V>, const N: usize>(weights: [V; N]) -> V {
    let mut total = weights[0];
    for &weight in &weights[1..] {
        total = total + weight;
    }
    total
}
