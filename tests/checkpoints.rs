//! Checkpoints: the same bytes however they are reached, and never a broken one.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use crate::support::{Sandbox, repository};

/// An LCA layer and a motor layer on the shipped digits.
pub const DIGITS: &str = r#"Network(
    areas: {
        "retina": (column: Input(shape: 8)),
        "V1": (column: Lca(units: 49, winners: 4, learners: 1, beta: Linear(1, 0.5))),
        "motor": (column: Readout(units: 10)),
    },
    links: [Vertical(below: "retina", above: "V1"), Vertical(below: "V1", above: "motor")],
    data: (source: "digits"),
    training: (tasks: {"digit": (area: "motor")}, until: Rounds(1), phases: [(epochs: 2)]),
)"#;

/// BESOM columns on the same digits. Padding gives the columns at the edge smaller tables.
pub const BESOM: &str = r#"Network(
    areas: {
        "retina": (grid: 8, column: Besom(units: 2)),
        "V1": (grid: 3, column: Besom(units: 12, learning: (rate: Geometric(0.2, 0.02), radius: Geometric(2, 0.2), noise: 0.04))),
        "IT": (column: Besom(units: 60, learning: (counting: true, recruit: true))),
        "label": (column: Besom(units: 10)),
    },
    links: [
        Vertical(below: "retina", above: "V1", field: Window(size: 4, stride: 3, padding: 1), copies: true, weights: Between(0.05, 0.45)),
        Vertical(below: "V1", above: "IT", copies: true, weights: Counts(0.1)),
        Vertical(below: "label", above: "IT", copies: true, weights: Counts(0)),
    ],
    data: (source: "digits", transforms: [Threshold(7)]),
    training: (
        tasks: {"digit": (area: "label")},
        curve_points: 2,
        phases: [(areas: ["retina", "V1"], learn: ["V1"]), (learn: ["IT"])],
    ),
)"#;

fn bytes(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.path(name)).unwrap()
}

#[test]
fn threads_and_kills_change_no_byte() {
    for (model, options) in [
        (DIGITS, "--set training.phases[0].epochs=12"),
        (BESOM, "--jitter 1 --loss 0.1 --set training.until=Ticks(6)"),
    ] {
        let sandbox = Sandbox::with("m.ron", model);
        sandbox.run(&format!("train m.ron {options} --threads 1 -o one.safetensors")).exits(0);
        let line = format!("train m.ron {options} --threads 2 -o two.safetensors --json");
        for signal in ["-KILL", "-INT", "-KILL"] {
            let before = fs::read(sandbox.path("two.safetensors")).ok();
            let mut command = sandbox.command();
            command.args(line.split(' ')).args(["--save-every", "0"]);
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while fs::read(sandbox.path("two.safetensors")).ok() == before {
                assert_eq!(child.try_wait().unwrap(), None, "it ended without saving");
                thread::sleep(Duration::from_millis(1));
            }
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap();
            assert_eq!(child.wait().unwrap().code(), (signal == "-INT").then_some(130));
        }
        let resumed = sandbox.run(&line).exits(0).json();
        assert!(
            (1..resumed["samples"].as_u64().unwrap())
                .contains(&resumed["resumed_from"].as_u64().unwrap())
        );
        assert!(
            bytes(&sandbox, "one.safetensors") == bytes(&sandbox, "two.safetensors"),
            "{options}"
        );
    }
}

#[test]
fn a_full_disk_or_a_kill_while_saving_leaves_the_earlier_checkpoint() {
    let sandbox = Sandbox::with("m.ron", DIGITS);
    sandbox.run("train m.ron").exits(0);
    let earlier = bytes(&sandbox, "m.safetensors");
    // Past the limit on a file's size a write kills the program or, if that signal is ignored, fails.
    for (trap, status) in [("trap '' XFSZ;", Some(1)), ("", None)] {
        let script =
            format!("{trap} ulimit -c 0; ulimit -f 20; exec \"$0\" train m.ron --seed 1 --force");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_isocortex")]).current_dir(sandbox.path(""));
        assert_eq!(shell.output().unwrap().status.code(), status);
        assert!(bytes(&sandbox, "m.safetensors") == earlier);
    }
}

