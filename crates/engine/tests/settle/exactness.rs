//! Where belief propagation is exact, it must equal enumeration.

use isocortex_core::{
    Model,
    factor::Form,
    model::{Node, Pattern, Schedule, States, Stimulus},
};
use isocortex_kernels::Key;

use crate::support::*;

const SPRINKLER: &str = r#"Network(nodes: {
    "S": (p: [[0.8, 0.2]]),
    "R": (p: [[0.98, 0.02]]),
    "C": (given: ["R"], p: [[0.7, 0.3], [0.005, 0.995]]),
    "W": (given: ["S", "R"], p: [[0.88, 0.12], [0.2, 0.8], [0.1, 0.9], [0.02, 0.98]]),
})"#;

#[test]
fn the_sprinkler_is_explained_away_under_every_schedule() {
    let wet = observing(&model(SPRINKLER), &[("W", "yes")]);
    let cloudy = observing(&wet, &[("C", "yes")]);
    for schedule in Schedule::ALL {
        for (model, sprinkler, rain) in [(&wet, 0.627855, 0.058217), (&cloudy, 0.581102, 0.170140)]
        {
            let expected = [vec![1.0 - sprinkler, sprinkler], vec![1.0 - rain, rain]];
            assert_close(&converged(&under(model, schedule, 1e-6))[..2], &expected, 1e-6);
        }
    }
}

/// A tree of mixed kinds, with each edge pointing either way or lateral, and mixed evidence.
fn polytree(seed: u64) -> (Model, Vec<Vec<f64>>) {
    let mut random = Key::new(seed).stream();
    let mut below = |bound| random.draw().below(bound);
    let (mut areas, mut links, mut sizes) = (String::new(), String::new(), Vec::new());
    for node in 0..2 + below(5) {
        let states = [1, 2, 2, 3, 4, 5, 9][below(7)];
        let column = match below(3) {
            0 if states == 2 => "Bayes(noisy_or: (leak: 0.1))".to_owned(),
            1 => format!("Besom(units: {states}, prior_concentration: 2)"),
            _ => format!("Bayes(states: {states}, random_field: 1)"),
        };
        areas += &format!(r#""{node}": (column: {column}),"#);
        sizes.push(states);
        if node > 0 {
            let other = below(node) * below(2);
            let row = |_| (0..states).map(|_| 0.1 + below(9) as f64).collect::<Vec<_>>();
            let table: Vec<_> = (0..sizes[other]).map(row).collect();
            links += &match below(6) {
                0 if sizes[other] == states => {
                    format!(r#"Lateral(between: ("{other}", "{node}"), coupling: Potts(-1)),"#)
                }
                0 | 1 => format!(
                    r#"Lateral(between: ("{other}", "{node}"), coupling: Table({table:?})),"#
                ),
                2 => format!(r#"Vertical(below: "{node}", above: "{other}"),"#),
                _ => format!(r#"Vertical(below: "{other}", above: "{node}"),"#),
            };
        }
    }
    let mut model = model(&format!("(areas: {{{areas}}}, links: [{links}], run: (seed: {seed}))"));
    let weights = |&states: &usize| match below(4) {
        0 => one_hot(below(states), states),
        1 => (0..states).map(|_| 1.0 + below(9) as f64).collect(),
        _ => vec![1.0; states],
    };
    let evidence: Vec<_> = sizes.iter().map(weights).collect();
    for (node, weights) in evidence.iter().enumerate() {
        model.stimuli.push(Stimulus::new(node.to_string(), Pattern::Likelihood(weights.clone())));
    }
    (model, evidence)
}

#[test]
fn every_schedule_equals_enumeration_on_polytrees() {
    for seed in 0..150 {
        let (mut model, evidence) = polytree(seed);
        model.run.damping = Some([0.0, 0.0, 0.4][seed as usize % 3]);
        let exact = enumerate(&wire(&model, 1).factor_graph().unwrap(), &evidence);
        for schedule in Schedule::ALL {
            assert_close(&converged(&under(&model, schedule, 1e-12)), &exact, 1e-9);
        }
    }
}

#[test]
fn linear_sums_and_noisy_ors_equal_their_expanded_tables() {
    for column in ["Besom(units: 2)", "Besom(units: 6)", "Bayes(noisy_or: (leak: 0.02))"] {
        let compact = model(&format!(
            r#"(areas: {{"up": (grid: (1, 4), column: Besom(units: 3, prior_concentration: 2)),
                         "down": (grid: (1, 3), column: {column})}},
                links: [Vertical(below: "down", above: "up")],
                stimuli: [(on: "down[0,0]", show: State("1")), (on: "down[0,2]", show: State("0"))],
                run: (tolerance: 1e-13))"#
        ));
        let simulation = wire(&compact, 1);
        let (graph, name) =
            (simulation.factor_graph().unwrap(), |c| simulation.network().column_name(c));
        assert_eq!(graph.factors.iter().filter(|f| !matches!(f.form, Form::Table(_))).count(), 3);
        let node = |factor: &isocortex_core::factor::Factor| Node {
            states: States::Count(graph.states[factor.owner()]),
            given: factor.parents().iter().map(|&parent| name(parent)).collect(),
            p: Some(graph.table(factor)),
            ..Node::default()
        };
        let nodes =
            graph.factors.iter().map(|factor| (name(factor.owner()), node(factor))).collect();
        let expanded =
            Model { nodes, areas: Default::default(), links: Vec::new(), ..compact.clone() };
        assert_close(&converged(&compact), &converged(&expanded), 1e-11);
    }
}

#[test]
fn shared_tables_as_matrix_products_equal_private_copies() {
    let table = |seed: u64| {
        let row = |u: u64| {
            (0..18)
                .map(|x| 0.01 + f64::from(Key::new(seed).with(u).below(18) == x) * 0.82)
                .collect::<Vec<_>>()
        };
        (0..7).map(row).collect::<Vec<_>>()
    };
    let [shared, private] = [(true, 2), (false, 20)].map(|(shared, count)| {
        let tables: Vec<_> = (0..count).map(|edge| table(edge % 2)).collect();
        model(&format!(
            r#"(areas: {{"up": (grid: (1, 10), column: Besom(units: 7)), "down": (grid: (1, 11), column: Besom(units: 18))}},
                links: [Vertical(below: "down", above: "up", field: Window(size: (1, 2)), shared: {shared}, weights: Tables({tables:?}))],
                stimuli: [(on: "down[0,4]", show: State("3"), noise: 0.1)], run: (schedule: Sync, tolerance: 1e-12))"#
        ))
    });
    assert_close(&converged(&shared), &converged(&private), 1e-11);
    assert_eq!(run(&shared, 3).1, converged(&shared));
}

