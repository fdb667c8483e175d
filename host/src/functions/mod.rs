//! What a Lunora or Convex deployment adds to a server, beside the tools of its functions.

mod convex;
mod deployment;
mod lunora;

use mcpgen_catalog::{Binding, Catalog};
use mcpgen_config::{Config, Lunora};
use mcpgen_rules::ToolRule;
use mcpgen_runtime::internal::Settings;
use mcpgen_runtime::{ServerBuilder, Tool};

pub use self::lunora::LunoraVariables;
use crate::failure::Failure;
use crate::flags::{ServerFlags, variable};

/// Comes after the other settings, and yields to flags and `MCPGEN_*` variables.
pub(crate) fn apply(
    server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    notices: &mut Vec<String>,
) -> Result<ServerBuilder, Failure> {
    let Some(catalog) = Settings::of(&server).catalog()? else { return Ok(server) };
    if !is_lunora(catalog) {
        if config.lunora != Lunora::default() {
            return Err(config
                .error("[lunora] is set, and the source is not a Lunora deployment")
                .into());
        }
        let is_convex =
            catalog.operations.iter().any(|it| matches!(it.binding, Binding::Convex(_)));
        return Ok(if is_convex { convex::apply(server, config) } else { server });
    }
    Ok(lunora::apply(server, flags, config, notices))
}

/// An empty catalog counts, since a deployment may be down at the start.
fn is_lunora(catalog: &Catalog) -> bool {
    catalog.operations.iter().all(|operation| matches!(operation.binding, Binding::Lunora(_)))
}

/// The credential that lists functions and tables. The one in `[source]` may be meant for pulls
/// alone, so its variable need not be set where the server runs.
fn listing_token(admin_token: Option<String>, config: &Config) -> Option<String> {
    let written = || config.optional(&config.source.token).ok().flatten();
    variable("MCPGEN_PULL_TOKEN").or(admin_token).or_else(written)
}

/// Clients know these tools by name, so they stay listed, and a function of that name gives way.
fn add(mut server: ServerBuilder, tool: Tool) -> ServerBuilder {
    let catalog = Settings::of(&server).catalog().ok().flatten();
    let rival =
        catalog.and_then(|catalog| catalog.operations.iter().find(|it| it.name == tool.name()));
    let rival = rival.and_then(|it| format!("path:{}", it.binding.address()).parse().ok());
    let rules = &mut Settings::of_mut(&mut server).rules;
    if let Some(selector) = rival {
        let name = Some(format!("{}_function", tool.name()));
        rules.tools.insert(0, (selector, ToolRule { name, ..ToolRule::default() }));
    }
    rules.keep_listed.extend(tool.name().parse());
    server.tool(tool)
}
