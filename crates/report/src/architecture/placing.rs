//! Where each area and link goes: in the layers of the hierarchy, or without one on a ring.

use std::{
    collections::{BTreeSet, VecDeque},
    f64::consts::TAU,
};

use isocortex_core::{Network, network::Pathway};

use super::{
    boxes::{Detail, LINE, NOTE, Shape},
    layers::{Layers, Line, Room},
    links::Curve,
};
use crate::draw::svg::Point;

/// Areas on one level go on a ring if there are this many.
const RING: std::ops::RangeInclusive<usize> = 4..=48;
/// A drawing wider than this is turned on its side if that makes it narrower.
const WIDE: f64 = 1200.0;

/// A drawing's geometry, from the top left corner.
pub struct Placing {
    /// The centre of each area.
    pub centres: Vec<Point>,
    /// For each link, its course from source to target, and where its label starts.
    pub courses: Vec<(Curve, Option<Point>)>,
    pub size: Point,
    /// Whether the hierarchy runs from left to right, and not from top to bottom.
    pub sideways: bool,
}

/// What is to be placed.
pub struct Parts<'a> {
    pub network: &'a Network,
    pub shapes: &'a [Shape<'a>],
    /// The links between different areas, and the lines of each one's label.
    pub links: &'a [(&'a Pathway, Vec<String>)],
    pub detail: Detail,
}

