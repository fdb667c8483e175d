//! The libraries that a generated crate needs, and that no registry has.

use std::path::{Path, PathBuf};

use mcpgen_host::internal::Failure;

pub(super) const FOLDER: &str = "vendor/mcpgen";

/// Each file's library, its path there, and its text.
const SOURCES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

/// Checks the argument of `--runtime-path`.
pub(crate) fn checkout(path: &Path) -> Result<PathBuf, Failure> {
    let checkout = path.canonicalize().ok();
    checkout.filter(|checkout| checkout.join("runtime/Cargo.toml").is_file()).ok_or_else(|| {
        Failure::usage(format!(
            "{} has no runtime/Cargo.toml; --runtime-path takes the root of a checkout of mcpgen",
            path.display()
        ))
    })
}

pub(super) fn files(with_codegen: bool) -> Vec<(String, String)> {
    let needed = SOURCES.iter().filter(|(library, ..)| with_codegen || *library != "codegen");
    let files = needed.map(|&(library, path, text)| {
        let text = if path == "Cargo.toml" { standalone(text) } else { text.to_owned() };
        (format!("{library}/{path}"), text)
    });
    files.chain([("LICENSE".to_owned(), include_str!("../../LICENSE").to_owned())]).collect()
}

pub(super) fn is_library(name: &str) -> bool {
    SOURCES.iter().any(|(library, ..)| *library == name)
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "rs" || ending == "toml")
}

/// A manifest without what only our workspace has: lints, tests, and the `links` build script.
fn standalone(manifest: &str) -> String {
    let mut is_kept = true;
    let lines = manifest.lines().filter(|line| {
        if line.starts_with('[') {
            is_kept =
                !matches!(*line, "[dev-dependencies]" | "[lints]" | "[[test]]" | "[[example]]");
        }
        is_kept && !line.starts_with("links =")
    });
    // Cargo shows the warnings of path dependencies, and a later compiler will have new ones.
    lines.chain(["[lints.rust]", "warnings = \"allow\"", ""]).collect::<Vec<_>>().join("\n")
}
