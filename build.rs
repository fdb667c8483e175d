//! Embeds the libraries' sources. They are on no registry, so generated crates get a copy.
//!
//! Cargo takes two copies of this workspace for the same packages if they share a target folder, as
//! in an upgrade with `cargo install`. It then builds again only for a file that is newer than the
//! last build, and never for one in its own Git checkouts. So neither this script nor those of the
//! libraries print `rerun-if-changed`: without it, Cargo runs a script and compiles its package
//! whenever the package's newest file is not the one that it was last time.
//!
//! That does not reach the scripts themselves: give the workspace a new version when one changes.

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
    for (library, reported) in BTreeMap::from_iter(env::vars_os().filter_map(library)) {
        // What was reported may be an earlier copy's folder, so it counts only for a published package.
        let root = Some(PathBuf::from(&library)).filter(|it| it.is_dir()).unwrap_or(reported);
        // A package holds the manifest as it was written under another name.
        let manifest = Some(root.join("Cargo.toml.orig")).filter(|original| original.exists());
        let manifest = manifest.unwrap_or_else(|| root.join("Cargo.toml"));
        writeln!(table, "({library:?}, \"Cargo.toml\", {}),", text_of(&manifest))?;

        for file in files(&root.join("src"))? {
            let name = file.strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
            writeln!(table, "({library:?}, {name:?}, {}),", text_of(&file))?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("libraries.rs"), table + "]")?;
    Ok(())
}

/// The expression for a file's text. A relative path starts at the copy that is being compiled.
fn text_of(file: &Path) -> String {
    match file.is_absolute() {
        true => format!("include_str!({file:?})"),
        false => format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?}))"#),
    }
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
