//! BESOM's three rules, against worked examples and enumeration.

use isocortex_core::{
    Model,
    model::{Pattern, Stimulus},
};
use isocortex_engine::Verdict;
use isocortex_kernels::Key;

use crate::support::*;

fn small(rule: &str, nodes: &[(&str, &str)], edges: &[(&str, &str, &str)]) -> Model {
    let area = |(name, prior): &(&str, &str)| {
        format!(r#""{name}": (column: Besom(rule: {rule}, prior: {prior})),"#)
    };
    let link = |(above, below, table): &(&str, &str, &str)| {
        format!(r#"Vertical(below: "{below}", above: "{above}", weights: Table({table})),"#)
    };
    let (areas, links): (String, String) =
        (nodes.iter().map(area).collect(), edges.iter().map(link).collect());
    model(&format!("(areas: {{{areas}}}, links: [{links}], run: (tolerance: 1e-9))"))
}

#[test]
fn only_ichisugis_rule_is_wrong_on_a_chain() {
    for (rule, expected) in [("Ichisugi", 0.671554), ("Broadcast", 0.888889), ("Pearl", 0.888889)] {
        let chain = small(
            rule,
            &[("U", "[0.5, 0.5]"), ("Y", "None")],
            &[("U", "Y", "[[0.9, 0.1], [0.2, 0.8]]")],
        );
        let found = converged(&observing(&chain, &[("Y", "1")]))[0][1];
        assert!((found - expected).abs() < 1e-6, "{rule}: {found}");
    }
}

#[test]
fn each_rule_has_its_own_fixed_point_on_a_loop() {
    let nodes = [("U1", "[0.6, 0.4]"), ("U2", "[0.5, 0.5]"), ("Y1", "None"), ("Y2", "None")];
    let edges = [
        ("U1", "Y1", "[[0.9, 0.1], [0.2, 0.8]]"),
        ("U2", "Y1", "[[0.7, 0.3], [0.4, 0.6]]"),
        ("U1", "Y2", "[[0.6, 0.4], [0.1, 0.9]]"),
        ("U2", "Y2", "[[0.8, 0.2], [0.3, 0.7]]"),
    ];
    let rules = [
        ("Ichisugi", [0.439158, 0.473517]),
        ("Broadcast", [0.469829, 0.446229]),
        ("Pearl", [0.464258, 0.450569]),
    ];
    for (rule, expected) in rules {
        let beliefs =
            converged(&observing(&small(rule, &nodes, &edges), &[("Y1", "1"), ("Y2", "0")]));
        assert_close(&beliefs[..2], &expected.map(|p| vec![1.0 - p, p]), 1e-6);
    }
}

/// Layers of 4-state columns from the top down, the last observed at a sample of the net itself.
fn layered(layers: &[usize], parents: Option<usize>, rule: &str, seed: u64) -> Model {
    let area = |(index, count)| {
        format!(
            r#""{index}": (grid: (1, {count}), column: Besom(units: 4, rule: {rule}, prior_concentration: 2)),"#
        )
    };
    let field = parents.map_or("Full".into(), |count| format!("Random(fan_out: {count})"));
    let link = |below: usize| {
        format!(
            r#"Vertical(below: "{below}", above: "{}", field: {field}, weights: Dirichlet(0.3)),"#,
            below - 1
        )
    };
    let areas: String = layers.iter().enumerate().map(area).collect();
    let links: String = (1..layers.len()).map(link).collect();
    let mut model = model(&format!("(areas: {{{areas}}}, links: [{links}], run: (damping: 0.8))"));
    model.run.seed = Key::new(seed).bits();
    model.stimuli.push(Stimulus::new((layers.len() - 1).to_string(), Pattern::Sample));
    model
}

/// Mean total-variation distances from enumeration: with the evidence ignored, then by rule.
fn errors(layers: &[usize], parents: Option<usize>, nets: u64) -> [f64; 4] {
    let hidden: usize = layers[..layers.len() - 1].iter().sum();
    let mut means = [0.0; 4];
    for seed in 0..nets {
        let mut blind = layered(layers, parents, "Pearl", seed);
        let mut simulation = wire(&blind, 1);
        let graph = simulation.factor_graph().unwrap();
        let mut evidence = no_evidence(&graph);
        for (column, &state) in simulation.draw_sample().unwrap().iter().enumerate().skip(hidden) {
            evidence[column] = one_hot(state, 4);
        }
        let exact = enumerate(&graph, &evidence);
        blind.stimuli.clear();
        let rules =
            ["Ichisugi", "Broadcast", "Pearl"].map(|rule| layered(layers, parents, rule, seed));
        for (mean, model) in means.iter_mut().zip([blind].iter().chain(&rules)) {
            let (outcome, beliefs) = run(model, 1);
            assert!(!matches!(outcome.verdict, Verdict::Impossible { .. }));
            let gaps = beliefs[..hidden].iter().flatten().zip(exact.iter().flatten());
            *mean +=
                gaps.map(|(a, b)| (a - b).abs()).sum::<f64>() / (2 * hidden) as f64 / nets as f64;
        }
    }
    means
}

fn check_accuracy(layers: &[usize], parents: Option<usize>, nets: u64) {
    let [blind, ichisugi, broadcast, pearl] = errors(layers, parents, nets);
    println!(
        "{layers:?}: ignored {blind:.3}, Ichisugi {ichisugi:.3}, Broadcast {broadcast:.3}, Pearl {pearl:.3}"
    );
    assert!(pearl <= 0.02 && broadcast <= 0.05 && ichisugi <= 0.6 * blind);
}

#[test]
fn the_rules_approach_enumeration_on_small_layered_nets() {
    for layers in [[1, 4], [2, 16], [4, 16]] {
        check_accuracy(&layers, None, 100);
    }
}

#[test]
#[ignore = "enumerates 65,536 states of each net"]
fn the_rules_approach_enumeration_on_large_layered_nets() {
    for (layers, nets) in
        [(&[4, 64][..], 100), (&[4, 256], 100), (&[8, 16], 40), (&[8, 64], 40), (&[3, 4, 16], 100)]
    {
        check_accuracy(layers, None, nets);
    }
    check_accuracy(&[4, 4, 32], Some(2), 40);
}

#[test]
fn the_named_variables_satisfy_the_equations() {
    let mut simulation = wire(&layered(&[2, 3, 5], None, "Ichisugi", 1), 1);
    simulation.settle().unwrap();
    let area = simulation.network().area("1").unwrap().clone();
    let [l, o, k, p, z, b] =
        ["l", "o", "k", "p", "Z", "b"].map(|name| simulation.variable(&area, 2, name).unwrap());
    let product = |x: usize| l.chunks(4).map(|l| l[x]).product::<f64>();
    for x in 0..4 {
        assert!((o[x] / o[0] - product(x) / product(0)).abs() < 1e-9);
        assert!((p[x] - k[x] - k[4 + x]).abs() < 1e-12);
        assert!((b[x] - o[x] * p[x] / z[0]).abs() < 1e-9);
    }
}
