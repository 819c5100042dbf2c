//! What a simulation takes from the heap.

use isocortex_core::{Model, model::Schedule};
use isocortex_engine::{Footprint, Verdict};

use crate::support::*;

#[test]
fn a_second_settling_allocates_nothing() {
    let sheet = |states: usize| {
        model(&format!(
            r#"(areas: {{"s": (grid: 30, column: Bayes(states: {states}, random_field: 1))}},
                links: [Lateral(within: "s", field: Radius(1), coupling: SpinGlass(0.7))])"#
        ))
    };
    let shared = model(
        r#"(areas: {"low": (grid: 6, column: Besom(units: 17)), "high": (grid: 5, column: Besom(units: 9))},
            links: [Vertical(below: "low", above: "high", field: Window(size: 2), shared: true)],
            stimuli: [(on: "low", show: Sample)])"#,
    );
    for model in [sheet(2), sheet(7), shared, hierarchy()] {
        for schedule in Schedule::ALL {
            let mut simulation = wire(&under(&model, schedule, 1e-9), 1);
            simulation.settle().unwrap();
            simulation.reset();
            let made = allocation_counter::measure(|| {
                assert_eq!(simulation.settle().unwrap().verdict, Verdict::Converged);
            });
            // `free` sets up its threads and their channels once a run.
            let allowed = if schedule == Schedule::Free { 10 } else { 0 };
            assert!(made.count_total <= allowed, "{schedule} made {}", made.count_total);
        }
    }
}

/// The estimate of a model's memory, as a share of the most that settling it takes from the heap.
fn estimated_share(model: &Model) -> f64 {
    let mut estimate = 0.0;
    let made = allocation_counter::measure(|| {
        let mut simulation = wire(model, 1);
        simulation.settle().unwrap();
        let network = simulation.network();
        estimate = Footprint::of(network).bytes + Footprint::of_description(network);
    });
    estimate / made.bytes_max as f64
}

#[test]
fn the_estimate_counts_variables_that_are_described_one_by_one() {
    let nodes: String = (0..4000).map(|at| format!(r#""{at}": (bias: [1, 2]),"#)).collect();
    let link = |at| format!(r#"Lateral(between: ("{at}", "{}"), coupling: Potts(1)),"#, at + 1);
    let links: String = (0..3999).map(link).collect();
    let share = estimated_share(&model(&format!("(nodes: {{{nodes}}}, links: [{links}])")));
    assert!((0.8..1.25).contains(&share), "{share}");
}

#[test]
fn the_estimate_counts_messages_on_their_way() {
    for (delay, jitter) in [(1, 0), (9, 0), (1, 3), (5, 2), (20, 20)] {
        let share = estimated_share(&model(&format!(
            r#"(areas: {{"s": (grid: 30, column: Bayes(states: 7, random_field: 0.5))}},
                links: [Lateral(within: "s", field: Radius(1.5), coupling: Potts(0.3))],
                run: (schedule: Timed, delay: {delay}, jitter: {jitter}))"#
        )));
        // The heap's count includes spare capacity, which takes no pages.
        assert!((0.6..1.5).contains(&share), "{share} at {delay} + {jitter}");
    }
}
