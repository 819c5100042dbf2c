//! A network's areas and links. The cost depends on their number, and not on that of the columns.

mod boxes;
mod graphviz;
mod layers;
mod links;
mod placing;
mod words;

use std::collections::BTreeSet;

use boxes::{Detail, LINE, NOTE, PLAIN, STIMULATED, Shape};
pub use graphviz::dot;
use isocortex_core::{ModelError, Network, network::Pathway};
use links::{Curve, Sort};
use ndarray::ArrayView2;
use placing::{Parts, Placing};

use crate::{
    Figure,
    draw::{
        colour::{KEY_HEIGHT, Ramp},
        svg::{Anchor, Pen, Svg},
    },
};

/// The most areas and links, together, that are drawn.
const MOST_PARTS: usize = 200_000;
const MARGIN: f64 = 16.0;

/// The areas and links of `network`, with higher levels above lower ones.
pub fn architecture(network: &Network) -> Result<Figure, ModelError> {
    Ok(Diagram::new(network, 76.0, true)?.figure())
}

/// What fills the areas of a diagram.
pub struct Paint<'a> {
    /// The levels of an area's cells.
    pub levels: &'a dyn Fn(usize) -> ArrayView2<'a, u8>,
    pub ramp: Ramp,
    pub ticks: &'a [(f64, String)],
    pub label: &'a str,
}

/// A network that has been laid out.
pub struct Diagram<'a> {
    network: &'a Network,
    detail: Detail,
    shapes: Vec<Shape<'a>>,
    links: Vec<(&'a Pathway, Vec<String>)>,
    placing: Placing,
}

impl<'a> Diagram<'a> {
    /// `side` is the longer side of a sheet. Links are labelled if that is wanted and they are few.
    pub fn new(network: &'a Network, side: f64, labelled: bool) -> Result<Self, ModelError> {
        let (areas, links) = (network.areas().len(), network.pathways().len());
        if areas + links > MOST_PARTS {
            let message = format!("{areas} areas and {links} links are too many to draw");
            let help = format!("the limit is {MOST_PARTS} together; a .dot file has none");
            return Err(ModelError::new(message).help(help));
        }
        let detail = match areas {
            ..=16 if links <= 24 => Detail::Everything,
            ..=80 => Detail::Names,
            81..=2500 => Detail::SmallNames,
            _ => Detail::Dots,
        };
        let side = if detail == Detail::Everything { side } else { side.min(48.0) };
        let shapes: Vec<_> =
            network.areas().iter().map(|area| Shape::new(network, area, detail, side)).collect();
        let label = |link| match labelled && detail == Detail::Everything {
            true => (link, words::about_link(network, link)),
            false => (link, Vec::new()),
        };
        let between = network.pathways().iter().filter(|link| link.source != link.target);
        let links: Vec<_> = between.map(label).collect();
        let placing = Parts { network, shapes: &shapes, links: &links, detail }.place();
        Ok(Diagram { network, detail, shapes, links, placing })
    }

    /// The architecture, over a legend.
    pub fn figure(&self) -> Figure {
        let (mut svg, sorts) = self.draw(None);
        let (stimulated, silenced) = words::touched(self.network);
        let (pen, y) = (Pen::sized(11.0), self.placing.size.1 + 2.0 * MARGIN + 10.0);
        let lesion = silenced.contains(&true).then_some((Sort::Lateral, true, "lesioned"));
        let mut x = MARGIN;
        for (sort, cut, name) in sorts.iter().map(|&sort| (sort, false, sort.name())).chain(lesion)
        {
            let ends = [(x, y), (x + 26.0, y)];
            let from = usize::from(sort.heads()[0]);
            Curve::straight(ends[from], ends[1 - from]).draw(&mut svg, sort, 1.5, cut, "");
            svg.text((x + 32.0, y), Anchor::Start, pen, name);
            x += 48.0 + pen.width(name);
        }
        if stimulated.contains(&true) {
            svg.rectangle((x, y - 6.0), (12.0, 12.0), STIMULATED);
            svg.frame((x, y - 6.0), (12.0, 12.0));
            svg.text((x + 18.0, y), Anchor::Start, pen, "stimulated");
            x += 90.0;
        }
        let caption = match self.placing.sideways {
            true => "Areas and links, with higher levels to the left.",
            false => "Areas and links, with higher levels above.",
        };
        svg.finish(x.max(self.placing.size.0 + 2.0 * MARGIN), y + MARGIN)
            .titled("Architecture", caption)
    }

    /// The areas filled with `paint`, over its key.
    pub fn painted(&self, paint: &Paint) -> Figure {
        const KEY: f64 = 220.0;
        let (mut svg, _) = self.draw(Some(paint));
        let (width, height) = self.placing.size;
        let corner = (MARGIN + 14.0, height + 2.0 * MARGIN);
        paint.ramp.key(&mut svg, corner, KEY, paint.ticks, paint.label);
        svg.finish(width.max(KEY + 28.0) + 2.0 * MARGIN, corner.1 + KEY_HEIGHT)
    }

    /// Also gives the sorts of link that were drawn.
    fn draw(&self, paint: Option<&Paint>) -> (Svg, BTreeSet<Sort>) {
        let network = self.network;
        let (stimulated, silenced) = words::touched(network);
        let (mut svg, mut sorts) = (Svg::default(), BTreeSet::new());
        let weight = match self.links.len() {
            ..=24 => 1.5,
            25..=100 => 1.0,
            _ => 0.7,
        };
        svg.add(format_args!(r#"<g transform="translate({MARGIN} {MARGIN})">"#));
        for ((link, label), (curve, label_at)) in self.links.iter().zip(&self.placing.courses) {
            let mut about = Vec::new();
            if self.detail >= Detail::Names {
                about.push(network.pathway_name(link));
                about.extend(words::about_link(network, link));
            }
            let cut = |lane: Option<_>| {
                lane.is_none_or(|isocortex_core::network::Lane { id, .. }| silenced[id])
            };
            let mut draw = |curve: Curve, sort, cut| {
                curve.draw(&mut svg, sort, weight, cut, &about.join("; "));
                sorts.insert(sort);
            };
            match Sort::of(link) {
                Sort::Vertical if self.detail == Detail::Everything => {
                    draw(curve.shifted((-4.5, 0.0)), Sort::Up, cut(link.forward));
                    draw(curve.shifted((4.5, 0.0)), Sort::Down, cut(link.backward));
                }
                sort => draw(curve.clone(), sort, cut(link.forward) && cut(link.backward)),
            }
            for (line, text) in label.iter().enumerate() {
                let down = LINE * (line as f64 - (label.len() - 1) as f64 / 2.0);
                label_at.inspect(|(x, y)| svg.text((*x, y + down), Anchor::Start, NOTE, text));
            }
        }
        if self.links.len() < network.pathways().len() {
            sorts.insert(Sort::Lateral);
        }
        for (area, (shape, &centre)) in self.shapes.iter().zip(&self.placing.centres).enumerate() {
            let fill = if stimulated[area] { STIMULATED } else { PLAIN };
            shape.draw(
                &mut svg,
                centre,
                fill,
                paint.map(|paint| ((paint.levels)(area), paint.ramp)),
            );
        }
        svg.add("</g>");
        (svg, sorts)
    }
}
