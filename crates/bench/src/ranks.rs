//! Two MPI ranks against one, and what follows for a cluster.

use std::{fs, path::Path};

use isocortex::Footprint;

use crate::{
    Result,
    measure::{command, header, on_ranks, short},
    models::sheet,
    scale::{gain, stream},
};

/// What the projection assumes: how many times one core a machine is, and its bytes a second.
const MACHINE_GAIN: f64 = 16.0;
const LINK_RATE: f64 = 1.25e9;

/// A stack of `areas`, in which each column has 100 units and private tables for nine parents.
fn cortex(side: usize, areas: usize) -> String {
    let area = |level| {
        format!(r#""V{level}": (grid: {}, column: Besom(units: 100)),"#, side + 2 - 2 * level)
    };
    let link = |level| {
        format!(r#"Vertical(below: "V{level}", above: "V{}", field: Window(size: 3)),"#, level + 1)
    };
    let (areas, links): (String, String) =
        ((1..=areas).map(area).collect(), (1..areas).map(link).collect());
    format!(
        r#"Network(areas: {{{areas}}}, links: [{links}], stimuli: [(on: "V1", show: State("1"))], run: (schedule: Sync))"#
    )
}

pub fn ranks(scratch: &Path) -> Result {
    if !cfg!(feature = "mpi") {
        println!("Skipped: it needs `--features mpi`.");
        return Ok(());
    }
    fs::write(scratch.join("part.ron"), cortex(82, 2))?;
    fs::write(scratch.join("full.ron"), cortex(504, 5))?;
    fs::write(scratch.join("sheet.ron"), sheet(30, 2, "SpinGlass(0.7)"))?;
    let settle = |ranks| on_ranks(ranks, scratch, "run part.ron --threads 1 --only V2[0,0] --json");
    let (one, two, four) = (settle(1)?, settle(2)?, settle(4)?);
    let round = [&one, &two].map(|ran| ran.number("solve_seconds") / ran.number("rounds"));

    header(&["Work", "One rank, ms", "Two, ms", "Gain"]);
    gain("A plain streaming loop", |ranks| Ok(stream(ranks)))?;
    gain("A round with private weights", |ranks| Ok(round[ranks - 1]))?;
    // `free` is left out, since each of its runs takes two threads.
    let study = "study sheet.ron --vary schedule=sync,sweep,random,residual,timed --threads 1";
    for (name, options) in [
        ("`study` of 150 runs", "--seeds 30"),
        ("`study` of 4,000 runs, no exact answers", "--seeds 800 --exact-memory 0"),
    ] {
        gain(name, |ranks| Ok(on_ranks(ranks, scratch, &format!("{study} {options}"))?.seconds))?;
    }
    let (whole, part) = (Footprint::human(one.peak), Footprint::human(four.peak));
    let share = short(100.0 * four.peak / one.peak);
    println!(
        "\nOne process peaks at {whole}, and the largest of four ranks at {part}: {share}%.\n"
    );

    let per_table =
        round[0] / command(scratch, "check part.ron --ranks 1 --json", &[])?.number("connections");
    println!("Projected from {} µs a table on one core:\n", short(per_table * 1e6));
    header(&[
        "Machines",
        "Memory each",
        "Sent by each, a round",
        "Compute, s",
        "Exchange, s",
        "Round, s",
    ]);
    for machines in [16, 32, 64, 128, 256] {
        let full = command(scratch, &format!("check full.ron --ranks {machines} --json"), &[])?;
        let [memory, sent] =
            ["memory_bytes_per_rank", "bytes_per_round_per_rank"].map(|key| full.number(key));
        let compute = per_table * full.number("connections") / (f64::from(machines) * MACHINE_GAIN);
        let seconds = [compute, sent / LINK_RATE, compute + sent / LINK_RATE].map(short);
        println!(
            "| {machines} | {} | {} |",
            [memory, sent].map(Footprint::human).join(" | "),
            seconds.join(" | ")
        );
    }
    Ok(())
}
