//! The samples of a probe, streamed to CSV or NPY.
//!
//! They go to a nameless file beside the target as they come, so memory stays constant and a run
//! that is killed leaves nothing half-written.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::{Path, PathBuf},
};

use isocortex_core::{model::States, network::Sheet};

use crate::{
    Error, Result,
    files::{CsvWriter, extension, write_atomically},
};

/// A probe's file while it is being written.
pub struct ProbeFile {
    path: PathBuf,
    spool: File,
    sink: Sink,
    time: u64,
    samples: u64,
}

enum Sink {
    Csv(Box<CsvWriter<File>>),
    Npy { file: BufWriter<File>, shape: Vec<usize>, width: usize },
}

impl ProbeFile {
    /// Starts an NPY file if `path` ends in `.npy`, and otherwise a CSV file. Each sample fills
    /// `shape` with lists of at most `width` numbers, or with single numbers if it is `None`.
    pub fn create(path: &Path, shape: &[usize], width: Option<usize>) -> Result<Self> {
        let create = || {
            if path.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let absolute = std::path::absolute(path)?;
            let spool = tempfile::tempfile_in(absolute.parent().unwrap_or(&absolute))?;
            let file = spool.try_clone()?;
            let sink = if extension(path) == "npy" {
                let shape = shape.iter().copied().chain(width).collect();
                Sink::Npy { file: BufWriter::new(file), shape, width: width.unwrap_or(1) }
            } else {
                let mut csv = CsvWriter::new(file);
                csv.row(["time", "area", "row", "column", "entry", "value"])?;
                Sink::Csv(Box::new(csv))
            };
            Ok(ProbeFile { path: path.to_owned(), spool, sink, time: 0, samples: 0 })
        };
        create().map_err(|error| Error::io("write", path, &error))
    }

    /// Starts the sample of this tick or round.
    pub fn begin(&mut self, time: u64) -> Result {
        (self.time, self.samples) = (time, self.samples + 1);
        let Sink::Npy { file, .. } = &mut self.sink else { return Ok(()) };
        file.write_all(&time.to_le_bytes()).map_err(|error| Error::io("write", &self.path, &error))
    }

    /// Adds the `values` of a column of `area`, or with no `index` of the area as a whole. They
    /// are named after `states`, or else numbered.
    pub fn put(
        &mut self,
        area: &Sheet,
        index: Option<usize>,
        values: &[f64],
        states: Option<&States>,
    ) -> Result {
        let written = match &mut self.sink {
            Sink::Npy { width, .. } if values.len() > *width => {
                Err(io::Error::other("the variable has grown, which only a .csv file can hold"))
            }
            Sink::Npy { file, width, .. } => {
                let mut padded = values.iter().chain(std::iter::repeat(&f64::NAN)).take(*width);
                padded.try_for_each(|value| file.write_all(&value.to_le_bytes()))
            }
            Sink::Csv(csv) => values.iter().enumerate().try_for_each(|(entry, &value)| {
                csv.text(self.time)?;
                csv.text(&area.name)?;
                match index.map(|index| area.grid.position(index)) {
                    Some((row, column)) => csv.text(row).and(csv.text(column))?,
                    None => csv.text("").and(csv.text(""))?,
                }
                match states {
                    Some(states) => csv.text(states.name(entry))?,
                    None => csv.text(entry)?,
                }
                csv.number(value)?;
                csv.end_row()
            }),
        };
        written.map_err(|error| Error::io("write", &self.path, &error))
    }

    /// Puts the file in its place, and returns how many samples it has.
    pub fn finish(mut self) -> Result<u64> {
        write_atomically(&self.path, |target| {
            match &mut self.sink {
                Sink::Csv(csv) => csv.flush()?,
                Sink::Npy { file, shape, .. } => {
                    file.flush()?;
                    target.write_all(&npy_header(self.samples, shape))?;
                }
            }
            self.spool.rewind()?;
            io::copy(&mut self.spool, target).map(drop)
        })?;
        Ok(self.samples)
    }
}

/// The header of NPY 1.0 for an array of records, each a `time` and a `value` of this shape.
fn npy_header(samples: u64, shape: &[usize]) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let fields = format!("[('time', '<u8'), ('value', '<f8', ({shape}))]");
    let about = format!("{{'descr': {fields}, 'fortran_order': False, 'shape': ({samples},)}}");
    // The data start at a multiple of 64 bytes, after two bytes of length and a line break.
    let length = (MAGIC.len() + 3 + about.len()).next_multiple_of(64) - MAGIC.len() - 2;
    let padded = format!("{about:width$}\n", width = length - 1);
    [MAGIC, &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}
