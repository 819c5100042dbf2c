//! The command line, as a function: a program with its own kinds gets all of it.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let registry = isocortex::registry(); // .with::<MyKind>("MyKind")
//!     isocortex::cli::main(&registry, std::env::args_os()).into()
//! }
//! ```
//!
//! Each command is one file, whose arguments have an `execute` method. Results go to `out`, and
//! all else to standard error.

mod act;
mod check;
mod completions;
mod convert;
mod eval;
mod lesions;
mod new;
mod options;
mod output;
mod progress;
mod ranks;
mod run;
mod show;
mod study;
mod table;
mod train;

use std::{
    ffi::OsString,
    io::{self, BufWriter, Write},
};

use clap::{Parser, Subcommand};
use serde::{Deserialize, Serialize};

use crate::{Error, Registry, Verdict};

/// Simulates the cerebral cortex as columns that exchange messages.
#[derive(Parser)]
#[command(name = "isocortex", version, max_term_width = 100, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str =
    "Exit status: 0 done, 1 bad input or impossible evidence, 2 bad usage, 3 did not converge.";

#[derive(Subcommand)]
enum Command {
    /// Write a commented model to start from, or list the examples
    New(new::New),
    /// Find a model's faults, and show its size and the memory it needs
    Check(check::Check),
    /// Settle a model, and show the verdict and the beliefs
    Run(run::Run),
    /// Compare schedules, or sweep any settings, over several seeds
    Study(study::Study),
    /// Repeat a recorded run bit for bit
    Replay(run::Replay),
    /// Train a model on its data, and write a checkpoint
    Train(train::Train),
    /// Test a checkpoint, and show its error
    Eval(eval::Eval),
    /// Let a model learn its way through a gridworld, and show the moves it prefers
    Act(act::Act),
    /// Draw a model's architecture, what a checkpoint has learned, or the results of a study
    Show(show::Show),
    /// Convert between RON, BIF and UAI, or make a model from a CSV list of edges
    Convert(convert::Convert),
    /// Print a script that makes a shell complete commands and options
    Completions(completions::Completions),
}

impl Command {
    fn execute(self, registry: &Registry, out: &mut Out) -> Result<Status> {
        match self {
            Command::New(command) => command.execute(out),
            Command::Check(command) => command.execute(registry, out),
            Command::Run(command) => command.execute(registry, out),
            Command::Study(command) => command.execute(registry, out),
            Command::Replay(command) => command.execute(registry, out),
            Command::Train(command) => command.execute(registry, out),
            Command::Eval(command) => command.execute(registry, out),
            Command::Act(command) => command.execute(registry, out),
            Command::Show(command) => command.execute(registry, out),
            Command::Convert(command) => command.execute(registry, out),
            Command::Completions(command) => command.execute(out),
        }
    }
}

/// Runs the command that `args` give, the program's name first, and returns its exit status.
pub fn main(registry: &Registry, args: impl IntoIterator<Item: Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(_) if !crate::ranks::leads() => return 0,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { Status::BadUsage } else { Status::Done } as u8;
        }
    };
    let ended = crate::ranks::together(|| execute(cli.command, registry));
    match ended.unwrap_or_else(|error| Err(Failure::Usage(error).into())) {
        // A launcher kills all ranks when one fails, so only the one that says why may do so.
        Err(Ending { status, message }) if crate::ranks::leads() => {
            let _ = write!(anstream::stderr(), "{message}");
            status
        }
        _ => 0,
    }
}

fn execute(command: Command, registry: &Registry) -> Result<(), Ending> {
    if !matches!(
        command,
        Command::Run(_) | Command::Study(_) | Command::Train(_) | Command::Eval(_)
    ) {
        ranks::require_one(
            "this command",
            "only `run`, `train`, `eval` and `study` share their work",
        )?;
    }
    let leads = crate::ranks::leads();
    let mut out: Out = BufWriter::with_capacity(
        1 << 16,
        if leads { Box::new(io::stdout()) } else { Box::new(io::sink()) },
    );
    let outcome = command.execute(registry, &mut out);
    let flushed = output::unless_closed(out.flush());
    match outcome.and_then(|status| flushed.map(|()| status)) {
        Ok(Status::Done) => Ok(()),
        Ok(status) => Err(Ending { status: status as u8, message: String::new() }),
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(failure) => Err(failure.into()),
    }
}

/// An exit status other than 0, and what is said about it.
#[derive(Serialize, Deserialize)]
struct Ending {
    status: u8,
    message: String,
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        let (error, status) = match failure {
            Failure::Input(error) => (error, Status::BadInput),
            Failure::Usage(error) => (error, Status::BadUsage),
            Failure::Output(error) => {
                (Error::new(format_args!("cannot write the results: {error}")), Status::BadInput)
            }
        };
        Ending { status: status as u8, message: error.render(true) + "\n" }
    }
}

/// Standard output, buffered. Of several ranks, only the leader's leads anywhere.
type Out = BufWriter<Box<dyn Write + Send>>;

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    BadInput = 1,
    BadUsage = 2,
    NotConverged = 3,
    Interrupted = 130,
}

impl From<&Verdict> for Status {
    fn from(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Converged => Status::Done,
            Verdict::Impossible { .. } => Status::BadInput,
            _ => Status::NotConverged,
        }
    }
}

/// Why a command stopped.
#[derive(Debug)]
enum Failure {
    /// A fault in a file, or in what it describes.
    Input(Error),
    /// Arguments that do not go together.
    Usage(Error),
    /// Standard output failed. Errors of files are `Input`, and name the file.
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Output(error)
    }
}
