//! Compiles a column's description into the block's flat arrays.

use isocortex_core::{
    ModelError,
    actor::{Payload, Port, Role, Site},
    model::Table,
};
use isocortex_kernels::{Key, memory, vector};

use super::{
    Column, Dependence, Family, FullTable, Places, SumProduct, Variable, shared_sum,
    sheet::{SHORT, Shape},
};
use crate::{Rule, tables};

impl SumProduct {
    pub(super) fn add_column(&mut self, site: &Site) -> Result<(), ModelError> {
        let states = site.area.kind.size();
        let parents = tables::parents(site);
        check_inputs(site, parents.len())?;
        let Variable { bias, dependence } = (self.describe)(site)?;
        let mut bias =
            bias.map_or_else(|| vec![1.0; states], |bias| tables::scaled(&bias).collect());
        let family = self.family(site, dependence, &mut bias);
        let bias = self.intern_vector(&bias);

        if self.columns.is_empty() && !site.area.kind.pools() && states >= shared_sum::NARROWEST {
            let links = tables::parent_links(site.network, site.area);
            let shared = !links.is_empty() && links.iter().all(|link| link.is_shared());
            self.shared_sum = shared.then(|| shared_sum::SharedSum::new(states));
        }

        let count =
            |is: fn(&Port) -> bool| site.inputs.iter().filter(|port| is(port)).count() as u32;
        let first_coupling = self.couplings.len() as u32;
        for port in site.outputs.iter().filter(|port| !port.pathway.is_parental()) {
            self.couplings.add(site, port);
        }
        let neighbours = count(|port| port.pathway.is_undirected());
        let upward: usize = parents.iter().map(|port| port.message.width).sum();
        let too_big =
            |_| ModelError::new("one shard cannot hold so many states").help("use more threads");
        let column = Column {
            states: states as u32,
            bias,
            parents: parents.len() as u32,
            children: count(|port| port.role == Role::Below && port.pathway.is_parental()),
            neighbours,
            one_way_outputs: self.couplings.len() as u32 - first_coupling - neighbours,
            upward: upward as u32,
            broadcasts: site.outputs.iter().any(|port| port.message.broadcast),
            family,
        };
        let couplings = &self.couplings.all()[first_coupling as usize..];
        self.places.push(Places {
            local: bias,
            belief: u32::try_from(self.states).map_err(too_big)?,
            first_coupling,
            shape: Shape::of(&column, site.inputs.len(), couplings),
        });
        self.columns.push(column);
        self.states += states;
        if self.beliefs.len() < self.states + SHORT {
            // Fresh zeros cost nothing until they are written, unlike a longer copy of the old.
            self.beliefs = memory::zeros(2 * self.states + SHORT);
        }

        let for_family = match family {
            Family::Table(table) => self.tables[table as usize].scratch(),
            Family::Tables(list) => {
                let list = &self.table_lists[list as usize];
                let largest = list.iter().map(|&table| self.tables[table].scratch()).max();
                (list.len() + 3) * states + largest.unwrap_or(0)
            }
            _ => 4 * parents.len(),
        };
        let needed = (site.inputs.len() - parents.len() + 4) * states + for_family;
        self.scratch.resize(self.scratch.len().max(needed), 0.0);
        Ok(())
    }

    /// A prior is no more than a bias, so it is folded into `bias`.
    fn family(&mut self, site: &Site, dependence: Dependence, bias: &mut [f64]) -> Family {
        match dependence {
            Dependence::LinearSum(rule) => Family::LinearSum {
                owner: self.parent_tables.add(site, |_| None) as u32,
                keeps_own: rule == Rule::Ichisugi,
            },
            Dependence::NoisyOr(gate) => {
                let table = |strengths: &Vec<f64>| {
                    Table::new(2, strengths.iter().flat_map(|&on| [1.0 - on, on]).collect())
                };
                let owner =
                    self.parent_tables.add(site, |parent| gate.strengths.get(parent).map(table));
                Family::NoisyOr { owner: owner as u32, leak: self.intern_vector(&[gate.leak]) }
            }
            Dependence::Tables { conditional, undirected } => {
                let mut list = Vec::new();
                let (mut ports, states) = (tables::parents(site).iter(), bias.len());
                let mut take = |count| {
                    (
                        count,
                        ports
                            .by_ref()
                            .take(count)
                            .filter(|port| port.message.width == states)
                            .count()
                            == count,
                    )
                };
                match conditional {
                    Some((0, prior)) => {
                        for (weight, prior) in bias.iter_mut().zip(tables::scaled(prior.entries()))
                        {
                            *weight *= prior;
                        }
                        if vector::max(bias) > 0.0 {
                            vector::normalize(bias);
                        }
                    }
                    Some((parents, table)) => {
                        list.push(self.intern_table(table, take(parents), true))
                    }
                    None => {}
                }
                list.extend(
                    undirected
                        .into_iter()
                        .map(|(parents, table)| self.intern_table(table, take(parents), false)),
                );
                match list[..] {
                    [] => Family::Root,
                    [table] => Family::Table(table as u32),
                    _ => {
                        self.table_lists.push(list);
                        Family::Tables(self.table_lists.len() as u32 - 1)
                    }
                }
            }
        }
    }

    fn intern_vector(&mut self, values: &[f64]) -> u32 {
        // Past this many, vectors are drawn at random, and remembering them only costs memory.
        const REMEMBERED: usize = 1 << 12;
        let same =
            |&start: &usize| self.vectors.get(start..).is_some_and(|rest| rest.starts_with(values));
        if let Some(last) = self.columns.last().filter(|last| same(&(last.bias as usize))) {
            return last.bias;
        }
        let hash = hash(0, values);
        let start = self.known.get(&hash).copied().filter(same).unwrap_or_else(|| {
            self.vectors.extend(values);
            self.vectors.len() - values.len()
        });
        if self.known.len() < REMEMBERED {
            self.known.insert(hash, start);
        }
        start as u32
    }

    fn intern_table(&mut self, table: Table, parents: (usize, bool), conditional: bool) -> usize {
        let hash = hash(parents.0, table.entries());
        let same = |&index: &usize| {
            self.tables.get(index).is_some_and(|known| known.is(&table, parents, conditional))
        };
        self.known.get(&hash).copied().filter(same).unwrap_or_else(|| {
            self.known.insert(hash, self.tables.len());
            self.tables.push(FullTable::new(table, parents, conditional));
            self.tables.len() - 1
        })
    }
}

fn hash(parents: usize, values: &[f64]) -> u64 {
    values.iter().fold(Key::new(parents as u64), |key, value| key.with(value.to_bits())).bits()
}

/// Requires that other kinds send what belief propagation expects.
pub fn check_inputs(site: &Site, parents: usize) -> Result<(), ModelError> {
    let fits = |(index, port): &(usize, &Port)| {
        let states = if *index < parents { port.peer } else { site.area }.kind.size();
        (port.message.payload, port.message.width) == (Payload::Distribution, states)
    };
    match site.inputs.iter().enumerate().find(|input| !fits(input)) {
        Some((_, port)) => Err(ModelError::new(format!(
            "`{}` needs probabilities, but `{}` sends something else",
            site.area.name, port.peer.name
        ))),
        None => Ok(()),
    }
}
