//! Messages through the compatibility tables of lateral and one-way connections.

use std::{collections::HashMap, iter::zip};

use isocortex_core::{
    Network,
    actor::{Port, Site},
    model::{self, Link},
    network::Pathway,
};
use isocortex_kernels::{Width, matrix, vector};

use super::fire::last;
use crate::tables::{self, Compatibility};

/// One table, seen from the sender, as `[keep, spread]`.
///
/// If `spread` is positive, the message is `keep · belief + spread`, in time linear in the number
/// of states. Otherwise `keep` is the index of a dense table. An enum would be half as large again,
/// and a round on a big grid is bound by reading these.
pub type Coupling = [f64; 2];

#[inline(always)]
pub fn is_diagonal(&[_, spread]: &Coupling) -> bool {
    spread > 0.0
}

/// The couplings of a block's columns, in port order.
#[derive(Default)]
pub struct Couplings {
    couplings: Vec<Coupling>,
    entries: Vec<f64>,
    /// Where each dense table starts in `entries`, and its width. It has a row per state of the sender.
    dense: Vec<(usize, usize)>,
    /// By pathway, end and shared offset: the coupling that many connections have in common.
    common: HashMap<(usize, bool, usize), Coupling>,
}

/// How many different tables a link has, if they repeat.
fn distinct_tables(pathway: &Pathway) -> Option<usize> {
    match &*pathway.link {
        Link::Vertical(link) => link.shared.then(|| pathway.offsets()),
        Link::Lateral(link) => match link.coupling {
            model::Coupling::SpinGlass(_) | model::Coupling::Tables(_) => None,
            _ => Some(1),
        },
    }
}

impl Couplings {
    /// The bytes that the senders at one end of `pathway` hold.
    pub fn memory(network: &Network, pathway: &Pathway) -> f64 {
        use model::Coupling::{Ising, Potts, SpinGlass};
        let states = |area: usize| network.areas()[area].kind.size() as f64;
        let entries = match pathway.lateral().map(|link| &link.coupling) {
            Some(&(Potts(j) | Ising(j))) if j > -3.0 => 0.0,
            Some(&SpinGlass(j)) if j.abs() < 3.0 => 0.0,
            _ => states(pathway.source) * states(pathway.target),
        };
        let tables =
            distinct_tables(pathway).map_or(pathway.messages_per_lane(), |count| count as f64);
        8.0 * tables * entries + pathway.messages_per_lane() * size_of::<Coupling>() as f64
    }

    pub fn len(&self) -> usize {
        self.couplings.len()
    }

    #[inline(always)]
    pub fn all(&self) -> &[Coupling] {
        &self.couplings
    }

    /// Adds the coupling of one output.
    pub fn add(&mut self, site: &Site, port: &Port) {
        let repeats = distinct_tables(port.pathway).filter(|_| site.area.count() > 1);
        let key = repeats.map(|count| (port.pathway.id, port.is_source, port.offset % count));
        let known = key.and_then(|key| self.common.get(&key).copied());
        let coupling = known.unwrap_or_else(|| {
            let coupling = self.compile(site, port);
            self.common.extend(key.map(|key| (key, coupling)));
            coupling
        });
        self.couplings.push(coupling);
    }

    fn compile(&mut self, site: &Site, port: &Port) -> Coupling {
        // Under strong repulsion the diagonal form subtracts nearly equal numbers.
        const MOST_REPULSION: f64 = 1e-3;
        let compatibility = Compatibility::of(site, port);
        let states = site.area.kind.size();
        if let Some((same, other)) = compatibility.diagonal()
            && same >= other * MOST_REPULSION
            && other > same * vector::FLOOR
        {
            let (same, other) = (same / same.max(other), other / same.max(other));
            let total = same + (states - 1) as f64 * other;
            return [(same - other) / total, other / total];
        }
        let table = compatibility.into_table(states);
        let table = if port.is_source { table } else { table.transposed() };
        self.dense.push((self.entries.len(), table.width()));
        self.entries.extend(tables::scaled(table.entries()));
        [(self.dense.len() - 1) as f64, 0.0]
    }

    /// Passes `belief`, of any scale, through a coupling into the last output left in `outbox`.
    #[inline(always)]
    pub fn send<W: Width>(
        &self,
        coupling: &Coupling,
        states: W,
        belief: &[f64],
        outbox: &mut &mut [f64],
    ) {
        let belief = &belief[..states.get()];
        let (total, [keep, spread]) = (vector::sum(belief), *coupling);
        if is_diagonal(coupling) {
            let message = last(outbox, states.get());
            if total > 0.0 {
                let keep = keep / total;
                zip(message, belief).for_each(|(out, weight)| *out = keep * weight + spread);
            } else {
                message.fill(1.0 / states.get() as f64);
            }
            return;
        }
        let (start, width) = self.dense[keep as u32 as usize];
        if width == states.get() {
            dense(states, &self.entries[start..], belief, total, last(outbox, states.get()));
        } else {
            dense(width, &self.entries[start..], belief, total, last(outbox, width));
        }
    }
}

#[inline(always)]
fn dense(width: impl Width, table: &[f64], belief: &[f64], total: f64, message: &mut [f64]) {
    message.fill(0.0);
    let scale = if total > 0.0 { 1.0 / total } else { 0.0 };
    for (state, weight) in belief.iter().enumerate() {
        let weight = [vector::floored(weight * scale)];
        matrix::add_rows(width, &table[state * width.get()..], &weight, message);
    }
    vector::normalize(message);
}
