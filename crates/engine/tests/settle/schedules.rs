//! The delivery guarantees.

use isocortex_core::model::{Lesion, Schedule, Size, Start, Stimulus, Target};
use isocortex_engine::{Move, Outcome, Simulation, Until, Verdict};

use crate::support::*;

fn eventful(schedule: Schedule) -> isocortex_core::Model {
    let mut model = under(&hierarchy(), schedule, 1e-8);
    model.stimuli.push(Stimulus { at: 5, ..Stimulus::observe("context", "1") });
    model.lesions.push(Lesion { of: Target::Link(5), at: 9 });
    (model.run.start, model.run.damping) = (Start::Random, Some(0.2));
    model
}

#[test]
fn any_number_of_shards_gives_the_same_bits() {
    for schedule in Schedule::ALL.into_iter().filter(|&schedule| schedule != Schedule::Free) {
        let mut stopped = under(&hierarchy(), schedule, 1e-8);
        stopped.run.max_rounds = 3;
        for model in [under(&hierarchy(), schedule, 1e-8), eventful(schedule), stopped] {
            let (alone, expected) = run(&model, 1);
            assert_eq!(alone.verdict == Verdict::Converged, model.run.max_rounds > 3);
            assert_eq!(alone.lost > 0, schedule == Schedule::Timed);
            for shards in [2, 3, 7] {
                let (outcome, beliefs) = run(&model, shards);
                assert_eq!(outcome.crossed > 0, schedule.is_parallel());
                assert_eq!(Outcome { crossed: 0, ..outcome }, alone, "{schedule} on {shards}");
                assert_eq!(beliefs, expected, "{schedule} on {shards}");
            }
        }
    }
}

#[test]
fn looking_and_resetting_change_nothing() {
    for schedule in Schedule::ALL {
        for max_rounds in [4, 1000] {
            let mut model = eventful(schedule);
            model.run.max_rounds = max_rounds;
            let mut simulation = wire(&model, 1);
            let expected = (simulation.settle().unwrap(), beliefs(&simulation));
            simulation.stimulate(&Stimulus::observe("V1", "2")).unwrap();
            simulation.reset();
            simulation.start_metering();
            let mut looks = 0;
            let mut look = |simulation: &mut Simulation| {
                looks += beliefs(simulation).len();
                Ok(())
            };
            let outcome = simulation.run(Until::Settled, Some(&mut look)).unwrap();
            assert!(looks > 0);
            assert_eq!((outcome, beliefs(&simulation)), expected, "{schedule}");
        }
    }
}

#[test]
fn a_paused_run_goes_on_as_if_it_had_not_stopped() {
    for schedule in Schedule::ALL.into_iter().filter(|&schedule| schedule != Schedule::Free) {
        let mut simulation = wire(&eventful(schedule), 2);
        for time in [1, 2, 5, 8, 11] {
            assert_eq!(
                simulation.run(Until::Time(time), None).unwrap().verdict,
                Verdict::Unsettled
            );
        }
        assert_eq!(
            (simulation.settle().unwrap(), beliefs(&simulation)),
            run(&eventful(schedule), 2)
        );
    }
}

#[test]
fn heavy_loss_reaches_the_lossless_fixed_point() {
    let expected = converged(&under(&hierarchy(), Schedule::Sweep, 1e-10));
    for seed in 0..10 {
        let mut model = under(&hierarchy(), Schedule::Timed, 1e-10);
        (model.run.loss, model.run.seed, model.run.network_seed) = (Some(0.3), seed, Some(0));
        let (outcome, beliefs) = run(&model, 3);
        assert_eq!(outcome.verdict, Verdict::Converged);
        assert!(
            (outcome.lost as f64 / outcome.messages as f64 - 0.3).abs() < 0.02
                && outcome.crossed > 0
        );
        assert_close(&beliefs, &expected, 1e-8);
    }
}

#[test]
fn a_thousand_free_runs_all_stop_at_the_fixed_point() {
    let expected = converged(&under(&hierarchy(), Schedule::Sweep, 1e-8));
    for shards in 2..=6 {
        let mut simulation = wire(&under(&hierarchy(), Schedule::Free, 1e-8), shards);
        for _ in 0..200 {
            simulation.reset();
            let outcome = simulation.settle().unwrap();
            assert!(outcome.verdict == Verdict::Converged && outcome.crossed > 0, "{outcome:?}");
            assert_close(&beliefs(&simulation), &expected, 1e-6);
        }
    }
}

#[test]
fn a_recorded_free_run_repeats_bit_for_bit() {
    let mut simulation = wire(&eventful(Schedule::Free), 4);
    for _ in 0..10 {
        simulation.reset();
        simulation.record();
        let expected = (simulation.settle().unwrap(), beliefs(&simulation));
        let mut again = wire(&eventful(Schedule::Free), 4);
        again.replay(simulation.take_recording().unwrap()).unwrap();
        assert_eq!((again.settle().unwrap(), beliefs(&again)), expected);
    }
}

#[test]
fn free_crosses_a_sheet_in_fronts_and_repeats_that_too() {
    let mut model = under(&torus(0.3, 0.05), Schedule::Free, 1e-9);
    model.areas[0].grid = Size { rows: 60, columns: 40 };
    let swept = converged(&under(&model, Schedule::Sweep, 1e-9));
    assert_eq!(converged(&model), swept);
    for shards in [1, 2, 3] {
        let mut simulation = wire(&model, shards);
        simulation.record();
        let expected = (simulation.settle().unwrap(), beliefs(&simulation));
        assert_close(&expected.1, &swept, 1e-7);
        let recording = simulation.take_recording().unwrap();
        assert!(recording.stretches[0].iter().all(|moves| moves.contains(&Move::Cross)));
        let mut again = wire(&model, shards);
        again.replay(recording).unwrap();
        assert_eq!((again.settle().unwrap(), beliefs(&again)), expected);
    }
}

#[test]
fn a_message_takes_its_delay_and_waits_for_the_clock() {
    let chain = |clock: &str| {
        model(&format!(
            r#"(areas: {{"chain": (grid: (1, 5), column: Bayes(), clock: {clock})}},
                links: [Lateral(within: "chain", field: Radius(1), coupling: Potts(2), wire: (delay: 7))],
                stimuli: [(on: "chain[0,0]", show: State("yes"), at: 100)], run: (schedule: Timed))"#
        ))
    };
    assert_eq!(run(&chain("OnInput"), 2).0.ticks, Some(100 + 4 * 7));
    assert_eq!(run(&chain("Periodic(10)"), 2).0.ticks, Some(100 + 4 * 10));
}

#[test]
fn a_deadline_drops_what_is_on_its_way() {
    let model = under(&hierarchy(), Schedule::Timed, 1e-8);
    let mut simulation = wire(&model, 2);
    let cut = simulation.run(Until::Ticks(4), None).unwrap();
    assert!(cut.verdict == Verdict::Unsettled && cut.lost > 0 && cut.ticks < Some(4));
    simulation.begin(Default::default()).unwrap();
    assert_eq!((simulation.settle().unwrap(), beliefs(&simulation)), run(&model, 2));
}

#[test]
fn adding_an_area_reseeds_nothing_else() {
    let model = under(&hierarchy(), Schedule::Timed, 1e-8);
    let mut larger = model.clone();
    larger.nodes.shift_insert(0, "extra".into(), Default::default());
    assert_eq!(converged(&larger)[1..], converged(&model));
}
