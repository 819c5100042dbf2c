//! Which columns a link connects.

use std::collections::HashSet;

use isocortex_kernels::Key;

use crate::{
    ModelError, Path,
    model::{Field, MAX_COLUMNS, Size, Window},
};

/// A connection between two columns, each by its row-major index in its area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The column below, or in the first area.
    pub source: usize,
    /// The column above, or in the second area.
    pub target: usize,
    /// The source's place in the target's field.
    pub offset: usize,
}

/// The two sheets that a field lies between.
#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    pub source: Size,
    pub target: Size,
    /// Whether the source sheet is a torus.
    pub wrap: bool,
    /// Whether they are one sheet, where no column is connected to itself.
    pub same: bool,
    /// Whether they are one sheet and the link is two-way, so that each pair is connected once.
    pub mutual: bool,
}

impl Geometry {
    pub fn check(&self, field: &Field) -> Result<(), ModelError> {
        let (sources, targets) = (self.source.count(), self.target.count());
        let fault = |message: String| Err(ModelError::new(message));
        match *field {
            Field::OneToOne if self.same => fault("a column cannot be linked to itself".into()),
            Field::OneToOne if sources != targets => {
                fault(format!("a {} and a {} grid cannot pair up", self.source, self.target))
            }
            Field::Full | Field::OneToOne => Ok(()),
            Field::Window(window) => self.check_window(window),
            Field::Radius(radius) if radius >= 0.0 && radius.is_finite() => Ok(()),
            Field::Radius(radius) => fault(format!("a radius must be finite, 0 or more: {radius}")),
            Field::Random { fan_in, fan_out } => {
                let (name, count, pool) = match (fan_in, fan_out) {
                    (Some(count), None) => ("fan_in", count, sources),
                    (None, Some(count)) => ("fan_out", count, targets),
                    _ => return fault("give either `fan_in` or `fan_out`".into()),
                };
                let pool = pool - usize::from(self.same);
                let message = format_args!("must be 1 to {pool}, the columns to draw from");
                ModelError::require((1..=pool).contains(&count), name, message)
            }
            Field::Listed(ref pairs) => self.check_pairs(pairs),
        }
    }

    fn check_window(&self, window: Window) -> Result<(), ModelError> {
        let sane = |size: Size| size.count() > 0 && size.count() <= MAX_COLUMNS;
        ModelError::require(sane(window.size), "size", "must be at least 1, and fit the sheet")?;
        ModelError::require(
            sane(window.stride),
            "stride",
            "must be at least 1, and fit the sheet",
        )?;
        let padded = window.padding < window.size.rows.max(window.size.columns);
        ModelError::require(padded, "padding", "must be less than the window's size")?;
        let steps = |extent: usize, size: usize, stride: usize| match self.wrap || window.wrap {
            true => (size <= extent).then(|| extent.div_ceil(stride)),
            false => (extent + 2 * window.padding).checked_sub(size).map(|room| room / stride + 1),
        };
        let rows = steps(self.source.rows, window.size.rows, window.stride.rows);
        let columns = steps(self.source.columns, window.size.columns, window.stride.columns);
        match rows.zip(columns).map(Size::from) {
            Some(grid) if grid == self.target => Ok(()),
            Some(grid) => Err(ModelError::new(format!(
                "this window takes {grid} places on a {} sheet, but it feeds a {} grid",
                self.source, self.target
            ))
            .help(format!("give that area `grid: ({}, {})`", grid.rows, grid.columns))),
            None => Err(ModelError::new(format!(
                "a {} window does not fit on a {} sheet",
                window.size, self.source
            ))),
        }
    }

    fn check_pairs(&self, pairs: &[(usize, usize)]) -> Result<(), ModelError> {
        let (sources, targets) = (self.source.count(), self.target.count());
        let mut seen = HashSet::new();
        for (index, &(source, target)) in pairs.iter().enumerate() {
            let fault = |message: String| Err(Path::default().index(index).error(message));
            if source >= sources || target >= targets {
                return fault(format!("indices must be less than ({sources}, {targets})"));
            }
            if self.same && source == target {
                return fault("a column cannot be linked to itself".into());
            }
            let swap = self.mutual && source > target;
            if !seen.insert(if swap { (target, source) } else { (source, target) }) {
                return fault("this pair is listed twice".into());
            }
        }
        Ok(())
    }

