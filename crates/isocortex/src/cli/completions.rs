//! `isocortex completions`.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Out, Result, Status};

#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn execute(self, out: &mut Out) -> Result<Status> {
        // `generate` panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "isocortex", &mut script);
        out.write_all(&script)?;
        Ok(Status::Done)
    }
}
