//! Mistakes that could pass for results.

use crate::support::{Sandbox, repository};

fn digits_error(options: &str) -> f64 {
    let sandbox = Sandbox::new();
    let line = format!("train -o m.safetensors --set training.phases.0.epochs=1 {options}");
    sandbox.run_with(&line, &[&repository("examples/miln-digits.ron")]).exits(0);
    sandbox.run("eval m.safetensors --json").exits(0).json()["error_rate"].as_f64().unwrap()
}

#[test]
fn the_digits_are_learned_under_other_schedules_and_in_any_units() {
    for options in [
        "--schedule sync",
        "--schedule timed",
        "--schedule random",
        "--schedule free",
        "--set data.transforms=[Scale(1e-8)]",
    ] {
        let error = digits_error(options);
        assert!(error < 0.1, "{options}: {error}");
    }
}

#[test]
fn a_deadline_that_no_sample_can_meet_is_refused() {
    for schedule in ["sync", "timed"] {
        let line = format!("train --schedule {schedule} --set training.until=Rounds(1)");
        let ran = Sandbox::new().run_with(&line, &[&repository("examples/miln-digits.ron")]);
        ran.exits(1).says(&["no sample reaches `motor`"]);
    }
}

#[test]
fn a_silent_network_has_not_answered_the_first_class() {
    assert_eq!(digits_error("--set data.limit=20"), 1.0);
}

#[test]
fn one_hot_labels_are_refused() {
    let sandbox = Sandbox::with("d.csv", "x,y,a,b\n9,1,1,0\n1,9,0,1\n");
    let model = r#"Network(
        areas: {"in": (column: Input(shape: (1, 2))), "out": (column: Readout(units: 2))},
        links: [Vertical(below: "in", above: "out")],
        data: (source: "d.csv", labels: ["a", "b"]),
        training: (tasks: {"side": (area: "out")}),
    )"#;
    sandbox.write("m.ron", model);
    sandbox.run("train m.ron").exits(1).says(&["d.csv", "one-hot"]);
}

#[test]
fn an_explanation_keeps_the_sample_that_marginals_are_shown() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/studies/ichisugi.ron"));
    let marginals = sandbox.run_with("run --schedule random --json", &[&model]).json();
    let explained =
        sandbox.run_with("run --mpe --schedule random --json", &[&model]).exits(0).json();
    let pixels =
        explained["mpe"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("pixels"));
    let kept =
        pixels.filter(|(name, state)| marginals["beliefs"][name][state.as_str().unwrap()] == 1.0);
    assert_eq!(kept.count(), 64);
}
