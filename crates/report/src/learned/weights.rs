//! Receptive fields and filled-in images.

use isocortex_analysis::fields::{Fields, Term};
use isocortex_core::{Network, model::Size, network::Sheet};
use isocortex_engine::training::Filling;
use ndarray::{Array2, Axis, Zip, s};

use super::mosaic::{Mosaic, own_range};
use crate::{
    Figure,
    draw::{
        colour::{Colour, MUTED},
        extremes, spread,
        svg::{Anchor, Pen, Svg, shortened},
        ticks::number,
    },
};

const MARGIN: f64 = 12.0;
const LABEL: Pen = Pen::sized(11.0);
/// The most pixels along a side of a mosaic's image, before it is enlarged.
const MOST_PIXELS: usize = 3000;

/// Some columns of an area, each with its units as a block of rows, one block under another.
pub struct Blocks {
    /// The columns that are shown.
    pub columns: Vec<usize>,
    /// The block of one column. A long line of units is folded.
    pub shape: Size,
}

impl Blocks {
    pub fn new(grid: Size, units: Size) -> Self {
        let (columns, count) = (grid.count(), units.count());
        let shape = match units.rows {
            1 if count > if columns == 1 { 16 } else { 32 } => {
                let across = (count as f64).sqrt().ceil() as usize;
                let across =
                    (across..2 * across).find(|&it| count.is_multiple_of(it)).unwrap_or(across);
                (count.div_ceil(across), across).into()
            }
            _ => units,
        };
        // The edges of a sheet often see little, so the choice starts from its middle.
        let shown = columns.min((12 / shape.rows).max(1));
        let middle = grid.rows / 2 * grid.columns + grid.columns / 2;
        let column = |place: usize| (middle + place * columns / shown) % columns;
        let mut columns: Vec<_> = (0..shown).map(column).collect();
        columns.sort_unstable();
        Blocks { columns, shape }
    }

    /// All the blocks as one map.
    pub fn map(&self) -> Size {
        (self.columns.len() * self.shape.rows, self.shape.columns).into()
    }
}

/// The grid of an area's columns, which is a single one if they share their fields.
pub fn distinct_grid(area: &Sheet, fields: &Fields) -> Size {
    if fields.images.dim().0 == 1 { 1.into() } else { area.grid }
}

/// A mosaic with a label to the left of every `rows` of its rows.
fn labelled(mosaic: &Mosaic, labels: &[String], rows: usize) -> (Svg, f64) {
    let left = MARGIN + if labels.is_empty() { 0.0 } else { LABEL.widest(labels).ceil() + 8.0 };
    let mut svg = Svg::default();
    mosaic.draw(&mut svg, (left, MARGIN));
    for (index, label) in labels.iter().enumerate() {
        let y = MARGIN + (index as f64 + 0.5) * rows as f64 * mosaic.step().1;
        svg.text((left - 8.0, y), Anchor::End, LABEL, label);
    }
    (svg, left)
}

/// The receptive field of each unit of an area, or of some of its columns if it has many.
pub fn receptive_fields(network: &Network, fields: &Fields) -> Figure {
    let area = &network.areas()[fields.area];
    let (columns, units, height, width) = fields.images.dim();
    let blocks = Blocks::new(distinct_grid(area, fields), fields.units.shape);
    let map = blocks.map();
    let fit = |count: usize, side: usize| count.min((MOST_PIXELS / side).max(1));
    let shown = (fit(map.rows, height), fit(map.columns, width));
    let mut mosaic = Mosaic::new(shown, (height, width));
    // Probabilities can be compared between units; other weights have no common scale.
    let common = extremes(fields.images.iter().copied()).filter(|_| area.kind.states().is_some());
    for (block, &column) in blocks.columns.iter().enumerate() {
        for unit in 0..units {
            let (at, image) =
                (map.position(block * blocks.shape.count() + unit), fields.image(column, unit));
            if at.0 < shown.0 && at.1 < shown.1 {
                mosaic.set(at, image, common.unwrap_or_else(|| own_range(image)));
            }
        }
    }
    let named = blocks.columns.iter().filter(|_| columns > 1);
    let labels: Vec<_> = named.map(|&column| shortened(&area.column_name(column))).collect();
    let (svg, left) = labelled(&mosaic, &labels, blocks.shape.rows);
    let (what, mut caption) = match fields.composite {
        true => (
            "Composite weights",
            "The fields of the units below, summed by their weights.".to_owned(),
        ),
        false => ("Receptive fields", "Each unit's weights on the image.".to_owned()),
    };
    caption += &match common {
        Some((low, high)) => format!(" Black is {} and white {}.", number(low, 2), number(high, 2)),
        None => " Each is scaled to its largest value.".to_owned(),
    };
    if blocks.columns.len() < columns {
        caption += &format!(" {} of {columns} columns are shown.", blocks.columns.len());
    }
    if shown != map.into() {
        caption += &format!(" The top left {} of {map} units are shown.", Size::from(shown));
    }
    let figure = svg.finish(left + mosaic.size().0 + MARGIN, mosaic.size().1 + 2.0 * MARGIN);
    figure.titled(format!("{what} of {}", shortened(&area.name)), caption)
}

