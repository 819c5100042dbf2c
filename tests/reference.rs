//! Real networks, against the answers of other programs.

use std::{path::Path, sync::Arc};

use isocortex::{
    Beliefs, ModelFile, Selection, Verdict,
    formats::files::Source,
    model::{Schedule, Stimulus},
};
use serde_json::Value;

use crate::support::{Sandbox, data, distance};

/// The names of the files in a folder of the data that end in `suffix`, without it.
pub fn stems(folder: &str, suffix: &str) -> Vec<String> {
    let names = std::fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut stems: Vec<_> =
        names.filter_map(|name| Some(name.to_str()?.strip_suffix(suffix)?.to_owned())).collect();
    stems.sort();
    assert!(stems.len() >= 10, "{folder} is incomplete");
    stems
}

pub fn cases(network: &str) -> Vec<Value> {
    let source = Source::read(Path::new(&data(&format!("networks/reference/{network}.json.gz"))));
    let reference: Value = serde_json::from_str(source.unwrap().text()).unwrap();
    reference["cases"].as_array().unwrap().clone()
}

pub fn bif(network: &str) -> String {
    data(&format!("networks/bif/{network}.bif.gz"))
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn the_default_schedule_reaches_the_loopy_fixed_point() {
    let (sandbox, mut worst, mut count) = (Sandbox::new(), 0.0_f64, 0);
    for network in stems("networks/reference", ".json.gz") {
        for case in cases(&network) {
            sandbox.write("e.json", case["evidence"].to_string());
            let ran = sandbox
                .run_with("run --json --tolerance 1e-8 --evidence e.json", &[&bif(&network)]);
            if network == "link" && case["name"] == "fifth" {
                // It has several fixed points.
                let json = ran.json();
                assert_ne!(json["verdict"], "impossible");
                for belief in json["beliefs"].as_object().unwrap().values() {
                    let sum: f64 =
                        belief.as_object().unwrap().values().map(|p| p.as_f64().unwrap()).sum();
                    assert!((sum - 1.0).abs() < 1e-9);
                }
                continue;
            }
            let error = distance(&ran.exits(0).json()["beliefs"], &case["loopy"]);
            assert!(error < 1e-5, "{network}/{}: {error}", case["name"]);
            (worst, count) = (worst.max(error), count + 1);
        }
    }
    println!("{count} cases, all within {worst:.1e}");
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn any_schedule_that_converges_reaches_the_loopy_fixed_point() {
    let (mut faults, mut worst, mut converged, mut runs) = (Vec::new(), 0.0_f64, 0, 0);
    for name in stems("networks/reference", ".json.gz") {
        let mut file = ModelFile::read(bif(&name)).unwrap();
        // A run that oscillates would take 5,000 rounds to say so.
        (file.model.run.tolerance, file.model.run.max_rounds) = (1e-8, 600);
        for case in cases(&name) {
            let observe =
                |(name, state): (&String, &Value)| Stimulus::observe(name, state.as_str().unwrap());
            file.model.stimuli =
                case["evidence"].as_object().unwrap().iter().map(observe).collect();
            for schedule in Schedule::ALL {
                file.model.run.schedule = schedule;
                let network = Arc::new(file.network(&isocortex::registry()).unwrap());
                let mut simulation = isocortex::simulate(&network).unwrap();
                let verdict = simulation.settle().unwrap().verdict;
                let label = format!("{name}/{} under {schedule}", case["name"]);
                runs += 1;
                if matches!(verdict, Verdict::Impossible { .. }) {
                    faults.push(format!("{label}: impossible"));
                } else if verdict != Verdict::Converged {
                    println!("{label}: {}", verdict.name());
                } else if name != "link" || case["name"] != "fifth" {
                    let all = Selection::all(&network);
                    let beliefs =
                        serde_json::to_value(Beliefs::new(&all, |area| simulation.beliefs(area)));
                    let error = distance(&beliefs.unwrap(), &case["loopy"]);
                    faults.extend((error >= 1e-5).then(|| format!("{label}: off by {error}")));
                    (worst, converged) = (worst.max(error), converged + 1);
                }
            }
        }
    }
    println!("{converged} of {runs} runs compared, all within {worst:.1e}");
    assert!(faults.is_empty() && converged > runs * 9 / 10, "{faults:#?}");
}

#[test]
#[ignore = "needs ISOCORTEX_DATA"]
fn a_contradiction_in_asia_is_impossible_with_or_without_damping() {
    for schedule in Schedule::ALL {
        for damping in [0.0, 0.5] {
            let evidence = "--observe either=yes --observe lung=no --observe tub=no";
            let line = format!("run --json {evidence} --schedule {schedule} --damping {damping}");
            let json = Sandbox::new().run_with(&line, &[&bif("asia")]).exits(1).json();
            assert_eq!(json["verdict"], "impossible");
            assert!(["either", "lung", "tub"].contains(&json["column"].as_str().unwrap()));
        }
    }
}
