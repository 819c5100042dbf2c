//! Each verdict, and never a false one.

use isocortex_core::{
    Network,
    model::{Lesion, Schedule, Start, Stimulus, Target},
};
use isocortex_engine::{Error, Resources, Simulation, Verdict};

use crate::support::*;

const EITHER: &str = r#"(nodes: {
    "lung": (p: [[0.9, 0.1]]), "tub": (p: [[0.99, 0.01]]),
    "either": (given: ["lung", "tub"], p: [[1, 0], [0, 1], [0, 1], [0, 1]]),
    "xray": (given: ["either"], p: [[1, 0], [0, 1]]),
})"#;

#[test]
fn a_contradiction_is_impossible_with_or_without_damping() {
    for (schedule, damping) in
        Schedule::ALL.into_iter().flat_map(|schedule| [(schedule, 0.0), (schedule, 0.9)])
    {
        let mut model = observing(
            &under(&model(EITHER), schedule, 1e-6),
            &[("lung", "no"), ("tub", "no"), ("xray", "yes")],
        );
        model.run.damping = Some(damping);
        let (outcome, beliefs) = run(&model, 2);
        assert!(matches!(outcome.verdict, Verdict::Impossible { .. }), "{schedule}: {outcome:?}");
        assert!(beliefs.iter().flatten().all(|p| p.is_finite()));
    }
}

#[test]
fn stale_certainty_does_not_contradict_new_evidence() {
    for schedule in Schedule::ALL {
        let mut model = observing(
            &under(&model(EITHER), schedule, 1e-9),
            &[("lung", "no"), ("tub", "no"), ("xray", "no")],
        );
        model.run.delay = Some(3);
        for (on, at) in [("lung", 4), ("xray", 4)] {
            model.stimuli.push(Stimulus { at, ..Stimulus::observe(on, "yes") });
        }
        assert_close(&converged(&model)[2..3], &[vec![0.0, 1.0]], 0.0);
    }
}

#[test]
fn a_ferromagnet_has_the_bethe_fixed_point_under_every_schedule() {
    for schedule in Schedule::ALL {
        let beliefs = converged(&under(&torus(0.3, 0.1), schedule, 1e-9));
        assert_close(&beliefs, &vec![vec![1.0 - 0.789475, 0.789475]; 256], 1e-6);
    }
}

#[test]
fn an_antiferromagnet_oscillates_only_in_lockstep() {
    let model = torus(-0.5, 0.1);
    let (outcome, beliefs) = run(&under(&model, Schedule::Sync, 1e-6), 3);
    assert_eq!(outcome.verdict, Verdict::Oscillating { period: 2 });
    assert!([0.967763, 0.040194].iter().any(|up| (beliefs[0][1] - up).abs() < 1e-6));
    let mut delayed = under(&model, Schedule::Timed, 1e-6);
    delayed.run.delay = Some(3);
    assert_eq!(run(&delayed, 2).0.verdict, Verdict::Oscillating { period: 6 });
    converged(&under(&model, Schedule::Random, 1e-6));
}

#[test]
fn random_starts_break_a_symmetry() {
    let mut model = torus(0.5, 0.0);
    model.run.start = Start::Random;
    let ups: Vec<f64> = (0..12)
        .map(|seed| {
            model.run.seed = seed;
            run(&model, 1).1[0][1]
        })
        .collect();
    for expected in [0.964292, 0.035708] {
        assert!(ups.iter().any(|up| (up - expected).abs() < 1e-5), "{ups:?}");
    }
}

#[test]
fn messages_that_never_arrive_are_not_convergence() {
    let mut model = observing(&under(&model(EITHER), Schedule::Timed, 1e-6), &[("xray", "yes")]);
    (model.run.loss, model.run.max_rounds) = (Some(1.0), 50);
    assert_eq!(run(&model, 2).0.verdict, Verdict::Unsettled);
}

#[test]
fn without_top_down_messages_a_child_hears_a_uniform_parent() {
    for schedule in Schedule::ALL {
        for at in [0, 20] {
            let mut model = under(&model(EITHER), schedule, 1e-9);
            model.lesions.push(Lesion { of: Target::TopDown, at });
            assert_close(&converged(&model)[2..], &[vec![0.25, 0.75], vec![0.5, 0.5]], 1e-12);
        }
    }
}

#[test]
fn a_model_past_the_memory_limit_is_refused() {
    let huge = model(
        r#"(areas: {"a": (grid: 30000, column: Besom(units: 100))}, links: [Lateral(within: "a")])"#,
    );
    let network = Network::new(huge, &isocortex_columns::registry()).unwrap();
    let resources = Resources { memory_limit: Some(1 << 40), ..Resources::default() };
    assert!(matches!(Simulation::new(network, &resources), Err(Error::TooBig { .. })));
}
