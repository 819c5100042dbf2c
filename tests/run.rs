//! `isocortex run` and `check`.

use std::{io::Read, process::Stdio};

use crate::support::{SPRINKLER, Sandbox, assert_near, distance};

pub const HIERARCHY: &str = r#"Network(
    areas: {
        "retina": (grid: (32, 32), column: Besom(units: 2)),
        "V1":     (grid: (15, 15), column: Besom(units: 16)),
        "V2":     (grid: (7, 7),   column: Besom(units: 32)),
        "IT":     (grid: (2, 2),   column: Besom(units: 100)),
    },
    links: [
        Vertical(below: "retina", above: "V1", field: Window(size: 4, stride: 2), shared: true),
        Vertical(below: "V1", above: "V2", field: Window(size: 3, stride: 2),
                 up: (delay: 2), down: (delay: 5, jitter: 2, loss: 0.01)),
        Vertical(below: "V2", above: "IT"),                    // no field: fully connected
        Lateral(within: "V1", field: Radius(1.5), coupling: Potts(0.3), wire: (delay: 3)),
    ],
    run: (schedule: Timed, damping: 0.3, tolerance: 1e-4, seed: 7),
)"#;

const FRUSTRATED: &str = r#"Network(
    areas: {"sheet": (grid: 16, wrap: true, column: Bayes(external_field: 0.1))},
    links: [Lateral(within: "sheet", field: Radius(1), coupling: Ising(-0.5))],
)"#;

#[test]
fn the_sprinkler_has_its_golden_values_under_every_schedule() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    for schedule in ["sync", "sweep", "random", "residual", "timed", "free"] {
        for (more, s, r) in [("", 0.627855, 0.058217), ("--observe C=yes", 0.581102, 0.170140)] {
            let line = format!("run m.ron --json --schedule {schedule} --observe W=yes {more}");
            let json = sandbox.run(&line).exits(0).json();
            assert_eq!(json["verdict"], "converged");
            assert_near(&json["beliefs"]["S"]["yes"], s, 1e-6);
            assert_near(&json["beliefs"]["R"]["yes"], r, 1e-6);
            assert_eq!(json["beliefs"]["W"]["yes"], 1.0);
            for key in ["rounds", "messages", "load_seconds", "solve_seconds"] {
                assert!(json[key].as_f64().unwrap() > 0.0, "{key}");
            }
        }
    }
    let text = sandbox.run("run m.ron --observe W=yes").exits(0).stdout;
    assert!(text.starts_with("converged") && text.contains("yes  0.627855"), "{text}");
}

#[test]
fn a_hierarchy_is_checked_and_settled_with_a_short_table() {
    let sandbox = Sandbox::with("m.ron", HIERARCHY);
    let json = sandbox.run("check m.ron --json").exits(0).json();
    assert_eq!(json["columns"], 1024 + 225 + 49 + 4);
    assert_eq!(json["connections"], 225 * 16 + 49 * 9 + 4 * 49 + 2 * 15 * 14 + 2 * 14 * 14);
    let text = sandbox.run("run m.ron --observe retina[3,4]=1").exits(0).stdout;
    assert!(text.lines().count() < 15 && text.contains("IT[1,1]"), "{text}");
    let json = sandbox.run("run m.ron --json --only V1[3,4] --only IT --only IT[0,0]").json();
    assert_eq!(json["beliefs"].as_object().unwrap().len(), 5);
}

#[test]
fn the_exit_status_follows_the_verdict() {
    let sandbox = Sandbox::with("m.ron", FRUSTRATED);
    let json = sandbox.run("run m.ron --schedule sync --json").exits(3).json();
    assert_eq!((&json["verdict"], &json["period"]), (&"oscillating".into(), &2.into()));
    let json = sandbox.run("run m.ron --max-rounds 1 --json").exits(3).json();
    assert_eq!(json["verdict"], "unsettled");

    sandbox.write("sure.ron", r#"(nodes: {"A": (p: [[1, 0]])})"#);
    let ran =
        sandbox.run("run sure.ron --observe A=yes --json").exits(1).says(&["impossible", "`A`"]);
    assert_eq!(ran.json()["verdict"], "impossible");
}

#[test]
fn flags_out_of_range_are_bad_usage() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    for (flags, cause) in [
        ("--damping -0.5", "at least 0"),
        ("--damping 1", "less than 1"),
        ("--tolerance -1e-6", "at least 0"),
        ("--tolerance nan", "finite"),
        ("--loss 1.5", "between 0 and 1"),
        ("--delay -1", "whole number"),
        ("--delay 0", "1 to 10000"),
        ("--max-rounds -3", "whole number"),
        ("--seed -1", "whole number"),
        ("--seed 1e30", "too large"),
        ("--threads 0", "1 to 1024"),
        ("--schedule synch", "did you mean `sync`"),
        ("--observe W", "NAME=STATE"),
        ("--set run.damping", "PATH=VALUE"),
    ] {
        sandbox.run(&format!("run m.ron {flags}")).exits(2).says(&[cause]);
    }
}

#[test]
fn wire_flags_select_timed_or_say_that_they_do_nothing() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    let timed = sandbox.run("run m.ron --delay 7 --loss 0.2 --json").exits(0);
    assert_eq!((&timed.json()["schedule"], &*timed.stderr), (&"timed".into(), ""));
    assert!(timed.json()["ticks"].as_u64().unwrap() >= 7);
    for flags in ["--schedule sync --loss 0.2", "--set run.schedule=sync --loss 0.2"] {
        let sync = sandbox.run(&format!("run m.ron --json {flags}")).exits(0);
        let sync = sync.says(&["loss has no effect under `sync`"]);
        assert!(distance(&sync.json()["beliefs"], &timed.json()["beliefs"]) < 1e-6);
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let sandbox = Sandbox::with("m.ron", FRUSTRATED);
    let mut command = sandbox.command();
    command.args("run m.ron --set areas.sheet.grid=100 --max-rounds 1 --json".split(' '));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(3), &b""[..]));
}

#[test]
fn the_models_of_the_reference_converge() {
    let blocks = include_str!("../docs/model-files.md").split("```ron").skip(1);
    let models: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert!(models.len() >= 3);
    for model in models {
        Sandbox::with("m.ron", model).run("run m.ron").exits(0);
    }
}
