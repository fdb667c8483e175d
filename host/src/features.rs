//! Refuses settings that need a part which this binary was built without.

use mcpgen_config::{Config, DatabaseUrl, SourceKind};

use crate::database::Database;
use crate::failure::Failure;
use crate::flags::ServerFlags;

/// Checks the settings of a command that builds a server. Only serving opens a port.
pub(crate) fn check(flags: &ServerFlags, config: &Config, is_serving: bool) -> Result<(), Failure> {
    // Before the database, which that feature brings with it.
    if config.auth.sign_in.is_some() && !cfg!(feature = "sign-in") {
        return Err(Failure::usage(format!("[auth.sign_in] {}", lacks("sign-in"))));
    }
    let database = Database::new(flags.state.as_deref(), config);
    if database.is_needed() {
        check_database(database)?;
    }
    let Config { source, telemetry, payments, .. } = config;
    let has_mounts =
        config.has_mounts() || source.kind == Some(SourceKind::Mcp) || source.command.is_some();
    let backends = config.mounts.values().map(|mount| &mount.backend).chain([&config.backend]);
    let mut credentials = backends.flat_map(|it| it.auth.iter().chain(it.schemes.values()));
    let http = ("http", cfg!(feature = "http"));
    let backends = || config.mounts.values().map(|mount| &mount.backend).chain([&config.backend]);
    let has_cookies = backends().any(|backend| backend.cookies || backend.csrf.is_some());
    let needs = [
        (has_cookies, "`cookies`", ("cookies", cfg!(feature = "cookies"))),
        (backends().any(|backend| backend.aws.is_some()), "`aws`", ("aws", cfg!(feature = "aws"))),
        (payments.is_some(), "[payments]", ("payments", cfg!(feature = "payments"))),
        (has_mounts, "a mount or an MCP backend", ("mounts", cfg!(feature = "mounts"))),
        (credentials.any(|it| it.login), "`login = true`", ("login", cfg!(feature = "login"))),
        (flags.has_scripts(config), "--scripts", ("scripts", cfg!(feature = "scripts"))),
        (telemetry.otlp_url.is_some(), "`otlp_url`", ("otlp", cfg!(feature = "otlp"))),
        (is_serving && config.has_approvals_page(), "the approvals page", http),
        (is_serving && telemetry.metrics_listen.is_some(), "`metrics_listen`", http),
        (is_serving && flags.http_address(config)?.is_some(), "--http", http),
    ];
    match needs.into_iter().find(|(is_set, _, (_, is_built))| *is_set && !is_built) {
        Some((_, setting, (feature, _))) => {
            Err(Failure::usage(format!("{setting} {}", lacks(feature))))
        }
        None => Ok(()),
    }
}

pub(crate) fn check_database(database: Database<'_>) -> Result<(), Failure> {
    let (feature, is_built) = match DatabaseUrl::parse(&database.url()?) {
        Some(DatabaseUrl::Postgres(_)) => ("postgres", cfg!(feature = "postgres")),
        Some(DatabaseUrl::Sqlite(_)) => ("sqlite", cfg!(feature = "sqlite")),
        None => {
            return Err(
                database.error("must be sqlite://FILE or postgres://USER:PASSWORD@HOST/DATABASE")
            );
        }
    };
    if is_built { Ok(()) } else { Err(database.error(&lacks(feature))) }
}

pub(crate) fn lacks(feature: &str) -> String {
    format!(
        "needs the feature `{feature}` of mcpgen-host, which this binary was built without; \
         add it in Cargo.toml"
    )
}
