//! What sign-in and token exchange have in common: both get callers a credential from a provider.

use std::sync::Arc;

use mcpgen_backend::oauth::{Connection, Wanted};
use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_core::secrets::Secrets;
use mcpgen_net::{ConnectionSettings, web_url};
use url::Url;

/// The provider is often the backend itself, so it is reached as that is.
pub(crate) fn provider_connection(config: &Config) -> Result<Connection, ConfigError> {
    let settings = ConnectionSettings {
        ca_pems: Vec::from_iter(config.backend.ca_pem(config)?),
        identity_pem: config.backend.identity_pem(config)?,
        allow_plain_http: config.backend.allow_plain_http.unwrap_or_default(),
    };
    Connection::new(settings, Secrets::default()).map_err(|cause| config.error(cause.to_string()))
}

pub(crate) fn provider_url(
    text: &Text,
    connection: &Connection,
    config: &Config,
) -> Result<Url, ConfigError> {
    let url = web_url(&config.text(text)?, None).filter(|url| connection.check(url).is_ok());
    url.ok_or_else(|| {
        let expected = "expected an https URL; http is for loopback, unless [backend] has \
                        `allow_plain_http = true`";
        config.error_at(text, expected)
    })
}

pub(crate) fn resource(
    text: &Option<Text>,
    config: &Config,
) -> Result<Option<String>, ConfigError> {
    let read = |text| match config.text(text)? {
        resource if Wanted::is_resource(&resource) => Ok(resource),
        _ => Err(config.error_at(text, "expected the API's address, without a `#`")),
    };
    text.as_ref().map(read).transpose()
}

/// The operator's secret headers that go along with such a credential.
pub(crate) fn shared_headers(
    names: &[Text],
    config: &Config,
) -> Result<Arc<[String]>, ConfigError> {
    let read = |text| {
        let name = config.text(text)?;
        let is = |other: &str| other.eq_ignore_ascii_case(&name);
        if is("authorization") || is("cookie") {
            Err(config.error_at(text, "this header is the operator's login, and is never shared"))
        } else if !config.backend.headers.keys().any(|it| is(it)) {
            Err(config.error_at(text, "`headers` in [backend] has no header of this name"))
        } else {
            Ok(name)
        }
    };
    names.iter().map(read).collect()
}