#[test]
fn a_sheet_has_the_same_bits_in_lanes_and_equals_dense_tables() {
    for (states, radius) in [(2, 1.0), (3, 1.5), (4, 1.0), (5, 1.0), (7, 1.5), (8, 1.0), (33, 1.0)]
    {
        let sheet = |coupling: &str| {
            model(&format!(
                r#"(areas: {{"s": (grid: (5, 13), column: Bayes(states: {states}, random_field: 1))}},
                links: [Lateral(within: "s", field: Radius({radius:?}), coupling: {coupling})],
                stimuli: [(on: "s[2,5]", show: State("1"))], run: (schedule: Sync, tolerance: 1e-12))"#
            ))
        };
        // One entry off by a rounding error keeps the table from being recognised as diagonal.
        let entry = |a, b| if a == b { 0.2f64.exp() + a as f64 * 1e-15 } else { 1.0 };
        let table: Vec<Vec<_>> =
            (0..states).map(|a| (0..states).map(|b| entry(a, b)).collect()).collect();
        let beliefs = converged(&sheet("Potts(0.2)"));
        assert_close(&beliefs, &converged(&sheet(&format!("Table({table:?})"))), 1e-11);
        assert_eq!(run(&sheet("Potts(0.2)"), 7).1, beliefs);
    }
}

