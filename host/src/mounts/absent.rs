//! What stands in for mounts in a build without them.

mod description;

use mcpgen_config::{Config, SourceKind};
use mcpgen_runtime::{Server, ServerBuilder};
use serde_json::Value;

pub use self::description::{Description, Loader};
use crate::failure::Failure;
use crate::flags::ServerFlags;

pub(crate) struct Mounts;

pub(crate) fn prepare(
    server: ServerBuilder,
    _: &ServerFlags,
    config: &Config,
    _: Option<Loader>,
) -> Result<(ServerBuilder, Mounts), Failure> {
    let is_mcp = config.source.kind == Some(SourceKind::Mcp) || config.source.command.is_some();
    if config.has_mounts() || is_mcp { Err(missing()) } else { Ok((server, Mounts)) }
}

/// Refuses to ask an MCP server for its tools.
pub fn list_source_tools(_: &Config) -> Result<Value, Failure> {
    Err(missing())
}

fn missing() -> Failure {
    Failure::without_feature("a mount or an MCP backend", "mounts")
}

type Outcome = Result<(), Failure>;

impl Mounts {
    pub(crate) async fn beside(&self, _: &Server, work: impl Future<Output = Outcome>) -> Outcome {
        work.await
    }

    pub(crate) async fn for_call(
        &self,
        _: &Server,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        work.await
    }

    pub(crate) async fn for_list(&self, _: &Server, work: impl FnOnce() -> Outcome) -> Outcome {
        work()
    }

    pub(crate) async fn for_check(
        &self,
        _: &Server,
        work: impl Future<Output = Outcome>,
    ) -> Outcome {
        work.await
    }

    #[cfg(feature = "http")]
    pub(crate) fn health(&self) -> Option<crate::http::Health> {
        None
    }

    pub(crate) async fn print_status(&self, _: &Server, _json: bool) -> Outcome {
        Err(missing())
    }
}
