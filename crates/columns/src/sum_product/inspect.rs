//! What a random variable tells probes and exact inference.

use std::iter::once;

use isocortex_core::{
    actor::{Block, Inbox, Port, Site},
    factor::{Factor, Form},
    model::Table,
    network::Pathway,
};
use isocortex_kernels::{matrix, vector};

use ndarray::Array2;

use super::{Dependence, Family, SumProduct, Variable, product::Wide};
use crate::tables::{self, Compatibility};

impl SumProduct {
    /// The variables of Ichisugi (2007), worked out from the inbox as it stands. `l` and `k` hold
    /// a vector per child and per parent, end to end.
    pub(super) fn named_variable(
        &self,
        index: usize,
        name: &str,
        inbox: Inbox,
    ) -> Option<Vec<f64>> {
        let column = &self.columns[index];
        let (n, parents) = (column.states as usize, column.parents as usize);
        let vector = |start: u32| &self.vectors[start as usize..][..n];
        let k = || {
            let Family::LinearSum { owner, .. } = column.family else { return Vec::new() };
            let mut k = vec![0.0; parents * n];
            for (parent, k) in k.chunks_mut(n).enumerate() {
                matrix::add_rows(
                    n,
                    self.parent_tables.get(owner as usize, parent),
                    inbox.get(parent),
                    k,
                );
            }
            k
        };
        let p = || match column.family {
            Family::Root => vector(column.bias).to_vec(),
            _ => k().chunks(n).fold(vec![0.0; n], |mut p, k| {
                vector::add_scaled(&mut p, 1.0, k);
                p
            }),
        };
        let o = || {
            // A root's prior lives in its bias, but belongs to `p`.
            let prior = if parents == 0 { p() } else { vec![1.0; n] };
            let (mut room, mut o) = (vec![0.0; 2 * n], vec![0.0; n]);
            let messages = inbox.slice(parents..inbox.len()).iter();
            Wide::product(once(vector(self.locals[index])).chain(messages), &mut room)
                .without(&prior, &mut o);
            o
        };
        Some(match name {
            "l" => inbox
                .slice(parents..parents + column.children as usize)
                .iter()
                .flatten()
                .copied()
                .collect(),
            "o" => o(),
            "k" => k(),
            "p" => p(),
            "Z" => vec![vector::dot(&o(), &p())],
            "b" => {
                let mut belief = vec![0.0; n];
                self.belief(index, &mut belief);
                belief
            }
            _ => return None,
        })
    }

    /// The tables that a column has for its parents on `link`, transposed and side by side.
    pub(super) fn tables_on(
        &self,
        index: usize,
        site: &Site,
        link: &Pathway,
    ) -> Option<Array2<f64>> {
        let column = &self.columns[index];
        let Family::LinearSum { owner, .. } = column.family else { return None };
        let ports = tables::parents(site).iter().enumerate();
        let mut values = Vec::new();
        for (parent, port) in ports.filter(|(_, port)| port.pathway.id == link.id) {
            let table = self.parent_tables.table(owner as usize, parent, port.message.width);
            values.extend(table.rows().flatten());
        }
        let states = column.states as usize;
        let stacked = Array2::from_shape_vec((values.len() / states, states), values).ok()?;
        (!stacked.is_empty()).then(|| stacked.reversed_axes())
    }

    pub(super) fn owned_factors(&self, index: usize, site: &Site) -> Option<Vec<Factor>> {
        let Variable { bias, dependence } = (self.describe)(site).ok()?;
        let mut factors = Vec::new();
        let mut add = |ports: &[Port], conditional, form| {
            let scope = ports.iter().map(Port::peer_column).chain([site.column()]).collect();
            factors.push(Factor { scope, conditional, form });
        };
        let mut parents = tables::parents(site);
        // These come from the block and not from the description, since they may have been learned.
        let current = |owner: u32| {
            let ports = parents.iter().enumerate();
            ports.map(move |(parent, port)| {
                self.parent_tables.table(owner as usize, parent, port.message.width)
            })
        };
        match (self.columns[index].family, dependence) {
            (Family::LinearSum { owner, .. }, _) => {
                add(parents, true, Form::LinearSum(current(owner).collect()))
            }
            (Family::NoisyOr { owner, leak }, _) => {
                let strengths =
                    current(owner).map(|table| table.rows().map(|row| row[1]).collect()).collect();
                add(parents, true, Form::NoisyOr { leak: self.vectors[leak as usize], strengths });
            }
            (Family::Table(table), Dependence::Tables { conditional: Some((1.., _)), .. }) => {
                add(parents, true, Form::Table(self.tables[table as usize].source().clone()));
            }
            (_, Dependence::Tables { conditional, undirected }) => {
                let tables = conditional.map(|table| (true, table)).into_iter();
                for (conditional, (count, table)) in
                    tables.chain(undirected.into_iter().map(|table| (false, table)))
                {
                    add(parents.split_off(..count)?, conditional, Form::Table(table));
                }
            }
            _ => return None,
        }
        if let Some(bias) = bias {
            add(&[], false, Form::Table(Table::new(bias.len(), bias)));
        }
        for port in
            site.inputs.iter().filter(|port| port.pathway.is_undirected() && !port.is_source)
        {
            let table = Compatibility::of(site, port).into_table(site.area.kind.size());
            add(&[*port], false, Form::Table(table));
        }
        Some(factors)
    }
}
