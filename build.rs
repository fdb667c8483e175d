//! Embeds the libraries' sources. They are on no registry, so generated crates get a copy.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

const LIBRARIES: &[&str] = &["catalog", "codegen", "config", "host", "macros", "runtime"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut table = String::from("&[\n");
    for library in LIBRARIES {
        let root = env::var(format!("DEP_MCPGEN_{}_SOURCE", library.to_uppercase()))?;
        let root = Path::new(&root);
        // A package holds the manifest as it was written under another name.
        let manifest = Some(root.join("Cargo.toml.orig")).filter(|original| original.exists());
        let manifest = manifest.unwrap_or_else(|| root.join("Cargo.toml"));
        writeln!(table, "({library:?}, \"Cargo.toml\", include_str!({manifest:?})),")?;

        println!("cargo::rerun-if-changed={}", root.join("src").display());
        for file in files(&root.join("src"))? {
            let name = file.strip_prefix(root)?.to_string_lossy().replace('\\', "/");
            writeln!(table, "({library:?}, {name:?}, include_str!({file:?})),")?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("libraries.rs"), table + "]")?;
    Ok(())
}

fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.file_name().and_then(|name| name.to_str()) {
            Some(name) if name == "snapshots" || name.starts_with('.') => {}
            _ if path.is_dir() => found.extend(files(&path)?),
            _ => found.push(path),
        }
    }
    found.sort();
    Ok(found)
}
