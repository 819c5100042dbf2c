//! Writing that leaves a whole file or none.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};

use crate::{Error, Result};

/// Has `write` fill a temporary file, which then takes the place of `path` in one step. After any
/// failure, what was at `path` is still there. A name that ends in `.gz` is gzipped.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result {
    let gzip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let fill = |file: &File| {
        if !gzip {
            return buffered(file, write);
        }
        let mut zipper = GzEncoder::new(file, Compression::default());
        buffered(&mut zipper, write)?;
        zipper.try_finish()
    };
    replace(path, fill).map_err(|error| Error::io("write", path, &error))
}

fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, sink);
    write(&mut sink)?;
    sink.flush()
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device can be written to, but must not be replaced.
        return fill(&File::create(path)?);
    }
    // Through a symbolic link, it is the target that changes.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        if old.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
