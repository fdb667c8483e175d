//! Masks, redaction and pins, held against replies and arguments of every shape.

mod leaks;
mod pins;
mod routes;
mod secrets;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Backend, mcpgen};

/// A folder with a description of these paths, and an `mcpgen.toml` that points at it.
pub(crate) struct Site(pub tempfile::TempDir);

impl Site {
    pub(crate) fn new(paths: Value, backend: &Backend, settings: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        let info = json!({"title": "Kiln", "version": "1"});
        let description = json!({"openapi": "3.2.0", "info": info, "paths": paths});
        fs::write(site.0.path().join("kiln.json"), description.to_string()).unwrap();
        let start = "source.spec = 'kiln.json'\npolicy.allow_writes = true";
        let config = format!("{start}\nbackend.base_url = '{}'\n{settings}", backend.url);
        fs::write(site.0.path().join("mcpgen.toml"), config).unwrap();
        site
    }

    pub(crate) fn mcpgen(&self, arguments: &[&str]) -> Command {
        let mut command = mcpgen(arguments);
        command.current_dir(&self.0).env("XDG_STATE_HOME", self.0.path());
        command
    }
}

pub(crate) fn operation(id: &str, parameters: Value) -> Value {
    json!({"operationId": id, "parameters": parameters, "responses": {"200": {"description": "Done."}}})
}