/// A row for each of a few units: its composite weight, then the largest of the `terms` that it
/// sums, which index the fields `lower`.
pub fn broken_down(
    network: &Network,
    fields: &Fields,
    lower: &Fields,
    terms: &[Vec<Term>],
) -> Figure {
    let units: Vec<_> = spread(terms.len(), 16).collect();
    let tile = |fields: &Fields| (fields.images.dim().2, fields.images.dim().3);
    let count = terms.iter().map(Vec::len).max().unwrap_or(0);
    let mut mosaic = Mosaic::new((units.len(), 2 + count), tile(fields));
    for (row, &unit) in units.iter().enumerate() {
        mosaic.set((row, 0), fields.image(0, unit), own_range(fields.image(0, unit)));
        // Each term lies where it does in the composite field.
        let part = |term: &Term| {
            let (from, to) = (lower.corners[term.column], fields.corners[0]);
            let ((top, left), (height, width)) =
                ((from.0.abs_diff(to.0), from.1.abs_diff(to.1)), tile(lower));
            let mut part = Array2::from_elem(tile(fields), f64::NAN);
            let image = &lower.image(term.column, term.unit) * term.share;
            part.slice_mut(s![top..top + height, left..left + width]).assign(&image);
            part
        };
        let parts: Vec<_> = terms[unit].iter().map(part).collect();
        let ranges = parts.iter().map(|part| own_range(part.view()));
        let range =
            ranges.fold((0.0, 0.0), |all: (f64, f64), it| (all.0.min(it.0), all.1.max(it.1)));
        for (place, part) in parts.iter().enumerate() {
            mosaic.set((row, 2 + place), part.view(), range);
        }
    }
    let labels: Vec<_> =
        units.iter().map(|unit| format!("unit {}", unit + fields.units.first)).collect();
    let (mut svg, left) = labelled(&mosaic, &labels, 1);
    for row in 0..units.len() {
        let centre = (left + 1.5 * mosaic.step().0, MARGIN + (row as f64 + 0.5) * mosaic.step().1);
        svg.text(centre, Anchor::Middle, Pen::sized(14.0).coloured(MUTED), "≈");
    }
    svg.finish(left + mosaic.size().0 + MARGIN, mosaic.size().1 + 2.0 * MARGIN).titled(
        format!("Broken-down weights of {}", shortened(&network.areas()[fields.area].name)),
        "Each row has a unit's composite weight, and then the largest terms of that sum. Of several columns, this is the first.",
    )
}

/// Samples as they are, as the network was shown them, and as it filled them in.
pub fn filled_in(filling: &Filling) -> Figure {
    let (count, height, width) = filling.originals.dim();
    let count = count.clamp(1, 16);
    let range = extremes(filling.originals.iter().copied()).unwrap_or_default();
    let mut mosaic = Mosaic::new((3, count), (height, width));
    let pairs = filling.originals.axis_iter(Axis(0)).zip(filling.filled.axis_iter(Axis(0)));
    for (column, (original, filled)) in pairs.take(count).enumerate() {
        let hide = |&value: &f64, &hidden: &bool| if hidden { f64::NAN } else { value };
        let shown = Zip::from(original).and(&filling.hidden).map_collect(hide);
        for (row, image) in [original, shown.view(), filled].into_iter().enumerate() {
            mosaic.set((row, column), image, range);
        }
    }
    let (mut svg, left) =
        labelled(&mosaic, &["original", "shown", "filled in"].map(str::to_owned), 1);
    // The hidden part gets a colour, since any grey could be taken for a pixel.
    let (pixel, step) = (mosaic.pixel(), mosaic.step());
    for (y, row) in filling.hidden.outer_iter().enumerate() {
        let mut x = 0;
        for run in row.to_vec().chunk_by(|a, b| a == b) {
            for column in (0..count).filter(|_| run[0]) {
                let corner = (
                    left + column as f64 * step.0 + x as f64 * pixel,
                    MARGIN + step.1 + y as f64 * pixel,
                );
                svg.rectangle(corner, (run.len() as f64 * pixel, pixel), Colour(0x9cc3e0));
            }
            x += run.len();
        }
    }
    let errors = [filling.error, filling.mean_image_error].map(|error| number(error, 3));
    let caption = format!(
        "The blue part was not observed. Its mean square error is {}, against {} for the mean image.",
        errors[0], errors[1]
    );
    svg.finish(left + mosaic.size().0 + MARGIN, mosaic.size().1 + 2.0 * MARGIN)
        .titled("Filling in", caption)
}
