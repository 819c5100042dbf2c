//! Places boxes in layers so that the lines between them are short and cross little.
//!
//! It follows Sugiyama, Tagawa and Toda (1981): a line gets a waypoint in each layer that it
//! passes, and each vertex moves towards the mean of its neighbours.

/// With more waypoints than this, long lines go without.
const MOST_WAYPOINTS: usize = 200_000;
const SWEEPS: usize = 16;

/// The room that a vertex takes around its centre.
#[derive(Clone, Copy, Default)]
pub struct Room {
    /// Within its layer, towards lower places.
    pub before: f64,
    /// Towards higher places.
    pub after: f64,
    /// From one side of the layer to the other.
    pub depth: f64,
}

/// A line between two vertices, and the room for its label.
pub struct Line {
    pub ends: (usize, usize),
    pub label: Option<Room>,
}

/// The given vertices, then the waypoints.
pub struct Layers {
    pub rooms: Vec<Room>,
    pub layer: Vec<usize>,
    /// The centre of each within its layer. The lowest edge of any is at 0.
    pub place: Vec<f64>,
    /// For each line, its vertices from its first end to its second, and the one with its label.
    pub routes: Vec<(Vec<usize>, Option<usize>)>,
    rows: Vec<Vec<usize>>,
    /// The neighbours of each vertex in lower layers, and in higher ones.
    neighbours: Vec<[Vec<usize>; 2]>,
    given: usize,
}

impl Layers {
    /// `lane` is the room that a passing line takes.
    pub fn new(rooms: Vec<Room>, layer: Vec<usize>, lines: &[Line], lane: f64) -> Self {
        let span = |line: &Line| layer[line.ends.0].abs_diff(layer[line.ends.1]);
        let routed = lines.iter().map(span).sum::<usize>() <= MOST_WAYPOINTS;
        let mut layers = Layers {
            given: rooms.len(),
            rows: vec![Vec::new(); layer.iter().max().map_or(0, |top| top + 1)],
            neighbours: vec![Default::default(); rooms.len()],
            place: Vec::new(),
            routes: Vec::new(),
            rooms,
            layer,
        };
        lines.iter().for_each(|line| layers.route(line, routed, lane));
        layers.place = vec![0.0; layers.rooms.len()];
        layers.fill_rows();
        layers.untangle();
        let edges = layers.place.iter().zip(&layers.rooms).map(|(place, room)| place - room.before);
        let least = edges.fold(f64::INFINITY, f64::min);
        layers.place.iter_mut().for_each(|place| *place -= least);
        layers
    }

    /// The depth of each layer.
    pub fn depths(&self) -> Vec<f64> {
        let deepest =
            |row: &Vec<usize>| row.iter().map(|&at| self.rooms[at].depth).fold(0.0, f64::max);
        self.rows.iter().map(deepest).collect()
    }

    /// The breadth of all layers.
    pub fn breadth(&self) -> f64 {
        self.place
            .iter()
            .zip(&self.rooms)
            .map(|(place, room)| place + room.after)
            .fold(0.0, f64::max)
    }

    fn route(&mut self, line: &Line, routed: bool, lane: f64) {
        let (from, to) = (self.layer[line.ends.0], self.layer[line.ends.1]);
        let (mut route, mut labelled) = (vec![line.ends.0], None);
        let steps = if routed { from.abs_diff(to) } else { 0 };
        for step in 1..steps {
            // Labelled lines have a layer to themselves between every two of boxes.
            let label = line.label.filter(|_| step == (((steps - 1) / 2) | 1));
            labelled = labelled.or(label.map(|_| self.rooms.len()));
            route.push(self.rooms.len());
            self.rooms.push(label.unwrap_or(Room {
                before: lane / 2.0,
                after: lane / 2.0,
                depth: 0.0,
            }));
            self.layer.push(if from < to { from + step } else { from - step });
            self.neighbours.push(Default::default());
        }
        route.push(line.ends.1);
        for pair in route.windows(2).filter(|_| from != to) {
            self.neighbours[pair[0]][usize::from(from < to)].push(pair[1]);
            self.neighbours[pair[1]][usize::from(from > to)].push(pair[0]);
        }
        self.routes.push((route, labelled));
    }

