//! Builds a climbing column from its site.

use std::ops::Range;

use isocortex_core::{
    ModelError,
    actor::{Port, Role, Site},
    model::{Table, Weights},
    network::Pathway,
};
use isocortex_kernels::vector::{self, FLOOR};

use super::{
    Answer, Children, Column, Evidence, Family, Field, Habits, HillClimbing, LOG_ZERO, Neighbour,
    Source, Tie, log,
};
use crate::{
    sum_product::{Dependence, Variable},
    tables::{self, Compatibility},
};

fn same_link(a: &Port, b: &Port) -> bool {
    a.pathway.id == b.pathway.id
}

impl HillClimbing {
    pub(super) fn add_column(&mut self, site: &Site) -> Result<(), ModelError> {
        check_inputs(site)?;
        if self.area.replace(site.area.id) != Some(site.area.id) {
            self.open_area(site)?;
        }
        let states = site.area.kind.size();
        let parents = tables::parents(site).len();
        let Variable { bias, dependence } = (self.describe)(site)?;
        let mut bias: Vec<f64> = bias.into_iter().flatten().map(log).collect();
        let family = family(site, dependence, &mut bias);

        let (mut sources, mut first) = (Vec::new(), parents);
        for ports in site.inputs[parents..].chunk_by(same_link) {
            sources.push((first..first + ports.len(), self.source(site, ports)));
            first += ports.len();
        }
        let answer = |ports: &[Port]| match (Tie::of(site.network, ports[0].pathway), ports[0].role)
        {
            (Tie::Copy, Role::Above) => Answer::Winner,
            (Tie::Advice, _) => Answer::Fits(ports.len()),
            (Tie::Copy | Tie::Sum, _) => {
                let heard = |(range, _): &(Range<usize>, _)| {
                    same_link(&site.inputs[range.start], &ports[0])
                };
                Answer::Rows(sources.iter().position(heard).expect("the link is two-way"))
            }
            (Tie::Table | Tie::Coupling, _) => Answer::State,
        };
        let answers = site.outputs[parents..].chunk_by(same_link).map(answer).collect();
        let entangles =
            |port: &Port| !matches!(Tie::of(site.network, port.pathway), Tie::Copy | Tie::Advice);
        let mut column = Column {
            states,
            bias,
            evidence: Evidence::None,
            family,
            parents,
            hottest: melting_point(&sources),
            sources,
            answers,
            entangled: site.inputs.iter().any(entangles),
            key: site.run_key(),
            state: None,
            scores: Vec::new(),
            firings: 0,
            habits: Habits::default(),
        };
        if let Some(besom) = self.besom.as_ref().filter(|_| column.children().next().is_some()) {
            let coupled = |port: &&Port| Tie::of(site.network, port.pathway) == Tie::Coupling;
            let neighbours = site.inputs.iter().filter(coupled).map(|port| port.peer.kind.size());
            column.habits = Habits::new(states, &besom.learning, neighbours);
        }
        self.columns.push(column);
        Ok(())
    }

    /// What the `ports` of one link bring.
    fn source(&mut self, site: &Site, ports: &[Port]) -> Source {
        let link = ports[0].pathway;
        match (Tie::of(site.network, link), ports[0].role) {
            (Tie::Table | Tie::Advice, _) => Source::Scores,
            (Tie::Copy, Role::Above) => Source::Predictions,
            (Tie::Coupling, _) => {
                Source::Neighbours(ports.iter().map(|port| neighbour(site, port)).collect())
            }
            (tie, _) => {
                let shared = self.shared.iter().find(|(shared, _)| *shared == link.id);
                let (field, places) = match shared {
                    Some(&(_, field)) => {
                        (field, ports.iter().map(|port| port.offset as u32).collect())
                    }
                    None => {
                        let tables = ports.iter().map(|port| tables::conditional(site, port));
                        (self.add_field(site, link, tables), (0..ports.len() as u32).collect())
                    }
                };
                Source::Children(Children { link: link.id, field, places, shares: tie == Tie::Sum })
            }
        }
    }

    /// Makes all the shared tables of the column's area, so that every shard has the same copy.
    fn open_area(&mut self, site: &Site) -> Result<(), ModelError> {
        self.shared.clear();
        for link in site.network.pathways_to(site.area) {
            // Senders that have states have checked their links.
            let sender = &site.network.areas()[link.source];
            if sender.kind.states().is_none() {
                tables::check_link(site.network, link).map_err(|error| {
                    ModelError::new(format!(
                        "on the link from `{}`, {}",
                        sender.name, error.message
                    ))
                })?;
            }
            if link.is_shared() && matches!(Tie::of(site.network, link), Tie::Sum | Tie::Copy) {
                let table = |at| tables::vertical(site.network, link, at, link.shared_key(at));
                let field = self.add_field(site, link, (0..link.offsets()).map(table));
                self.shared.push((link.id, field));
            }
        }
        Ok(())
    }

