//! Builds the example models into the library, so that an installed copy has them.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    println!("cargo::rerun-if-changed={}", root.display());
    let mut files = Vec::new();
    list(&root, "", &mut files)?;
    files.sort();

    let mut entries = String::new();
    for (name, path) in &files {
        let Some(name) = name.strip_suffix(".ron") else { continue };
        let text = fs::read_to_string(path)?;
        let named = files.iter().filter(|(it, _)| it.contains(".csv") && text.contains(it));
        let named: String =
            named.map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
        entries += &format!(
            "Example {{ name: {name:?}, text: include_str!({path:?}), tables: &[{named}] }},"
        );
    }
    let out = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out).join("examples.rs"), format!("[{entries}]"))
}

fn list(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().display());
        if !path.is_dir() {
            files.push((name, path));
        } else if !path.join("Cargo.toml").exists() {
            // The models of a crate need its kinds.
            list(&path, &format!("{name}/"), files)?;
        }
    }
    Ok(())
}