#[test]
fn only_the_same_job_is_resumed_and_nothing_is_overwritten_unasked() {
    let sandbox = Sandbox::with("m.ron", DIGITS);
    sandbox.run("train m.ron").exits(0);
    let earlier = bytes(&sandbox, "m.safetensors");
    sandbox.run("train m.ron").exits(0).says(&["already complete"]);
    sandbox.run("train m.safetensors").exits(0).says(&["already complete"]);
    sandbox.run("train m.ron --seed 3").exits(1).says(&["different model or seed", "--force"]);
    sandbox.write("other.csv", format!("{}3\n", "1,".repeat(64)));
    sandbox.run("train m.ron --data other.csv").exits(1).says(&["other data"]);
    sandbox.run("train m.safetensors --data other.csv").exits(1).says(&["other data"]);
    assert!(bytes(&sandbox, "m.safetensors") == earlier);

    sandbox.write("notes.safetensors", "a year of notes");
    sandbox.run("train m.ron -o notes.safetensors").exits(1).says(&["not an Isocortex checkpoint"]);
    sandbox.run("train m.ron -o m.ron").exits(1).says(&["must end in `.safetensors`"]);
    sandbox.run("train m.ron -o missing/m.safetensors").exits(1).says(&["cannot write"]);
    sandbox.run("train m.ron --seed 3 --force").exits(0);
    assert!(bytes(&sandbox, "m.safetensors") != earlier);
}

#[test]
fn damage_anywhere_and_newer_versions_are_refused() {
    let sandbox = Sandbox::with("m.ron", BESOM);
    sandbox.run("train m.ron --set data.limit=50").exits(0);
    let whole = bytes(&sandbox, "m.safetensors");
    let refusal = |bytes: &[u8]| {
        sandbox.write("bad.safetensors", bytes);
        isocortex::load(sandbox.path("bad.safetensors")).unwrap_err().to_string()
    };
    let header = 8 + u64::from_le_bytes(whole[..8].try_into().unwrap()) as usize;
    for at in
        (0..16).chain((16..header).step_by(23)).chain((header..whole.len()).rev().step_by(4001))
    {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(refusal(&flipped).contains("checkpoint"), "{at}");
        assert!(refusal(&whole[..at]).contains("cut short"), "{at}");
    }
    let mut newer = whole.clone();
    let version = whole.windows(13).position(|text| text == br#""version":"1""#).unwrap();
    newer[version + 11] = b'2';
    assert!(refusal(&newer).contains("format version 2, which is newer"));
    sandbox.run("eval bad.safetensors").exits(1).says(&["bad.safetensors", "upgrade"]);
    sandbox.run("eval m.safetensors --set areas.V1.units=13").exits(1).says(&["no longer fits"]);
}

#[test]
fn run_starts_from_the_learned_weights() {
    let sandbox = Sandbox::with("m.ron", BESOM);
    sandbox.run("train m.ron").exits(0);
    // The middle of a 0 is blank, and that of a 1 is inked.
    let middle = |label: u32| {
        let ran =
            sandbox.run(&format!("run m.safetensors --observe label={label} --seed 5 --json"));
        ran.exits(0).json()["beliefs"]["retina[4,4]"]["1"].as_f64().unwrap()
    };
    assert!(middle(0) < 0.5 && middle(1) > 0.5, "{} {}", middle(0), middle(1));
}

#[test]
fn a_checkpoint_of_version_1_still_opens() {
    let fixture = repository("tests/fixtures/digits-v1.safetensors");
    let tested = Sandbox::new().run_with("eval --json", &[&fixture]).exits(0).json();
    assert_eq!(tested["errors"], 78);
}
