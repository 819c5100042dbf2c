//! The `isocortex` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    isocortex::cli::main(&isocortex::registry(), std::env::args_os()).into()
}
