//! `[backend]` as the runtime's options.

use mcpgen_backend::with_logins;
use mcpgen_config::{Backend, Config, ConfigError, Text};
use mcpgen_net::secrets_of_setting;
use mcpgen_runtime::BackendOptions;

use super::credential::{self, login_place};
use crate::flags::{ServerFlags, variable};

/// What flags and variables say in place of the file.
#[derive(Default)]
pub(crate) struct Overrides {
    pub base_url: Option<String>,
    pub token: Option<String>,
}

impl Overrides {
    pub(crate) fn new(flags: &ServerFlags) -> Self {
        let base_url = flags.base_url.clone().filter(|url| !url.is_empty());
        Self { base_url, token: variable("MCPGEN_TOKEN") }
    }
}

pub(crate) fn apply(
    options: BackendOptions,
    backend: &Backend,
    overrides: Overrides,
    config: &Config,
) -> Result<BackendOptions, ConfigError> {
    let either = |given: Option<String>, written: &Option<Text>| match given {
        Some(given) => Ok(Some(given)),
        None => config.optional(written),
    };
    let folder = |path: &Option<Text>| path.as_ref().map(|path| config.path(path)).transpose();
    let mut options = with_logins(options, login_place(None))
        .with(either(overrides.base_url, &backend.base_url)?, BackendOptions::base_url)
        .with(either(overrides.token, &backend.token)?, BackendOptions::token)
        .with(backend.ca_pem(config)?, BackendOptions::ca_pem)
        .with(backend.identity_pem(config)?, BackendOptions::identity_pem)
        .with(folder(&backend.upload_folder)?, BackendOptions::upload_folder)
        .with(folder(&backend.download_folder)?, BackendOptions::download_folder)
        .with(backend.max_download_size.map(|size| size.0), BackendOptions::max_download_bytes)
        .with(backend.stream_time.map(|seconds| seconds.0), BackendOptions::stream_time)
        .with(backend.max_reply_size.map(|size| size.0), BackendOptions::max_reply_bytes)
        .with(backend.retries, BackendOptions::retries)
        .with(config.optional(&backend.idempotency_header)?, BackendOptions::idempotency_header)
        .with(backend.allow_plain_http, BackendOptions::allow_plain_http);

    if let Some(address) = backend.base_url.as_ref().and_then(|it| config.resolve(it).ok()) {
        let secrets = secrets_of_setting("base_url", &address.text, &address.from_variables);
        options = secrets.into_iter().fold(options, BackendOptions::secret);
    }
    super::additions::apply(&mut options, backend, config)?;
    options = backend.reply_headers.iter().fold(options, BackendOptions::reply_header);
    for (name, value) in &backend.headers {
        let value = config.resolve(value)?;
        let secrets = secrets_of_setting(name, &value.text, &value.from_variables);
        options =
            secrets.into_iter().fold(options.header(name, value.text), BackendOptions::secret);
    }
    if let Some(auth) = &backend.auth {
        options = options.credential(credential::read(auth, "auth", config)?);
    }
    for (scheme, auth) in &backend.schemes {
        let credential = credential::read(auth, &format!("schemes.{scheme}"), config)?;
        options = options.scheme_credential(scheme, credential);
    }
    Ok(options)
}

/// Calls a builder's method for a setting that is present.
pub(crate) trait With: Sized {
    fn with<T>(self, setting: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match setting {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<Builder> With for Builder {}
