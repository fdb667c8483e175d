//! Flags, variables and `mcpgen.toml`, applied to a server.

pub(crate) mod backend;
mod rules;

use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;

use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::state_folder;

const MIN_KEY_CHARS: usize = 16;

/// What neither flags nor file mention stays as the program set it.
pub(crate) fn apply(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
    rules::apply(server.rules_mut(), flags, config)?;
    if let Some(allow) = flags.allow_writes.or(config.policy.allow_writes) {
        server = server.allow_writes(allow);
    }
    if let Some(timeout) = flags.timeout.or(config.backend.timeout.map(|seconds| seconds.0)) {
        server = server.timeout(timeout);
    }
    if let Some(list) = config.server.output_schemas {
        server = server.output_schemas(list);
    }
    if let Some(instructions) = config.optional(&config.server.instructions)? {
        server = server.instructions(instructions);
    }

    server = match secret_key(config)? {
        Some(key) => server.secret_key(move || Some(key.clone().into_bytes())),
        None => server.secret_key(state_folder::secret_key),
    };

    let overrides = backend::Overrides {
        base_url: flags.base_url.clone().filter(|url| !url.is_empty()),
        token: std::env::var("MCPGEN_TOKEN").ok().filter(|token| !token.trim().is_empty()),
    };
    let mut failure = None;
    let server = server.backend(|options| {
        backend::apply(options, &config.backend, overrides, config).unwrap_or_else(|cause| {
            failure = Some(cause);
            Default::default()
        })
    });
    failure.map_or(Ok(server), |cause| Err(cause.into()))
}

fn secret_key(config: &Config) -> Result<Option<String>, Failure> {
    let key = match std::env::var("MCPGEN_SECRET_KEY") {
        Ok(key) if !key.is_empty() => Some(key),
        _ => config.optional(&config.server.secret_key)?,
    };
    if key.as_ref().is_some_and(|key| key.len() < MIN_KEY_CHARS) {
        return Err(Failure::usage(format!(
            "the secret key needs at least {MIN_KEY_CHARS} characters"
        )));
    }
    Ok(key)
}
