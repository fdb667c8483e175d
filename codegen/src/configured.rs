//! A pull as `mcpgen.toml` and the environment describe it, for the command and for build scripts.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use mcpgen_catalog::{Catalog, KeyLocation, LOCK_FILE};
use mcpgen_config::{Auth, Config, ConfigError, Text, decode_text};
use mcpgen_net::{ConnectionSettings, Placement, PlacementSettings};

use crate::source::{Origin, Pull};

/// The variables that hold the credential for a pull; the first that is set counts.
pub const TOKEN_VARIABLES: [&str; 2] = ["MCPGEN_PULL_TOKEN", "MCPGEN_TOKEN"];

/// What `[source]` names, if anything.
pub fn configured_origin(config: &Config) -> Result<Option<Origin>, ConfigError> {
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
pub fn configured_pull(origin: Origin, config: &Config) -> Result<Pull, ConfigError> {
    let source = &config.source;
    let mut pull = Pull::new(origin);
    pull.kind = source.kind;
    pull.allow_remote_refs = source.allow_remote_refs;
    pull.overlays = config.paths(&source.overlays)?;
    pull.operations = config.paths(&source.operations)?;
    pull.scalars.clone_from(&source.scalars);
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
    pull.connection = ConnectionSettings {
        ca_pems: Vec::from_iter(backend.ca_pem(config)?),
        identity_pem: backend.identity_pem(config)?,
        allow_plain_http: backend.allow_plain_http.unwrap_or_default(),
    };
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
        pull.auth = backend
            .auth
            .as_ref()
            .filter(|it| it.is_fixed())
            .and_then(|it| fixed_credential(it, config));
        pull.uses_backend_credentials = true;
        // Clients pass on a variable that is not set as an empty one.
        let backend_token = backend_token.filter(|token| !token.trim().is_empty());
        backend_token.or_else(|| config.optional(&backend.token).ok().flatten())
    };
    pull.token = token.filter(|token| !token.trim().is_empty());
    Ok(())
}

/// The token or the password of `[backend.auth]`. Any other credential needs a `Presenter`.
fn fixed_credential(auth: &Auth, config: &Config) -> Option<(Placement, String)> {
    let text = |key: &Option<Text>| config.optional(key).ok();
    let (is_basic, credential) = match (text(&auth.token)?, text(&auth.username)?) {
        (Some(token), _) => (false, token.trim().to_owned()),
        (None, user) => (true, format!("{}:{}", user?, text(&auth.password)?.unwrap_or_default())),
    };
    let carriers = [
        (KeyLocation::Header, text(&auth.header)?),
        (KeyLocation::Query, text(&auth.query)?),
        (KeyLocation::Cookie, text(&auth.cookie)?),
    ];
    let carrier = carriers.into_iter().find_map(|(location, name)| Some((location, name?)));
    let settings = PlacementSettings { is_basic, carrier, prefix: text(&auth.prefix)? };
    (!credential.is_empty()).then(|| (Placement::bearer().adjusted(&settings), credential))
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
        Ok(bytes) => decode_text(&bytes, None)
            .map_err(|cause| cause.to_string())
            .and_then(|text| Catalog::from_lock(&text).map_err(|cause| cause.to_string())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        Err(cause) => Err(format!("cannot be read: {cause}")),
    };
    catalog.map(Some).map_err(|cause| format!("{}: {cause}", path.display()))
}
