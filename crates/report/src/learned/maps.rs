//! What each unit prefers, at its place on the map.

use std::f64::consts::PI;

use isocortex_analysis::fields::Tuning;
use isocortex_core::model::Size;

use crate::{
    Figure,
    draw::{
        colour::{FAINT, INK, KEY_HEIGHT, WHEEL, WHITE, distinct},
        svg::{Anchor, Pen, Point, Svg, shortened},
    },
};

const MARGIN: f64 = 12.0;

/// The side of a cell, and the top left corner of each.
fn cells(map: Size) -> (f64, impl Fn(usize) -> Point) {
    let side = (420.0 / map.rows.max(map.columns) as f64).clamp(4.0, 28.0).floor();
    let corner = move |unit| {
        let (row, column) = map.position(unit);
        (MARGIN + column as f64 * side, MARGIN + row as f64 * side)
    };
    (side, corner)
}

/// The orientation of each unit on `map`, as a colour and a bar that is longer the more selective.
pub fn orientation_map(tunings: &[Tuning], map: Size) -> Figure {
    const KEY: f64 = 200.0;
    let (mut svg, (side, corner)) = (Svg::default(), cells(map));
    for (unit, tuning) in tunings.iter().enumerate() {
        // A bar lies across the direction of change, and rows count downwards.
        let tilt = (PI / 2.0 - tuning.angle).rem_euclid(PI);
        let (x, y) = corner(unit);
        svg.rectangle(
            (x, y),
            (side, side),
            WHITE.towards(WHEEL.at(tilt / PI), (1.5 * tuning.strength).min(1.0)),
        );
        if side >= 9.0 {
            let (x, y, reach) = (x + side / 2.0, y + side / 2.0, 0.42 * side * tuning.strength);
            let (dx, dy) = (reach * tilt.cos(), -reach * tilt.sin());
            svg.line((x - dx, y - dy), (x + dx, y + dy), INK, 1.3);
        }
    }
    let size = (side * map.columns as f64, side * map.rows as f64);
    svg.frame(corner(0), size);
    let ticks =
        [0u8, 45, 90, 135, 180].map(|angle| (f64::from(angle) / 180.0, format!("{angle}°")));
    let top = size.1 + 2.0 * MARGIN;
    WHEEL.key(&mut svg, (2.0 * MARGIN, top), KEY, &ticks, "tilt from the horizontal");
    svg.finish(size.0.max(KEY + 2.0 * MARGIN) + 2.0 * MARGIN, top + KEY_HEIGHT)
}

/// The class of each unit on `map`, as an index of `names`.
pub fn class_map(classes: &[Option<usize>], map: Size, names: &[String]) -> Figure {
    let (mut svg, (side, corner)) = (Svg::default(), cells(map));
    let pen = Pen::sized((0.55 * side).round());
    for (unit, class) in classes.iter().enumerate() {
        let ((x, y), fill) = (corner(unit), class.map_or(FAINT, distinct));
        svg.rectangle((x, y), (side, side), fill);
        if let Some(class) = class.filter(|_| side >= 10.0) {
            let centre = (x + side / 2.0, y + side / 2.0);
            svg.text(centre, Anchor::Middle, pen.coloured(fill.ink()), &class.to_string());
        }
    }
    let size = (side * map.columns as f64, side * map.rows as f64);
    svg.frame(corner(0), size);
    let (pen, left) = (Pen::sized(11.0), size.0 + 2.0 * MARGIN);
    let names: Vec<_> = names.iter().take(20).map(|name| shortened(name)).collect();
    for (class, name) in names.iter().enumerate() {
        let y = MARGIN + 17.0 * class as f64;
        svg.rectangle((left, y), (12.0, 12.0), distinct(class));
        svg.text((left + 18.0, y + 6.0), Anchor::Start, pen, name);
    }
    let height = size.1.max(17.0 * names.len() as f64);
    svg.finish(left + 18.0 + pen.widest(&names) + MARGIN, height + 2.0 * MARGIN)
}
