//! Jobs under Open MPI's `mpirun`, over shared memory and the loopback interface only.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::layers;
use crate::support::{Ran, SPRINKLER, Sandbox, repository};

const SHARED_MEMORY: &str = "self,vader";
const TCP: &str = "self,tcp";
const OPTIONS: &str = "--allow-run-as-root --oversubscribe --bind-to none --quiet --timeout 100 \
    --host localhost --mca plm isolated --mca pml ob1 --mca mpi_yield_when_idle 1 \
    --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo";

/// Shared filters, private columns and a read-out, with a frozen phase whose cache fills up sooner
/// on some ranks, and a test that is wired anew.
const LEARNER: &str = r#"Network(
    areas: {
        "retina": (grid: 8, column: Input()),
        "V1": (grid: 6, column: Lca(units: 12, winners: 2)),
        "V2": (grid: 3, column: Lca(units: 1500, winners: 1400, learners: 2)),
        "motor": (column: Readout(units: 10)),
    },
    links: [
        Vertical(below: "retina", above: "V1", field: Window(size: 3), shared: true),
        Vertical(below: "V1", above: "V2", field: Window(size: 2, stride: 2)),
        Vertical(below: "V2", above: "motor"),
    ],
    data: (source: "digits", held_out: 10, limit: 50),
    training: (
        tasks: {"digit": (area: "motor")},
        until: Ticks(8), curve_points: 1, cache_mib: 1,
        phases: [(samples: 20, columns: 5), (frozen: ["retina", "V1", "V2"], samples: 90)],
        test: (until: Ticks(8), set: ["run.loss=0.05"]),
    ),
    run: (schedule: Timed, jitter: 1, loss: 0.1),
)"#;

/// `mpirun` for the binary and the words of `line`, each rank started by the shell after `prelude`.
fn job(sandbox: &Sandbox, (ranks, wire): (usize, &str), prelude: &str, line: &str) -> Command {
    let mut command = Command::new("mpirun");
    command.current_dir(sandbox.path("")).env("NO_COLOR", "1").stdin(Stdio::null());
    command.args(OPTIONS.split_whitespace()).args(["--mca", "btl", wire, "-n", &ranks.to_string()]);
    command.args(["sh", "-c", &format!("{prelude}\nexec \"$0\" \"$@\"")]);
    command.arg(env!("CARGO_BIN_EXE_isocortex")).args(line.split_whitespace());
    command
}

fn run(sandbox: &Sandbox, ranks: usize, line: &str) -> Ran {
    Ran::of(&mut job(sandbox, (ranks, SHARED_MEMORY), "", line))
}

fn layouts() -> impl Iterator<Item = (usize, &'static str)> {
    (1..=4).flat_map(|ranks| [(ranks, SHARED_MEMORY), (ranks, TCP)])
}

fn timeless(ran: Ran) -> Value {
    let mut json = ran.exits(0).json();
    json.as_object_mut().unwrap().retain(|key, _| !key.ends_with("seconds"));
    json
}

fn bytes(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fs::read(sandbox.path(name)).unwrap()
}

#[test]
fn beliefs_have_the_same_bits() {
    let visual = fs::read(repository("examples/visual-hierarchy.ron")).unwrap();
    let sandbox = Sandbox::with("visual.ron", visual);
    let line = "run visual.ron --jitter 2 --loss 0.1 --json";
    let alone = timeless(sandbox.run(line));
    assert!(alone["lost"].as_u64().unwrap() > 0);
    for layout in layouts() {
        assert_eq!(timeless(Ran::of(&mut job(&sandbox, layout, "", line))), alone, "{layout:?}");
    }
    sandbox.write("layers.ron", layers(6, 5));
    let line = "run layers.ron --json";
    assert_eq!(timeless(run(&sandbox, 3, line)), timeless(sandbox.run(line)));
}

#[test]
fn checkpoints_have_the_same_bytes_and_open_on_any_number_of_ranks() {
    let sandbox = Sandbox::with("m.ron", LEARNER);
    let line = "train m.ron --force --json";
    let (report, alone) = (timeless(sandbox.run(line)), bytes(&sandbox, "m.safetensors"));
    assert!(report["lost"].as_u64().unwrap() > 0);
    for layout in layouts() {
        fs::remove_file(sandbox.path("m.safetensors")).unwrap();
        assert_eq!(timeless(Ran::of(&mut job(&sandbox, layout, "", line))), report, "{layout:?}");
        assert!(bytes(&sandbox, "m.safetensors") == alone, "{layout:?}");
    }
    let line = "eval m.safetensors --part held-out --json";
    assert_eq!(timeless(run(&sandbox, 3, line)), timeless(sandbox.run(line)));
}

