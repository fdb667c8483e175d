//! Embeds the libraries' sources. They are on no registry, so generated crates get a copy.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The libraries that users name. The others lie under `crates/`, here and in `vendor/mcpgen`.
const PUBLIC: &[&str] = &["codegen", "host", "macros", "runtime"];

/// Only tests read the files and folders whose names end so.
const FOR_TESTS: &[&str] = &["tests", "tests.rs", "laws.rs", "snapshots"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut table = String::from("&[\n");
    for (library, root) in BTreeMap::from_iter(env::vars_os().filter_map(library)) {
        // A package holds the manifest as it was written under another name.
        let manifest = Some(root.join("Cargo.toml.orig")).filter(|original| original.exists());
        let manifest = manifest.unwrap_or_else(|| root.join("Cargo.toml"));
        writeln!(table, "({library:?}, \"Cargo.toml\", include_str!({manifest:?})),")?;

        println!("cargo::rerun-if-changed={}", root.join("src").display());
        for file in files(&root.join("src"))? {
            let name = file.strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
            writeln!(table, "({library:?}, {name:?}, include_str!({file:?})),")?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("libraries.rs"), table + "]")?;
    Ok(())
}

/// Reads the variable in which a library's own build script says where its sources are.
fn library((variable, root): (OsString, OsString)) -> Option<(String, PathBuf)> {
    let name = variable.to_str()?.strip_prefix("DEP_MCPGEN_")?.strip_suffix("_SOURCE")?;
    let name = name.to_lowercase();
    let folder = if PUBLIC.contains(&name.as_str()) { name } else { format!("crates/{name}") };
    Some((folder, root.into()))
}

fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.file_name().and_then(|name| name.to_str()) {
            Some(name) if FOR_TESTS.iter().any(|end| name.ends_with(end)) => {}
            Some(name) if name.starts_with('.') => {}
            _ if path.is_dir() => found.extend(files(&path)?),
            _ => found.push(path),
        }
    }
    found.sort();
    Ok(found)
}
