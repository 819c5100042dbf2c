//! A value for each pair of two settings.

use ndarray::Array2;

use super::{
    chart::{horizontal_axis, vertical_axis},
    colour::{FAINT, KEY_HEIGHT, Ramp},
    raster::BLANK,
    svg::{Anchor, Pen, Svg, shortened},
    ticks::Span,
};
use crate::Figure;

const PLOT: (f64, f64) = (340.0, 250.0);
/// More cells than this are drawn as an image.
const MOST_SHAPES: usize = 4096;

/// A grid of coloured cells.
pub struct Heatmap<'a> {
    /// The label of the horizontal axis, and the name of each column.
    pub x: (&'a str, &'a [String]),
    /// The label of the vertical axis, and the name of each row from the bottom.
    pub y: (&'a str, &'a [String]),
    /// By row and column: a value if there is one, and what to write if there is room.
    pub cells: Array2<(Option<f64>, String)>,
    pub ramp: Ramp,
    pub span: &'a Span,
    pub label: &'a str,
}

impl Heatmap<'_> {
    pub fn figure(&self) -> Figure {
        let bands = |names: &[String]| {
            let name = |name: &String| match name.parse() {
                Ok(number) => super::ticks::number(number, 4),
                Err(_) => shortened(name),
            };
            Span::bands(&Vec::from_iter(names.iter().map(name)))
        };
        let (mut svg, top) = (Svg::default(), 10.0);
        let left = vertical_axis(&mut svg, top, PLOT.1, &bands(self.y.1), self.y.0);
        let bottom = top + PLOT.1;
        let below = horizontal_axis(&mut svg, (left, bottom), PLOT.0, &bands(self.x.1), self.x.0);
        let size = (PLOT.0 / self.cells.ncols() as f64, PLOT.1 / self.cells.nrows() as f64);
        if self.cells.len() > MOST_SHAPES {
            let level = |value: f64| Ramp::level(self.span.share(value));
            let mut levels = self.cells.map(|(value, _)| value.map_or(BLANK, level));
            levels.invert_axis(ndarray::Axis(0));
            svg.image((left, top), PLOT, levels.view(), self.ramp, "");
        } else {
            let pen = Pen::sized(10.0);
            let widest = pen.widest(self.cells.iter().map(|(_, text)| text));
            for ((row, column), (value, text)) in self.cells.indexed_iter() {
                let (x, y) = (left + column as f64 * size.0, bottom - (row + 1) as f64 * size.1);
                let fill = value.map_or(FAINT, |value| self.ramp.at(self.span.share(value)));
                svg.rectangle((x, y), size, fill);
                if widest + 3.0 < size.0 && size.1 > 13.0 {
                    let centre = (x + size.0 / 2.0, y + size.1 / 2.0);
                    svg.text(centre, Anchor::Middle, pen.coloured(fill.ink()), text);
                }
            }
        }
        svg.frame((left, top), PLOT);
        let key = (left + 50.0, bottom + below + 2.0);
        self.ramp.key(&mut svg, key, PLOT.0 - 100.0, &self.span.ticks, self.label);
        svg.finish(left + PLOT.0 + 16.0, key.1 + KEY_HEIGHT)
    }
}
