//! Times Isocortex beside its peers, in one run on one machine, and prints Markdown tables.

mod engine;
mod features;
mod measure;
mod models;
mod peers;
mod ranks;
mod scale;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The first argument that makes this program the `isocortex` command, so that one build serves.
const AS_COMMAND: &str = "--as-isocortex";

/// Times Isocortex beside its peers. A section is skipped if what it needs is not given.
#[derive(Parser)]
struct Bench {
    /// What to time [default: everything]
    sections: Vec<Section>,
    /// A Python that has crates/bench/peers/requirements.txt installed
    #[arg(long)]
    python: Option<PathBuf>,
    /// A folder whose `bif/` holds the bnlearn networks as NAME.bif.gz, and whose `evidence/` may
    /// hold NAME.CASE.json
    #[arg(long)]
    networks: Option<PathBuf>,
    /// A folder with MNIST's four files
    #[arg(long)]
    mnist: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Belief propagation beside PGMax and pyAgrum
    Propagation,
    /// Exact inference beside pyAgrum
    Exact,
    /// LCA training beside numba
    Lca,
    /// Each kind of column under each schedule
    Schedules,
    /// Each command on a small and a large input
    Features,
    /// From ten thousand columns to ten million
    Scale,
    /// Two threads against one
    Threads,
    /// Two MPI ranks against one, which needs `--features mpi` and 6 GiB
    Ranks,
    /// A million columns of a hundred units, which needs 12 GiB
    Million,
}

fn main() -> ExitCode {
    if std::env::args().nth(1).is_some_and(|first| first == AS_COMMAND) {
        let status = isocortex::cli::main(&isocortex::registry(), std::env::args_os().skip(1));
        measure::report_peak_memory();
        return status.into();
    }
    let bench = Bench::parse();
    println!("Instruction set: {}", isocortex::kernels::dispatch::name());
    let all = Section::value_variants();
    let mut status = ExitCode::SUCCESS;
    for section in if bench.sections.is_empty() { all } else { &bench.sections } {
        let about = section.to_possible_value().and_then(|value| value.get_help().cloned());
        println!("\n## {}\n", about.unwrap_or_default());
        if let Err(error) = bench.time(*section) {
            println!("Not finished: {error}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

impl Bench {
    fn time(&self, section: Section) -> Result {
        let scratch = tempfile::tempdir()?;
        let scratch = scratch.path();
        let (python, networks, mnist) =
            (self.python.as_deref(), self.networks.as_deref(), self.mnist.as_deref());
        match (section, python, networks, mnist) {
            (Section::Propagation, Some(python), ..) => {
                peers::propagation(python, networks, scratch)
            }
            (Section::Exact, Some(python), Some(networks), _) => {
                peers::exact(python, networks, scratch)
            }
            (Section::Lca, Some(python), _, Some(mnist)) => peers::lca(python, mnist, scratch),
            (Section::Schedules, ..) => engine::schedules(python, scratch),
            (Section::Features, ..) => features::commands(scratch),
            (Section::Scale, ..) => scale::columns(scratch),
            (Section::Threads, ..) => scale::threads(mnist, scratch),
            (Section::Ranks, ..) => ranks::ranks(scratch),
            (Section::Million, ..) => scale::million(python, scratch),
            _ => {
                println!("Skipped: it needs --python, and --networks or --mnist.");
                Ok(())
            }
        }
    }
}
