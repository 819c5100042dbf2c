//! Settling works in the room that earlier samples left.

use isocortex_core::model::Schedule;
use isocortex_engine::Verdict;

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
