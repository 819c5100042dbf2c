//! The architecture in the language of Graphviz.

use std::collections::BTreeMap;

use isocortex_core::Network;

use super::{
    links::Sort,
    words::{about_area, about_link},
};

/// The areas and links of `network` as a DOT graph, with higher levels above lower ones.
pub fn dot(network: &Network) -> String {
    let mut dot = "digraph network {\n  rankdir=BT\n  node [shape=box, fontname=Helvetica]\n  \
                   edge [fontname=Helvetica, fontsize=10]\n"
        .to_owned();
    let mut levels = BTreeMap::<u32, String>::new();
    for area in network.areas() {
        let mut lines = vec![area.name.clone()];
        if !area.is_node {
            lines.push(about_area(network, area).join(", "));
            *levels.entry(area.level).or_default() += &format!(" a{}", area.id);
        }
        let style = if area.count() == 1 { "style=rounded" } else { "shape=box3d" };
        dot += &format!("  a{} [label={}, {style}]\n", area.id, quoted(&lines));
    }
    for areas in levels.values().filter(|_| levels.len() > 1) {
        dot += &format!("  {{rank=same;{areas}}}\n");
    }
    for link in network.pathways() {
        let sort = Sort::of(link);
        let mut ends = [link.source, link.target];
        let mut heads = sort.heads();
        if network.areas()[ends[0]].level > network.areas()[ends[1]].level {
            ends.reverse();
            heads.reverse();
        }
        let direction =
            [["none", "forward"], ["back", "both"]][usize::from(heads[0])][usize::from(heads[1])];
        let label = quoted(&about_link(network, link));
        let ([from, to], colour) = (ends, sort.colour());
        dot +=
            &format!("  a{from} -> a{to} [dir={direction}, color=\"{colour}\", label={label}]\n");
    }
    dot + "}\n"
}

/// Lines as one label. Graphviz reads backslash codes and HTML entities even within quotes.
fn quoted(lines: &[String]) -> String {
    let plain = |line: &String| {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        line.replace(char::is_control, "\u{fffd}")
    };
    format!("\"{}\"", lines.iter().map(plain).collect::<Vec<_>>().join("\\n"))
}
