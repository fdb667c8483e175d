//! A copy of the sample schema, its operations and its settings, for a test to edit and pull.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

pub(super) struct Orchard(pub(super) TempDir);

impl Orchard {
    pub(super) fn new() -> Self {
        let orchard = Self(tempfile::tempdir().unwrap());
        fs::create_dir(orchard.path("queries")).unwrap();
        for (name, text) in files(fixture("orchard").as_ref()) {
            orchard.write(&name, text);
        }
        orchard
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(super) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub(super) fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(file), contents).unwrap();
    }

    #[track_caller]
    pub(super) fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert_has(&text, &[from]);
        self.write(file, text.replacen(from, to, 1));
    }

    pub(super) fn mcpgen(&self, arguments: &[&str]) -> Command {
        let mut command = mcpgen(arguments);
        command.current_dir(&self.0);
        command
    }

    /// Pulls into the crate `orchard`, by the settings beside the schema.
    pub(super) fn pull(&self) -> Command {
        let mut pull = self.mcpgen(&["pull", "--config", "mcpgen.toml", "--out", "orchard"]);
        pull.args(["--runtime-path", CHECKOUT]);
        pull
    }

    /// The lock of a first pull.
    #[track_caller]
    pub(super) fn lock(&self) -> Value {
        let _ = fs::remove_dir_all(self.path("orchard"));
        self.pull().exits(0);
        self.read("orchard/mcpgen.lock.json").parse().unwrap()
    }

    /// What a command says that only reads the source, and fails.
    #[track_caller]
    pub(super) fn refusal(&self) -> String {
        self.mcpgen(&["list"]).exits(1).err
    }
}

#[track_caller]
pub(super) fn tool<'a>(lock: &'a Value, name: &str) -> &'a Value {
    lock["operations"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

pub(super) fn tool_names(lock: &Value) -> Vec<&str> {
    lock["operations"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}
