//! The MILN examples, trained and tested as their headers say.

use serde_json::Value;

use crate::support::{Sandbox, data, repository};

/// Trains an example with `sets`, and returns what `command` then says of the checkpoint.
fn trained(example: &str, source: Option<&str>, sets: &[&str], command: &str) -> Value {
    let (sandbox, model) = (Sandbox::new(), repository(&format!("examples/{example}.ron")));
    let source: Vec<_> = source.iter().flat_map(|source| ["--data", source]).collect();
    let mut arguments = [&[&*model], &source[..]].concat();
    arguments.extend(sets.iter().flat_map(|set| ["--set", set]));
    sandbox.run_with("train -o net.safetensors", &arguments).exits(0);
    sandbox.run_with(&format!("{command} net.safetensors --json"), &source).exits(0).json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn mnist_error(example: &str, sets: &[&str]) -> f64 {
    number(&trained(example, Some(&data("data/mnist")), sets, "eval")["error_rate"])
}

#[track_caller]
fn assert_at_most(found: f64, most: f64) {
    assert!(found <= most, "{found} is above {most}");
}

#[test]
fn the_shipped_digits_are_learned() {
    assert_at_most(number(&trained("miln-digits", None, &[], "eval")["error_rate"]), 0.04);
}

#[test]
fn a_head_start_saves_messages_and_learns_the_same() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/miln-digits.ron"));
    // Drawing more learners than there are columns does nothing but rule out a head start.
    let [quick, plain] = ["None", "9"].map(|columns| {
        let phases = format!("training.phases=[(samples: 1500, columns: {columns})]");
        let line = format!("train --json -o {columns}.safetensors --set");
        let messages =
            sandbox.run_with(&line, &[&phases, &model]).exits(0).json()["messages"].clone();
        let score = sandbox.run(&format!("eval {columns}.safetensors --json")).exits(0).json();
        (number(&messages), score["confusion"].clone())
    });
    assert!(quick.0 < 0.9 * plain.0, "{} messages against {}", quick.0, plain.0);
    assert!(quick.1.is_array() && quick.1 == plain.1, "{} against {}", quick.1, plain.1);
}

#[test]
fn the_regression_beats_a_linear_fit() {
    // sin(πx)·sin(πy) is uncorrelated with x and y, so the best linear fit is its mean.
    let score = trained("miln-regression", None, &[], "eval");
    assert_at_most(number(&score["rmse"]), 0.15 * number(&score["mean_rmse"]));
}

#[test]
fn real_tasks_in_one_layer_learn_zeros_and_keep_what_they_learned() {
    let model = r#"Network(
        areas: {"in": (column: Input(shape: (1, 2))), "motor": (column: Readout(units: 2))},
        links: [Vertical(below: "in", above: "motor")],
        data: (source: "d.csv"),
        training: (
            tasks: {"p": (area: "motor", real: true), "q": (area: "motor", real: true, offset: 1, label: 1)},
            phases: [(tasks: ["p"], epochs: 5), (tasks: ["q"], epochs: 5)],
        ),
    )"#;
    let sandbox = Sandbox::with("m.ron", model);
    sandbox.write("d.csv", "1,0,50,0\n1,0,50,4\n0,1,80,3\n".repeat(500));
    sandbox.write("means.csv", "1,0,50,2\n0,1,80,3\n");
    sandbox.run("train m.ron -o m.safetensors").exits(1).says(&["`Hebb` learns classes", "`p`"]);
    for rule in ["Mean", "Delta"] {
        let steps = "--set areas.motor.rate=Constant(0.01)";
        sandbox
            .run(&format!(
                "train m.ron --set areas.motor.rule={rule} {steps} -o {rule}.safetensors"
            ))
            .exits(0);
        for task in ["p", "q"] {
            let line = format!("eval {rule}.safetensors --data means.csv --task {task} --json");
            assert_at_most(number(&sandbox.run(&line).exits(0).json()["rmse"]), 0.3);
        }
    }
}

#[test]
#[ignore = "needs MNIST"]
fn supervision_removes_a_quarter_of_the_papers_errors() {
    let supervised = mnist_error("miln-paper", &[]);
    assert_at_most(supervised, 0.07);
    assert_at_most(supervised, 0.75 * mnist_error("miln-paper", &["areas.V1.beta=Constant(1)"]));
}

#[test]
#[ignore = "needs MNIST"]
fn the_tuned_layer_learns_even_with_half_its_labels_lost() {
    assert_at_most(mnist_error("miln-mnist", &["areas.V1.units=400"]), 0.047);
    assert_at_most(mnist_error("miln-lossy", &[]), 0.051);
}

#[test]
#[ignore = "needs MNIST"]
fn parity_is_learned_from_a_thousand_samples() {
    assert_at_most(mnist_error("miln-two-tasks", &[]), 0.045);
}

#[test]
#[ignore = "needs MNIST"]
fn local_fields_learn_from_two_thousand_digits() {
    let sets = ["data.limit=2000", "training.phases[0].samples=2000"];
    assert_at_most(mnist_error("local-fields-mnist", &sets), 0.025);
}

#[test]
#[ignore = "slow without optimisation"]
fn photographs_give_a_smooth_map_of_edges() {
    let measures = &trained("miln-natural", None, &[], "show")["areas"]["V1"];
    assert_at_most(0.7, number(&measures["median_selectivity"]));
    assert_at_most(number(&measures["neighbour_difference"]), 25.0);
}
