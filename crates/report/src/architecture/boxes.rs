//! How areas look: a sheet with words beside it, or a rounded box with its name.

use isocortex_analysis::watch::pictured;
use isocortex_core::{Network, model::Size, network::Sheet};
use ndarray::ArrayView2;

use super::{
    links::{Curve, Sort},
    words::{about_area, about_link},
};
use crate::draw::{
    colour::{Colour, GREEN, INK, MUTED, Ramp},
    svg::{Anchor, Pen, Point, Svg, escaped, shortened},
};

pub const NOTE: Pen = Pen::sized(11.0).coloured(MUTED);
pub const LINE: f64 = 14.0;
pub const PLAIN: Colour = Colour(0xf1f5f9);
pub const STIMULATED: Colour = Colour(0xffe3a3);
/// The room for the loop of a link within an area.
const LOOP: f64 = 24.0;

/// How much is drawn of each area.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Dots,
    SmallNames,
    Names,
    Everything,
}

/// An area as it will be drawn.
pub struct Shape<'a> {
    area: &'a Sheet,
    name: String,
    pen: Pen,
    notes: Vec<(String, Colour)>,
    sheet: Option<Size>,
    looped: bool,
    /// The width and height of the box itself.
    pub size: Point,
    /// How far what goes with it reaches to the left and right of the centre, and its height.
    pub reach: (f64, f64, f64),
}

impl<'a> Shape<'a> {
    /// `side` is the longer side of a sheet.
    pub fn new(network: &Network, area: &'a Sheet, detail: Detail, side: f64) -> Self {
        let sheet = Some(pictured(area)).filter(|sheet| sheet.count() > 1 && detail > Detail::Dots);
        let name = if detail == Detail::Dots { String::new() } else { shortened(&area.name) };
        let pen = match detail {
            _ if sheet.is_some() => Pen::sized(14.0).bold(),
            Detail::SmallNames => Pen::sized(9.0),
            _ => Pen::sized(13.0),
        };
        let within = network.pathways_from(area).into_iter().filter(|link| link.target == area.id);
        let within: Vec<_> = within.collect();
        let mut notes = Vec::new();
        if sheet.is_some() || (detail == Detail::Everything && !area.is_node) {
            notes.extend(about_area(network, area).map(|line| (shortened(&line), MUTED)));
            let links = within.iter().take(4).map(|link| about_link(network, link).join(", "));
            notes.extend(links.map(|line| (line, GREEN)));
        }
        let words = NOTE.widest(notes.iter().map(|note| &note.0)).max(pen.width(&name));
        let lines = LINE * notes.len() as f64;
        let size = match (sheet, detail) {
            (Some(sheet), _) => {
                let cell = side / sheet.rows.max(sheet.columns) as f64;
                [sheet.columns, sheet.rows]
                    .map(|count| (cell * count as f64).max(18.0).round())
                    .into()
            }
            (_, Detail::Dots) => (7.0, 7.0),
            (_, Detail::SmallNames) => (words + 10.0, 13.0),
            _ => ((words + 20.0).max(46.0), 26.0 + lines),
        };
        let looped = !within.is_empty();
        let left = size.0 / 2.0 + if looped { LOOP } else { 0.0 };
        let reach = match sheet {
            Some(_) => (left, size.0 / 2.0 + 10.0 + words, size.1.max(18.0 + lines)),
            None => (left, size.0 / 2.0, size.1),
        };
        Shape { area, name, pen, notes, sheet, looped, size, reach }
    }

    /// Draws it around `(x, y)`, filled with a colour, or else with an image of levels.
    pub fn draw(
        &self,
        svg: &mut Svg,
        (x, y): Point,
        fill: Colour,
        image: Option<(ArrayView2<u8>, Ramp)>,
    ) {
        let (width, height) = self.size;
        let (left, top) = (x - width / 2.0, y - height / 2.0);
        svg.add(format_args!("<g><title>{}</title>", escaped(&self.area.name)));
        if self.looped {
            let half = (height / 2.0 - 2.0).min(12.0);
            let out = left - 1.2 * LOOP;
            let bend = vec![
                (left, y - half),
                (out, y - 1.6 * half),
                (out, y + 1.6 * half),
                (left, y + half),
            ];
            Curve(bend).draw(svg, Sort::Lateral, 1.5, false, "");
        }
        // The page's player finds what to repaint by this.
        let mark = if image.is_some() {
            format!(r#" data-area="{}""#, self.area.id)
        } else {
            String::new()
        };
        let mut ink = None;
        match (self.sheet, image) {
            (Some(_), Some((levels, ramp))) => {
                svg.image((left, top), self.size, levels, ramp, &mark)
            }
            (Some(sheet), None) => {
                svg.rectangle((left, top), self.size, fill);
                draw_grid(svg, (left, top), self.size, sheet);
            }
            (None, _) => {
                let level = |(levels, ramp): (ArrayView2<u8>, Ramp)| {
                    ramp.levels().nth(levels[(0, 0)].into())
                };
                let fill = image.and_then(level).unwrap_or(fill);
                ink = image.map(|_| fill.ink());
                let radius = (height / 2.0).min(9.0);
                svg.add(format_args!(
                    r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}" fill="{fill}" stroke="{INK}" stroke-width="0.8"{mark}/>"#
                ));
            }
        }
        let (x, anchor) = match self.sheet {
            Some(_) => (left + width + 10.0, Anchor::Start),
            None => (x, Anchor::Middle),
        };
        if self.sheet.is_some() {
            svg.frame((left, top), self.size);
        }
        let first = y - LINE * self.notes.len() as f64 / 2.0;
        if !self.name.is_empty() {
            svg.text((x, first), anchor, self.pen.coloured(ink.unwrap_or(INK)), &self.name);
        }
        for (line, (note, colour)) in self.notes.iter().enumerate() {
            let y = first + 1.0 + LINE * (line + 1) as f64;
            svg.text((x, y), anchor, NOTE.coloured(ink.unwrap_or(*colour)), note);
        }
        svg.add("</g>");
    }
}

/// Rules a sheet into its columns, as far as they can be told apart.
fn draw_grid(svg: &mut Svg, (left, top): Point, (width, height): Point, sheet: Size) {
    let cuts = |count: usize, length: f64| {
        let count = count.min((length / 2.5) as usize);
        (1..count).map(move |cut| length * cut as f64 / count as f64)
    };
    let down = cuts(sheet.columns, width).map(|x| format!("M{:.1} {top:.1}v{height}", left + x));
    let across = cuts(sheet.rows, height).map(|y| format!("M{left:.1} {:.1}h{width}", top + y));
    let path: String = down.chain(across).collect();
    svg.add(format_args!(
        r##"<path d="{path}" fill="none" stroke="#8796a5" stroke-width="0.4"/>"##
    ));
}
