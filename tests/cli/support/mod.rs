//! Starting the product and what it talks to.

mod backend;
mod client;
mod misfit;
pub(crate) mod samples;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use self::backend::{Backend, Reply, Request};
pub(crate) use self::client::{Client, error_of};

pub(crate) const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub(crate) fn fixture(name: &str) -> String {
    format!("{CHECKOUT}/tests/fixtures/{name}")
}

/// The developer's settings, and what Cargo says of this package. Some build scripts watch the
/// latter, and would run again in a target folder that other builds share.
const NOT_INHERITED: [&str; 4] = ["MCPGEN_", "CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];

pub(crate) fn program(path: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(path);
    for (name, _) in std::env::vars() {
        if NOT_INHERITED.iter().any(|start| name.starts_with(start)) {
            command.env_remove(name);
        }
    }
    // No test may read or write the developer's logins, key or database.
    command.env("XDG_STATE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("state"));
    command.args(arguments);
    command
}

pub(crate) fn mcpgen(arguments: &[&str]) -> Command {
    program(env!("CARGO_BIN_EXE_mcpgen"), arguments)
}

/// A folder with a description and an `mcpgen.toml` that points at it and at a backend.
pub(crate) struct Deployment(pub tempfile::TempDir);

impl Deployment {
    /// `settings` may start with dotted keys of `backend`, and go on with any other tables.
    pub(crate) fn new(description: &str, backend: &Backend, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (spec, url) = (fixture(description), &backend.url);
        let config = format!("source.spec = '{spec}'\nbackend.base_url = '{url}'\n{settings}");
        fs::write(folder.path().join("mcpgen.toml"), config).unwrap();
        Self(folder)
    }

    /// As [`new`](Self::new), with a description that has these `paths`.
    pub(crate) fn of_paths(paths: serde_json::Value, backend: &Backend, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let description = serde_json::json!({"openapi": "3.1.0", "paths": paths});
        fs::write(folder.path().join("api.json"), description.to_string()).unwrap();
        let url = &backend.url;
        let config = format!("source.spec = 'api.json'\nbackend.base_url = '{url}'\n{settings}");
        fs::write(folder.path().join("mcpgen.toml"), config).unwrap();
        Self(folder)
    }

    pub(crate) fn mcpgen(&self, arguments: &[&str]) -> Command {
        let mut command = mcpgen(arguments);
        command.current_dir(&self.0).env("XDG_STATE_HOME", self.0.path());
        command
    }

    pub(crate) fn serve(&self, flags: &[&str]) -> Client {
        Client::start(self.mcpgen(&["serve"]).args(flags))
    }
}

/// All generated crates share one target folder, so their dependencies compile once.
pub(crate) fn builds() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("checks")
}

pub(crate) fn cargo(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = program(env!("CARGO"), arguments);
    command.current_dir(folder).env("CARGO_TARGET_DIR", builds());
    command
}

/// The binary of a generated crate that has been built.
pub(crate) fn compiled(name: &str, arguments: &[&str]) -> Command {
    program(builds().join("debug").join(name), arguments)
}

/// An emptied folder that is the same on every run, so that Cargo's work is reused.
pub(crate) fn crate_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Every file under a folder, by its relative path.
pub(crate) fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            found.extend(files(&path).into_iter().map(|(at, text)| (format!("{name}/{at}"), text)));
        } else {
            found.insert(name, String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
        }
    }
    found
}

pub(crate) fn rust_files(folder: &Path) -> BTreeMap<String, String> {
    files(folder).into_iter().filter(|(name, _)| name.ends_with(".rs")).collect()
}

pub(crate) struct Printed {
    pub out: String,
    pub err: String,
}

pub(crate) trait Run {
    /// Runs the command, and asserts its exit status.
    fn exits(&mut self, status: i32) -> Printed;
}

impl Run for Command {
    #[track_caller]
    fn exits(&mut self, status: i32) -> Printed {
        let output = misfit::keep_visible(self).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (out, err) = (text(&output.stdout), text(&output.stderr));
        misfit::assert_absent(&err);
        assert_eq!(output.status.code(), Some(status), "{self:?}\n{out}\n{err}");
        Printed { out, err }
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "{piece:?} is not in:\n{text}");
    }
}
