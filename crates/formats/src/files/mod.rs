//! Reading and writing that every format shares.

mod csv_reader;
mod csv_writer;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

pub use csv_reader::{Csv, Row};
pub use csv_writer::CsvWriter;
pub use read::{MAX_TEXT_BYTES, Source, read_bytes};
pub use write::write_atomically;

/// A file's extension in lower case, looking past a final `.gz`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}
