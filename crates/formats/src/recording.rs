//! Recordings: all that is needed to repeat one run bit for bit.
//!
//! A recording is one gzipped JSON object, so gzip's checksum guards it and any tool can read it.

use std::{io, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use isocortex_core::Model;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error, Format, ModelFile, Result,
    checkpoint::Checkpoint,
    files::{Source, read_bytes, write_atomically},
    to_ron,
};

const FORMAT: &str = "isocortex-recording";
/// Version 1 lacks one of the moves of a `free` run, and reads as it is.
const VERSION: u32 = 2;
/// The most bytes that a recording may hold, once unzipped.
const MAX_BYTES: u64 = 4 << 30;

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored<Order> {
    format: String,
    version: u32,
    model: String,
    /// The checkpoint that the weights come from, in Base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checkpoint: Option<String>,
    order: Option<Order>,
    /// In hexadecimal, since many JSON readers round large numbers.
    digest: String,
}

/// A run as it was recorded. `Order` is the engine's `Recording`.
#[derive(Clone, Debug)]
pub struct RecordedRun<Order> {
    /// The model, with the run's settings, stimuli and lesions.
    pub model: ModelFile,
    /// The order of events, if the schedule is one that does not repeat by itself.
    pub order: Option<Order>,
    /// The simulation's digest at the end, by which a replay knows that it came out the same.
    pub digest: u64,
}

/// Writes a recording, whole or not at all.
pub fn write(path: &Path, model: &Model, order: Option<impl Serialize>, digest: u64) -> Result {
    let (format, digest) = (FORMAT.to_owned(), format!("{digest:016x}"));
    let checkpoint = model.learned.as_ref().map_or(Ok(None), |learned| learned.0.stored())?;
    let checkpoint = checkpoint.map(|bytes| BASE64_STANDARD.encode(bytes));
    let stored =
        Stored { format, version: VERSION, model: to_ron(model), checkpoint, order, digest };
    let zips_itself = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
    write_atomically(path, |file| {
        let json = serde_json::to_vec(&stored)?;
        if json.len() as u64 > MAX_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if zips_itself {
            return file.write_all(&json);
        }
        let mut zipper = GzEncoder::new(file, Compression::default());
        io::Write::write_all(&mut zipper, &json)?;
        zipper.try_finish()
    })
}

/// Reads a recording.
pub fn read<Order: DeserializeOwned>(path: &Path) -> Result<RecordedRun<Order>> {
    let bytes = read_bytes(path, MAX_BYTES)?;
    let fault = |message: String| Error::new(message).in_file(path.display());
    let header = serde_json::from_slice(&bytes).ok();
    let Some(Header { version, .. }) = header.filter(|header: &Header| header.format == FORMAT)
    else {
        return Err(fault("this is not a recording".into()).help("`run --record FILE` makes one"));
    };
    if !(1..=VERSION).contains(&version) {
        let message =
            format!("the recording has version {version}; this release reads 1 to {VERSION}");
        return Err(fault(message).help("use a newer release"));
    }
    let damaged = |cause: &dyn std::fmt::Display| fault(format!("damaged recording: {cause}"));
    let stored: Stored<Order> = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    let digest = u64::from_str_radix(&stored.digest, 16).map_err(|error| damaged(&error))?;
    let model = Source::new(path.display().to_string(), stored.model);
    let mut model = ModelFile::parse(model, Format::Ron)?;
    if let Some(checkpoint) = stored.checkpoint {
        let bytes = BASE64_STANDARD.decode(checkpoint).map_err(|error| damaged(&error))?;
        let weights = unpack(&bytes).map_err(|error| error.in_file(path.display()))?;
        model.model.learned = weights.into_model_file().model.learned;
    }
    Ok(RecordedRun { model, order: stored.order, digest })
}

/// A checkpoint reads from its open file, which outlives the file's name.
fn unpack(bytes: &[u8]) -> Result<Checkpoint> {
    let failed = |error| Error::new(format_args!("cannot unpack the weights: {error}"));
    let file = tempfile::NamedTempFile::new().map_err(failed)?;
    std::fs::write(&file, bytes).map_err(failed)?;
    Checkpoint::open(file.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_reads_back_and_any_damage_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let mut model = Model::default();
        model.run.seed = u64::MAX;
        for name in ["run.rec.gz", "run.rec"] {
            let path = folder.path().join(name);
            write(&path, &model, Some([3, 1]), u64::MAX - 1).unwrap();
            let run = read::<Vec<u32>>(&path).unwrap();
            assert_eq!(run.model.model, model);
            assert_eq!((run.order, run.digest), (Some(vec![3, 1]), u64::MAX - 1));
        }
        let path = folder.path().join("run.rec");
        let whole = std::fs::read(&path).unwrap();
        let newer = br#"{"format": "isocortex-recording", "version": 3}"#;
        let cases = [
            (&whole[..whole.len() - 3], "unzip"),
            (b"()", "not a recording"),
            (newer, "version 3"),
        ];
        for (bytes, cause) in cases {
            std::fs::write(&path, bytes).unwrap();
            let error = read::<Vec<u32>>(&path).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
