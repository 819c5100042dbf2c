//! More columns, and more threads.

use std::{fs, hint::black_box, path::Path, time::Instant};

use crate::{
    Result,
    measure::{Ran, best_of, command, header, in_turns, number, repository, script, short},
    models::{cases, chain, sheet},
};

const GIB: f64 = (1u64 << 30) as f64;

fn solve_seconds(ran: &Ran) -> f64 {
    ran.number("solve_seconds")
}

pub fn columns(scratch: &Path) -> Result {
    header(&[
        "Model",
        "Schedule",
        "Verdict",
        "Load, s",
        "Solve, s",
        "ns per message",
        "Peak, GiB",
        "Bytes per column",
    ]);
    let sheets = [100, 316, 1000, 3162].map(|side| {
        (format!("Ising {side}×{side}"), side * side, "sheet", sheet(side, 2, "SpinGlass(0.7)"))
    });
    let chain = ("Chain".to_owned(), 1_000_000, "chain", chain(1_000_000));
    for (name, columns, area, text) in sheets.into_iter().chain([chain]) {
        fs::write(scratch.join("model.ron"), text)?;
        for schedule in ["sweep", "sync"] {
            let line = format!(
                "run model.ron --schedule {schedule} --threads 1 --only {area}[0,0] --json"
            );
            let ran = best_of((300_000 / columns).clamp(1, 5), solve_seconds, || {
                command(scratch, &line, &[])
            })?;
            let solve = solve_seconds(&ran);
            let cells = [
                ran.number("load_seconds"),
                solve,
                solve * 1e9 / ran.number("messages"),
                ran.peak / GIB,
                ran.peak / columns as f64,
            ];
            println!(
                "| {name} | `{schedule}` | {} | {} |",
                ran.verdict(),
                cells.map(short).join(" | ")
            );
        }
    }
    Ok(())
}

/// The seconds that `threads` threads take to stream through the same gigabyte.
pub fn stream(threads: usize) -> f64 {
    let mut numbers = vec![1.0; 1 << 27];
    let share = numbers.len() / threads;
    let mut pass = || {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for part in numbers.chunks_mut(share) {
                scope.spawn(|| black_box(part).iter_mut().for_each(|number| *number += 1.0));
            }
        });
        start.elapsed().as_secs_f64()
    };
    (0..5).map(|_| pass()).fold(f64::INFINITY, f64::min)
}

pub fn gain(name: &str, seconds: impl Fn(usize) -> Result<f64>) -> Result {
    let [one, two] = in_turns(|| Ok([seconds(1)?, seconds(2)?]))?;
    println!("| {name} | {} | {} | {} |", short(one * 1e3), short(two * 1e3), short(one / two));
    Ok(())
}

pub fn threads(mnist: Option<&Path>, scratch: &Path) -> Result {
    header(&["Work", "One thread, ms", "Two, ms", "Gain"]);
    gain("A plain streaming loop", |threads| Ok(stream(threads)))?;
    for (side, runs) in [(512, 1), (16, 4)] {
        fs::write(scratch.join("model.ron"), sheet(side, 16, "Potts(1.5)"))?;
        for schedule in ["sync", "timed", "free"] {
            gain(&format!("{side}×{side}, 16 states, `{schedule}`"), |threads| {
                let line = format!(
                    "run model.ron --schedule {schedule} --threads {threads} --only sheet[0,0] --json"
                );
                Ok(solve_seconds(&best_of(runs, solve_seconds, || command(scratch, &line, &[]))?))
            })?;
        }
    }
    fs::write(scratch.join("model.ron"), sheet(30, 2, "SpinGlass(0.7)"))?;
    gain("`study`, 600 runs", |threads| {
        Ok(command(scratch, &format!("study model.ron --seeds 100 --threads {threads}"), &[])?
            .seconds)
    })?;
    fs::write(scratch.join("cases.csv"), cases(10_000, 2))?;
    gain("`run` on 10,000 cases", |threads| {
        let line =
            format!("run model.ron --evidence cases.csv --only sheet[0,0] --threads {threads}");
        Ok(command(scratch, &line, &[])?.seconds)
    })?;
    if let Some(mnist) = mnist {
        let model = repository("examples/miln-mnist.ron");
        command(scratch, "train @ --data @ -o mnist.safetensors", &[&model, mnist])?;
        gain("`eval` of `miln-mnist`", |threads| {
            let line = format!("eval mnist.safetensors --data @ --threads {threads} --json");
            Ok(command(scratch, &line, &[mnist])?.number("eval_seconds"))
        })?;
    }
    Ok(())
}

pub fn million(python: Option<&Path>, scratch: &Path) -> Result {
    const STATES: usize = 100;
    let model = repository("examples/million-columns.ron");
    header(&[
        "Schedule",
        "Threads",
        "Verdict",
        "Load, s",
        "Rounds",
        "Solve, s",
        "Round, s",
        "Peak, GiB",
        "`check`, GiB",
    ]);
    let mut connections = 0.0;
    for (schedule, threads) in [("sweep", 2), ("sweep", 1), ("sync", 1), ("sync", 2)] {
        let options = format!("--set run.schedule={schedule} --threads {threads} --json");
        let checked = command(scratch, &format!("check @ {options}"), &[&model])?;
        connections = checked.number("connections");
        let ran = command(scratch, &format!("run @ {options} --only IT[0,0]"), &[&model])?;
        let (rounds, solve) = (ran.number("rounds"), solve_seconds(&ran));
        let cells = [solve, solve / rounds, ran.peak / GIB, checked.number("memory_bytes") / GIB]
            .map(short);
        println!(
            "| `{schedule}` | {threads} | {} | {} | {rounds} | {} |",
            ran.verdict(),
            short(ran.number("load_seconds")),
            cells.join(" | ")
        );
    }
    if let Some(python) = python {
        let rate = number(
            &script(python, "time_products.py", &[&STATES.to_string()])?.parse()?,
            "per_second",
        );
        let seconds = connections * (2 * STATES * STATES) as f64 / rate;
        println!(
            "\nNumPy needs {} s for a round's multiply-adds as dense products.",
            short(seconds)
        );
    }
    Ok(())
}
