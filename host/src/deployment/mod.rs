//! What a Lunora or Convex deployment adds to a server: the variables of `@lunora/mcp`, `[lunora]`,
//! and the tools that those turn on.

mod agents;

use mcpgen_catalog::names::{MAX_LENGTH, Naming};
use mcpgen_catalog::{Binding, Catalog, is_deploy_key};
use mcpgen_config::{Config, Lunora};
use mcpgen_runtime::internal::{ToolRule, convex_tables_tool, lunora_tools};
use mcpgen_runtime::{ServerBuilder, Tool};
use url::Url;

use crate::failure::Failure;
use crate::flags::{ServerFlags, parse_switch};
use crate::settings::backend::With;

/// The deployment that the variables of `@lunora/mcp` name.
pub struct LunoraVariables {
    /// `LUNORA_URL`.
    pub url: String,
}

impl LunoraVariables {
    /// Nothing, unless `LUNORA_URL` is set.
    pub fn read() -> Option<Self> {
        Some(Self { url: variable("LUNORA_URL")? })
    }

    /// The credential for the admin routes, if a variable has one.
    pub fn listing_token(&self) -> Option<String> {
        variable("MCPGEN_PULL_TOKEN").or_else(|| variable("LUNORA_ADMIN_TOKEN"))
    }

    /// A lock may serve any deployment of its app. A description that was just read names its own.
    fn is_about(&self, catalog: &Catalog, is_locked: bool) -> bool {
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        is_locked || catalog.base_url.as_deref().is_none_or(|url| origin(url) == origin(&self.url))
    }
}

/// Comes after the other settings, and yields to flags and `MCPGEN_*` variables.
pub(crate) fn apply(
    server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    notices: &mut Vec<String>,
) -> Result<ServerBuilder, Failure> {
    let Some(api) = server.own_api() else { return Ok(server) };
    let catalog = api.catalog()?;
    let mut bindings = catalog.operations.iter().map(|operation| &operation.binding);
    if !bindings.clone().all(|binding| matches!(binding, Binding::Lunora(_))) {
        if config.lunora != Lunora::default() {
            return Err(config
                .error("[lunora] is set, and the source is not a Lunora deployment")
                .into());
        }
        let is_convex = bindings.any(|binding| matches!(binding, Binding::Convex(_)));
        return Ok(if is_convex { convex(server, config) } else { server });
    }
    let variables = LunoraVariables::read();
    if variables.as_ref().is_some_and(|it| !it.is_about(catalog, api.is_locked())) {
        notices.push("LUNORA_URL names another deployment, so no LUNORA_* variable is read".into());
        return Ok(lunora(server, &|_| None, flags, config, notices));
    }
    Ok(lunora(server, &variable, flags, config, notices))
}

fn lunora(
    mut server: ServerBuilder,
    variable: &dyn Fn(&str) -> Option<String>,
    flags: &ServerFlags,
    config: &Config,
    notices: &mut Vec<String>,
) -> ServerBuilder {
    let url = variable("LUNORA_URL");
    let admin_token = variable("LUNORA_ADMIN_TOKEN").filter(|_| url.is_some());
    let listing_token = listing_token(admin_token.clone(), config);

    let mut tools = agents::tools(variable, &config.lunora, notices);
    if config.lunora.generic_tools.unwrap_or(url.is_some()) {
        let catalog = server.own_api().and_then(|api| api.catalog().ok());
        let naming = Naming::new(config.source.max_name_length.unwrap_or(MAX_LENGTH), catalog);
        tools.extend(lunora_tools(listing_token.clone(), naming));
    }
    if let Some(word) = variable("LUNORA_MCP_ALLOW_WRITES").filter(|_| flags.allow_writes.is_none())
    {
        server = server.allow_writes(is_on(&word));
    }
    let url = url.filter(|_| flags.base_url.as_deref().is_none_or(str::is_empty));
    server = server.backend(|options| {
        options
            .with(url, |options, url| options.base_url(url))
            .with(admin_token, |options, token| options.fallback_token(token))
            .with(listing_token, |options, token| options.secret(token))
    });
    tools.into_iter().fold(server, add)
}

fn convex(server: ServerBuilder, config: &Config) -> ServerBuilder {
    let calling_token =
        || variable("MCPGEN_TOKEN").or(config.optional(&config.backend.token).ok()?);
    let deploy_key = listing_token(None, config);
    match deploy_key.or_else(|| calling_token().filter(|token| is_deploy_key(token))) {
        Some(key) => add(server, convex_tables_tool(&key)).backend(|options| options.secret(key)),
        None => server,
    }
}

/// One that only a pull needs may be missing from the environment of a server.
fn listing_token(admin_token: Option<String>, config: &Config) -> Option<String> {
    let written = || config.optional(&config.source.token).ok().flatten();
    variable("MCPGEN_PULL_TOKEN").or(admin_token).or_else(written)
}

/// Clients know these tools by name, so they stay listed, and a function of that name gives way.
fn add(mut server: ServerBuilder, tool: Tool) -> ServerBuilder {
    let catalog = server.own_api().and_then(|api| api.catalog().ok());
    let rival =
        catalog.and_then(|catalog| catalog.operations.iter().find(|it| it.name == tool.name()));
    let rival = rival.and_then(|it| format!("path:{}", it.binding.address()).parse().ok());
    let rules = server.rules_mut();
    if let Some(selector) = rival {
        let name = Some(format!("{}_function", tool.name()));
        rules.tools.insert(0, (selector, ToolRule { name, ..ToolRule::default() }));
    }
    rules.keep_listed.extend(tool.name().parse());
    server.tool(tool)
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Any word that is not known to mean yes means no.
fn is_on(word: &str) -> bool {
    parse_switch(word) == Ok(true)
}
