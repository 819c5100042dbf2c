//! Checkpoints: a model, what it has learned and how far its training has come, as safetensors.
//!
//! Each named array of an area is one tensor, with its columns in order. So any column's weights
//! lie at an offset that the header gives, and they are streamed, one column at a time, in both
//! directions. The same weights always give the same bytes.

mod header;
mod read;
mod write;

use std::{io::ErrorKind, path::Path};

pub use read::Checkpoint;
pub use write::save;

use crate::{Error, Result};

/// Whether a file's name says that it is a checkpoint.
pub fn is_checkpoint(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors"))
}

/// Requires that a checkpoint could be written to `path`, before time is spent on training.
pub fn check_destination(path: &Path) -> Result {
    let failed = |error: std::io::Error| Error::io("write", path, &error);
    match path.metadata() {
        Ok(old) if old.is_dir() => return Err(failed(ErrorKind::IsADirectory.into())),
        Ok(old) if !old.is_file() => return Ok(()),
        Ok(old) if old.permissions().readonly() => {
            return Err(failed(ErrorKind::PermissionDenied.into()));
        }
        _ => {}
    }
    if !is_checkpoint(path) {
        return Err(
            Error::new("a checkpoint's name must end in `.safetensors`").in_file(path.display())
        );
    }
    tempfile::tempfile_in(path.with_file_name(".")).map(drop).map_err(failed)
}
