//! The whole `isocortex` command line, with one more kind.

fn main() -> std::process::ExitCode {
    let registry = isocortex::registry().with::<predictive_coding::Predictive>("Predictive");
    isocortex::cli::main(&registry, std::env::args_os()).into()
}
