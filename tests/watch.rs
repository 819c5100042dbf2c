//! Recordings, lesions, onset times and probes.

use std::{fs, io::Read};

use serde_json::{Value, json};

use crate::support::{SPRINKLER, Sandbox, assert_near, data, repository};

/// Each link takes 7 ticks, and the stimulus comes at tick 100. Nothing reaches `alone`.
const CHAIN: &str = r#"Network(
    nodes: {"a": (p: [[0.5, 0.5]]), "b": (p: [[0.5, 0.5]]), "c": (p: [[0.5, 0.5]]),
            "alone": (p: [[0.1, 0.9]])},
    links: [
        Lateral(between: ("a", "b"), coupling: Potts(2), wire: (delay: 7)),
        Lateral(between: ("b", "c"), coupling: Potts(2), wire: (delay: 7)),
    ],
    stimuli: [(on: "a", show: State("yes"), at: 100)],
    run: (schedule: Timed),
)"#;

/// Large enough for two threads, and frustrated enough that their order matters.
const GLASS: &str = r#"Network(
    areas: {"glass": (grid: (300, 300), column: Bayes(external_field: 0.1))},
    links: [Lateral(within: "glass", field: Radius(1), coupling: SpinGlass(0.5))],
    stimuli: [(on: "glass[80,80]", show: State("no"), at: 3)],
    run: (schedule: Free),
)"#;

/// All that a run found, without how long it took and what watched it.
fn findings(mut json: Value) -> Value {
    let extra = ["load_seconds", "solve_seconds", "areas", "probes"];
    json.as_object_mut().unwrap().retain(|key, _| !extra.contains(&&**key));
    json
}

fn onsets(json: &Value) -> Value {
    let areas = json["areas"].as_object().unwrap().iter();
    areas.map(|(name, times)| (name.clone(), times["onset"].clone())).collect()
}

/// The cells of a CSV file without quotes, below its header.
fn rows(sandbox: &Sandbox, name: &str) -> Vec<Vec<String>> {
    let cells = |line: &str| line.split(',').map(str::to_owned).collect();
    sandbox.read(name).lines().skip(1).map(cells).collect()
}