#[test]
fn a_fault_on_any_rank_gives_one_error() {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    sandbox.write("bad.ron", SPRINKLER.replace("given", "gven"));
    fs::create_dir(sandbox.path("empty")).unwrap();
    let lost = "[ $OMPI_COMM_WORLD_RANK = 2 ] && cd empty";
    for (prelude, line, status, phrase) in [
        ("", "run bad.ron", 1, "bad.ron:5"),
        ("", "run m.ron", 1, "`sweep` cannot run over several ranks"),
        ("", "run m.ron --schedule sync --exact", 2, "whole network"),
        ("", "run m.ron --nonsense", 2, "--nonsense"),
        ("", "convert m.ron m.bif", 2, "this command cannot"),
        (lost, "run m.ron --schedule sync", 1, "cannot read"),
    ] {
        let ran = Ran::of(&mut job(&sandbox, (3, SHARED_MEMORY), prelude, line));
        let ran = ran.exits(status).says(&[phrase]);
        assert_eq!((ran.stderr.matches("error:").count(), &*ran.stdout), (1, ""), "{ran:?}");
    }
}

/// Kills one of three ranks once the job `is_under_way`, and requires that the job fails at once.
fn kill_a_rank(sandbox: &Sandbox, victim: usize, line: &str, is_under_way: impl Fn() -> bool) {
    let mut job = job(sandbox, (3, SHARED_MEMORY), "echo $$ > pid.$OMPI_COMM_WORLD_RANK", line);
    let mut job = job.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !is_under_way() {
        assert_eq!(job.try_wait().unwrap(), None, "the job ended too soon");
        thread::sleep(Duration::from_millis(5));
    }
    let kill = format!("kill -9 {}", sandbox.read(&format!("pid.{victim}")));
    Ran::of(Command::new("sh").args(["-c", &kill])).exits(0);
    let killed = Instant::now();
    assert!(!job.wait().unwrap().success());
    println!("the job ended {:?} after the kill", killed.elapsed());
    assert!(killed.elapsed() < Duration::from_secs(10));
}

#[test]
fn training_resumes_after_a_rank_is_killed() {
    let sandbox = Sandbox::with("m.ron", LEARNER.replace("samples: 90", "samples: 300"));
    sandbox.run("train m.ron -o whole.safetensors").exits(0);
    let is_saved = || sandbox.path("m.safetensors").exists();
    kill_a_rank(&sandbox, 1, "train m.ron --save-every 0", is_saved);
    let resumed = run(&sandbox, 2, "train m.ron --json").exits(0).json();
    assert!((1..320).contains(&resumed["resumed_from"].as_u64().unwrap()), "{resumed}");
    assert!(bytes(&sandbox, "m.safetensors") == bytes(&sandbox, "whole.safetensors"));
}

#[test]
fn a_study_resumes_after_a_rank_is_killed() {
    let sandbox = Sandbox::with("m.ron", layers(16, 8));
    let line = |folder: &str| {
        format!(
            "study m.ron --vary schedule=sweep,timed --seeds 60 --threads 1 --exact-memory 0 -o {folder}"
        )
    };
    let rows = |folder: &str| {
        let mut rows = isocortex::study::Study::read(sandbox.path(folder)).ok()?.rows;
        rows.iter_mut().for_each(|row| (row.seconds, row.solve_seconds) = (0.0, 0.0));
        Some(rows)
    };
    sandbox.run(&line("whole")).exits(0);
    kill_a_rank(&sandbox, 2, &line("cut"), || rows("cut").is_some_and(|rows| !rows.is_empty()));
    assert!((1..120).contains(&rows("cut").unwrap().len()));
    let resumed = run(&sandbox, 2, &line("cut")).exits(0);
    assert_eq!(resumed.stderr.matches("resuming").count(), 1);
    assert_eq!(rows("cut").unwrap(), rows("whole").unwrap());
}
