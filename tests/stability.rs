//! `run --stability`, against closed forms and against what runs really do.

use serde_json::Value;

use crate::support::{Ran, SPRINKLER, Sandbox, assert_near, repository};

fn torus(coupling: f64, field: f64, options: &str) -> Ran {
    let line = format!(
        "run {options} --set links[0].coupling={coupling} --set areas.spins.external_field={field}"
    );
    Sandbox::new().run_with(&line, &[&repository("examples/studies/ising.ron")])
}

fn up(beliefs: &Value) -> f64 {
    beliefs["spins[0,0]"]["up"].as_f64().unwrap()
}

#[test]
fn the_radius_of_a_torus_is_three_times_the_tanh_of_its_coupling() {
    for coupling in [0.2, 0.3, 0.4] {
        let json = torus(coupling, 0.0, "--json --stability --starts 0").exits(0).json();
        assert_near(&json["spectral_radius"], 3.0 * coupling.tanh(), 1e-6);
        assert_eq!(json["stable"], coupling < 0.35);
        assert_eq!(json["stability"]["remedy"], Value::Null);
    }
    let text = torus(0.4, 0.0, "--stability --starts 0").stdout;
    assert!(text.contains("is unstable") && text.contains("No damping"), "{text}");
}

#[test]
fn a_field_gives_one_answer_under_every_schedule() {
    for schedule in ["sync", "sweep", "random", "residual", "timed", "free"] {
        let options =
            format!("--json --stability --starts 2 --tolerance 1e-9 --schedule {schedule}");
        let json = torus(0.3, 0.1, &options).exits(0).json();
        assert!((up(&json["beliefs"]) - 0.789475).abs() < 1e-6);
        assert_eq!(json["fixed_points"].as_array().unwrap().len(), 1);
        // The cavity field is h + 3u, where h + 4u is that of the belief.
        let message = ((2.0 * 0.789475 - 1.0_f64).atanh() - 0.1) / 4.0;
        let (t, m) = (0.3_f64.tanh(), (0.1 + 3.0 * message).tanh());
        assert_near(
            &json["spectral_radius"],
            3.0 * t * (1.0 - m * m) / (1.0 - (t * m).powi(2)),
            1e-4,
        );
    }
}

#[test]
fn an_oscillation_is_traced_to_the_fixed_point_that_it_misses() {
    let json = torus(-0.5, 0.1, "--json --stability --schedule sync").exits(3).json();
    assert_eq!((&json["period"], &json["stable"]), (&2.into(), &false.into()));
    assert_near(&json["stability"]["period"], 2.0, 1e-6);
    let rounds = json["rounds"].as_u64().unwrap();
    let before = torus(-0.5, 0.1, &format!("--json --schedule sync --max-rounds {}", rounds - 1));
    let mut swing = [up(&json["beliefs"]), up(&before.json()["beliefs"])];
    swing.sort_by(f64::total_cmp);
    assert!((swing[0] - 0.040194).abs() < 1e-6 && (swing[1] - 0.967763).abs() < 1e-6, "{swing:?}");
    torus(-0.5, 0.1, "--schedule random").exits(0);
}

#[test]
fn random_starts_find_both_magnets() {
    let json = torus(0.5, 0.0, "--json --stability").exits(0).json();
    let points = json["fixed_points"].as_array().unwrap();
    for (expected, stable) in [(0.5, false), (0.964292, true), (0.035708, true)] {
        let near = |point: &&Value| (up(&point["beliefs"]) - expected).abs() < 1e-6;
        assert_eq!(points.iter().find(near).expect("a fixed point")["stable"], stable);
    }
}

#[test]
fn the_advised_damping_ends_the_oscillation() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/studies/ichisugi.ron"));
    let mut cured = 0;
    for seed in 0..6 {
        let run = |more: &str| {
            let line = format!("run --json --schedule sync --max-rounds 3000 --seed {seed} {more}");
            sandbox.run_with(&line, &[&model]).json()
        };
        let json = run("--stability --starts 0");
        assert_eq!(json["stable"], json["verdict"] == "converged", "{seed}");
        if json["stable"] == false {
            let damping = &json["stability"]["remedy"]["damping"];
            assert_eq!(run(&format!("--damping {damping}"))["verdict"], "converged", "{seed}");
            cured += 1;
        }
    }
    assert!(cured >= 3);
}

#[test]
fn the_slowest_mode_lies_on_the_strongest_loop() {
    let model = r#"Network(
        areas: {"weak": (grid: 3, column: Bayes), "ring": (grid: (1, 3), column: Bayes)},
        links: [
            Lateral(within: "weak", field: Radius(1), coupling: Ising(0.1)),
            Lateral(within: "ring", coupling: Ising(1)),
        ],
    )"#;
    let json = Sandbox::with("m.ron", model).run("run m.ron --stability --json").exits(0).json();
    assert_near(&json["spectral_radius"], 1.0_f64.tanh(), 1e-6);
    assert_eq!(json["stability"]["links"][0]["link"], "ring ↔ ring (links[1])");
    assert_near(&json["stability"]["links"][0]["share"], 1.0, 1e-6);
}

#[test]
fn nothing_lasts_on_a_tree() {
    let chain = r#"Network(
        areas: {"s": (grid: (1, 300), column: Bayes(random_field: 0.3))},
        links: [Lateral(within: "s", field: Radius(1), coupling: Ising(1))],
    )"#;
    for model in [SPRINKLER, chain, r#"Network(nodes: {"alone": (p: [[0.5, 0.5]])})"#] {
        let json =
            Sandbox::with("m.ron", model).run("run m.ron --stability --json").exits(0).json();
        assert_near(&json["spectral_radius"], 0.0, 0.0);
    }
}
