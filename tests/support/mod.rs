//! Running the binary as a user would.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

/// The sprinkler network: W has the parents S and R, and C has R.
pub const SPRINKLER: &str = r#"Network(
    nodes: {
        "S": (p: [[0.8, 0.2]]),
        "R": (p: [[0.98, 0.02]]),
        "C": (given: ["R"], p: [[0.7, 0.3], [0.005, 0.995]]),
        "W": (given: ["S", "R"], p: [   // the last parent varies fastest
            [0.88, 0.12], [0.2, 0.8],
            [0.1, 0.9], [0.02, 0.98],
        ]),
    },
)"#;

/// An empty folder to run commands in, which is removed afterwards.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// A folder with one file in it.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary, set to run in this folder.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isocortex"));
        command.current_dir(self.0.path()).env("NO_COLOR", "1");
        command
    }

    /// Runs `isocortex` with the words of `line`.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, &[])
    }

    /// Runs `isocortex` with the words of `line` and then `more`, which may hold spaces.
    pub fn run_with(&self, line: &str, more: &[&str]) -> Ran {
        Ran::of(self.command().args(line.split_whitespace()).args(more))
    }
}

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    line: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Ran { line: format!("{command:?}"), status: output.status.code(), stdout, stderr }
    }

    /// Requires this exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}{:.500}", self.line, self.stderr, self.stdout);
        self
    }

    /// Requires that standard error has each of `phrases`.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "{}\nno {phrase:?} in\n{}",
                self.line,
                self.stderr
            );
        }
        self
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// The path of a file of the repository, such as `examples/sprinkler.ron`.
pub fn repository(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).display().to_string()
}

/// The path of a file under the folder of public test data.
pub fn data(path: &str) -> String {
    let folder = std::env::var("ISOCORTEX_DATA").expect("ISOCORTEX_DATA names the test data");
    Path::new(&folder).join(path).display().to_string()
}

/// Requires that a JSON number is within `tolerance` of `expected`.
#[track_caller]
pub fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    let near = actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance);
    assert!(near, "{actual} is not within {tolerance} of {expected}");
}

/// The largest difference between two sets of beliefs, which must have the same names.
#[track_caller]
pub fn distance(actual: &Value, expected: &Value) -> f64 {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            assert_eq!(actual.len(), expected.len());
            expected.iter().map(|(name, value)| distance(&actual[name], value)).fold(0.0, f64::max)
        }
        _ => (actual.as_f64().unwrap() - expected.as_f64().unwrap()).abs(),
    }
}
