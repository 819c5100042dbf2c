//! The most probable explanation, against enumeration.

use isocortex::{
    Explainer, Explanation, Model, Network, Resources, Search, Simulation,
    factor::FactorGraph,
    model::{Schedule, Stimulus},
    registry,
};
use serde_json::json;

use crate::support::*;

/// A network with its last `observed` columns at a sample of itself, and the true optimum.
struct Problem {
    model: Model,
    graph: FactorGraph,
    best: f64,
}

impl Problem {
    fn new(text: &str, seed: u64, observed: usize) -> Self {
        let mut model = isocortex::parse(text).unwrap().model().clone();
        model.run.seed = seed;
        let network = Network::new(model.clone(), &registry()).unwrap();
        let mut simulation = Simulation::new(network.clone(), &Resources::single_thread()).unwrap();
        let mut states = simulation.draw_sample().unwrap().to_vec();
        let (graph, hidden) = (simulation.factor_graph().unwrap(), states.len() - observed);
        for (column, state) in states.iter().enumerate().skip(hidden) {
            model.stimuli.push(Stimulus::observe(network.column_name(column), state.to_string()));
        }
        let weights = (0..graph.states[..hidden].iter().product()).map(|mut combination: usize| {
            for (state, count) in states.iter_mut().zip(&graph.states[..hidden]) {
                (*state, combination) = (combination % count, combination / count);
            }
            graph.log_weight(&states)
        });
        Problem { best: weights.fold(f64::NEG_INFINITY, f64::max), model, graph }
    }

    /// Requires that the search settles, and knows the probability of what it found.
    fn search(&self, schedule: Schedule, search: Search, shards: usize) -> Explanation {
        let mut model = self.model.clone();
        model.run.schedule = schedule;
        (model.run.jitter, model.run.loss) = (Some(2), Some(0.1));
        let network = Network::new(model, &registry()).unwrap();
        let resources = Resources { shards: Some(shards), ..Resources::default() };
        let mut explainer = Explainer::new(&network, &registry(), &resources, search).unwrap();
        let found = explainer.explain(&[]).unwrap();
        let weight = self.graph.log_weight(&found.states);
        assert!(
            found.settled && (found.log_probability - weight).abs() < 1e-9,
            "{found:?} {weight}"
        );
        found
    }

    fn is_solved(&self, schedule: Schedule, search: Search) -> bool {
        self.search(schedule, search, 1).log_probability > self.best - 1e-6
    }
}

/// Layers of 4-state columns from the top down.
fn layered(layers: &[usize], field: &str) -> String {
    let area = |(index, count)| {
        format!(
            r#""{index}": (grid: (1, {count}), column: Besom(units: 4, prior_concentration: 2)),"#
        )
    };
    let link = |below: usize| {
        let above = below - 1;
        format!(
            r#"Vertical(below: "{below}", above: "{above}", field: {field}, weights: Dirichlet(0.3)),"#
        )
    };
    let areas: String = layers.iter().enumerate().map(area).collect();
    let links: String = (1..layers.len()).map(link).collect();
    format!("Network(areas: {{{areas}}}, links: [{links}])")
}

/// Full tables, a noisy-OR gate, linear sums and couplings, each kind the parent of the other.
const MIXED: &str = r#"Network(
    areas: {
        "top": (grid: (1, 2), column: Bayes(states: 3, random_field: 1)),
        "sum": (grid: (1, 3), column: Besom(units: 3, inactive: Constant(0.5))),
        "table": (column: Bayes(states: 2)),
        "gate": (grid: (1, 3), column: Bayes(noisy_or: (leak: 0.1))),
        "seen": (grid: (1, 4), column: Besom(units: 2)),
    },
    links: [
        Vertical(below: "sum", above: "top", shared: true),
        Vertical(below: "table", above: "sum"),
        Vertical(below: "gate", above: "sum"),
        Vertical(below: "seen", above: "table"),
        Vertical(below: "seen", above: "top"),
        Lateral(within: "sum", coupling: Potts(-0.7)),
        Lateral(between: ("top", "table"), coupling: Table([[1, 2], [3, 0], [0.5, 1]])),
    ],
)"#;

#[test]
fn hill_climbing_finds_the_optimum_of_every_family_under_every_schedule() {
    for seed in 0..6 {
        let problem = Problem::new(MIXED, seed, 6);
        for schedule in Schedule::ALL {
            assert!(
                problem.is_solved(schedule, Search { restarts: 30, annealing: 30 }),
                "{seed} {schedule}"
            );
        }
        for schedule in [Schedule::Sync, Schedule::Timed] {
            let on =
                |shards| problem.search(schedule, Search { restarts: 1, annealing: 5 }, shards);
            assert_eq!(on(1), on(3));
        }
    }
}