    /// Orders each layer as a depth-first walk meets it, which draws a tree with no crossing.
    fn fill_rows(&mut self) {
        let mut seen = vec![false; self.rooms.len()];
        let mut stack: Vec<_> = (0..self.given).rev().collect();
        while let Some(vertex) = stack.pop() {
            if !std::mem::replace(&mut seen[vertex], true) {
                self.rows[self.layer[vertex]].push(vertex);
                stack.extend(self.neighbours[vertex].iter().rev().flatten().rev());
            }
        }
        for row in 0..self.rows.len() {
            self.pack(row, self.rows[row].iter().map(|&vertex| (vertex, 0.0)).collect());
        }
    }

    fn untangle(&mut self) {
        let count = self.rows.len();
        let mut best = (self.crossings(), self.rows.clone(), self.place.clone());
        for sweep in 0..SWEEPS {
            let side = sweep % 2;
            for row in (0..count).map(|row| if side == 0 { row } else { count - 1 - row }) {
                let mut wishes = self.wishes(row, side..side + 1);
                wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
                self.pack(row, wishes);
            }
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.rows.clone(), self.place.clone());
            }
        }
        (_, self.rows, self.place) = best;
        for row in (0..4 * SWEEPS).flat_map(|_| 0..count) {
            self.pack(row, self.wishes(row, 0..2));
        }
    }

    /// For each vertex of a row, the mean place of its neighbours on these sides.
    fn wishes(&self, row: usize, sides: std::ops::Range<usize>) -> Vec<(usize, f64)> {
        let wish = |&vertex: &usize| {
            let neighbours = self.neighbours[vertex][sides.clone()].iter().flatten();
            let (sum, count) =
                neighbours.fold((0.0, 0.0), |(sum, n), &at| (sum + self.place[at], n + 1.0));
            (vertex, if count > 0.0 { sum / count } else { self.place[vertex] })
        };
        self.rows[row].iter().map(wish).collect()
    }

    /// Puts a row in this order, as near to the wished places as room allows. That is isotonic
    /// regression, solved by pooling adjacent violators.
    fn pack(&mut self, row: usize, wishes: Vec<(usize, f64)>) {
        let (mut pools, mut taken) = (Vec::<(f64, usize)>::new(), 0.0);
        for &(vertex, wish) in &wishes {
            self.place[vertex] = taken + self.rooms[vertex].before;
            taken = self.place[vertex] + self.rooms[vertex].after;
            let mut pool = (wish - self.place[vertex], 1);
            while let Some(last) =
                pools.pop_if(|last| last.0 / last.1 as f64 > pool.0 / pool.1 as f64)
            {
                pool = (pool.0 + last.0, pool.1 + last.1);
            }
            pools.push(pool);
        }
        let shifts =
            pools.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
        wishes.iter().zip(shifts).for_each(|(&(vertex, _), shift)| self.place[vertex] += shift);
        self.rows[row] = wishes.into_iter().map(|(vertex, _)| vertex).collect();
    }

    /// How many pairs of lines cross between neighbouring layers.
    fn crossings(&self) -> usize {
        let mut total = 0;
        for row in &self.rows {
            let mut ends: Vec<f64> = Vec::new();
            for &vertex in row {
                let own = || self.neighbours[vertex][1].iter().map(|&above| self.place[above]);
                total += own()
                    .map(|end| ends.len() - ends.partition_point(|&at| at <= end))
                    .sum::<usize>();
                own().for_each(|end| ends.insert(ends.partition_point(|&at| at <= end), end));
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scrambled_tree_is_drawn_without_crossing_or_overlap() {
        let name = |node: usize| node * 37 % 64;
        let mut layer = vec![0; 64];
        (1..64).for_each(|node| layer[name(node)] = node.ilog2() as usize);
        let lines: Vec<_> =
            (2..64).map(|node| Line { ends: (name(node), name(node / 2)), label: None }).collect();
        let room = Room { before: 3.0, after: 7.0, depth: 1.0 };
        let layers = Layers::new(vec![room; 64], layer, &lines, 1.0);
        assert_eq!(layers.crossings(), 0);
        let mut pairs = layers.rows.iter().flat_map(|row| row.windows(2));
        assert!(pairs.all(|pair| layers.place[pair[1]] - layers.place[pair[0]] > 10.0 - 1e-9));
    }
}
