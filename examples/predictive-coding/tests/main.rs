//! A kind of one's own conforms, and gets all that a built-in kind gets.

use std::process::Command;

use isocortex::{ModelFile, conformance, model::Schedule};
use predictive_coding::Predictive;
use serde_json::Value;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/digits.ron");

fn json(arguments: &[&str]) -> Value {
    let program = env!("CARGO_BIN_EXE_predictive-coding");
    let output = Command::new(program).args(arguments).arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn it_conforms() -> isocortex::Result {
    let registry = isocortex::registry().with::<Predictive>("Predictive");
    conformance::check(&ModelFile::read(MODEL)?, &registry)
}

#[test]
fn every_schedule_reaches_one_fixed_point() {
    let activity = Schedule::ALL.map(|schedule| {
        let ran = json(&["run", MODEL, "--schedule", schedule.name(), "--tolerance", "1e-10"]);
        ran["beliefs"]["V2"]["0"].as_f64().unwrap()
    });
    assert!(activity[0].abs() > 1e-3, "{activity:?}");
    assert!(activity.iter().all(|other| (other - activity[0]).abs() < 1e-7), "{activity:?}");
}

#[test]
fn its_fixed_point_is_stable() {
    let radius = json(&["run", MODEL, "--stability"])["spectral_radius"].as_f64().unwrap();
    assert!(0.05 < radius && radius < 1.0, "{radius}");
}

#[test]
fn a_checkpoint_holds_what_it_learned() {
    let folder = tempfile::tempdir().unwrap();
    let checkpoint = folder.path().join("digits.safetensors").display().to_string();
    json(&["train", MODEL, "-o", &checkpoint]);
    let error = |model| json(&["eval", model])["error_rate"].as_f64().unwrap();
    assert!(error(MODEL) > 0.7);
    assert!(error(&checkpoint) < 0.1, "{}", error(&checkpoint));
}
