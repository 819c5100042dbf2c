//! The weights of all ranks, shown to the leader a few megabytes at a time.

use isocortex_core::{
    actor::{Owner, Visitor},
    learned::Weighted,
    network::Sheet,
};
use ndarray::ArrayViewMutD;

use super::Simulation;

/// About how many numbers are fetched at a time.
const BATCH: usize = 1 << 19;

/// The name, shape and values of each array of one owner.
type Arrays = Vec<(String, Vec<usize>, Vec<f64>)>;

/// An area, and a place among its [owners](Sheet::owners).
type Place = (usize, usize);

/// The leader's view of all weights.
struct Borrowed<'a> {
    simulation: &'a mut Simulation,
    /// The owners that were last fetched, and the place of the first.
    batch: Vec<Arrays>,
    first: Place,
}

impl Simulation {
    /// Has the [leader](crate::ranks::World::leads) `read` the weights of all ranks, which is quick
    /// in column order. The other ranks serve it meanwhile, and return `None`.
    pub fn lend_weights<T>(&mut self, read: impl FnOnce(&mut dyn Weighted) -> T) -> Option<T> {
        let leads = self.world.leads();
        let read = leads
            .then(|| read(&mut Borrowed { simulation: self, batch: Vec::new(), first: (0, 0) }));
        while self.fetch(None).is_some() {}
        read
    }

    /// Gets the leader the owners from the place that it has `wanted` on, or `None` if it is done.
    fn fetch(&mut self, wanted: Option<Place>) -> Option<Vec<Arrays>> {
        let world = self.world;
        let (area, place) = world.broadcast(0, || wanted)?;
        let holder = self.partition.rank_of(area, place.saturating_sub(1));
        let mut batches = world.swap(|to| match to == 0 && holder == world.rank() {
            true => self.pack(area, place),
            false => Vec::new(),
        });
        Some(batches.swap_remove(holder))
    }

    fn pack(&mut self, area: usize, place: usize) -> Vec<Arrays> {
        let network = self.network.clone();
        let (area, mut batch, mut size) = (&network.areas()[area], Vec::new(), 0);
        for owner in area.owners().skip(place) {
            let mut arrays = Arrays::new();
            let held = self.visit(area, owner, 0, &mut |name, values| {
                size += values.len();
                let numbers = values.iter().copied().collect();
                arrays.push((name.to_owned(), values.shape().to_vec(), numbers));
            });
            batch.extend(held.then_some(arrays));
            if !held || owner == Owner::Shared || size + batch.len() >= BATCH {
                break;
            }
        }
        batch
    }
}

impl Weighted for Borrowed<'_> {
    fn visit(&mut self, area: &Sheet, owner: Owner, copy: usize, visit: &mut Visitor) -> bool {
        if copy > 0 || self.simulation.visit(area, owner, copy, visit) {
            return copy == 0;
        }
        let place = if let Owner::Column(index) = owner { index + 1 } else { 0 };
        let fetched = self.first.1..self.first.1 + self.batch.len();
        if self.first.0 != area.id || !fetched.contains(&place) {
            self.first = (area.id, place);
            self.batch = self.simulation.fetch(Some(self.first)).unwrap_or_default();
        }
        for (name, shape, values) in &mut self.batch[place - self.first.1] {
            visit(
                name,
                ArrayViewMutD::from_shape(&shape[..], values).expect("it was packed whole"),
            );
        }
        true
    }
}
