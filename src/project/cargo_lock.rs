//! A `Cargo.lock` with which a new crate passes `--locked`.
//!
//! Which packages belong in it depends on features and on the rest of the workspace, so Cargo
//! decides that. We only offer it the versions that mcpgen was tested with.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

pub(super) const FILE: &str = "Cargo.lock";

const TESTED: &str = include_str!("../../Cargo.lock");
const ENTRY: &str = "[[package]]";

/// The lock in this folder, and our version of each package that it does not have. Cargo prefers a
/// version that it finds in the lock, and drops the entries that nothing needs.
pub(super) fn with_tested_versions(root: &Path) -> String {
    let Ok(present) = fs::read_to_string(root.join(FILE)) else { return TESTED.to_owned() };
    let known: HashSet<_> = present.split(ENTRY).filter_map(name).collect();
    let offered = TESTED.split(ENTRY).filter(|entry| {
        entry.contains("source = ") && name(entry).is_some_and(|name| !known.contains(name))
    });
    let offered = offered.filter_map(|entry| entry.split("dependencies = ").next());
    offered.fold(present.clone(), |lock, entry| lock + "\n" + ENTRY + entry)
}

/// Whether there is a lock that Cargo has not yet added this package to.
pub(super) fn lacks(root: &Path, package: &str) -> bool {
    let lock = fs::read_to_string(root.join(FILE));
    lock.is_ok_and(|lock| !lock.split(ENTRY).any(|entry| name(entry) == Some(package)))
}

/// Has Cargo bring the lock in step with the manifests, which moves no version that can stay.
/// A failure is only noted: the crate is whole, and its first build does the same.
pub(super) fn settle(root: &Path, may_fetch: bool) -> bool {
    let mut cargo = Command::new("cargo");
    cargo.args(["update", "--workspace", "--quiet"]).args((!may_fetch).then_some("--offline"));
    let cause = match cargo.current_dir(root).output() {
        Ok(output) if output.status.success() => return true,
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            "Rust is not installed, or not on the PATH. The crate needs it to build; \
             without it, `mcpgen serve` in the crate's folder serves the generated tools."
                .to_owned()
        }
        Err(cause) => format!("cargo does not run: {cause}"),
    };
    eprintln!(
        "note: {} is not complete; run `cargo update --workspace` before a build with --locked\n{}",
        root.join(FILE).display(),
        cause.trim()
    );
    false
}

fn name(entry: &str) -> Option<&str> {
    entry.trim_start().strip_prefix("name = \"")?.split('"').next()
}
