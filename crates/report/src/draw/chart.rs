//! Lines, dots and bars between two axes.

use super::{
    colour::{Colour, FAINT, INK, VIRIDIS, distinct},
    extremes,
    svg::{Anchor, Pen, Point, Svg, shortened},
    ticks::Span,
};
use crate::Figure;

const PLOT: Point = (360.0, 230.0);
const TICK: Pen = Pen::sized(11.0);
const LABEL: Pen = Pen::sized(12.0);
/// Series that coincide stay apart by their dashes.
const DASHES: [&str; 6] = ["", "7 3", "2 2.5", "9 3 2 3", "4 4", "12 3"];

/// How values are placed along an axis.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scale {
    /// From the least to the greatest.
    #[default]
    Linear,
    /// From zero to a round number.
    FromZero,
    /// From 0 to 1.
    Share,
    /// By powers of ten. Zero lies on the lower edge.
    Log,
    /// The values 0, 1, … stand for these names.
    Names(Vec<String>),
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Marks {
    /// A line, with a dot at its end.
    #[default]
    Line,
    /// A line with a dot on every point.
    LineAndDots,
    /// Dots alone.
    Dots,
    /// A bar up to each point.
    Bars,
}

/// Points that belong together. A line breaks at one that is not finite.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// Its entry in the legend, unless empty.
    pub name: String,
    /// Its points.
    pub points: Vec<(f64, f64)>,
    /// The number of its colour, the same for the same thing in every chart.
    pub colour: usize,
}

/// A chart.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    /// The label and scale of the horizontal axis.
    pub x: (String, Scale),
    /// Those of the vertical axis.
    pub y: (String, Scale),
    /// What is drawn.
    pub series: Vec<Series>,
    /// How.
    pub marks: Marks,
    /// Whether the series are steps of one setting, and so get the colours of a ramp.
    pub graded: bool,
    /// Places on the horizontal axis that get a line, with a word for each.
    pub rules: Vec<(f64, String)>,
}

impl Scale {
    fn span(&self, values: impl Iterator<Item = f64> + Clone) -> Span {
        match self {
            Scale::Linear => {
                let (low, high) = extremes(values.clone()).unwrap_or_default();
                Span::between(low, high, { values }.all(|value| value.fract() == 0.0))
            }
            Scale::FromZero => Span::from_zero(values),
            Scale::Share => Span::between(0.0, 1.0, false),
            Scale::Log => Span::logarithmic(values),
            Scale::Names(names) => Span::bands(&Vec::from_iter(names.iter().map(|n| shortened(n)))),
        }
    }
}

/// Draws the marks and label of a horizontal axis that starts at `origin`, and returns the height
/// that they take. Crowded marks are slanted, and then thinned.
pub fn horizontal_axis(svg: &mut Svg, origin: Point, width: f64, span: &Span, label: &str) -> f64 {
    let widest = TICK.widest(span.ticks.iter().map(|(_, text)| text));
    let room = width / span.ticks.len().max(1) as f64;
    let slanted = widest + 4.0 > room;
    for (share, text) in span.ticks.iter().step_by((16.0 / room).ceil() as usize) {
        let (x, y) = (origin.0 + share * width, origin.1);
        svg.line((x, y), (x, y + 4.0), INK, 0.8);
        match slanted {
            true => svg.text((x, y + 9.0), Anchor::End, TICK.turned(70.0), text),
            false => svg.text((x, y + 13.0), Anchor::Middle, TICK, text),
        }
    }
    let depth = if slanted { widest + 22.0 } else { 32.0 };
    svg.text((origin.0 + width / 2.0, origin.1 + depth), Anchor::Middle, LABEL, &shortened(label));
    depth + 14.0
}

