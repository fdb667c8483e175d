//! An MCP server as the source: asked for its tools by a pull, and called as the backend.

use std::time::Duration;

use mcpgen_catalog::Binding;
use mcpgen_config::{Config, ConfigError, Mount, Text};
use mcpgen_runtime::{Server, ServerBuilder};
use serde_json::Value;
use tokio::time::timeout;

use super::connection::Connection;
use super::endpoint::Endpoint;
use super::plan::{Plan, Tools};
use super::tools;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::settings::backend::Overrides;
use crate::signals::interrupted;

/// What logs, errors and `status` call it.
const NAME: &str = "source";

/// A command such as `npx` may first have to download the server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(60);

/// Asks the MCP server in `[source]` for `{serverInfo, instructions, tools}`. This blocks.
pub fn list_source_tools(config: &Config) -> Result<Value, Failure> {
    let mut table = table(config);
    let source = &config.source;
    if source.token.is_some() || !source.headers.is_empty() {
        (table.backend.token, table.backend.headers) =
            (source.token.clone(), source.headers.clone());
    }
    table.backend.base_url = None;
    let is_general = source.token.is_none() && source.headers.is_empty();
    let token = variable("MCPGEN_PULL_TOKEN").or(variable("MCPGEN_TOKEN").filter(|_| is_general));
    let endpoint = endpoint(&table, Overrides { base_url: None, token }, config)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Failure::failed)?;
    let listing = runtime.block_on(async {
        // A server with no tools, for its way of hiding secrets.
        let server = Server::builder(NAME).build()?;
        endpoint.secrets.iter().for_each(|secret| server.add_secret(secret));
        list(&endpoint, &server).await.map_err(|cause| {
            Failure::failed(format!(
                "cannot list the MCP server's tools: {}",
                server.redact(&cause)
            ))
        })
    });
    runtime.shutdown_background();
    listing
}

async fn list(endpoint: &Endpoint, server: &Server) -> Result<Value, String> {
    let mut interruption = std::pin::pin!(interrupted());
    let mut is_legacy = false;
    loop {
        let mut connection = Connection::default();
        let listing = timeout(CONNECT_TIMEOUT, async {
            tools::list(&connection.open(NAME, endpoint, is_legacy).await?, server).await
        });
        let (listing, is_final) = tokio::select! {
            listing = listing => match listing {
                Ok(listing) => (listing, is_legacy),
                Err(_) => (Err("it did not answer within a minute".into()), true),
            },
            () = &mut interruption => (Err("interrupted".into()), true),
        };
        is_legacy = connection.has_wrong_era;
        connection.close().await;
        if is_final || !is_legacy {
            return listing;
        }
    }
}

/// The link to the server's own backend, if that is an MCP server.
pub(super) fn own_backend(
    server: &ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
) -> Result<Option<Plan>, Failure> {
    let Some(catalog) = server.own_api().map(|api| api.catalog()).transpose()? else {
        return Ok(None);
    };
    if !catalog.operations.iter().any(|operation| matches!(operation.binding, Binding::Mcp(_))) {
        return Ok(None);
    }
    let mut table = table(config);
    let base_url = flags.base_url.clone().filter(|url| !url.is_empty());
    // An address replaces a command too, as it replaces every server of a description.
    if let Some(url) = base_url.as_deref().map(Text::literal).or(table.backend.base_url.clone()) {
        table = Mount { url: Some(url), backend: table.backend, ..Mount::default() };
    }
    let overrides = Overrides { base_url, token: variable("MCPGEN_TOKEN") };
    Ok(Some(Plan {
        endpoint: Some(endpoint(&table, overrides, config)?),
        connect_timeout: CONNECT_TIMEOUT,
        ..Plan::with_choices(NAME.into(), Tools::Own(catalog.operations.len()), &table)
    }))
}

/// `[source]` and `[backend]` as the mount that they amount to.
fn table(config: &Config) -> Mount {
    let source = config.source.clone();
    Mount {
        command: source.command,
        args: source.args,
        env: source.env,
        cwd: source.cwd,
        url: source.url,
        backend: config.backend.clone(),
        ..Mount::default()
    }
}

fn endpoint(table: &Mount, overrides: Overrides, config: &Config) -> Result<Endpoint, ConfigError> {
    Endpoint::new(NAME, table, overrides, config)?.ok_or_else(|| {
        config.error("the backend is an MCP server; give its `command` or `url` under [source]")
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
