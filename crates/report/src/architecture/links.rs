//! How links look.

use std::fmt::Write;

use isocortex_core::{model::Flow, network::Pathway};

use crate::draw::{
    colour::{BLUE, Colour, GREEN, MUTED, PURPLE, VERMILION},
    svg::{Point, Svg, escaped},
};

/// The sorts of link that are told apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Parent,
    Vertical,
    Up,
    Down,
    Lateral,
    OneWay,
}

impl Sort {
    pub fn of(link: &Pathway) -> Sort {
        match link.vertical().map(|vertical| vertical.flow) {
            _ if link.written.is_none() => Sort::Parent,
            Some(Flow::Both) => Sort::Vertical,
            Some(Flow::Up) => Sort::Up,
            Some(Flow::Down) => Sort::Down,
            None if link.is_one_way() => Sort::OneWay,
            None => Sort::Lateral,
        }
    }

    pub fn name(self) -> &'static str {
        ["parent to child", "up and down", "bottom-up", "top-down", "lateral", "lateral, one way"]
            [self as usize]
    }

    pub fn colour(self) -> Colour {
        [MUTED, MUTED, BLUE, VERMILION, GREEN, PURPLE][self as usize]
    }

    /// Whether there is an arrowhead at the source, and at the target.
    pub fn heads(self) -> [bool; 2] {
        let both = self == Sort::Vertical;
        [
            both || matches!(self, Sort::Parent | Sort::Down),
            both || matches!(self, Sort::Up | Sort::OneWay),
        ]
    }
}

/// A start, and then two control points and an end for each cubic piece.
#[derive(Clone, Default)]
pub struct Curve(pub Vec<Point>);

impl Curve {
    pub fn straight(from: Point, to: Point) -> Self {
        let mut curve = Curve(vec![from]);
        curve.line_to(to);
        curve
    }

    pub fn line_to(&mut self, to: Point) {
        let from = self.0[self.0.len() - 1];
        if from != to {
            self.0.extend([from, to, to]);
        }
    }

    pub fn shifted(&self, (right, down): Point) -> Self {
        Curve(self.0.iter().map(|&(x, y)| (x + right, y + down)).collect())
    }

    /// Draws it as a link of this sort, with a tooltip unless `about` is empty.
    pub fn draw(mut self, svg: &mut Svg, sort: Sort, weight: f64, silenced: bool, about: &str) {
        let colour = if silenced { Colour(0xb8c0c9) } else { sort.colour() };
        for wanted in sort.heads() {
            if wanted && let Some(head) = self.cut_head(3.5 + 2.5 * weight) {
                svg.polygon(head, colour);
            }
            self.0.reverse();
        }
        let mut path = format!("M{:.1} {:.1}", self.0[0].0, self.0[0].1);
        for piece in self.0[1..].chunks(3) {
            let straight = piece[1] == piece[2];
            path.push(if straight { 'L' } else { 'C' });
            for (x, y) in &piece[if straight { 2 } else { 0 }..] {
                write!(path, "{x:.1} {y:.1} ").expect("a string takes any text");
            }
        }
        let dashes = if silenced { r#" stroke-dasharray="3 3""# } else { "" };
        let tooltip = if about.is_empty() {
            String::new()
        } else {
            format!("<title>{}</title>", escaped(about))
        };
        svg.add(format_args!(
            r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{weight}"{dashes}>{tooltip}</path>"#
        ));
    }

    /// The triangle of an arrowhead at its start, which is moved back to lie under it.
    fn cut_head(&mut self, length: f64) -> Option<[Point; 3]> {
        let tip = self.0[0];
        let next = self.0.iter().position(|&point| point != tip)?;
        let (dx, dy) = (self.0[next].0 - tip.0, self.0[next].1 - tip.1);
        let (dx, dy) = (dx * length / dx.hypot(dy), dy * length / dx.hypot(dy));
        self.0[..next].fill((tip.0 + 0.7 * dx, tip.1 + 0.7 * dy));
        let corner = |side: f64| (tip.0 + dx - side * dy, tip.1 + dy + side * dx);
        Some([tip, corner(0.4), corner(-0.4)])
    }
}
