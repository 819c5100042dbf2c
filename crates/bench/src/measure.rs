//! Stopwatches for the library, the command line and the peers.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use isocortex::{Model, Network, Outcome, Resources, Simulation};
use serde_json::Value;

use crate::{AS_COMMAND, Result};

const PEAK: &str = "VmHWM:";

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The best seconds of repeated settling on one thread. As for the peers, wiring is left out.
pub fn settle(model: &Model) -> Result<(f64, Outcome)> {
    const BUDGET: f64 = 0.4;
    let network = Network::new(model.clone(), &isocortex::registry())?;
    let mut simulation = Simulation::new(network, &Resources::single_thread())?;
    let (mut best, began) = (f64::INFINITY, Instant::now());
    loop {
        simulation.reset();
        let start = Instant::now();
        let outcome = simulation.settle()?;
        best = best.min(start.elapsed().as_secs_f64());
        if began.elapsed().as_secs_f64() > BUDGET {
            return Ok((best, outcome));
        }
    }
}

/// What a whole command took and printed.
pub struct Ran {
    pub seconds: f64,
    /// Bytes, where the system says.
    pub peak: f64,
    json: Value,
}

impl Ran {
    pub fn number(&self, key: &str) -> f64 {
        number(&self.json, key)
    }

    pub fn verdict(&self) -> &str {
        self.json["verdict"].as_str().unwrap_or_default()
    }
}

pub fn number(json: &Value, key: &str) -> f64 {
    json[key].as_f64().unwrap_or(f64::NAN)
}

/// Runs `isocortex` in `folder` with the words of `line`, each `@` standing for the next path.
pub fn command(folder: &Path, line: &str, paths: &[&Path]) -> Result<Ran> {
    launch(Command::new(std::env::current_exe()?), folder, line, paths)
}

/// The same under Open MPI, over shared memory. The peak is that of the largest rank.
pub fn on_ranks(ranks: usize, folder: &Path, line: &str) -> Result<Ran> {
    const OPTIONS: &str = "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
        --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n";
    let mut mpirun = Command::new("mpirun");
    mpirun.args(OPTIONS.split_whitespace()).arg(ranks.to_string()).arg(std::env::current_exe()?);
    launch(mpirun, folder, line, &[])
}

fn launch(mut command: Command, folder: &Path, line: &str, paths: &[&Path]) -> Result<Ran> {
    let mut paths = paths.iter().map(std::path::absolute);
    command.current_dir(folder).arg(AS_COMMAND);
    for word in line.split_whitespace() {
        command.arg(if word == "@" {
            paths.next().ok_or("a path is missing")??
        } else {
            word.into()
        });
    }
    let start = Instant::now();
    let output = command.output()?;
    let seconds = start.elapsed().as_secs_f64();
    let errors = String::from_utf8_lossy(&output.stderr);
    if !matches!(output.status.code(), Some(0 | 3)) {
        return Err(format!("`isocortex {line}` failed: {errors}").into());
    }
    let peaks = errors.split(PEAK).skip(1);
    let kilobytes =
        peaks.filter_map(|rest| rest.split_whitespace().next()?.parse().ok()).reduce(f64::max);
    let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Ok(Ran { seconds, peak: kilobytes.unwrap_or(f64::NAN) * 1024.0, json })
}

/// The fastest of several runs of a command, by `cost`.
pub fn best_of(
    runs: usize,
    cost: impl Fn(&Ran) -> f64,
    run: impl Fn() -> Result<Ran>,
) -> Result<Ran> {
    let all: Vec<Ran> = (0..runs).map(|_| run()).collect::<Result<_>>()?;
    Ok(all.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).ok_or("no run")?)
}

/// The least of each of the timings that `turn` takes. A shared machine's speed drifts within
/// seconds, so timings that are compared take turns.
pub fn in_turns<const N: usize>(mut turn: impl FnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
    const TURNS: usize = 5;
    (0..TURNS).try_fold([f64::NAN; N], |least, _| {
        let timings = turn()?;
        Ok(std::array::from_fn(|at| timings[at].min(least[at])))
    })
}

/// Tells the parent process this one's peak memory.
pub fn report_peak_memory() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter(|line| line.starts_with(PEAK)).for_each(|line| eprintln!("{line}"));
}

/// What one of the scripts in `peers/` prints.
pub fn script(
    python: &Path,
    name: &str,
    arguments: &[&dyn AsRef<std::ffi::OsStr>],
) -> Result<String> {
    let output = Command::new(python)
        .arg(repository("crates/bench/peers").join(name))
        .args(arguments)
        .output()?;
    if !output.status.success() {
        return Err(format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Starts a Markdown table.
pub fn header(titles: &[&str]) {
    println!("| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}

/// Three significant digits.
pub fn short(value: f64) -> String {
    if !value.is_finite() {
        return "–".into();
    }
    format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize)
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