    pub fn edges(&self, field: &Field) -> f64 {
        let (sources, targets) = (self.source.count() as f64, self.target.count() as f64);
        let own = f64::from(u8::from(self.same));
        let per_target = match *field {
            Field::Listed(ref pairs) => return pairs.len() as f64,
            Field::Random { fan_in: Some(count), .. } => return targets * count as f64,
            Field::Random { fan_out, .. } => return sources * fan_out.unwrap_or(0) as f64,
            Field::Window(window) => return targets * window.size.count() as f64,
            Field::Full => sources - own,
            Field::OneToOne => 1.0,
            Field::Radius(radius) => self.disc(radius).min(sources) - own,
        };
        targets * per_target / if self.mutual { 2.0 } else { 1.0 }
    }

    /// The number of columns within `radius` of one far from the edges.
    fn disc(&self, radius: f64) -> f64 {
        let (rows, columns) = self.reach(radius);
        let (short, long) = (rows.min(columns) as isize, rows.max(columns) as f64);
        let half_chord = |step: isize| (radius.powi(2) - (step as f64).powi(2)).sqrt().min(long);
        (-short..=short).map(|step| 2.0 * half_chord(step).floor() + 1.0).sum()
    }

    /// How many rows and columns a radius reaches from the nearest source column.
    fn reach(&self, radius: f64) -> (usize, usize) {
        let aligned = self.source == self.target;
        let steps = if aligned { radius } else { radius + 0.5 } as usize;
        let limit = |extent: usize| if self.wrap { extent / 2 } else { extent - 1 };
        (steps.min(limit(self.source.rows)), steps.min(limit(self.source.columns)))
    }

    pub fn offsets(&self, field: &Field) -> usize {
        match *field {
            Field::Full => self.source.count(),
            Field::OneToOne | Field::Listed(_) => 1,
            Field::Window(window) => window.size.count(),
            Field::Radius(radius) => {
                let (rows, columns) = self.reach(radius);
                (2 * rows + 1) * (2 * columns + 1)
            }
            Field::Random { fan_in, fan_out } => fan_in.or(fan_out).unwrap_or(0),
        }
    }

    pub fn for_each(&self, field: &Field, key: Key, mut visit: impl FnMut(Edge)) {
        if let Field::Listed(pairs) = field {
            return pairs
                .iter()
                .for_each(|&(source, target)| visit(Edge { source, target, offset: 0 }));
        }
        let sources_draw = matches!(field, Field::Random { fan_in: None, .. });
        let symmetric = matches!(field, Field::Full | Field::Radius(_));
        let viewers = if sources_draw { self.source } else { self.target }.count();
        for viewer in 0..viewers {
            self.view(field, key, viewer, &mut |seen, offset| {
                // Of a mutual pair that see each other, the later column makes the connection.
                let repeated = || {
                    let mut seen_back = symmetric;
                    if !symmetric {
                        self.view(field, key, seen, &mut |other, _| seen_back |= other == viewer);
                    }
                    seen_back
                };
                if self.same && (seen == viewer || (self.mutual && seen > viewer && repeated())) {
                    return;
                }
                let (source, target) = if sources_draw { (viewer, seen) } else { (seen, viewer) };
                visit(Edge { source, target, offset });
            });
        }
    }

    /// Calls `see` with each column in the field of `viewer`, and its place there.
    fn view(&self, field: &Field, key: Key, viewer: usize, see: &mut impl FnMut(usize, usize)) {
        match *field {
            Field::Full => (0..self.source.count()).for_each(|source| see(source, source)),
            Field::OneToOne => see(viewer, 0),
            Field::Window(window) => self.view_window(window, viewer, see),
            Field::Radius(radius) => self.view_radius(radius, viewer, see),
            Field::Random { fan_in, .. } => {
                let pool = if fan_in.is_some() { self.source } else { self.target }.count();
                let pool = pool - usize::from(self.same);
                let mut random = key.with(viewer as u64).stream();
                let mut drawn =
                    rand::seq::index::sample(&mut random, pool, self.offsets(field)).into_vec();
                drawn.sort_unstable();
                for (offset, seen) in drawn.into_iter().enumerate() {
                    see(seen + usize::from(self.same && seen >= viewer), offset);
                }
            }
            Field::Listed(_) => {}
        }
    }

    fn view_window(&self, window: Window, target: usize, see: &mut impl FnMut(usize, usize)) {
        let (row, column) = self.target.position(target);
        let wrap = self.wrap || window.wrap;
        let top = (row * window.stride.rows) as isize - window.padding as isize;
        let left = (column * window.stride.columns) as isize - window.padding as isize;
        for down in 0..window.size.rows {
            for across in 0..window.size.columns {
                if let Some(source) =
                    self.source_at(top + down as isize, left + across as isize, wrap)
                {
                    see(source, down * window.size.columns + across);
                }
            }
        }
    }

