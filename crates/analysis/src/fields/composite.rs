//! The composite and broken-down weights of Weng et al. (2008), Eq 17.

use isocortex_core::network::Pathway;
use isocortex_engine::{Error, Simulation};
use ndarray::{Array2, Array3, Axis, s};

use super::{Fields, bounds};

/// Composite weights that would take more multiplications than this are left out.
const MOST_PRODUCTS: f64 = 5e10;

/// One term of the sum that is a unit's composite weight.
#[derive(Clone, Debug)]
pub struct Term {
    /// The column below.
    pub column: usize,
    /// Its unit, counted among the ordinary ones.
    pub unit: usize,
    /// The weight on it, over the sum of the weights' sizes.
    pub share: f64,
}

impl Fields {
    /// The fields of the area that `link` leads to from this one. Each pixel is the mean of the
    /// lower fields that cover it, by their weights; where all cover it, that is Eq 17.
    pub(super) fn compose(
        &self,
        simulation: &Simulation,
        link: &Pathway,
    ) -> Result<Option<Fields>, Error> {
        let area = &simulation.network().areas()[link.target];
        let (_, lower_units, height, width) = self.images.dim();
        let products = link.edges() * (area.kind.size() * lower_units * height * width) as f64;
        let (corners, shape) = bounds(link, area, (height, width).into(), |at| self.corners[at]);
        let blank = || Self::blank(area, link, area.count(), shape, corners);
        let Some(mut fields) = (products <= MOST_PRODUCTS).then(blank).flatten() else {
            return Ok(None);
        };
        let (mut totals, mut seen) = (fields.images.clone(), false);
        let units = fields.units.shape.count();
        simulation.link_weights(link, |edge, weights| {
            seen = true;
            let (own, below) = (fields.units.first, self.units.first);
            let weights = weights.slice(s![own..own + units, below..below + lower_units]);
            let lower = self.images.index_axis(Axis(0), edge.source % self.images.dim().0);
            let lower = lower.to_shape((lower_units, height * width)).expect("as many numbers");
            let sums: Array2<f64> = weights.dot(&lower); // Eq 17, numerator
            let sums = Array3::from_shape_fn((units, height, width), |(unit, row, column)| {
                sums[(unit, row * width + column)]
            });
            let (from, to) = (self.corners[edge.source], fields.corners[edge.target]);
            let (top, left) = (from.0.abs_diff(to.0), from.1.abs_diff(to.1));
            let place = s![edge.target, .., top..top + height, left..left + width];
            fields.images.slice_mut(place).scaled_add(1.0, &sums);
            // Sizes in place of signed weights keep the denominator from vanishing.
            let sizes = weights.abs().sum_axis(Axis(1)).insert_axis(Axis(1)).insert_axis(Axis(1));
            totals.slice_mut(place).scaled_add(1.0, &sizes);
        })?;
        fields.images /= &totals;
        fields.fill_gaps();
        Ok(seen.then_some(Fields { composite: true, ..fields }))
    }

    /// For each ordinary unit of this area's first column, the `count` largest terms of its
    /// composite weight. They index `lower`, the fields of the area below.
    pub fn broken_down(
        &self,
        simulation: &Simulation,
        lower: &Fields,
        count: usize,
    ) -> Result<Vec<Vec<Term>>, Error> {
        let mut terms = vec![(0.0, Vec::new()); self.units.shape.count()];
        simulation.link_weights(&simulation.network().pathways()[self.link], |edge, weights| {
            let rows = weights.outer_iter().skip(self.units.first).filter(|_| edge.target == 0);
            for ((total, terms), row) in terms.iter_mut().zip(rows) {
                let row = row.iter().skip(lower.units.first).take(lower.units.shape.count());
                for (unit, &share) in row.enumerate().filter(|(_, weight)| **weight != 0.0) {
                    *total += share.abs();
                    terms.push(Term { column: edge.source, unit, share });
                }
                terms.sort_by(|a, b| b.share.abs().total_cmp(&a.share.abs()));
                terms.truncate(count);
            }
        })?;
        for (total, terms) in &mut terms {
            terms.iter_mut().for_each(|term| term.share /= *total);
        }
        Ok(terms.into_iter().map(|(_, terms)| terms).collect())
    }
}
