//! `[backend]` as the runtime's options.

use mcpgen_config::{Auth, Backend, Config, ConfigError, Text};
use mcpgen_runtime::{BackendOptions, Credential, OAuth};

/// What flags and variables say in place of the file.
#[derive(Default)]
pub(crate) struct Overrides {
    pub base_url: Option<String>,
    pub token: Option<String>,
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
    let upload_folder = backend.upload_folder.as_ref().map(|path| config.path(path)).transpose()?;
    let mut options = options
        .with(either(overrides.base_url, &backend.base_url)?, BackendOptions::base_url)
        .with(either(overrides.token, &backend.token)?, BackendOptions::token)
        .with(backend.ca_pem(config)?, BackendOptions::ca_pem)
        .with(backend.identity_pem(config)?, BackendOptions::identity_pem)
        .with(upload_folder, BackendOptions::upload_folder)
        .with(backend.stream_time.map(|seconds| seconds.0), BackendOptions::stream_time)
        .with(backend.max_reply_size.map(|size| size.0), BackendOptions::max_reply_bytes)
        .with(backend.retries, BackendOptions::retries)
        .with(config.optional(&backend.idempotency_header)?, BackendOptions::idempotency_header)
        .with(backend.allow_plain_http, BackendOptions::allow_plain_http);

    for (name, value) in &backend.headers {
        let value = config.resolve(value)?;
        options = options.header(name, value.text);
        options = value.from_variables.into_iter().fold(options, BackendOptions::secret);
    }
    if let Some(auth) = &backend.auth {
        options = options.credential(credential(auth, "auth", config)?);
    }
    for (scheme, auth) in &backend.schemes {
        let credential = credential(auth, &format!("schemes.{scheme}"), config)?;
        options = options.scheme_credential(scheme, credential);
    }
    Ok(options)
}

fn credential(auth: &Auth, table: &str, config: &Config) -> Result<Credential, ConfigError> {
    let refuse = |reason: &str| Err(config.error(format!("`{table}` {reason}")));
    let for_oauth = [&auth.client_secret, &auth.token_url, &auth.refresh_token, &auth.audience];
    if auth.client_id.is_none()
        && (auth.scopes.is_some() || for_oauth.iter().any(|key| key.is_some()))
    {
        return refuse("has OAuth settings and no `client_id`");
    }
    if auth.username.is_none() && auth.password.is_some() {
        return refuse("has a `password` and no `username`");
    }
    if [&auth.header, &auth.query, &auth.cookie].into_iter().flatten().count() > 1 {
        return refuse("takes only one of `header`, `query` and `cookie`");
    }
    let credential = match (&auth.token, &auth.username, &auth.command, &auth.client_id) {
        (Some(token), None, None, None) => Credential::token(config.text(token)?),
        (None, Some(user), None, None) => Credential::basic(
            config.text(user)?,
            config.optional(&auth.password)?.unwrap_or_default(),
        ),
        (None, None, Some(words), None) => Credential::command(
            words.iter().map(|word| config.text(word)).collect::<Result<Vec<_>, _>>()?,
        ),
        (None, None, None, Some(client_id)) => Credential::oauth(
            OAuth::new(config.text(client_id)?)
                .with(config.optional(&auth.client_secret)?, OAuth::client_secret)
                .with(config.optional(&auth.token_url)?, OAuth::token_url)
                .with(config.optional(&auth.refresh_token)?, OAuth::refresh_token)
                .with(config.optional(&auth.audience)?, OAuth::audience)
                .with(auth.scopes.clone(), OAuth::scopes),
        ),
        _ => return refuse("needs exactly one of `token`, `username`, `command` and `client_id`"),
    };
    Ok(credential
        .with(config.optional(&auth.header)?, Credential::in_header)
        .with(config.optional(&auth.query)?, Credential::in_query)
        .with(config.optional(&auth.cookie)?, Credential::in_cookie)
        .with(config.optional(&auth.prefix)?, Credential::prefix))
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
