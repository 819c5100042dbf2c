//! Several ranks. The tests that need `mpirun` come with the feature `mpi`.

#[cfg(feature = "mpi")]
mod mpi;

use crate::support::{Ran, SPRINKLER, Sandbox};

/// A network with private tables, whose lowest area shows a draw from it.
fn layers(side: usize, units: usize) -> String {
    format!(
        r#"Network(
            areas: {{"low": (grid: {}, column: Besom(units: {units})),
                     "high": (grid: {side}, column: Besom(units: {units}))}},
            links: [Vertical(below: "low", above: "high", field: Window(size: 3))],
            stimuli: [(on: "low", show: Sample)], run: (schedule: Sync))"#,
        side + 2
    )
}

fn run_in(variables: &[(&str, &str)]) -> Ran {
    let sandbox = Sandbox::with("m.ron", SPRINKLER);
    Ran::of(sandbox.command().args(["run", "m.ron"]).envs(variables.iter().copied()))
}

#[test]
#[cfg(not(feature = "mpi"))]
fn a_build_without_mpi_says_so_once() {
    for [count, rank] in [
        ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
        ["PMI_SIZE", "PMI_RANK"],
        ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
    ] {
        let first =
            run_in(&[(count, "4"), (rank, "0")]).exits(2).says(&["4 ranks", "--features mpi"]);
        let other = run_in(&[(count, "4"), (rank, "3")]);
        assert_eq!([first.stdout, other.stdout, other.stderr], ["", "", ""]);
    }
}

#[test]
fn a_batch_script_and_a_farm_of_tasks_run_as_usual() {
    for variables in [
        &[("SLURM_NTASKS", "8"), ("SLURM_NPROCS", "8"), ("SLURM_PROCID", "0")][..],
        &[("SLURM_NTASKS", "8"), ("SLURM_STEP_NUM_TASKS", "1"), ("SLURM_PROCID", "0")],
        &[("SLURM_STEP_NUM_TASKS", "8"), ("SLURM_PROCID", "5"), ("ISOCORTEX_ALONE", "1")],
    ] {
        assert!(run_in(variables).exits(0).stdout.starts_with("converged"));
    }
}

#[test]
fn check_divides_a_model_that_no_one_machine_holds() {
    let sandbox = Sandbox::with("m.ron", layers(200, 3000));
    sandbox.run("check m.ron").exits(1).says(&["memory"]);
    let json = sandbox.run("check m.ron --ranks 2 --json").exits(0).json();
    let share =
        json["memory_bytes_per_rank"].as_f64().unwrap() / json["memory_bytes"].as_f64().unwrap();
    assert!((0.5..0.51).contains(&share), "{share}");
    // The cut parts row 101 of `low` from row 99 of `high`, and row 100 from row 100.
    assert_eq!(json["bytes_per_round"], 2 * (200 * 3) * 2 * (3000 * 8 + 12));
    assert!(sandbox.run("check m.ron --ranks 2").exits(0).stdout.contains("on 2 ranks: up to"));
    sandbox.run("check m.ron --ranks 2 --schedule free").exits(1).says(&["`sync` or `timed`"]);
    sandbox.run("check m.ron --ranks 0").exits(2);
}
