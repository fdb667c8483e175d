//! A pull as `mcpgen.toml` and the environment describe it, for the command and for build scripts.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpgen_catalog::{Catalog, LOCK_FILE};
use mcpgen_config::{Auth, Config, ConfigError, Text, decode_text};

use crate::source::{Origin, Pull};

/// The variables that hold the credential for a pull; the first that is set counts.
pub const TOKEN_VARIABLES: [&str; 2] = ["MCPGEN_PULL_TOKEN", "MCPGEN_TOKEN"];

/// What `[source]` names, if anything.
pub fn origin(config: &Config) -> Result<Option<Origin>, ConfigError> {
    match (&config.source.url, &config.source.spec) {
        (Some(_), Some(spec)) => {
            Err(config.error_at(spec, "give either `url` or `spec`, not both"))
        }
        (Some(url), None) => Ok(Some(Origin::Url(config.text(url)?))),
        (None, Some(spec)) => Ok(Some(Origin::File(config.path(spec)?))),
        (None, None) => Ok(config.source.command.as_ref().map(|command| {
            let words = [command].into_iter().chain(&config.source.args);
            Origin::Command(words.map(|word| word.as_written().to_owned()).collect())
        })),
    }
}

/// A pull from this origin, with the credentials and settings that the user gave.
pub fn pull(origin: Origin, config: &Config) -> Result<Pull, ConfigError> {
    let source = &config.source;
    let mut pull = Pull::new(origin);
    pull.kind = source.kind;
    pull.allow_remote_refs = source.allow_remote_refs;
    pull.overlays = source.overlays.iter().map(|it| config.path(it)).collect::<Result<_, _>>()?;
    match source.max_name_length {
        Some(length @ 16..=64) => pull.max_name_length = length,
        Some(_) => return Err(config.error("`max_name_length` must be from 16 to 64")),
        None => {}
    }
    if matches!(pull.origin, Origin::Url(_)) {
        add_credentials(&mut pull, config)?;
    }
    Ok(pull)
}

fn add_credentials(pull: &mut Pull, config: &Config) -> Result<(), ConfigError> {
    let (source, backend) = (&config.source, &config.backend);
    pull.ca_pem = backend.ca_pem(config)?;
    pull.identity_pem = backend.identity_pem(config)?;
    pull.allow_plain_http = backend.allow_plain_http.unwrap_or_default();
    pull.headers = headers(&source.headers, config).collect::<Result<_, _>>()?;

    let [pull_token, backend_token] = TOKEN_VARIABLES.map(|name| std::env::var(name).ok());
    let own_token = match pull_token {
        Some(token) => Some(token),
        None => config.optional(&source.token)?,
    };
    let token = if own_token.is_some() || !pull.headers.is_empty() {
        own_token
    } else {
        // Most descriptions are public, so a backend credential that is not set is no fault here.
        pull.headers = headers(&backend.headers, config).flatten().collect();
        pull.headers.extend(backend.auth.as_ref().and_then(|auth| as_header(auth, config)));
        // Clients pass on a variable that is not set as an empty one.
        let backend_token = backend_token.filter(|token| !token.trim().is_empty());
        backend_token.or_else(|| config.optional(&backend.token).ok().flatten())
    };
    pull.token = token.filter(|token| !token.trim().is_empty());
    Ok(())
}

/// A fixed credential, as the runtime would present it. A pull runs no command and no OAuth grant.
fn as_header(auth: &Auth, config: &Config) -> Option<(String, String)> {
    let text = |key: &Option<Text>| config.optional(key).ok();
    let (scheme, secret) = match (text(&auth.token)?, text(&auth.username)?) {
        (Some(token), _) => ("Bearer", token),
        (None, user) => {
            let pair = format!("{}:{}", user?, text(&auth.password)?.unwrap_or_default());
            ("Basic", BASE64_STANDARD.encode(pair))
        }
    };
    let header = text(&auth.header)?.unwrap_or_else(|| "Authorization".to_owned());
    let cookie = text(&auth.cookie)?;
    let is_bare = cookie.is_some() || !header.eq_ignore_ascii_case("authorization");
    let value = match text(&auth.prefix)? {
        Some(prefix) => format!("{prefix} {secret}").trim_start().to_owned(),
        None if is_bare || secret.contains(' ') => secret,
        None => format!("{scheme} {secret}"),
    };
    match cookie {
        Some(name) => Some(("Cookie".to_owned(), format!("{name}={value}"))),
        None => auth.query.is_none().then_some((header, value)),
    }
}

fn headers(
    headers: &BTreeMap<String, Text>,
    config: &Config,
) -> impl Iterator<Item = Result<(String, String), ConfigError>> {
    headers.iter().map(|(name, value)| Ok((name.clone(), config.text(value)?)))
}

/// The lock in a folder, if it has one.
pub fn read_lock(folder: &Path) -> Result<Option<Catalog>, String> {
    let path = folder.join(LOCK_FILE);
    let catalog = match std::fs::read(&path) {
        Ok(bytes) => Catalog::from_lock(&decode_text(bytes)).map_err(|cause| cause.to_string()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        Err(cause) => Err(format!("cannot be read: {cause}")),
    };
    catalog.map(Some).map_err(|cause| format!("{}: {cause}", path.display()))
}