#[test]
fn a_sheet_survives_products_that_underflow() {
    for states in [2, 3, 6, 9] {
        let model = model(&format!(
            r#"(areas: {{"hub": (column: Bayes(states: {states})),
                         "for": (grid: (1, 4), column: Bayes(states: {states})),
                         "against": (grid: (1, 4), column: Bayes(states: {states}))}},
                links: [Lateral(between: ("for", "hub"), coupling: Ising(100)),
                        Lateral(between: ("against", "hub"), coupling: Ising(100))])"#
        ));
        let mut expected = vec![0.0; states];
        expected[..2].fill(0.5);
        let beliefs = converged(&observing(&model, &[("for", "0"), ("against", "1")]));
        assert_close(&beliefs[..1], &[expected], 1e-12);
    }
}

#[test]
fn a_column_may_own_several_tables() {
    let model = model(
        r#"(nodes: {
            "a": (bias: [1, 3]), "b": (bias: [2, 1]), "c": (), "d": (bias: [5, 1]), "e": (p: [[0.4, 0.6]]),
            "x": (given: ["e"], p: [[0.9, 0.1], [0.3, 0.7]], factors: [
                (with: ["a", "b"], table: [[1, 0], [2, 5], [0, 3], [4, 1]]),
                (with: ["c", "d"], table: [[3, 1], [0, 0], [1, 7], [2, 2]]),
            ]),
        }, run: (tolerance: 1e-12))"#,
    );
    let graph = wire(&model, 1).factor_graph().unwrap();
    assert_close(&converged(&model), &enumerate(&graph, &no_evidence(&graph)), 1e-10);
}

#[test]
fn thousands_of_children_do_not_underflow() {
    let model = model(
        r#"(areas: {"root": (column: Bayes()), "for": (grid: (1, 1500), column: Bayes()),
                    "against": (grid: (1, 1499), column: Bayes()), "silent": (column: Bayes())},
            links: [Vertical(below: "for", above: "root", weights: Table([[0.9, 0.1], [0.1, 0.9]])),
                    Vertical(below: "against", above: "root", weights: Table([[0.9, 0.1], [0.1, 0.9]])),
                    Vertical(below: "silent", above: "root", weights: Table([[1, 0], [0, 1]]))])"#,
    );
    let beliefs = converged(&observing(&model, &[("for", "yes"), ("against", "no")]));
    assert_close(
        &[beliefs[0].clone(), beliefs[3000].clone()],
        &[vec![0.1, 0.9], vec![0.1, 0.9]],
        1e-9,
    );
}

#[test]
fn a_change_too_small_to_see_still_travels_if_evidence_magnifies_it() {
    // The first message down to `copy` is 1e-9; the second differs by far less than the tolerance.
    let model = model(
        r#"(nodes: {
            "rare": (p: [[0.999999999, 0.000000001]]),
            "hint": (given: ["rare"], p: [[0.5, 0.5], [0.95, 0.05]]),
            "far": (given: ["hint"], p: [[1, 0], [0, 1]]),
            "copy": (given: ["rare"], p: [[1, 0], [0, 1]]),
            "copy2": (given: ["copy"], p: [[1, 0], [0, 1]]),
            "test": (given: ["copy2"], p: [[0.999999999, 0.000000001], [0, 1]]),
        })"#,
    );
    for schedule in Schedule::ALL {
        let model = observing(&under(&model, schedule, 1e-6), &[("far", "yes"), ("test", "yes")]);
        let beliefs = converged(&model);
        assert_close(&beliefs[4..5], &[vec![10.0 / 11.0, 1.0 / 11.0]], 1e-6);
    }
}

#[test]
fn a_one_way_link_carries_the_belief_and_nothing_back() {
    let beliefs = converged(&model(
        r#"(nodes: {"a": (p: [[0.2, 0.8]]), "b": (states: 3, bias: [1, 1, 2])},
            links: [Lateral(from: "a", to: "b", coupling: Table([[5, 0, 0], [0, 1, 1]]))])"#,
    ));
    assert_close(&beliefs, &[vec![0.2, 0.8], vec![1.0 / 3.4, 0.8 / 3.4, 1.6 / 3.4]], 1e-12);
}