impl Parts<'_> {
    pub fn place(&self) -> Placing {
        let areas = self.network.areas();
        let flat = areas.iter().all(|area| area.level == areas[0].level);
        if flat && RING.contains(&areas.len()) {
            return self.ring();
        }
        let ranks = if flat && areas.len() > *RING.end() {
            self.ranks_by_distance()
        } else {
            self.ranks_by_level()
        };
        let upright = self.layered(&ranks, false);
        let turnable = upright.size.0 > WIDE && self.detail != Detail::Everything;
        let turned = turnable.then(|| self.layered(&ranks, true));
        turned.filter(|turned| turned.size.0 < upright.size.0).unwrap_or(upright)
    }

    /// The levels without gaps. A node with more parents than children rises to just under them,
    /// which shortens its lines.
    fn ranks_by_level(&self) -> Vec<usize> {
        let network = self.network;
        let levels = BTreeSet::from_iter(network.areas().iter().map(|area| area.level));
        let levels = Vec::from_iter(levels);
        let rank = |level| levels.partition_point(|&other| other < level);
        let mut ranks: Vec<_> = network.areas().iter().map(|area| rank(area.level)).collect();
        for area in network.order().iter().map(|&area| &network.areas()[area]) {
            let vertical = |link: &&Pathway| link.vertical().is_some();
            let children = network.pathways_to(area).into_iter().filter(vertical).count();
            let parents = network.pathways_from(area).into_iter().filter(vertical);
            let parents: Vec<_> = parents.map(|link| ranks[link.target]).collect();
            if let Some(lowest) =
                parents.iter().min().filter(|_| area.is_node && parents.len() > children)
            {
                ranks[area.id] = lowest.saturating_sub(1).max(ranks[area.id]);
            }
        }
        ranks
    }

    /// The number of links from the first area of each connected part.
    fn ranks_by_distance(&self) -> Vec<usize> {
        let graph = self.network.hierarchy();
        let mut ranks = vec![None; self.shapes.len()];
        for start in graph.node_indices() {
            let mut queue = VecDeque::from([(start, 0)]);
            while let Some((area, rank)) = queue.pop_front() {
                if ranks[area.index()].is_none() {
                    ranks[area.index()] = Some(rank);
                    queue.extend(graph.neighbors_undirected(area).map(|next| (next, rank + 1)));
                }
            }
        }
        ranks.into_iter().flatten().collect()
    }

    fn ring(&self) -> Placing {
        let most = |part: fn(&Shape) -> f64| self.shapes.iter().map(part).fold(0.0, f64::max);
        let (wide, high) = (2.0 * most(|it| it.reach.0.max(it.reach.1)), most(|it| it.reach.2));
        let count = self.shapes.len() as f64;
        let radius = ((wide.hypot(high) + 4.0) * count / TAU).max(wide.max(high) + 30.0);
        let size = (2.0 * radius + wide, 2.0 * radius + high);
        let centre = |index: usize| {
            let (sin, cos) = (TAU * index as f64 / count).sin_cos();
            (size.0 / 2.0 + radius * sin, size.1 / 2.0 - radius * cos)
        };
        // Where the line from an area to another leaves its box.
        let border = |area: usize, other: usize| {
            let ((x, y), to, (width, height)) =
                (centre(area), centre(other), self.shapes[area].size);
            let (dx, dy) = (to.0 - x, to.1 - y);
            let share = (width / 2.0 / dx.abs()).min(height / 2.0 / dy.abs());
            (x + share * dx, y + share * dy)
        };
        let course = |(link, _): &(&Pathway, _)| {
            let (from, to) = (border(link.source, link.target), border(link.target, link.source));
            (
                Curve::straight(from, to),
                Some((0.6 * from.0 + 0.4 * to.0 + 8.0, 0.6 * from.1 + 0.4 * to.1)),
            )
        };
        let centres = (0..self.shapes.len()).map(centre).collect();
        Placing { centres, courses: self.links.iter().map(course).collect(), size, sideways: false }
    }

    fn layered(&self, ranks: &[usize], sideways: bool) -> Placing {
        let (space, lane) = match self.detail {
            Detail::Dots => (3.0, 2.0),
            Detail::SmallNames => (3.0, 2.5),
            Detail::Names => (12.0, 4.5),
            Detail::Everything => (28.0, 22.0),
        };
        let room = |shape: &Shape| match (shape.reach, sideways) {
            ((left, right, depth), false) => {
                Room { before: left + space / 2.0, after: right + space / 2.0, depth }
            }
            ((left, right, height), true) => {
                let half = (height + space) / 2.0;
                Room { before: half, after: half, depth: 2.0 * left.max(right) }
            }
        };
        let line = |(link, label): &(&Pathway, Vec<String>)| {
            let room = Room {
                before: lane / 2.0,
                after: NOTE.widest(label) + 22.0,
                depth: LINE * label.len() as f64,
            };
            Line { ends: (link.source, link.target), label: (!label.is_empty()).then_some(room) }
        };
        let lines: Vec<_> = self.links.iter().map(line).collect();
        let labelled = lines.iter().any(|line| line.label.is_some());
        let ranks = ranks.iter().map(|rank| rank << usize::from(labelled)).collect();
        let layers = Layers::new(self.shapes.iter().map(room).collect(), ranks, &lines, lane);
        let frame = Frame::new(self, &layers, sideways, if labelled { 20.0 } else { 40.0 });
        let ports = frame.ports();
        let courses =
            layers.routes.iter().zip(ports).map(|(route, ports)| frame.course(route, ports));
        Placing {
            centres: (0..self.shapes.len()).map(|area| frame.centre(area)).collect(),
            courses: courses.collect(),
            size: frame.point(layers.breadth(), frame.length),
            sideways,
        }
    }
}

/// Layers with their places along the hierarchy, from its top.
struct Frame<'a> {
    shapes: &'a [Shape<'a>],
    layers: &'a Layers,
    sideways: bool,
    /// For each layer: its middle, its depth, and the gap above it.
    bands: Vec<(f64, f64, f64)>,
    length: f64,
}

impl<'a> Frame<'a> {
    fn new(parts: &Parts<'a>, layers: &'a Layers, sideways: bool, least_gap: f64) -> Self {
        let depths = layers.depths();
        // A gap grows with the slant of the lines through it, and makes room for arches.
        let mut gaps =
            vec![if parts.detail == Detail::Dots { 8.0 } else { least_gap }; depths.len()];
        gaps.last_mut().into_iter().for_each(|top| *top = 0.0);
        for ((route, _), (_, label)) in layers.routes.iter().zip(parts.links) {
            for pair in route.windows(2) {
                let [from, to] = [0, 1].map(|end| layers.layer[pair[end]]);
                let slant = (layers.place[pair[0]] - layers.place[pair[1]]).abs();
                let arch = if from == to { 30.0 + LINE * label.len() as f64 } else { 0.0 };
                gaps[from.min(to)] = gaps[from.min(to)].max((slant / 7.0).min(120.0)).max(arch);
            }
        }
        let (mut bands, mut length) = (Vec::new(), 0.0);
        for (depth, gap) in depths.into_iter().zip(gaps).rev() {
            bands.push((length + gap + depth / 2.0, depth, gap));
            length += gap + depth;
        }
        bands.reverse();
        Frame { shapes: parts.shapes, layers, sideways, bands, length }
    }

