//! A team's tools for Gitea.

pub mod changes;
pub mod labels;

use mcpgen_host::Host;
use mcpgen_runtime::Server;
use schemars::JsonSchema;
use serde::Deserialize;

/// The server, with `mcpgen.toml` built in.
pub fn host() -> Host {
    let server = Server::builder("team")
        .api(team_api::api())
        .tool(labels::label_issues::tool())
        .tool(changes::propose_change::tool())
        .resource(labels::label_guide::resource())
        .prompt(labels::triage::prompt());
    Host::new(server).config(include_bytes!("../mcpgen.toml"), env!("CARGO_MANIFEST_DIR"))
}

#[derive(Deserialize, JsonSchema)]
pub struct Repository {
    /// The user or organisation that owns the repository.
    pub owner: String,
    /// The repository's name.
    pub repo: String,
}