#[test]
fn max_product_is_exact_without_loops_even_among_ties() {
    let tree = r#"Network(
        areas: {
            "causes": (grid: (1, 3), column: Bayes(states: 3, random_field: 1)),
            "effect": (column: Bayes(states: 3)),
            "twins": (grid: (1, 3), column: Bayes(states: 2)),
            "side": (column: Bayes(states: 2)),
            "seen": (grid: (1, 2), column: Besom(units: 3)),
        },
        links: [
            Vertical(below: "effect", above: "causes", weights: Dirichlet(0.3)),
            Vertical(below: "seen", above: "effect"),
            Lateral(between: ("effect", "side"), coupling: Table([[1, 2], [3, 0], [0.5, 1]])),
            Lateral(within: "twins", field: Radius(1), coupling: Potts(-2)),
        ],
    )"#;
    for seed in 0..10 {
        let problem = Problem::new(tree, seed, 2);
        for schedule in Schedule::ALL {
            let found = problem.search(schedule, Search::default(), 1);
            assert!(
                found.proven && found.log_probability > problem.best - 1e-6,
                "{seed} {schedule}"
            );
        }
    }
}

#[test]
fn the_command_line_gives_the_explanation_of_a_loop_and_of_many_cases() {
    let link = |above, below, table| {
        format!(r#"Vertical(below: "{below}", above: "{above}", weights: Table({table})),"#)
    };
    let links = [
        link("U1", "Y1", "[[0.9, 0.1], [0.2, 0.8]]"),
        link("U2", "Y1", "[[0.7, 0.3], [0.4, 0.6]]"),
        link("U1", "Y2", "[[0.6, 0.4], [0.1, 0.9]]"),
        link("U2", "Y2", "[[0.8, 0.2], [0.3, 0.7]]"),
    ];
    let model = format!(
        r#"Network(areas: {{"U1": (column: Besom(prior: [0.6, 0.4])), "U2": (column: Besom()),
            "Y1": (column: Besom()), "Y2": (column: Besom())}}, links: [{}])"#,
        links.concat()
    );
    let sandbox = Sandbox::with("loop.ron", model);
    let json =
        sandbox.run("run loop.ron --observe Y1=yes --observe Y2=no --mpe --json").exits(0).json();
    assert_eq!(json["mpe"], json!({"U1": "yes", "U2": "no", "Y1": "yes", "Y2": "no"}));
    assert_near(&json["mpe_log_probability"], 0.0495f64.ln(), 1e-9);
    assert_near(&json["beliefs"]["U1"]["yes"], 0.464258, 1e-5);

    sandbox.write("sprinkler.ron", SPRINKLER);
    sandbox.write("cases.csv", "W,S\nyes,\n\"0.01,1\",no\n");
    let json = sandbox.run("run sprinkler.ron --evidence cases.csv --mpe --json").exits(0).json();
    assert_eq!(json["cases"][0]["mpe"], json!({"S": "yes", "R": "no", "C": "no", "W": "yes"}));
    assert_near(&json["cases"][1]["mpe_log_probability"], f64::ln(0.8 * 0.98 * 0.7 * 0.12), 1e-9);
    let table =
        sandbox.run("run sprinkler.ron --evidence cases.csv --mpe --only S").exits(0).stdout;
    let ends: Vec<_> = table.lines().map(|line| line.rsplit(',').next().unwrap()).collect();
    assert_eq!(ends, ["mpe:S", "yes", "no"]);
    sandbox.run("run sprinkler.ron --restarts 3").exits(2);
}

#[test]
#[ignore = "enumerates 340 networks"]
fn restarts_find_the_optimum_of_layered_networks() {
    let rows: [(&[usize], &str, u64); 5] = [
        (&[4, 16], "Full", 100),
        (&[4, 64], "Full", 100),
        (&[8, 64], "Full", 40),
        (&[3, 4, 16], "Full", 60),
        (&[4, 4, 32], "Random(fan_out: 2)", 40),
    ];
    for (layers, field, nets) in rows {
        let problem = |seed| Problem::new(&layered(layers, field), seed, layers[layers.len() - 1]);
        let problems: Vec<_> = (0..nets).map(problem).collect();
        for schedule in [Schedule::Sweep, Schedule::Sync] {
            let [single, plain, annealed] =
                [(1, 0), (10, 0), (10, 100)].map(|(restarts, annealing)| {
                    let solved = |problem: &&Problem| {
                        problem.is_solved(schedule, Search { restarts, annealing })
                    };
                    problems.iter().filter(solved).count() as f64 / nets as f64
                });
            println!("{layers:?} {schedule}: {single:.2} {plain:.2} {annealed:.2}");
            assert!(plain >= 0.93 && annealed >= 0.93 && (layers.len() > 2 || single >= 0.75));
        }
    }
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn a_pedigree_gets_a_possible_explanation() {
    let model = data("networks/uai/Pedigree_11.uai");
    let options = "run --mpe --json --damping 0.5 --max-rounds 300 --evidence";
    let json = Sandbox::new().run_with(options, &[&format!("{model}.evid"), &model]).json();
    assert!(json["mpe_log_probability"].is_f64(), "{}", json["mpe_log_probability"]);
}
