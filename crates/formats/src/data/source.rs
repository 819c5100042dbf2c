//! From the name of a source to its files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use isocortex_core::nearest;

use super::{Loader, Part, arrays, download, fault, images, raw::Raw, shipped, table};
use crate::{
    Error, Result,
    files::{self, Source},
};

const NAMES: [&str; 4] = ["digits", "photos", download::MNIST.name, download::FASHION.name];
/// How the name of a file of samples turns into that of its labels.
const TWINS: [(&str, &str); 6] = [
    ("images-idx3", "labels-idx1"),
    ("images.idx3", "labels.idx1"),
    ("images", "labels"),
    ("samples", "labels"),
    ("x", "y"),
    ("X", "y"),
];

/// Whether `source` is the name of a data set, and so no path. `./mnist` is a path.
pub fn is_known_name(source: &str) -> bool {
    NAMES.contains(&source)
}

/// A part of `source`. One that is not divided is all for training.
pub fn read(loader: &Loader, source: &str, part: Part) -> Result<Option<Raw>> {
    let remote = [&download::MNIST, &download::FASHION].into_iter().find(|set| set.name == source);
    if let Some(remote) = remote {
        let [samples, labels] = remote.fetch(part, loader.on_download)?;
        return arrays::read(&samples, Some(&labels)).map(Some);
    }
    let path = PathBuf::from(source);
    match (source, part) {
        ("digits", _) => shipped::digits(part).map(Some),
        ("photos", Part::Training) => shipped::photos(&loader.data.images).map(Some),
        ("photos", Part::Test) => Ok(None),
        _ if !path.exists() => {
            let help = match nearest(source, NAMES) {
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("data is a file, a folder, or one of `{}`", NAMES.join("`, `")),
            };
            Err(fault(path.display(), "there is no such file or folder").help(help))
        }
        _ => locate(path, part)?.map(|path| read_path(loader, &path)).transpose(),
    }
}

/// The file or folder that holds a part of what is at `path`.
fn locate(path: PathBuf, part: Part) -> Result<Option<PathBuf>> {
    let entries = if path.is_dir() { entries(&path)? } else { Vec::new() };
    let find = |words: &[&str]| {
        let named = |entry: &&PathBuf| {
            let name = entry.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let has =
                |words: &[&str]| name.split(['-', '_', '.', ' ']).any(|word| words.contains(&word));
            let is_data = entry.is_dir()
                || name.contains("idx")
                || name.contains("ubyte")
                || matches!(&*files::extension(entry), "npy" | "csv" | "tsv");
            is_data && has(words) && !has(&["label", "labels", "y"])
        };
        entries.iter().find(named).cloned()
    };
    let (training, test) = (find(&["train", "training"]), find(&["t10k", "test", "testing"]));
    match (part, training) {
        (Part::Test, _) => Ok(test),
        (_, None) if test.is_some() => {
            Err(fault(path.display(), "the folder has test samples, and none named `train`"))
        }
        (_, training) => Ok(training.or(Some(path))),
    }
}

fn read_path(loader: &Loader, path: &Path) -> Result<Raw> {
    if path.is_dir() || images::is_image(path) {
        return images::read(path, &loader.data.images);
    }
    if matches!(&*files::extension(path), "csv" | "tsv" | "txt") {
        return table::read(&Source::read(path)?, loader.data, loader.labels.len(), |_| true);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = name.strip_suffix(".gz").unwrap_or(&name);
    let twins = TWINS
        .iter()
        .filter(|(old, _)| bare.contains(old))
        .map(|(old, new)| bare.replacen(old, new, 1));
    let mut twins =
        twins.flat_map(|twin| [format!("{twin}.gz"), twin]).map(|twin| path.with_file_name(twin));
    arrays::read(path, twins.find(|twin| twin.is_file()).as_deref())
}

/// What is in a folder and not hidden, in the order of the names.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = listed.map_err(|error| Error::io("read", folder, &error))?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries.iter().map(fs::DirEntry::path).collect())
}
