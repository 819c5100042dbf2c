//! `isocortex study`.

use std::{fs, process::Stdio, thread, time::Duration};

use isocortex::study::{Ending, Study};
use serde_json::Value;

use crate::support::{SPRINKLER, Sandbox, assert_near, repository};

const GLASS: &str = r#"Network(
    areas: {"s": (grid: 5, column: Bayes(random_field: 0.5))},
    links: [Lateral(within: "s", field: Radius(1), coupling: SpinGlass(0.5))],
    run: (max_rounds: 200),
)"#;

/// The rows of a CSV text without their timings, and without those of `free`.
fn repeatable(csv: &str) -> Vec<Vec<&str>> {
    let headings: Vec<_> = csv.lines().next().unwrap().split(',').collect();
    let rows = csv.lines().filter(|line| !line.contains("free")).map(|line| {
        let cells = headings.iter().zip(line.split(','));
        cells.filter(|(heading, _)| !heading.ends_with("seconds")).map(|(_, cell)| cell).collect()
    });
    rows.collect()
}

fn shipped(name: &str, options: &str) -> Vec<Value> {
    let model = repository(&format!("examples/studies/{name}.ron"));
    let ran = Sandbox::new().run_with(&format!("study --json {options}"), &[&model]);
    ran.exits(0).json()["summary"].as_array().unwrap().clone()
}

fn share(summary: &Value) -> f64 {
    summary["share_converged"].as_f64().unwrap()
}

#[test]
fn with_no_options_it_compares_the_schedules_and_writes_nothing() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let json = sandbox.run("study m.ron --observe W=yes --json").exits(0).json();
    let summaries = json["summary"].as_array().unwrap();
    assert_eq!((summaries.len(), &json["runs"]), (6, &30.into()));
    for summary in summaries {
        assert_eq!((share(summary), &summary["fixed_points"]), (1.0, &1.into()));
        assert_near(&summary["distance"], 0.0, 1e-9);
        assert_eq!(summary["ticks"].is_number(), summary["schedule"] == "timed");
    }
    assert!(sandbox.run("study m.ron").stdout.contains("reached one fixed point"));
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_row_is_the_run_with_its_settings_and_seed() {
    let sandbox = Sandbox::with("m.ron", GLASS);
    let line = "study m.ron --vary links[0].coupling=0.5,1 --vary loss=0,0.3 --seeds 2 --seed 7";
    let json = sandbox.run(&format!("{line} --json")).exits(0).json();
    for row in json["rows"].as_array().unwrap() {
        let (coupling, loss, seed) = (&row["links[0].coupling"], &row["loss"], &row["seed"]);
        let alone = format!("--set links[0].coupling={coupling} --loss {loss} --seed {seed}");
        let run = sandbox.run(&format!("run m.ron --json --exact {alone}")).json();
        let again = sandbox.run(&format!("{line} --json --row {}", row["run"])).exits(0).json();
        for key in ["schedule", "verdict", "rounds", "ticks", "messages", "lost", "residual"] {
            assert_eq!((&row[key], &again[key]), (&run[key], &run[key]), "{key}");
        }
        assert_eq!(row["distance"], run["error"]["total"]["mean"]);
    }
}

#[test]
fn fixed_points_are_counted_on_each_network() {
    // Every seed draws another glass, which has another fixed point, but only one.
    let json = Sandbox::with("m.ron", GLASS).run("study m.ron --json").json();
    assert_eq!((&json["fixed_points"], &json["rows"][29]["network"]), (&1.into(), &4.into()));
    // Every seed has the same magnet.
    let counts: Vec<_> = shipped("ising", "").iter().map(|s| s["fixed_points"].as_u64()).collect();
    assert_eq!(counts[..5], [1, 1, 1, 2, 2].map(Some));
}

#[test]
fn a_killed_study_resumes_to_the_same_rows() {
    let sandbox = Sandbox::with("m.ron", GLASS);
    let line = "study m.ron --vary schedule=all --vary links[0].coupling=0.5,3 --seeds 150 -o";
    sandbox.run(&format!("{line} whole")).exits(0);
    let rows = || fs::read_to_string(sandbox.path("cut/runs.csv")).map_or(0, |t| t.lines().count());
    let mut command = sandbox.command();
    command.args(line.split(' ')).args(["cut", "--threads", "1"]).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    while rows() < 3 && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && rows() < 1800);
    // As if the kill had come in the middle of a row.
    let text = sandbox.read("cut/runs.csv");
    sandbox.write("cut/runs.csv", &text[..text.len() - 7]);

    sandbox.run(&format!("{line} cut")).exits(0).says(&["resuming"]);
    let (whole, cut) = (sandbox.read("whole/runs.csv"), sandbox.read("cut/runs.csv"));
    assert_eq!(cut.lines().count(), 1 + 1800);
    assert!(repeatable(&whole) == repeatable(&cut));
    assert_eq!(Study::read(sandbox.path("cut")).unwrap().curves.len(), 12);
}

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::with("model.ron", GLASS);
    sandbox.run("study model.ron -o .").exits(1).says(&["model.ron", "belongs to no study"]);
    sandbox.run("study model.ron -o out").exits(0);
    let edited = sandbox.read("out/runs.csv").replace('\n', ",mine\n");
    sandbox.write("out/runs.csv", &edited);
    for other in ["--seeds 2", "--seed 1", "--vary damping=0.5", "--damping 0.5", "--record"] {
        sandbox.run(&format!("study model.ron -o out {other}")).exits(1).says(&["different study"]);
    }
    sandbox.run("study ./model.ron -o out --threads 1").exits(0);
    assert_eq!((sandbox.read("out/runs.csv"), sandbox.read("model.ron")), (edited, GLASS.into()));
}

