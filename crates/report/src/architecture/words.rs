//! What is said of areas and links.

use isocortex_core::{
    Network,
    model::{Field, Wire},
    network::{Change, Pathway, Sheet},
};

use crate::draw::ticks::number;

/// Such as `15×15 Besom` and `16 states`.
pub fn about_area(network: &Network, area: &Sheet) -> [String; 2] {
    let kind = network.model().areas.get(&area.name).map_or("Bayes", |area| area.column.split().0);
    let torus = if area.wrap { " torus" } else { "" };
    let grid = if area.count() > 1 { format!("{}{torus} ", area.grid) } else { String::new() };
    let noun = if area.kind.states().is_some() { "state" } else { "unit" };
    let size = area.kind.size();
    [
        format!("{grid}{kind}"),
        format!("{} {noun}{}", number(size as f64, 9), if size == 1 { "" } else { "s" }),
    ]
}

/// A line for each way in which a link is more than a plain, full one.
pub fn about_link(network: &Network, link: &Pathway) -> Vec<String> {
    let columns = network.areas()[link.source].count() * network.areas()[link.target].count();
    let field = match link.field() {
        Field::Full if columns == 1 => None,
        Field::Full => Some("all to all".to_owned()),
        Field::OneToOne => Some("one to one".to_owned()),
        Field::Window(window) => Some(match window.stride {
            stride if stride.count() == 1 => format!("{} window", window.size),
            stride if stride.rows == stride.columns => {
                format!("{} window, stride {}", window.size, stride.rows)
            }
            stride => format!("{} window, stride {stride}", window.size),
        }),
        Field::Radius(radius) => Some(format!("radius {}", number(*radius, 3))),
        Field::Random { fan_in: Some(count), .. } => Some(format!("random fan-in {count}")),
        Field::Random { fan_out, .. } => Some(format!("random fan-out {}", fan_out.unwrap_or(0))),
        Field::Listed(pairs) => Some(format!("{} listed", pairs.len())),
    };
    let shared = if link.is_shared() { ", shared" } else { "" };
    let mut lines = Vec::from_iter(field.map(|field| field + shared));
    match [link.forward, link.backward].map(|lane| lane.map(|lane| lane.wire)) {
        [Some(forward), Some(backward)] if forward != backward => {
            let ways = if link.vertical().is_some() { ["up", "down"] } else { ["out", "back"] };
            let wires = ways.into_iter().zip([forward, backward]);
            lines.extend(
                wires.filter_map(|(way, wire)| Some(format!("{way}: {}", about_wire(wire)?))),
            );
        }
        [forward, backward] => lines.extend(forward.or(backward).and_then(about_wire)),
    }
    lines
}

fn about_wire(wire: Wire) -> Option<String> {
    let mut text = format!("delay {}", wire.delay);
    if wire.jitter > 0 {
        text += &format!("–{}", wire.delay + wire.jitter);
    }
    if wire.loss > 0.0 {
        text += &format!(", {}% lost", number(100.0 * wire.loss, 3));
    }
    (wire != Wire::default()).then_some(text)
}

/// For each area whether a stimulus reaches it, and for each lane whether a lesion does.
pub fn touched(network: &Network) -> (Vec<bool>, Vec<bool>) {
    let mut stimulated = vec![false; network.areas().len()];
    let mut silenced = vec![false; 2 * network.pathways().len()];
    for event in network.events() {
        match &event.change {
            Change::Clamp(evidence) => stimulated[evidence.area] = true,
            Change::Silence(lanes) => lanes.iter().for_each(|&lane| silenced[lane] = true),
        }
    }
    (stimulated, silenced)
}
