//! SVG elements. All text passes through [`escaped`].

use std::fmt::{Display, Write};

use super::colour::{Colour, INK};
use crate::Figure;

/// The most characters of a name in a drawing.
const LONGEST_NAME: usize = 40;

/// A place: rightwards, then downwards.
pub type Point = (f64, f64);

/// `text` as the content or attribute of an XML or HTML element.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '"' => safe.push_str("&quot;"),
            // XML has no way to write most of these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => safe.push('\u{fffd}'),
            _ => safe.push(character),
        }
    }
    safe
}

/// `name`, cut in the middle if it is too long to draw.
pub fn shortened(name: &str) -> String {
    match name.chars().count().checked_sub(LONGEST_NAME) {
        None | Some(0) => name.to_owned(),
        Some(excess) => {
            let (head, tail) = (name.chars(), name.chars().skip(LONGEST_NAME / 2 + excess + 1));
            head.take(LONGEST_NAME / 2).chain(['…']).chain(tail).collect()
        }
    }
}

/// Which part of a text is at its place.
#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// How text is written.
#[derive(Clone, Copy)]
pub struct Pen {
    size: f64,
    colour: Colour,
    bold: bool,
    /// Degrees anticlockwise.
    turn: f64,
}

impl Pen {
    pub const fn sized(size: f64) -> Self {
        Pen { size, colour: INK, bold: false, turn: 0.0 }
    }

    pub const fn bold(self) -> Self {
        Pen { bold: true, ..self }
    }

    pub const fn coloured(self, colour: Colour) -> Self {
        Pen { colour, ..self }
    }

    pub const fn turned(self, turn: f64) -> Self {
        Pen { turn, ..self }
    }

    /// About how wide `text` is in Helvetica.
    pub fn width(self, text: &str) -> f64 {
        let em = |character| match character {
            ' ' | '.' | ',' | ':' | 'i' | 'j' | 'l' | 'f' | 't' | 'I' | '[' | ']' => 0.29,
            'r' | '(' | ')' | '-' => 0.34,
            'm' | 'w' | 'M' | 'W' | '%' => 0.88,
            'A'..='Z' => 0.7,
            '\u{2000}'.. => 1.0,
            _ => 0.57,
        };
        text.chars().map(em).sum::<f64>() * self.size * if self.bold { 1.07 } else { 1.0 }
    }

    /// The width of the widest of `lines`.
    pub fn widest(self, lines: impl IntoIterator<Item: AsRef<str>>) -> f64 {
        lines.into_iter().map(|line| self.width(line.as_ref())).fold(0.0, f64::max)
    }
}

/// The elements of a drawing.
#[derive(Default)]
pub struct Svg(String);

impl Svg {
    /// Adds markup, which must hold no unescaped text.
    pub fn add(&mut self, markup: impl Display) {
        writeln!(self.0, "{markup}").expect("a string takes any text");
    }

    /// Writes a line of text whose middle height is at `y`.
    pub fn text(&mut self, (x, y): Point, anchor: Anchor, pen: Pen, text: &str) {
        let Pen { size, colour, bold, turn } = pen;
        let anchor = ["", r#" text-anchor="middle""#, r#" text-anchor="end""#][anchor as usize];
        let weight = if bold { r#" font-weight="bold""# } else { "" };
        let turn = match turn {
            0.0 => String::new(),
            _ => format!(r#" transform="rotate({} {x:.1} {y:.1})""#, -turn),
        };
        // Programs disagree on `dominant-baseline`, so the baseline is worked out here.
        let (y, text) = (y + 0.35 * size, escaped(text));
        self.add(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="{colour}"{anchor}{weight}{turn}>{text}</text>"#
        ));
    }

    pub fn line(&mut self, from: Point, to: Point, colour: Colour, width: f64) {
        self.polyline([from, to], colour, width, "");
    }

    /// `dashes` is an SVG dash array, or empty.
    pub fn polyline(
        &mut self,
        points: impl IntoIterator<Item = Point>,
        colour: Colour,
        width: f64,
        dashes: &str,
    ) {
        let dashes = if dashes.is_empty() { "none" } else { dashes };
        self.add(format_args!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round" stroke-dasharray="{dashes}"/>"#,
            listed(points)
        ));
    }

    pub fn polygon(&mut self, points: impl IntoIterator<Item = Point>, fill: Colour) {
        self.add(format_args!(r#"<polygon points="{}" fill="{fill}"/>"#, listed(points)));
    }

    /// A filled rectangle that leaves no seam against its neighbours.
    pub fn rectangle(&mut self, (x, y): Point, (width, height): Point, fill: Colour) {
        self.add(format_args!(
            r#"<rect x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}" fill="{fill}" shape-rendering="crispEdges"/>"#
        ));
    }

    pub fn frame(&mut self, (x, y): Point, (width, height): Point) {
        self.add(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="none" stroke="{INK}" stroke-width="0.8"/>"#
        ));
    }

    pub fn dot(&mut self, (x, y): Point, radius: f64, fill: Colour) {
        self.add(format_args!(
            r##"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{fill}" stroke="#fff" stroke-width="0.6"/>"##
        ));
    }

    /// The drawing as a figure of this size, as yet without words.
    pub fn finish(self, width: f64, height: f64) -> Figure {
        Figure { title: String::new(), caption: String::new(), body: self.0, width, height }
    }
}

fn listed(points: impl IntoIterator<Item = Point>) -> String {
    points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect()
}
