//! The tools that the variables of `@lunora/mcp` and the table `[lunora]` turn on.

mod agent_settings;
mod agents;
mod function_list;
mod generic;
mod thread;
mod variables;

use mcpgen_catalog::names::{MAX_LENGTH, Naming};
use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;

pub use self::variables::LunoraVariables;
use self::variables::{ADMIN_TOKEN, ALLOW_WRITES, URL};
use super::{add, listing_token, variable};
use crate::flags::{ServerFlags, parse_switch};
use crate::settings::backend::With;

pub(super) fn apply(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
    notices: &mut Vec<String>,
) -> ServerBuilder {
    let settings = Settings::of(&server);
    let catalog = settings.catalog().ok().flatten();
    let is_foreign = (LunoraVariables::read().zip(catalog))
        .is_some_and(|(variables, catalog)| !variables.is_about(catalog, settings.is_locked()));
    if is_foreign {
        notices.push("LUNORA_URL names another deployment, so no LUNORA_* variable is read".into());
    } else {
        notices.extend(variables::ignored_notice());
    }
    let operations = catalog.into_iter().flat_map(|catalog| &catalog.operations);
    notices.extend(operations.filter(|it| it.binding.is_for_a_person()).map(|operation| {
        format!("`{}` is not offered: only a person may call it", operation.name)
    }));
    let variable = &|name: &str| variable(name).filter(|_| !is_foreign);
    let url = variable(URL);
    let admin_token = variable(ADMIN_TOKEN).filter(|_| url.is_some());
    let listing_token = listing_token(admin_token.clone(), config);

    let mut tools = agent_settings::tools(variable, &config.lunora, notices);
    if config.lunora.generic_tools.unwrap_or(url.is_some()) {
        let naming = Naming::new(config.source.max_name_length.unwrap_or(MAX_LENGTH), catalog);
        tools.extend(generic::tools(listing_token.clone(), naming));
    }
    if let Some(word) = variable(ALLOW_WRITES).filter(|_| flags.allow_writes.is_none()) {
        server = server.allow_writes(is_on(&word));
    }
    let url = url.filter(|_| flags.base_url.as_deref().is_none_or(str::is_empty));
    server = server.backend(|options| {
        options
            .with(url, |options, url| options.base_url(url))
            .with(admin_token, mcpgen_backend::with_fallback_token)
            .with(listing_token, |options, token| options.secret(token))
    });
    tools.into_iter().fold(server, add)
}

/// Any word that is not known to mean yes means no.
fn is_on(word: &str) -> bool {
    parse_switch(word) == Ok(true)
}
