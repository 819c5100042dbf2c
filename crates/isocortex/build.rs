//! Builds the example models into the library, so that an installed copy has them.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let mut entries = Vec::new();
    list(&root, "", &mut entries)?;
    entries.sort();
    println!("cargo::rerun-if-changed={}", root.display());
    let out = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out).join("examples.rs"), format!("[{}]", entries.concat()))
}

fn list(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
        // The models of a crate need its kinds.
        if path.is_dir() && !path.join("Cargo.toml").exists() {
            list(&path, &format!("{name}/"), entries)?;
        } else if path.extension().is_some_and(|extension| extension == "ron") {
            entries.push(format!("Example {{ name: {name:?}, text: include_str!({path:?}) }},"));
        }
    }
    Ok(())
}
