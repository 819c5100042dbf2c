//! Receptive fields: what each unit of an area looks for in the image at the bottom of a network.
//!
//! They come from [`Simulation::link_weights`], so they work for any kind that shows its weights.

mod composite;
mod measures;

pub use composite::Term;
use isocortex_core::{
    Network,
    actor::UnitSheet,
    model::{Field, Size},
    network::{Edge, Pathway, Sheet},
};
use isocortex_engine::{Error, Simulation};
pub use measures::{FieldMeasures, Spectrum, Tuning, order_ratio, orientation_index};
use ndarray::{Array4, ArrayView1, ArrayView2, s};

/// Fields that would take more numbers than this are left out.
const MOST_NUMBERS: f64 = (1u64 << 27) as f64;

/// The receptive fields of one area.
#[derive(Clone, Debug)]
pub struct Fields {
    /// The area.
    pub area: usize,
    /// The link through which it sees.
    pub link: usize,
    /// The ordinary units of its columns.
    pub units: UnitSheet,
    /// By column, ordinary unit, pixel row and pixel column. If the columns share their weights,
    /// the first stands for all. A pixel that is not connected has the field's mean.
    pub images: Array4<f64>,
    /// Whether the area sees the image through other areas, so that these are composite weights.
    pub composite: bool,
    /// Where the top left corner of each column's field lies on the image.
    pub corners: Vec<(isize, isize)>,
}

impl Fields {
    /// The fields of every area that sees an image, directly or through areas with weights, from
    /// the bottom up.
    pub fn all(simulation: &Simulation) -> Result<Vec<Fields>, Error> {
        let network = simulation.network();
        let mut all: Vec<Fields> = Vec::new();
        for area in network.order().iter().rev().map(|&area| &network.areas()[area]) {
            for link in network.pathways_to(area) {
                let source = &network.areas()[link.source];
                let lower = all.iter().find(|fields| fields.area == source.id);
                let found = match (link.vertical(), image_shape(network, source), lower) {
                    (Some(_), Some(image), _) => Self::direct(simulation, link, image)?,
                    (Some(_), _, Some(lower)) => lower.compose(simulation, link)?,
                    _ => None,
                };
                if let Some(found) = found {
                    all.push(found);
                    break;
                }
            }
        }
        Ok(all)
    }

    /// Their measures.
    pub fn measures(&self) -> Option<FieldMeasures> {
        FieldMeasures::of(self.images.view(), self.units.shape)
    }

    /// The field of a column's `unit`, counted among the ordinary ones.
    pub fn image(&self, column: usize, unit: usize) -> ArrayView2<'_, f64> {
        self.images.slice(s![column % self.images.dim().0, unit, .., ..])
    }

    fn direct(simulation: &Simulation, link: &Pathway, image: Size) -> Result<Option<Self>, Error> {
        let network = simulation.network();
        let (source, area) = (&network.areas()[link.source], &network.areas()[link.target]);
        let whole = source.count() == 1;
        let window = match link.field() {
            Field::Window(window) if !whole => Some(window),
            _ => None,
        };
        let (corners, shape) = match window {
            Some(window) => {
                let corner = |(row, column): (usize, usize)| {
                    let start = |at: usize| at as isize - window.padding as isize;
                    (start(row * window.stride.rows), start(column * window.stride.columns))
                };
                let corners = (0..area.count()).map(|index| corner(area.grid.position(index)));
                (corners.collect(), window.size)
            }
            None => bounds(link, area, if whole { image } else { 1.into() }, |index| {
                let (row, column) = source.grid.position(index);
                (row as isize, column as isize)
            }),
        };
        let uniform = window.is_some() || *link.field() == Field::Full;
        let columns = if link.is_shared() && uniform { 1 } else { area.count() };
        let Some(mut fields) = Self::blank(area, link, columns, shape, corners) else {
            return Ok(None);
        };
        fields.images.fill(f64::NAN);
        let (first_pixel, mut seen) = (units_of(source).first, false);
        simulation.link_weights(link, |edge, weights| {
            seen = true;
            let (top, left) = fields.corners[edge.target];
            let mut images = fields.images.slice_mut(s![edge.target % columns, .., .., ..]);
            let rows = weights.outer_iter().skip(fields.units.first);
            for (mut image, row) in images.outer_iter_mut().zip(rows) {
                if whole {
                    image.iter_mut().zip(row.iter().skip(first_pixel)).for_each(|(to, w)| *to = *w);
                } else if window.is_some() {
                    image[shape.position(edge.offset)] = brightness(row);
                } else {
                    let (y, x) = source.grid.position(edge.source);
                    image[(y - top as usize, x - left as usize)] = brightness(row);
                }
            }
        })?;
        fields.fill_gaps();
        Ok(seen.then_some(fields))
    }

    fn blank(
        area: &Sheet,
        link: &Pathway,
        columns: usize,
        shape: Size,
        corners: Vec<(isize, isize)>,
    ) -> Option<Self> {
        let units = units_of(area);
        let numbers = columns as f64 * units.shape.count() as f64 * shape.count() as f64;
        (shape.count() > 1 && (1.0..=MOST_NUMBERS).contains(&numbers)).then(|| {
            let images = Array4::zeros((columns, units.shape.count(), shape.rows, shape.columns));
            Fields { area: area.id, link: link.id, units, images, composite: false, corners }
        })
    }

    fn fill_gaps(&mut self) {
        for mut column in self.images.outer_iter_mut() {
            for mut image in column.outer_iter_mut() {
                let known = || image.iter().filter(|value| !value.is_nan());
                let mean = known().sum::<f64>() / known().count().max(1) as f64;
                image.mapv_inplace(|value| if value.is_nan() { mean } else { value });
            }
        }
    }
}

