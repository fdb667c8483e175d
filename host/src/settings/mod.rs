//! Flags, variables and `mcpgen.toml`, applied to a server.

mod backend;

use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;

use crate::failure::Failure;
use crate::flags::ServerFlags;

/// What neither flags nor file mention stays as the program set it.
pub(crate) fn apply(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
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
