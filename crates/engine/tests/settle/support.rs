use isocortex_core::{
    Model, Network,
    factor::FactorGraph,
    model::{Schedule, Stimulus},
    ron_options,
};
use isocortex_engine::{Outcome, Resources, Simulation, Verdict};

pub fn model(text: &str) -> Model {
    ron_options().from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

pub fn under(model: &Model, schedule: Schedule, tolerance: f64) -> Model {
    let mut model = model.clone();
    (model.run.schedule, model.run.tolerance) = (schedule, tolerance);
    model
}

pub fn observing(model: &Model, evidence: &[(&str, &str)]) -> Model {
    let mut model = model.clone();
    model.stimuli.extend(evidence.iter().map(|&(on, state)| Stimulus::observe(on, state)));
    model
}

pub fn wire(model: &Model, shards: usize) -> Simulation {
    let network = Network::new(model.clone(), &isocortex_columns::registry()).unwrap();
    Simulation::new(network, &Resources { shards: Some(shards), ..Resources::default() }).unwrap()
}

/// Every column's belief, in the network's numbering.
pub fn beliefs(simulation: &Simulation) -> Vec<Vec<f64>> {
    let areas = simulation.network().areas().iter().map(|area| simulation.beliefs(area));
    areas.flat_map(|rows| rows.outer_iter().map(|row| row.to_vec()).collect::<Vec<_>>()).collect()
}

pub fn run(model: &Model, shards: usize) -> (Outcome, Vec<Vec<f64>>) {
    let mut simulation = wire(model, shards);
    (simulation.settle().unwrap(), beliefs(&simulation))
}

#[track_caller]
pub fn converged(model: &Model) -> Vec<Vec<f64>> {
    let (outcome, beliefs) = run(model, 1);
    assert_eq!(outcome.verdict, Verdict::Converged, "under {}", model.run.schedule);
    beliefs
}

#[track_caller]
pub fn assert_close(found: &[Vec<f64>], expected: &[Vec<f64>], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (column, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
        assert!(close, "column {column}: {found:?} is not {expected:?}");
    }
}

/// Marginals from every combination of the states that have any evidence.
pub fn enumerate(graph: &FactorGraph, evidence: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let allowed = |weights: &Vec<f64>| (0..weights.len()).filter(|&s| weights[s] > 0.0).collect();
    let allowed: Vec<Vec<usize>> = evidence.iter().map(allowed).collect();
    let mut marginals: Vec<_> = graph.states.iter().map(|&count| vec![0.0; count]).collect();
    let mut states = vec![0; allowed.len()];
    for mut combination in 0..allowed.iter().map(Vec::len).product() {
        for (state, allowed) in states.iter_mut().zip(&allowed) {
            *state = allowed[combination % allowed.len()];
            combination /= allowed.len();
        }
        let factors = graph.factors.iter().map(|f| graph.value(f, |i| states[f.scope[i]]));
        let weight: f64 = factors.chain(states.iter().zip(evidence).map(|(&s, e)| e[s])).product();
        marginals.iter_mut().zip(&states).for_each(|(marginal, &state)| marginal[state] += weight);
    }
    for marginal in &mut marginals {
        let total: f64 = marginal.iter().sum();
        marginal.iter_mut().for_each(|p| *p /= total);
    }
    marginals
}

pub fn no_evidence(graph: &FactorGraph) -> Vec<Vec<f64>> {
    graph.states.iter().map(|&count| vec![1.0; count]).collect()
}

pub fn one_hot(state: usize, count: usize) -> Vec<f64> {
    (0..count).map(|other| f64::from(other == state)).collect()
}

pub fn torus(coupling: f64, field: f64) -> Model {
    model(&format!(
        r#"(areas: {{"s": (grid: 16, wrap: true, column: Bayes(external_field: {field:?}))}},
            links: [Lateral(within: "s", field: Radius(1), coupling: Ising({coupling:?}))])"#
    ))
}

/// Every sort of link, wire and clock in one loopy network that has one fixed point.
pub fn hierarchy() -> Model {
    model(
        r#"(
        nodes: {"context": (states: 3, p: [[0.2, 0.3, 0.5]])},
        areas: {
            "retina": (grid: 8, column: Bayes(noisy_or: (leak: 0.05))),
            "V1": (grid: 3, column: Besom(units: 5), clock: Poisson(0.4)),
            "V2": (grid: 2, column: Besom(units: 7, rule: Broadcast), clock: Periodic(3)),
            "IT": (grid: (1, 2), column: Bayes(states: 4)),
        },
        links: [
            Vertical(below: "retina", above: "V1", field: Window(size: 4, stride: 2), shared: true,
                     weights: Dirichlet(3), up: (delay: 2, jitter: 3, loss: 0.1), down: (delay: 3)),
            Vertical(below: "V1", above: "V2", field: Random(fan_out: 2),
                     up: (delay: 2), down: (delay: 5, jitter: 2, loss: 0.2)),
            Vertical(below: "V2", above: "IT", up: (delay: 2), down: (delay: 2)),
            Vertical(below: "IT", above: "context", up: (delay: 4), down: (delay: 2)),
            Vertical(below: "V1", above: "IT", flow: Up, weights: Dirichlet(9), up: (delay: 7)),
            Lateral(within: "V1", field: Radius(1.5), coupling: Potts(0.3), wire: (delay: 3, jitter: 1)),
            Lateral(from: "retina", to: "retina", field: Random(fan_in: 2), wire: (delay: 2)),
        ],
        stimuli: [(on: "retina", noise: 0.2, show: Picture([
            "..1111..", ".1....1.", "1.1..1.1", "1......1", "????????", "1..11..1", ".1....1.", "..1111..",
        ]))],
    )"#,
    )
}