/// The corner of the box around what each column of `area` sees, and the largest such box. Each
/// source covers `extent` from its own `corner`.
fn bounds(
    link: &Pathway,
    area: &Sheet,
    extent: Size,
    corner: impl Fn(usize) -> (isize, isize),
) -> (Vec<(isize, isize)>, Size) {
    let mut corners = vec![(isize::MAX, isize::MAX); area.count()];
    link.for_each_edge(|Edge { source, target, .. }| {
        let ((row, column), (top, left)) = (corner(source), corners[target]);
        corners[target] = (top.min(row), left.min(column));
    });
    let mut shape = extent;
    link.for_each_edge(|Edge { source, target, .. }| {
        let ((row, column), (top, left)) = (corner(source), corners[target]);
        shape.rows = shape.rows.max(row.abs_diff(top) + extent.rows);
        shape.columns = shape.columns.max(column.abs_diff(left) + extent.columns);
    });
    corners.iter_mut().filter(|(top, _)| *top == isize::MAX).for_each(|unseen| *unseen = (0, 0));
    (corners, shape)
}

/// A pixel's one value, or else its expected state on a scale from 0 to 1.
pub fn brightness(values: ArrayView1<f64>) -> f64 {
    let levels = values.iter().enumerate().map(|(state, weight)| state as f64 * weight);
    if values.len() == 1 { values[0] } else { levels.sum::<f64>() / (values.len() - 1) as f64 }
}

/// The ordinary units of the columns of `area`.
pub fn units_of(area: &Sheet) -> UnitSheet {
    let fits = |units: &UnitSheet| units.first + units.shape.count() <= area.kind.size();
    let line = UnitSheet { first: 0, shape: (1, area.kind.size()).into() };
    area.kind.unit_sheet().filter(fits).unwrap_or(line)
}

/// The shape of the image that `area` holds, if it has nothing below it and is either a sheet of
/// pixels or one column with a sheet of values.
pub fn image_shape(network: &Network, area: &Sheet) -> Option<Size> {
    let is_bottom = network.pathways_to(area).iter().all(|link| link.vertical().is_none());
    let is_pixel = area.kind.size() == 1 || area.kind.states().is_some();
    let shape =
        if area.count() == 1 { Some(units_of(area).shape) } else { is_pixel.then_some(area.grid) };
    shape.filter(|shape| is_bottom && shape.rows > 1 && shape.columns > 1)
}

/// For each column of `area` and each of its ordinary units, the class that is most strongly tied
/// to it. The classes are these units of `labels`, a single column linked to `area` from either side.
pub fn preferred_classes(
    simulation: &Simulation,
    area: &Sheet,
    labels: &Sheet,
    classes: std::ops::Range<usize>,
) -> Result<Option<Vec<Option<usize>>>, Error> {
    let network = simulation.network();
    let joins = |link: &&Pathway| {
        [(area.id, labels.id), (labels.id, area.id)].contains(&(link.source, link.target))
    };
    let Some(link) = network.pathways().iter().find(joins) else { return Ok(None) };
    let units = units_of(area);
    let mut preferred = None;
    simulation.link_weights(link, |edge, weights| {
        let (column, by_unit) = match link.source == area.id {
            true => (edge.source, weights.t()),
            false => (edge.target, weights.view()),
        };
        let all = preferred.get_or_insert_with(|| vec![None; area.count() * units.shape.count()]);
        let own = all.chunks_mut(units.shape.count()).nth(column).into_iter().flatten();
        for (class, row) in own.zip(by_unit.outer_iter().skip(units.first)) {
            let ties: Vec<f64> =
                row.iter().take(classes.end).skip(classes.start).copied().collect();
            let varies = ties.iter().any(|&tie| tie != ties[0]);
            *class = varies.then(|| isocortex_kernels::vector::argmax(&ties));
        }
    })?;
    Ok(preferred)
}