    fn point(&self, across: f64, along: f64) -> Point {
        if self.sideways { (along, across) } else { (across, along) }
    }

    fn centre(&self, vertex: usize) -> Point {
        self.point(self.layers.place[vertex], self.bands[self.layers.layer[vertex]].0)
    }

    /// The extent of an area's box across the hierarchy, and along it.
    fn extent(&self, area: usize) -> Point {
        let (width, height) = self.shapes[area].size;
        self.point(width, height)
    }

    /// For each route, where it meets its two areas. Lines fan out over a side in the order in
    /// which they leave, so that they do not cross there.
    fn ports(&self) -> Vec<[f64; 2]> {
        let Layers { layer, place, routes, .. } = self.layers;
        let mut sides = vec![Vec::new(); 2 * self.shapes.len()];
        for (index, (route, _)) in routes.iter().enumerate() {
            let last = route.len() - 1;
            for (end, (area, next)) in
                [(route[0], route[1]), (route[last], route[last - 1])].into_iter().enumerate()
            {
                sides[2 * area + usize::from(layer[next] < layer[area])].push((
                    place[next],
                    index,
                    end,
                ));
            }
        }
        let mut ports = vec![[0.0; 2]; routes.len()];
        for (side, ends) in sides.iter_mut().enumerate() {
            ends.sort_by(|a, b| a.0.total_cmp(&b.0));
            let count = ends.len() as f64;
            let step = (0.7 * self.extent(side / 2).0 / count).min(22.0);
            for (rank, &(_, index, end)) in ends.iter().enumerate() {
                ports[index][end] = place[side / 2] + step * (rank as f64 - (count - 1.0) / 2.0);
            }
        }
        ports
    }

    fn course(
        &self,
        (route, label): &(Vec<usize>, Option<usize>),
        ports: [f64; 2],
    ) -> (Curve, Option<Point>) {
        let (first, last) = (route[0], route[route.len() - 1]);
        let band = |vertex: usize| self.bands[self.layers.layer[vertex]];
        let way = if band(last).0 > band(first).0 { 0.5 } else { -0.5 };
        let face = |area: usize, way: f64| band(area).0 + way * self.extent(area).1;
        let mut curve = Curve(vec![self.point(ports[0], face(first, way))]);
        if self.layers.layer[first] == self.layers.layer[last] {
            let (middle, depth, gap) = band(first);
            let rise = (16.0 + (ports[0] - ports[1]).abs() / 8.0).min(gap.min(60.0));
            let top = middle - depth / 2.0 - rise;
            let end = self.point(ports[1], face(last, way));
            curve.0.extend([self.point(ports[0], top), self.point(ports[1], top), end]);
            let label =
                self.point(ports[0].min(ports[1]) + 12.0, middle - depth / 2.0 - gap / 2.0 - 13.0);
            return (curve, Some(label));
        }
        let mut across = ports[0];
        for pair in route.windows(2) {
            let next = if pair[1] == last { ports[1] } else { self.layers.place[pair[1]] };
            let (out, into) = (band(pair[0]), band(pair[1]));
            let (out, into) = (out.0 + way * out.1, into.0 - way * into.1);
            let half = out.midpoint(into);
            curve.line_to(self.point(across, out));
            curve.0.extend([
                self.point(across, half),
                self.point(next, half),
                self.point(next, into),
            ]);
            across = next;
        }
        if self.extent(last).1 + 1e-6 < band(last).1 {
            curve.line_to(self.point(across, face(last, -way)));
        }
        (curve, label.map(|vertex| self.centre(vertex)).map(|(x, y)| (x + 14.0, y)))
    }
}
