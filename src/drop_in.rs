//! Starting as `@lunora/mcp` does: from `LUNORA_URL` alone, and whether the deployment is up or not.

use std::time::Duration;

use mcpgen_catalog::Catalog;
use mcpgen_codegen::configured;
use mcpgen_codegen::source::{Origin, Pulled};
use mcpgen_config::{Config, SourceKind};
use mcpgen_host::internal::{Failure, LunoraVariables};

/// For each request. A client gives a server only so long to start.
const PATIENCE: Duration = Duration::from_secs(4);

/// The deployment's functions, or none if they cannot be had now.
pub(crate) fn pull(
    variables: &LunoraVariables,
    config: &Config,
    notices: &mut Vec<String>,
) -> Result<Pulled, Failure> {
    let mut pull = configured::pull(Origin::Url(variables.url.clone()), config)?;
    (pull.kind, pull.timeout) = (Some(SourceKind::Lunora), PATIENCE);
    if let Some(token) = variables.listing_token() {
        pull.token = Some(token);
        pull.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("authorization"));
    }
    Ok(pull.run().unwrap_or_else(|cause| {
        notices.push(format!("until a restart, only the lunora_* tools are offered: {cause}"));
        Pulled { catalog: Catalog::default(), warnings: Vec::new(), files: Vec::new(), url: None }
    }))
}
