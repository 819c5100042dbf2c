//! The tables on links between random variables: checked, given or drawn.

mod store;

use isocortex_core::{
    ModelError, Network, Path,
    actor::{Port, Role, Site},
    model::{Coupling, Link, Table, Weights},
    network::{Pathway, Sheet},
};
use isocortex_kernels::{Key, vector};
use rand_distr::{Distribution, Gamma};
pub use store::ParentTables;

/// The largest coupling or field. Beyond it, exp(−2J) would be under [`vector::FLOOR`].
pub const MAX_STRENGTH: f64 = 100.0;

/// The two-way vertical links on which `area` is the child.
pub fn parent_links<'a>(network: &'a Network, area: &Sheet) -> Vec<&'a Pathway> {
    network.pathways_from(area).into_iter().filter(|pathway| pathway.is_parental()).collect()
}

/// The inputs from a column's parents, which come first.
pub fn parents<'a>(site: &Site<'a>) -> &'a [Port<'a>] {
    let is_parent = |port: &&Port| {
        port.role == Role::Above && port.pathway.is_parental() && port.peer.kind.states().is_some()
    };
    &site.inputs[..site.inputs.iter().take_while(is_parent).count()]
}

/// The bytes that [`ParentTables`] holds for `area`.
pub fn memory(network: &Network, area: &Sheet) -> f64 {
    let bytes = |link: &Pathway| {
        let entries = area.kind.size() as f64 * network.areas()[link.target].kind.size() as f64;
        let tables = if link.is_shared() { link.offsets() as f64 } else { link.edges() };
        8.0 * (tables * entries + link.edges())
    };
    parent_links(network, area).into_iter().map(bytes).sum()
}

/// Checks a list of numbers as a table of one row.
pub fn check_row(
    row: &[f64],
    states: usize,
    check: fn(&Table, usize, usize) -> Result<(), ModelError>,
) -> Result<(), ModelError> {
    if row.len() != states {
        return Err(ModelError::new(format!("{states} numbers are needed, not {}", row.len())));
    }
    check(&Table::new(states, row.to_vec()), 1, states).map_err(|mut error| {
        error.path.0.drain(..error.path.0.len().min(1));
        error
    })
}

pub fn check_concentration(concentration: f64, field: &str) -> Result<(), ModelError> {
    let holds = (1e-3..=1e6).contains(&concentration);
    ModelError::require(holds, field, "needs a concentration between 0.001 and 1000000")
}

/// Checks the tables of a link between two areas of random variables.
pub fn check_link(network: &Network, pathway: &Pathway) -> Result<(), ModelError> {
    let [source, target] =
        [pathway.source, pathway.target].map(|id| network.areas()[id].kind.size());
    let check_all = |tables: &[Table], check: &dyn Fn(&Table) -> Result<(), ModelError>| {
        let needed = if pathway.is_shared() {
            pathway.offsets()
        } else {
            count_edges(pathway, tables.len())
        };
        if tables.len() != needed {
            return Err(ModelError::new(format!(
                "this link needs {needed} tables, not {}",
                tables.len()
            )));
        }
        let placed = |(at, table)| {
            check(table).map_err(|error: ModelError| error.under(Path::default().index(at)))
        };
        tables.iter().enumerate().try_for_each(placed)
    };
    let (field, checked) = match &*pathway.link {
        Link::Vertical(link) => (
            "weights",
            match &link.weights {
                Weights::Dirichlet(concentration) => {
                    return check_concentration(*concentration, "weights");
                }
                &Weights::Between(low, high) => {
                    let holds = 0.0 <= low && low <= high && high <= 1.0;
                    return ModelError::require(
                        holds,
                        "weights",
                        "needs rising bounds from 0 to 1",
                    );
                }
                Weights::Counts(count) => {
                    let holds = (0.0..=1e6).contains(count);
                    return ModelError::require(holds, "weights", "needs a count of 0 to 1000000");
                }
                Weights::Table(table) => table.check_conditional(target, source),
                Weights::Tables(tables) => {
                    check_all(tables, &|table| table.check_conditional(target, source))
                }
            },
        ),
        Link::Lateral(link) => (
            "coupling",
            match &link.coupling {
                Coupling::Table(table) => table.check_weights(source, target),
                Coupling::Tables(tables) => {
                    check_all(tables, &|table| table.check_weights(source, target))
                }
                Coupling::Potts(_) | Coupling::Ising(_) | Coupling::SpinGlass(_)
                    if source != target =>
                {
                    let message = format!(
                        "this coupling compares states, but the ends have {source} and {target}"
                    );
                    Err(ModelError::new(message).help("give a `Table`"))
                }
                Coupling::Potts(j) | Coupling::Ising(j) | Coupling::SpinGlass(j) => {
                    let limit = format_args!("must be within ±{MAX_STRENGTH}");
                    return ModelError::require(j.abs() <= MAX_STRENGTH, "coupling", limit);
                }
            },
        ),
    };
    checked.map_err(|error| error.under(Path::of(field)))
}

