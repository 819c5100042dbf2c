//! From a path to bytes or text.

use std::{
    fmt,
    fs::File,
    io::{BufRead, BufReader, Read},
    ops::Range,
    path::Path,
};

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// The most bytes that a text file may hold, once unzipped.
pub const MAX_TEXT_BYTES: u64 = 512 << 20;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes of a file, unzipped if it is gzipped. More than `limit` of them are refused.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let failed = |error| Error::io("read", path, &error);
    let too_large = || {
        let message = format!("the file holds more than the limit of {} MiB", limit >> 20);
        Err(Error::new(message).in_file(path.display()))
    };
    let file = File::open(path).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    if length > limit {
        return too_large();
    }
    let mut file = BufReader::new(file);
    let mut bytes = Vec::with_capacity(length as usize);
    if file.fill_buf().map_err(failed)?.starts_with(&GZIP_MAGIC) {
        let unzipped = MultiGzDecoder::new(file).take(limit + 1).read_to_end(&mut bytes);
        unzipped.map_err(|error| Error::io("unzip", path, &error))?;
    } else {
        file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    }
    if bytes.len() as u64 > limit { too_large() } else { Ok(bytes) }
}

/// A text whose lines end in `\n`, and the name that errors call it by.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// A text that is already in memory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Source { name: name.into(), text }
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark, gzipped or not, up to [`MAX_TEXT_BYTES`].
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MAX_TEXT_BYTES)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        // Text that is pasted from a web page or a paper has no-break spaces for spaces.
        let text = if text.contains('\u{a0}') { text.replace('\u{a0}', " ").into() } else { text };
        let source = Source::new(path.display().to_string(), text);
        let garbled = malformed.then(|| source.text.find('\u{fffd}')).flatten();
        match garbled.or_else(|| source.text.find('\0')) {
            Some(at) => {
                Err(source.error(at..at, "this is not UTF-8 text").help("save the file as UTF-8"))
            }
            None => Ok(source),
        }
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A fault in the bytes `span` of the text.
    pub fn error(&self, span: Range<usize>, message: impl fmt::Display) -> Error {
        self.place(span, Error::new(message))
    }

    /// Puts `error` at the bytes `span` of the text.
    pub fn place(&self, span: Range<usize>, error: impl Into<Error>) -> Error {
        error.into().in_file(&self.name).at(&self.text, span)
    }
}