    fn view_radius(&self, radius: f64, target: usize, see: &mut impl FnMut(usize, usize)) {
        let (row, column) = self.target.position(target);
        let (row_reach, column_reach) = self.reach(radius);
        // For one axis: each coordinate in reach, with its distance from the target's centre.
        let axis = |at: usize, targets: usize, sources: usize, reach: usize| {
            let centre = (at as f64 + 0.5) * sources as f64 / targets as f64 - 0.5;
            let first = (centre + 0.5) as isize - reach as isize;
            // Round a small torus, the two ends of the reach can be one column.
            let count = if self.wrap { sources.min(2 * reach + 1) } else { 2 * reach + 1 };
            (first..first + count as isize).map(move |at| (at, at as f64 - centre)).enumerate()
        };
        let columns = axis(column, self.target.columns, self.source.columns, column_reach);
        for (down, (row, dy)) in axis(row, self.target.rows, self.source.rows, row_reach) {
            for (across, (column, dx)) in columns.clone() {
                if dy * dy + dx * dx <= radius * radius
                    && let Some(source) = self.source_at(row, column, self.wrap)
                {
                    see(source, down * (2 * column_reach + 1) + across);
                }
            }
        }
    }

    fn source_at(&self, row: isize, column: isize, wrap: bool) -> Option<usize> {
        let place = |at: isize, extent: usize| match (0..extent as isize).contains(&at) {
            true => Some(at as usize),
            false => wrap.then(|| at.rem_euclid(extent as isize) as usize),
        };
        Some(
            place(row, self.source.rows)? * self.source.columns
                + place(column, self.source.columns)?,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(geometry: Geometry, field: &Field) -> Vec<(usize, usize)> {
        geometry.check(field).unwrap();
        let mut pairs = Vec::new();
        geometry.for_each(field, Key::new(3), |edge| {
            assert!(edge.offset < geometry.offsets(field));
            pairs.push((edge.source, edge.target));
        });
        pairs
    }

    fn within(grid: (usize, usize), wrap: bool) -> Geometry {
        Geometry { source: grid.into(), target: grid.into(), wrap, same: true, mutual: true }
    }

    #[test]
    fn a_radius_joins_each_near_pair_once() {
        for (rows, columns) in [(1, 7), (2, 2), (3, 4), (5, 5), (6, 2)] {
            for (wrap, radius) in
                [(false, 1.0), (true, 1.0), (false, 2.3), (true, 1.5), (true, 9.0)]
            {
                let gap = |a: usize, b: usize, extent: usize| {
                    let gap = a.abs_diff(b);
                    (if wrap { gap.min(extent - gap) } else { gap }) as f64
                };
                let near = |&(a, b): &(usize, usize)| {
                    gap(a / columns, b / columns, rows).hypot(gap(
                        a % columns,
                        b % columns,
                        columns,
                    )) <= radius
                };
                let all =
                    (0..rows * columns).flat_map(|a| (a + 1..rows * columns).map(move |b| (a, b)));
                let geometry = within((rows, columns), wrap);
                let mut found = pairs(geometry, &Field::Radius(radius));
                found.sort_unstable();
                assert_eq!(found, all.filter(near).collect::<Vec<_>>());
                assert!(found.len() as f64 <= geometry.edges(&Field::Radius(radius)));
            }
        }
    }

    #[test]
    fn a_window_pads_and_wraps() {
        let (source, target) = ((1, 4).into(), (1, 2).into());
        let geometry = Geometry { source, target, wrap: false, same: false, mutual: false };
        let window = Window { size: (1, 3).into(), stride: 2.into(), padding: 0, wrap: true };
        let wrapped = [(0, 0), (1, 0), (2, 0), (2, 1), (3, 1), (0, 1)];
        assert_eq!(pairs(geometry, &Field::Window(window)), wrapped);
        let padded = Window { size: 3.into(), padding: 1, wrap: false, ..window };
        assert_eq!(
            pairs(geometry, &Field::Window(padded)),
            [(0, 0), (1, 0), (1, 1), (2, 1), (3, 1)]
        );
    }

    #[test]
    fn a_random_field_within_an_area_has_no_loop_or_repeat() {
        let found = pairs(within((3, 3), false), &Field::Random { fan_in: Some(5), fan_out: None });
        let distinct: HashSet<_> = found.iter().map(|&(a, b)| (a.min(b), a.max(b))).collect();
        assert_eq!(distinct.len(), found.len());
        assert!(found.iter().all(|(a, b)| a != b));
        assert!((0..9).all(|c| found.iter().filter(|&&(a, b)| a == c || b == c).count() >= 5));
    }
}