#[test]
fn a_free_row_repeats_from_its_recording() {
    let sandbox = Sandbox::with("m.ron", GLASS);
    let line = "study m.ron --schedule free --set areas.s.grid=12 --record -o out --json";
    for row in sandbox.run(line).exits(0).json()["rows"].as_array().unwrap() {
        let again = sandbox.run(&format!("{line} --row {}", row["run"])).exits(0).json();
        assert_eq!(
            (&again["messages"], &again["signature"]),
            (&row["messages"], &row["signature"])
        );
    }
}

#[test]
fn faults_are_found_before_any_run() {
    let sandbox = Sandbox::with("m.ron", GLASS);
    for (options, status, cause) in [
        ("--vary damping=0,1.5", 1, "less than 1"),
        ("--vary areas.t.grid=2,3", 1, "unknown area"),
        ("--vary schedule=sync,sweap", 2, "did you mean `sweep`"),
        ("--vary loss=0:1", 2, "FROM:TO:COUNT"),
        ("--vary loss=0 --vary run.loss=0.1", 2, "varied twice"),
        ("--vary damping=0 --damping 0.5", 2, "both set and varied"),
        ("--seeds 0", 2, "runs"),
        ("--seeds 1e12", 2, "runs"),
        ("--row 30", 1, "0 to 29"),
    ] {
        sandbox.run(&format!("study m.ron -o out {options}")).exits(status).says(&[cause]);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn names_and_values_stay_text_in_a_spreadsheet() {
    let model = r#"Network(
        nodes: {"=1+1": (p: [[0.3, 0.7]]), "<script>": (given: ["=1+1"], p: [[1, 0], [0.5, 0.5]])},
        stimuli: [(on: "=1+1", show: State("yes"))],
    )"#;
    let sandbox = Sandbox::with("m.ron", model);
    let axes = ["stimuli[0].on==1+1,<script>", "--vary", r#"nodes."=1+1".external_field=-1"#];
    sandbox.run_with("study m.ron --seeds 1 -o out --vary", &axes).exits(0);
    let csv = sandbox.read("out/runs.csv");
    assert!(csv.contains("\n0,'=1+1,-1") && csv.contains("\n1,<script>,-1"), "{csv}");
    assert_eq!(Study::read(sandbox.path("out")).unwrap().design.axes[0].values[0], "=1+1");
}

#[test]
fn a_stored_study_of_version_one_opens() {
    let study = Study::read(repository("tests/fixtures/study-1")).unwrap();
    assert!(study.is_complete() && study.curves.len() == 2);
    let verdicts: Vec<_> = study.rows.iter().map(|row| (row.verdict, row.fixed_point)).collect();
    assert_eq!(verdicts, [(Ending::Oscillating, None), (Ending::Converged, Some(1))]);
    assert!(study.design.values(&study.design.run(1).levels).eq(["-1", "random"]));
}

#[test]
fn ichisugis_rule_needs_disorder_or_damping() {
    let found = shipped("ichisugi", "--vary damping=0,0.5 --vary schedule=sync,random --seeds 20");
    assert!(share(&found[0]) <= 0.3 && found[0]["oscillating"].as_u64() > Some(5), "{found:?}");
    assert!(found[1..].iter().all(|summary| share(summary) >= 0.9), "{found:?}");
}

#[test]
fn a_spin_glass_stops_converging_as_its_couplings_grow() {
    let found = shipped("spin-glass", "--vary links[0].coupling=0.5,4 --schedule sync --seeds 10");
    assert!(share(&found[0]) == 1.0 && share(&found[1]) <= 0.3, "{found:?}");
    assert!(found[0]["distance"].as_f64().unwrap() < 0.01);
}

#[test]
fn a_model_with_a_task_is_trained_and_tested_as_by_hand() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/miln-digits.ron"));
    let short = "--set training.phases[0].epochs=1 --set areas.V1.units=36";
    sandbox.run_with(&format!("train -o m.safetensors {short}"), &[&model]).exits(0);
    let by_hand = sandbox.run("eval m.safetensors --json").exits(0).json();
    let line = format!("study --json --seeds 1 --vary schedule=sweep {short}");
    let trained = sandbox.run_with(&line, &[&model]).exits(0).json();
    assert_eq!(trained["rows"][0]["error_rate"], by_hand["error_rate"]);

    let line = "study m.safetensors --json --seeds 1 --vary loss=0,0.9 -o out";
    let rows = &sandbox.run(line).exits(0).json()["rows"];
    assert!(rows[0]["error_rate"].as_f64().unwrap() < 0.5, "{rows}");
    assert!(rows[0]["lost"] == 0 && rows[1]["lost"].as_u64() > Some(0), "{rows}");
}