fn unzipped(path: impl AsRef<std::path::Path>) -> Value {
    let bytes = isocortex::formats::files::read_bytes(path.as_ref(), 1 << 24).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn a_free_run_on_two_threads_replays_bit_for_bit_without_its_model() {
    let sandbox = Sandbox::with("m.ron", GLASS);
    let line = "run m.ron --threads 2 --lesion lateral@400 --only glass[9,9] --record r.rec --json";
    let recorded = sandbox.run(line).exits(0).json();
    fs::remove_file(sandbox.path("m.ron")).unwrap();
    let replayed = sandbox.run("replay r.rec --threads 1 --only glass[9,9] --json").exits(0);
    assert_eq!(findings(replayed.json()), findings(recorded));

    let mut stored = unzipped(sandbox.path("r.rec"));
    assert_eq!(stored["order"]["stretches"][0].as_array().unwrap().len(), 2);
    stored["digest"] = json!("0");
    sandbox.write("other.rec", stored.to_string());
    sandbox.run("replay other.rec").exits(1).says(&["other.rec", "did not end as"]);
    stored["order"]["stretches"][0][0] = json!([99]);
    sandbox.write("other.rec", stored.to_string());
    sandbox.run("replay other.rec").exits(1).says(&["does not fit"]);
}

#[test]
fn a_recording_of_the_first_version_opens() {
    let path = repository("tests/fixtures/recording-1.rec");
    let replayed = Sandbox::new().run_with("replay --json", &[&path]).exits(0).json();
    assert_near(&replayed["beliefs"]["S"]["yes"], 0.627855, 1e-6);
}

/// Release 0.1.0 fired one column or run at a time, so these also check that groups, fronts and
/// firing ahead change no bit. Other systems may round the models' exponentials differently.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn recordings_of_sheets_from_the_first_release_replay_bit_for_bit() {
    let paths: Vec<_> = fs::read_dir(repository("tests/fixtures/recordings-1")).unwrap().collect();
    assert_eq!(paths.len(), 10);
    for path in paths {
        let path = path.unwrap().path().display().to_string();
        let status = if path.ends_with("unsettled.rec") { 3 } else { 0 };
        Sandbox::new().run_with("replay --only glass[0,0]", &[&path]).exits(status);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_recording_of_two_threads_crossing_bands_replays_bit_for_bit() {
    let path = repository("tests/fixtures/recording-2.rec");
    Sandbox::new().run_with("replay --only glass[0,0]", &[&path]).exits(0);
}

#[test]
fn a_recording_holds_the_weights_of_a_checkpoint() {
    let sandbox = Sandbox::with("m.ron", crate::pictures::BARS);
    sandbox.run("train m.ron -o m.safetensors").exits(0);
    let recorded = sandbox.run("run m.safetensors --record r.rec --json").exits(0).json();
    assert_ne!(sandbox.run("run m.ron --json").json()["beliefs"], recorded["beliefs"]);
    fs::remove_file(sandbox.path("m.safetensors")).unwrap();
    assert_eq!(findings(sandbox.run("replay r.rec --json").exits(0).json()), findings(recorded));
}

#[test]
fn onsets_follow_the_delays_and_lesions_stop_them() {
    let sandbox = Sandbox::with("m.ron", CHAIN);
    let run =
        |more: &str| sandbox.run(&format!("run m.ron --onsets --json {more}")).exits(0).json();
    assert_eq!(onsets(&run("")), json!({"a": 100, "b": 107, "c": 114, "alone": null}));
    assert_eq!(run("")["areas"]["c"]["settled"], 114);
    for part in ["b:c", "1"] {
        let cut = run(&format!("--lesion {part}"));
        assert_eq!(onsets(&cut), json!({"a": 100, "b": 107, "c": null, "alone": null}));
    }
    assert_eq!(onsets(&run("--ablate lateral"))["b"], Value::Null);
    assert_eq!(onsets(&run("--lesion c:b --ablate top-down"))["c"], 114);
    let late = run("--lesion b@200");
    assert_eq!(late["areas"]["c"], json!({"onset": 114, "settled": 207}));
    assert_near(&late["beliefs"]["c"]["yes"], 0.5, 1e-12);
    assert_eq!(onsets(&run("--lesion b@200 --since 150"))["c"], 207);
    // One link moves a belief by tanh(1)/2 = 0.38, and two by tanh²(1)/2 = 0.29.
    assert_eq!(onsets(&run("--threshold 0.3"))["c"], Value::Null);
    assert_eq!(
        onsets(&run("--schedule sync")),
        json!({"a": 101, "b": 102, "c": 103, "alone": null})
    );
    sandbox.run("run m.ron --lesion d").exits(1).says(&["--lesion d", "unknown area"]);
}

#[test]
fn the_spreading_of_priors_is_no_onset() {
    let sandbox =
        Sandbox::with("m.ron", CHAIN.replace("at: 100", "at: 0").replace("0.5, 0.5", "0.7, 0.3"));
    let run =
        |more: &str| onsets(&sandbox.run(&format!("run m.ron --onsets --json {more}")).json());
    assert_eq!(run(""), json!({"a": 0, "b": 7, "c": 14, "alone": null}));
    assert_eq!(run("--schedule sync"), json!({"a": 1, "b": 2, "c": 3, "alone": null}));
}

#[test]
fn watching_changes_no_result() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/visual-hierarchy.ron"));
    for schedule in ["sync", "sweep", "random", "residual", "timed"] {
        let line = format!("run --json --schedule {schedule}");
        let plain = sandbox.run_with(&line, &[&model]).exits(0).json();
        let probes = "--probe traffic=t.csv --probe o:V1=o.npy --probe residual:IT=r.csv";
        let line = format!("{line} {probes} --probe-every 3 --probe-mean --onsets --html p.html");
        let watched = sandbox.run_with(&line, &[&model]).exits(0).json();
        assert_eq!(findings(watched), findings(plain.clone()), "{schedule}");
        if schedule != "timed" {
            let columns = json!({"retina": 144, "V1": 16, "V2": 9, "IT": 1});
            let sent = |row: &Vec<String>| {
                row[5].parse::<f64>().unwrap() * columns[&row[1]].as_f64().unwrap()
            };
            assert_near(&plain["messages"], rows(&sandbox, "t.csv").iter().map(sent).sum(), 1e-6);
        }
    }
}

#[test]
fn probes_write_the_values_to_csv_and_npy() {
    let probes = r#"probes: [(of: Belief, on: "b", to: "b.npy"), (of: Entropy, to: "h.csv", every: 1000)], run:"#;
    let sandbox = Sandbox::with("m.ron", CHAIN.replace("run:", probes));
    sandbox.run("run m.ron --probe belief:b=b.csv").exits(0);
    let agreeing = 1.0 / (1.0 + (-2f64).exp());
    let csv = rows(&sandbox, "b.csv");
    let moved = csv.iter().find(|row| row[4] == "yes" && row[5] != "0.5").unwrap();
    assert_eq!(moved[..5], ["107", "b", "0", "0", "yes"]);
    assert_near(&json!(moved[5].parse::<f64>().unwrap()), agreeing, 1e-12);

    let mut npy = Vec::new();
    fs::File::open(sandbox.path("probes/b.npy")).unwrap().read_to_end(&mut npy).unwrap();
    let (header, body) = npy.split_at(10 + usize::from(npy[8]));
    let text = String::from_utf8_lossy(header);
    assert!(header.len() % 64 == 0 && text.contains("('value', '<f8', (2,))"), "{text}");
    assert!(
        text.contains(&format!("'shape': ({},)", csv.len() / 2)) && body.len() == 12 * csv.len()
    );
    for (record, row) in body.as_chunks::<8>().0.chunks(3).zip(csv.iter().skip(1).step_by(2)) {
        let expected = (row[0].parse().unwrap(), row[5].parse().unwrap());
        assert_eq!((u64::from_le_bytes(record[0]), f64::from_le_bytes(record[2])), expected);
    }

    // Only the first and the last look are sampled.
    let entropies = rows(&sandbox, "probes/h.csv");
    assert_eq!((entropies.len(), &*entropies[0][5], &*entropies[4][5]), (8, "1.0", "0.0"));
}

#[test]
fn a_stride_keeps_the_shape_of_the_sheet() {
    let (sandbox, model) = (Sandbox::new(), repository("examples/visual-hierarchy.ron"));
    let line =
        "run --json --probe belief:retina=r.npy --probe belief:retina=r.csv --probe-stride 5";
    let ran = sandbox.run_with(line, &[&model]).exits(0).json();
    assert!(
        String::from_utf8_lossy(&fs::read(sandbox.path("r.npy")).unwrap()).contains("(3,3,2,)")
    );
    let last = rows(&sandbox, "r.csv").pop().unwrap();
    assert_eq!(last[1..5], ["retina", "10", "10", "light"]);
    assert_eq!(ran["beliefs"]["retina[10,10]"]["light"], last[5].parse::<f64>().unwrap());
}

#[test]
fn bad_probes_and_clashing_files_are_refused_and_nothing_is_written() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    sandbox.run("run m.ron --probe beleif=a.csv").exits(1).says(&["did you mean `belief`"]);
    sandbox.run("run m.ron --probe belief=a.csv --probe belief:X=b.csv").exits(1).says(&["`X`"]);
    sandbox.run("run m.ron --probe belief=a.txt").exits(1).says(&[".npy"]);
    sandbox.run("run m.ron --probe belief=a.csv --probe-every 0").exits(1).says(&["at least 1"]);
    sandbox.run("run m.ron --probe belief=a.csv --probe entropy=./a.csv").exits(2);
    sandbox.run("run m.ron --html missing/a.html").exits(1).says(&["missing/a.html"]);
    sandbox.run("run m.ron --record m.ron").exits(2);
    sandbox.run("replay m.ron").exits(1).says(&["not a recording"]);
    let outside = r#"probes=[(of: Belief, to: "../a.csv")]"#;
    sandbox.run_with("run m.ron --set", &[outside]).exits(1).says(&["without a folder"]);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs the public test data"]
fn a_lesion_of_v4_delays_the_macaque_areas_that_it_served() {
    let sandbox = Sandbox::new();
    let edges = data("data/anatomy/macaque-edges.csv");
    sandbox.run_with("convert", &[&edges, "m.ron"]).exits(0);
    let text = fs::read_to_string(&edges).unwrap();
    let edges: Vec<_> = text.lines().skip(1).filter_map(|line| line.split_once(',')).collect();
    let mut found = Vec::new();
    for (lesion, without) in [("", ""), ("--lesion V4", "V4")] {
        // With every delay 1, the first news takes as many ticks as the shortest path has links.
        let mut hops = serde_json::Map::from_iter([("V1".to_owned(), json!(0))]);
        for hop in 1..32 {
            for (from, to) in edges.iter().filter(|(_, to)| *to != without) {
                if hops.get(*from) == Some(&json!(hop - 1)) {
                    hops.entry(*to).or_insert(json!(hop));
                }
            }
        }
        let line =
            format!("run m.ron --schedule timed --observe V1=yes --threshold 1e-4 --json {lesion}");
        let mut onsets = onsets(&sandbox.run(&line).exits(0).json());
        assert_eq!(onsets.as_object().unwrap().len(), 32);
        onsets.as_object_mut().unwrap().retain(|_, onset| !onset.is_null());
        assert_eq!(onsets, Value::Object(hops));
        found.push(onsets);
    }
    let later = |(name, onset): (&String, &Value)| onset.as_u64() > found[0][name].as_u64();
    assert!(found[1].as_object().unwrap().iter().any(later));
}
