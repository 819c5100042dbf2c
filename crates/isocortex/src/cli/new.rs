//! `isocortex new`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use clap::Args;
use isocortex_core::nearest;

use super::{Out, Result, Status};
use crate::{Error, Example};

/// What a model starts from if its name is no example's.
const STARTER: &str = "visual-hierarchy";

#[derive(Args)]
pub struct New {
    /// An example, or a name of your own; NAME.ron is written. Without it, the examples are listed
    name: Option<String>,
    /// The example to start from [default: NAME if that is one, or else visual-hierarchy]
    #[arg(long, value_name = "EXAMPLE", requires = "name")]
    from: Option<String>,
    /// Overwrite the file if it exists
    #[arg(long, requires = "name")]
    force: bool,
}

impl New {
    pub fn execute(self, out: &mut Out) -> Result<Status> {
        let Some(name) = &self.name else { return list(out) };
        let name = name.strip_suffix(".ron").unwrap_or(name);
        let (example, stem) = match (&self.from, Example::named(name)) {
            (Some(from), _) => (Example::named(from)?, name),
            (None, Ok(example)) => (example, name.rsplit('/').next().unwrap_or(name)),
            (None, Err(unknown)) => match nearest(name, Example::names()) {
                Some(near) => {
                    let help = format!("did you mean `{near}`? To keep your name, add `--from`");
                    return Err(unknown.help(help).into());
                }
                None => (Example::named(STARTER)?, name),
            },
        };
        let path = PathBuf::from(format!("{stem}.ron"));
        if path.file_name() == Some(Path::new(".ron").as_os_str()) {
            return Err(Error::new("the model needs a name").in_file(path.display()).into());
        }
        let text = example.text_for(&path.to_string_lossy());
        let tables = example.tables.iter().map(|&(name, bytes)| (path.with_file_name(name), bytes));
        // Another model from the same example may have brought them.
        let tables = tables.filter(|(path, bytes)| !fs::read(path).is_ok_and(|old| old == *bytes));
        let files: Vec<_> = tables.chain([(path.clone(), text.as_bytes())]).collect();
        let exists = |path: &&PathBuf| !self.force && path.symlink_metadata().is_ok();
        if let Some(path) = files.iter().map(|(path, _)| path).find(exists) {
            let error = Error::new("the file already exists").in_file(path.display());
            return Err(error.help("choose another name, or overwrite it with `--force`").into());
        }
        for (path, bytes) in &files {
            let written = fs::create_dir_all(path.with_file_name(""));
            let written = written.and_then(|()| fs::write(path, bytes));
            written.map_err(|error| Error::io("write", path, &error))?;
            writeln!(out, "wrote {} from the example `{}`", path.display(), example.name)?;
        }
        for line in text.lines().map_while(|line| line.strip_prefix("//")).map(str::trim) {
            if line.starts_with("isocortex ") {
                writeln!(out, "  {line}")?;
            }
        }
        Ok(Status::Done)
    }
}

fn list(out: &mut Out) -> Result<Status> {
    let width = Example::names().map(str::len).max().unwrap_or(0);
    for example in Example::ALL {
        writeln!(out, "{:width$}  {}", example.name, example.summary())?;
    }
    Ok(Status::Done)
}