/// Draws the marks and label of a vertical axis at the left edge, and returns where the plot starts.
pub fn vertical_axis(svg: &mut Svg, top: f64, height: f64, span: &Span, label: &str) -> f64 {
    let left = TICK.widest(span.ticks.iter().map(|(_, text)| text)).ceil() + 38.0;
    let room = height / span.ticks.len().max(1) as f64;
    for (share, text) in span.ticks.iter().step_by((14.0 / room).ceil() as usize) {
        let y = top + (1.0 - share) * height;
        svg.line((left - 4.0, y), (left, y), INK, 0.8);
        svg.text((left - 7.0, y), Anchor::End, TICK, text);
    }
    svg.text((15.0, top + height / 2.0), Anchor::Middle, LABEL.turned(90.0), &shortened(label));
    left
}

impl Chart {
    /// Draws it.
    pub fn figure(&self) -> Figure {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let x = self.x.1.span(points().map(|point| point.0));
        let y = self.y.1.span(points().map(|point| point.1));
        let (mut svg, top) = (Svg::default(), 20.0);
        let left = vertical_axis(&mut svg, top, PLOT.1, &y, &self.y.0);
        let (right, bottom) = (left + PLOT.0, top + PLOT.1);
        let below = horizontal_axis(&mut svg, (left, bottom), PLOT.0, &x, &self.x.0);
        for y in y.ticks.iter().map(|(share, _)| bottom - share * PLOT.1) {
            svg.line((left, y), (right, y), FAINT, 0.8);
        }
        let mut free_from = 0.0;
        for (value, word) in &self.rules {
            let x = left + x.share(*value) * PLOT.0;
            svg.polyline([(x, top), (x, bottom)], distinct(7), 1.0, "3 3");
            if x >= free_from {
                svg.text((x, top - 8.0), Anchor::Start, Pen::sized(10.0), &shortened(word));
                free_from = x + Pen::sized(10.0).width(word) + 6.0;
            }
        }
        svg.polyline([(left, top), (left, bottom), (right, bottom)], INK, 0.8, "");
        let place = |&(a, b): &Point| (left + x.share(a) * PLOT.0, bottom - y.share(b) * PLOT.1);
        let (mut legend, mut width) = (top + 6.0, right + 30.0);
        for (index, series) in self.series.iter().enumerate() {
            let (colour, dashes) = self.look(index);
            for run in series.points.split(|point| !(point.0 + point.1).is_finite()) {
                let run: Vec<_> = run.iter().map(place).collect();
                self.mark(&mut svg, &run, (colour, dashes), (bottom, x.ticks.len()));
            }
            if !series.name.is_empty() {
                let name = shortened(&series.name);
                svg.polyline([(right + 16.0, legend), (right + 42.0, legend)], colour, 1.8, dashes);
                svg.text((right + 48.0, legend), Anchor::Start, TICK, &name);
                (legend, width) = (legend + 17.0, width.max(right + 58.0 + TICK.width(&name)));
            }
        }
        svg.finish(width, legend.max(bottom + below))
    }

    fn look(&self, index: usize) -> (Colour, &'static str) {
        let number = self.series[index].colour;
        match self.graded {
            true => (VIRIDIS.at(0.9 * index as f64 / (self.series.len() - 1).max(1) as f64), ""),
            false => (distinct(number), DASHES[number % DASHES.len()]),
        }
    }

    fn mark(
        &self,
        svg: &mut Svg,
        run: &[Point],
        (colour, dashes): (Colour, &str),
        (bottom, bands): (f64, usize),
    ) {
        if matches!(self.marks, Marks::Line | Marks::LineAndDots) && run.len() > 1 {
            svg.polyline(run.iter().copied(), colour, 1.8, dashes);
        }
        let first = if self.marks == Marks::Line { run.len().saturating_sub(1) } else { 0 };
        for &(x, y) in &run[first..] {
            if self.marks == Marks::Bars {
                let width = (0.6 * PLOT.0 / bands as f64).min(48.0);
                svg.rectangle((x - width / 2.0, y), (width, bottom - y), colour);
            } else {
                svg.dot((x, y), 3.0, colour);
            }
        }
    }
}
