//! An MCP server as the source: asked for its tools by a pull, and called as the backend.

use std::time::Duration;

use mcpgen_catalog::Binding;
use mcpgen_config::{Config, ConfigError, Mount, Text};
use mcpgen_net::{origin, web_url};
use mcpgen_runtime::internal::Settings;
use mcpgen_runtime::{Server, ServerBuilder};
use serde_json::Value;
use tokio::time::timeout;

use super::connection::Connection;
use super::settings::{MountSettings, ToolSource};
use super::tools;
use super::upstream::Upstream;
use crate::failure::Failure;
use crate::flags::{ServerFlags, variable};
use crate::process::{block_on, signalled};
use crate::settings::backend::Overrides;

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
    let is_general = source.token.is_none() && source.headers.is_empty();
    let home = |url: &Option<Text>| Some(origin(&web_url(&config.optional(url).ok()??, None)?));
    let is_backend =
        table.backend.base_url.is_none() || home(&table.backend.base_url) == home(&table.url);
    if !is_general || !is_backend || variable("MCPGEN_PULL_TOKEN").is_some() {
        (table.backend.auth, table.backend.aws) = (None, None);
    }
    table.backend.base_url = None;
    let token = variable("MCPGEN_PULL_TOKEN").or(variable("MCPGEN_TOKEN").filter(|_| is_general));
    let upstream = upstream(&table, Overrides { base_url: None, token }, config)?;

    block_on(async {
        // A server with no tools, for its way of hiding secrets.
        let server = Server::builder(NAME).build()?;
        upstream.secrets.iter().for_each(|secret| server.add_secret(secret));
        list(&upstream, &server).await.map_err(|cause| {
            let fetched = upstream.access().map(|it| it.authorizer.secrets().redact_text(&cause));
            let cause = fetched.unwrap_or(cause.as_str().into());
            Failure::failed(format!(
                "cannot list the MCP server's tools: {}",
                server.redact(&cause)
            ))
        })
    })
}

async fn list(upstream: &Upstream, server: &Server) -> Result<Value, String> {
    let mut interruption = std::pin::pin!(signalled(true));
    let mut is_legacy = false;
    loop {
        let mut connection = Connection::default();
        let listing = timeout(CONNECT_TIMEOUT, async {
            tools::list(&connection.open(NAME, upstream, is_legacy).await?, server).await
        });
        let (listing, is_final) = tokio::select! {
            listing = listing => match listing {
                Ok(listing) => (listing, is_legacy),
                Err(_) => (Err("it did not answer within a minute".into()), true),
            },
            () = &mut interruption => (Err("interrupted".into()), true),
        };
        is_legacy = connection.has_wrong_mode;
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
) -> Result<Option<MountSettings>, Failure> {
    let Some(catalog) = Settings::of(server).catalog()? else {
        return Ok(None);
    };
    if !catalog.operations.iter().any(|operation| matches!(operation.binding, Binding::Mcp(_))) {
        return Ok(None);
    }
    if !config.http.forward_headers.is_empty() {
        let reason = "the backend is an MCP server, whose one connection serves all callers; \
                      remove `forward_headers`";
        return Err(config.error(reason).into());
    }
    link(catalog.operations.len(), flags, config).map(Some)
}

/// The link to the MCP server in `[source]`, which has this many tools.
pub(super) fn link(
    tools: usize,
    flags: &ServerFlags,
    config: &Config,
) -> Result<MountSettings, Failure> {
    let mut table = table(config);
    let overrides = Overrides::new(flags);
    // An address replaces a command too, as it replaces every server of a description.
    if let Some(url) =
        overrides.base_url.as_deref().map(Text::literal).or(table.backend.base_url.clone())
    {
        table = Mount { url: Some(url), backend: table.backend, ..Mount::default() };
    }
    Ok(MountSettings {
        upstream: Some(upstream(&table, overrides, config)?),
        connect_timeout: CONNECT_TIMEOUT,
        ..MountSettings::with_choices(NAME.into(), ToolSource::Own(tools), &table)
    })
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

fn upstream(table: &Mount, overrides: Overrides, config: &Config) -> Result<Upstream, ConfigError> {
    Upstream::new(NAME, table, overrides, config)?.ok_or_else(|| {
        config.error("the backend is an MCP server; give its `command` or `url` under [source]")
    })
}