    fn add_field(
        &mut self,
        site: &Site,
        link: &Pathway,
        tables: impl ExactSizeIterator<Item = Table>,
    ) -> usize {
        let states = site.network.areas()[link.source].kind.size();
        let total = match link.vertical().map(|link| &link.weights) {
            Some(Weights::Counts(count)) => count.max(FLOOR) * states as f64,
            _ => 1.0,
        };
        let name = format!("link{}", link.written.unwrap_or(link.id));
        let shape = (site.area.kind.size(), states);
        let learning = self.besom.as_ref().map(|besom| &besom.learning);
        self.fields.push(Field::new((name, link.is_shared()), shape, tables, total, learning));
        self.fields.len() - 1
    }
}

/// A prior is no more than a bias, so it is folded into `bias`.
fn family(site: &Site, dependence: Dependence, bias: &mut Vec<f64>) -> Family {
    let mut parents = tables::parents(site);
    match dependence {
        Dependence::LinearSum(_) => Family::Sum,
        Dependence::NoisyOr(gate) => {
            let from_link =
                |port| tables::conditional(site, port).rows().map(|row| row[1]).collect();
            let strengths = match gate.strengths.is_empty() {
                true => parents.iter().map(from_link).collect(),
                false => gate.strengths,
            };
            Family::NoisyOr { leak: gate.leak, strengths }
        }
        Dependence::Tables { conditional, undirected } => {
            let mut tables = Vec::new();
            for (count, table) in conditional.into_iter().chain(undirected) {
                let ports = parents.split_off(..count).unwrap_or_default();
                if ports.is_empty() {
                    bias.resize(table.width(), 0.0);
                    bias.iter_mut().zip(table.entries()).for_each(|(bias, &p)| *bias += log(p));
                } else {
                    tables.push((ports.iter().map(|port| port.peer.kind.size()).collect(), table));
                }
            }
            if tables.is_empty() { Family::Root } else { Family::Tables(tables) }
        }
    }
}

fn neighbour(site: &Site, port: &Port) -> Neighbour {
    let compatibility = Compatibility::of(site, port);
    Neighbour {
        states: port.peer.kind.size(),
        compatibility: match compatibility.diagonal() {
            Some((same, other)) => Compatibility::Diagonal { same: log(same), other: log(other) },
            None => compatibility,
        },
        is_source: port.is_source,
        counts: port.pathway.is_one_way() || !port.is_source,
    }
}

/// A temperature of 1, or as much more as it takes for a typical coupling to let go.
fn melting_point(sources: &[(Range<usize>, Source)]) -> f64 {
    let neighbours = sources.iter().flat_map(|(_, source)| match source {
        Source::Neighbours(neighbours) => &neighbours[..],
        _ => &[],
    });
    let strength = |neighbour: &Neighbour| match &neighbour.compatibility {
        Compatibility::Diagonal { same, other } => (same - other).abs(),
        Compatibility::Table(table) => {
            log(vector::max(table.entries())) - log(vector::min(table.entries()))
        }
    };
    // No temperature melts a zero.
    let strengths: Vec<_> = neighbours.map(strength).filter(|&s| s < -LOG_ZERO / 2.0).collect();
    (vector::sum(&strengths) / (2 * strengths.len().max(1)) as f64).max(1.0)
}

/// Requires that other kinds send what hill climbing expects.
fn check_inputs(site: &Site) -> Result<(), ModelError> {
    let fits = |port: &&Port| {
        let toward_here = port.pathway.role_from(!port.is_source);
        let tie = Tie::of(site.network, port.pathway);
        let expected = tie.message(toward_here, site.network, port.pathway);
        (port.message.payload, port.message.width) == (expected.payload, expected.width)
    };
    let is_parent = |port: &Port| {
        let tie = Tie::of(site.network, port.pathway);
        port.role == Role::Above && matches!(tie, Tie::Sum | Tie::Table)
    };
    if site.inputs[tables::parents(site).len()..].iter().any(is_parent) {
        let message = "the link to a `Value` column must come after those to the column's parents";
        return Err(ModelError::new(message));
    }
    match site.inputs.iter().find(|port| !fits(port)) {
        Some(port) => Err(ModelError::new(format!(
            "`{}` climbs from state to state, but `{}` sends something else",
            site.area.name, port.peer.name
        ))),
        None => Ok(()),
    }
}
