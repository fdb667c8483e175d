//! Flags, variables and `mcpgen.toml`, applied to a server.

mod additions;
pub(crate) mod backend;
pub(crate) mod credential;
pub(crate) mod file;
pub(crate) mod fingerprint;
pub(crate) mod keys;

use mcpgen_backend::Additions;
use mcpgen_config::{Config, ConfigError};
use mcpgen_net::is_secret_setting;
use mcpgen_rules::Rules;
use mcpgen_runtime::internal::Settings;
use mcpgen_runtime::{BackendOptions, ServerBuilder};

#[cfg(feature = "install")]
pub(crate) use self::additions::aws_variables;
use self::backend::With;
use self::fingerprint::Fingerprint;
use self::keys::SecretKeys;
use crate::failure::Failure;
use crate::flags::{ServerFlags, variable};
use crate::kept::Kept;

/// What neither flags nor file mention stays as the program set it.
pub(crate) fn apply(
    mut server: ServerBuilder,
    flags: &ServerFlags,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
    add_rules(&mut Settings::of_mut(&mut server).rules, flags, config)?;
    let timeout = flags.timeout.or(config.backend.timeout.map(|seconds| seconds.0));
    server = server
        .with(flags.allow_writes.or(config.policy.allow_writes), ServerBuilder::allow_writes)
        .with(timeout, ServerBuilder::timeout)
        .with(config.server.output_schemas, ServerBuilder::output_schemas)
        .with(config.optional(&config.server.instructions)?, ServerBuilder::instructions);

    let settings = Settings::of_mut(&mut server);
    let keys = SecretKeys::new(config)?;
    (settings.key_source, settings.old_keys) = (Some(keys.source()), keys.old);

    // Pins are mostly ids, which may look like keys, so only a variable's name makes one secret.
    let pinned = config.pinned_variables()?.into_iter().filter(|name| is_secret_setting(name));
    let pinned = pinned.filter_map(|name| variable(&name));
    let options = pinned.fold(std::mem::take(&mut settings.backend), BackendOptions::secret);
    settings.backend =
        backend::apply(options, &config.backend, backend::Overrides::new(flags), config)?;
    // Not for mounts, which may belong to somebody else.
    Additions::of(&mut settings.backend).forward_headers.clone_from(&config.http.forward_headers);
    Ok(server)
}

/// Has a backend whose settings are the same after a reload go on with its tokens and cookies.
pub(crate) fn keep_backend(
    mut server: ServerBuilder,
    config: &Config,
    kept: &Kept,
) -> Result<ServerBuilder, ConfigError> {
    let settings = Settings::of_mut(&mut server);
    if settings.may_be_replaced {
        let all = config.written();
        let tables = ["backend", "source", "lunora"].map(|table| all.at(&[table]));
        let fingerprint = Fingerprint::new(tables.into(), &config.backend, config);
        // It hides the secrets among these.
        let fingerprint = config.pinned_variables()?.iter().fold(fingerprint, Fingerprint::and);
        let fingerprint = config.http.forward_headers.iter().fold(fingerprint, Fingerprint::and);
        settings.keeps_backend = true;
        kept.value(fingerprint, || settings.keeps_backend = false);
    }
    Ok(server)
}

/// The file adds to the rules that the program set, and cannot lift a `deny` or a mask.
fn add_rules(rules: &mut Rules, flags: &ServerFlags, config: &Config) -> Result<(), ConfigError> {
    (rules.include, rules.exclude) = flags.filter.selectors(&config.source);
    let allow_likely_reads = flags.allow_likely_reads.or(config.policy.allow_likely_reads);
    rules.allow_likely_reads = allow_likely_reads.unwrap_or_default();
    rules.deny.extend_from_slice(&config.policy.deny);
    rules.approve.clone_from(&config.policy.approve);
    rules.allow.clone_from(&config.policy.allow);
    rules.keep_listed.clone_from(&config.server.keep_listed);
    rules.tools.extend(config.tool_rules()?);
    rules.mode = flags.tools.or(config.server.tools).unwrap_or_default();
    rules.max_result_chars = config.server.max_result_chars;
    rules.limits = config.limits.or(rules.limits);
    Ok(())
}
