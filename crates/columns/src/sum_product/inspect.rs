//! What a random variable tells probes and exact inference.

use std::iter::once;

use isocortex_core::{
    actor::{Block, Inbox, Port, Site},
    factor::{Factor, Form},
    model::{NoisyOr, Table},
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
            Wide::product(once(vector(self.places[index].local)).chain(messages), &mut room)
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
        let mut variable = (self.describe)(site).ok()?;
        let family = self.columns[index].family;
        if let (Family::Table(table), Dependence::Tables { conditional: Some((1.., own)), .. }) =
            (family, &mut variable.dependence)
        {
            // The block's copy, which other columns share.
            own.clone_from(self.tables[table as usize].source());
        }
        // These come from the block and not from the description, since they may have been loaded.
        variable.factors(site, |parent, port| match family {
            Family::LinearSum { owner, .. } | Family::NoisyOr { owner, .. } => {
                self.parent_tables.table(owner as usize, parent, port.peer.kind.size())
            }
            _ => tables::conditional(site, port),
        })
    }
}

impl Variable {
    /// Its factors as the model describes them, unless the model has learned others.
    pub fn described_factors(self, site: &Site) -> Option<Vec<Factor>> {
        let untrained = site.network.model().learned.is_none();
        untrained.then(|| self.factors(site, |_, port| tables::conditional(site, port)))?
    }

    /// Its factors, with `table` giving P(column | parent) for each parent.
    fn factors(self, site: &Site, table: impl Fn(usize, &Port) -> Table) -> Option<Vec<Factor>> {
        let mut factors = Vec::new();
        let mut add = |ports: &[Port], conditional, form| {
            let scope = ports.iter().map(Port::peer_column).chain([site.column()]).collect();
            factors.push(Factor { scope, conditional, form });
        };
        let mut parents = tables::parents(site);
        let each = parents.iter().enumerate().map(|(parent, port)| table(parent, port));
        match self.dependence {
            Dependence::LinearSum(_) => add(parents, true, Form::LinearSum(each.collect())),
            Dependence::NoisyOr(NoisyOr { leak, mut strengths }) => {
                if strengths.is_empty() {
                    strengths.extend(each.map(|table| table.rows().map(|row| row[1]).collect()));
                }
                add(parents, true, Form::NoisyOr { leak, strengths });
            }
            Dependence::Tables { conditional, undirected } => {
                let tables = conditional.map(|table| (true, table)).into_iter();
                for (conditional, (count, table)) in
                    tables.chain(undirected.into_iter().map(|table| (false, table)))
                {
                    add(parents.split_off(..count)?, conditional, Form::Table(table));
                }
            }
        }
        if let Some(bias) = self.bias {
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