/// The number of connections: counted if it can be near `expected`, and estimated otherwise.
fn count_edges(pathway: &Pathway, expected: usize) -> usize {
    if pathway.edges() > 1e6 + 100.0 * expected as f64 {
        return pathway.edges() as usize;
    }
    let mut count = 0;
    pathway.for_each_edge(|_| count += 1);
    count
}

/// Rows drawn from a symmetric Dirichlet distribution.
pub fn dirichlet(key: Key, concentration: f64, rows: usize, width: usize) -> Table {
    let gamma = Gamma::new(concentration, 1.0).expect("the concentration has been checked");
    let draws = gamma.sample_iter(key.stream()).take(rows * width);
    let mut entries: Vec<f64> = draws.map(|draw| draw.max(f64::MIN_POSITIVE)).collect();
    for row in entries.chunks_mut(width) {
        vector::normalize(row);
    }
    Table::new(width, entries)
}

/// The table P(child | parent) of a vertical link's table number `index`.
pub fn vertical(network: &Network, pathway: &Pathway, index: usize, key: Key) -> Table {
    let [child, parent] =
        [pathway.source, pathway.target].map(|id| network.areas()[id].kind.size());
    match &pathway.vertical().expect("only vertical links have parents").weights {
        Weights::Dirichlet(concentration) => dirichlet(key, *concentration, parent, child),
        &Weights::Between(low, high) if child > 1 => {
            let row = |unit: usize| {
                let rest = low + (high - low) * key.with(unit as u64).uniform();
                let each = std::iter::repeat_n(rest / (child - 1) as f64, child - 1);
                std::iter::once(1.0 - rest).chain(each)
            };
            Table::new(child, (0..parent).flat_map(row).collect())
        }
        Weights::Between(..) | Weights::Counts(_) => {
            Table::new(child, vec![1.0 / child as f64; parent * child])
        }
        Weights::Table(table) => table.normalized(),
        Weights::Tables(tables) => tables[index].normalized(),
    }
}

/// The table P(child | parent) of a vertical connection, from either end.
pub fn conditional(site: &Site, port: &Port) -> Table {
    let index = if port.pathway.is_shared() { port.offset } else { port.edge };
    vertical(site.network, port.pathway, index, site.edge_key(port))
}

/// How well the states at the two ends of a lateral or one-way connection agree.
pub enum Compatibility {
    /// One weight for equal states and one for all others.
    Diagonal { same: f64, other: f64 },
    /// A row per state of the link's source.
    Table(Table),
}

impl Compatibility {
    pub fn of(site: &Site, port: &Port) -> Self {
        let ising = |j: f64| Compatibility::Diagonal { same: j.exp(), other: (-j).exp() };
        match port.pathway.lateral().map(|link| &link.coupling) {
            None => Compatibility::Table(conditional(site, port).transposed()),
            Some(Coupling::Potts(j)) => Compatibility::Diagonal { same: j.exp(), other: 1.0 },
            Some(Coupling::Ising(j)) => ising(*j),
            Some(Coupling::SpinGlass(j)) => ising(j * (2.0 * site.edge_key(port).uniform() - 1.0)),
            Some(Coupling::Table(table)) => Compatibility::Table(table.clone()),
            Some(Coupling::Tables(tables)) => Compatibility::Table(tables[port.edge].clone()),
        }
    }

    /// The weights for equal and for other states, if those say it all.
    pub fn diagonal(&self) -> Option<(f64, f64)> {
        let table = match self {
            Compatibility::Diagonal { same, other } => return Some((*same, *other)),
            Compatibility::Table(table) => table,
        };
        let (&[same, other, ..], true) = (table.entries(), table.height() == table.width()) else {
            return None;
        };
        let expected = |row, column| if row == column { same } else { other };
        let mut entries = table.view().into_iter().enumerate();
        entries
            .all(|(at, &entry)| entry == expected(at / table.width(), at % table.width()))
            .then_some((same, other))
    }

    /// The full table, for ends of `states` states each if it is diagonal.
    pub fn into_table(self, states: usize) -> Table {
        match self {
            Compatibility::Table(table) => table,
            Compatibility::Diagonal { same, other } => {
                let entry = |at: usize| if at.is_multiple_of(states + 1) { same } else { other };
                Table::new(states, (0..states * states).map(entry).collect())
            }
        }
    }
}

/// Weights scaled so that the largest is 1, and [floored](vector::floored).
pub fn scaled(weights: &[f64]) -> impl Iterator<Item = f64> {
    let largest = vector::max(weights);
    weights
        .iter()
        .map(move |&weight| if weight > 0.0 { (weight / largest).max(vector::FLOOR) } else { 0.0 })
}
