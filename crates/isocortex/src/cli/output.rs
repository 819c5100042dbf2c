//! JSON, notes, and numbers for people.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde::Serialize;

use super::Result;

/// One JSON object, written key by key so that no part of it need be held in memory.
pub struct JsonObject<W: Write> {
    out: W,
    empty: bool,
}

impl<W: Write> JsonObject<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(JsonObject { out, empty: true })
    }

    pub fn field(&mut self, key: &str, value: impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(self.key(key)?, &value)?)
    }

    /// Starts a field whose value the caller writes.
    pub fn key(&mut self, key: &str) -> io::Result<&mut W> {
        let comma = if std::mem::take(&mut self.empty) { "" } else { "," };
        write!(self.out, "{comma}\"{key}\":")?;
        Ok(&mut self.out)
    }

    /// Ends an object that lies within another.
    pub fn close(mut self) -> io::Result<()> {
        self.out.write_all(b"}")
    }

    pub fn end(mut self) -> io::Result<()> {
        self.out.write_all(b"}\n")
    }
}

/// Ignores that the reader has gone, as `head` does, so that the exit status still tells the result.
pub fn unless_closed(written: io::Result<()>) -> Result {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

pub fn note(message: impl Display) {
    say("note", message);
}

fn say(level: &str, message: impl Display) {
    if crate::ranks::leads() {
        // `eprintln!` would panic if standard error were closed.
        let _ = writeln!(io::stderr(), "{level}: {message}");
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

/// `1 round`, or `1,200 rounds`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `12.3 ms`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// `0.0123`, or `1.2e-7`.
pub fn small(number: f64) -> String {
    if number == 0.0 || number >= 1e-3 { format!("{number:.4}") } else { format!("{number:.1e}") }
}
