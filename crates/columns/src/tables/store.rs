//! One table per parent, for the columns of a block.

use std::{ops::Range, sync::OnceLock};

use isocortex_core::{
    actor::{Owner, Site, Visitor},
    model::Table,
};
use isocortex_kernels::vector;
use ndarray::ArrayViewMutD;

/// The tables P(child | parent) that a block's columns own, each a row per state of the parent.
#[derive(Default)]
pub struct ParentTables {
    values: Vec<f64>,
    /// Where the table of each parent of each column starts in `values`.
    starts: Vec<usize>,
    columns: Vec<Owned>,
    shared: Vec<Shared>,
    /// The area of the last column added.
    area: Option<usize>,
}

struct Owned {
    first_parent: usize,
    private: Range<usize>,
    states: usize,
}

struct Shared {
    pathway: usize,
    name: String,
    start: usize,
    /// Places in the field, states of the parent, states of the child.
    shape: [usize; 3],
    /// Its tables as last copied out, so that a million factors need not hold a copy each.
    copies: OnceLock<Vec<Table>>,
}

impl ParentTables {
    /// Gives the column at `site` its tables: `given(parent)`, or else those of its links. Returns
    /// its number here.
    pub fn add(&mut self, site: &Site, given: impl Fn(usize) -> Option<Table>) -> usize {
        let states = site.area.kind.size();
        self.add_shared(site);
        let (first_parent, first_private) = (self.starts.len(), self.values.len());
        for (parent, port) in super::parents(site).iter().enumerate() {
            let shared = self.shared.iter().rfind(|shared| shared.pathway == port.pathway.id);
            match (given(parent), shared) {
                (None, Some(&Shared { start, shape, .. })) => {
                    self.starts.push(start + port.offset * shape[1] * shape[2]);
                }
                (table, _) => {
                    self.starts.push(self.values.len());
                    self.push(&table.unwrap_or_else(|| super::conditional(site, port)));
                }
            }
        }
        self.columns.push(Owned {
            first_parent,
            private: first_private..self.values.len(),
            states,
        });
        self.columns.len() - 1
    }

    /// Makes all the shared tables of the column's area, so that every shard has the same copy.
    fn add_shared(&mut self, site: &Site) {
        if self.area.replace(site.area.id) == Some(site.area.id) {
            return;
        }
        for link in super::parent_links(site.network, site.area) {
            let Some(written) = link.written.filter(|_| link.is_shared()) else { continue };
            let parent = site.network.areas()[link.target].kind.size();
            self.shared.push(Shared {
                pathway: link.id,
                name: format!("link{written}"),
                start: self.values.len(),
                shape: [link.offsets(), parent, site.area.kind.size()],
                copies: OnceLock::new(),
            });
            for offset in 0..link.offsets() {
                self.push(&super::vertical(site.network, link, offset, link.shared_key(offset)));
            }
        }
    }

    fn push(&mut self, table: &Table) {
        self.values.extend(table.entries().iter().map(|&entry| vector::floored(entry)));
    }

    /// The table of a column's parent, and whatever follows it.
    #[inline(always)]
    pub fn get(&self, column: usize, parent: usize) -> &[f64] {
        &self.values[self.starts[self.columns[column].first_parent + parent]..]
    }

    /// A copy of the table of a column's parent that has `rows` states.
    pub fn table(&self, column: usize, parent: usize, rows: usize) -> Table {
        let Owned { states, first_parent, .. } = self.columns[column];
        let (start, size) = (self.starts[first_parent + parent], rows * states);
        let copy = |start: usize| Table::new(states, self.values[start..][..size].to_vec());
        let range = |link: &Shared| link.start..link.start + link.shape.iter().product::<usize>();
        match self.shared.iter().find(|link| range(link).contains(&start)) {
            Some(link) => {
                let copies =
                    link.copies.get_or_init(|| range(link).step_by(size).map(copy).collect());
                copies[(start - link.start) / size].clone()
            }
            None => copy(start),
        }
    }

    /// Shows a column's private tables, stacked, as `tables`; or each link's shared ones.
    pub fn visit(&mut self, owner: Owner, visit: &mut Visitor) {
        let mut show = |name: &str, shape: &[usize], start: usize| {
            let values = &mut self.values[start..][..shape.iter().product()];
            visit(
                name,
                ArrayViewMutD::from_shape(shape, values).expect("the length fits the shape"),
            );
        };
        match owner {
            Owner::Shared => {
                for link in &mut self.shared {
                    link.copies.take();
                    show(&link.name, &link.shape, link.start);
                }
            }
            Owner::Column(column) => {
                let Owned { ref private, states, .. } = self.columns[column];
                if !private.is_empty() {
                    show("tables", &[private.len() / states, states], private.start);
                }
            }
        }
    }
}
