//! What the settings and the description say of a provider, before anything is asked of it.

use mcpgen_core::Result;
use url::Url;

use super::connection::Connection;
use super::provider::Provider;

/// Those that are stated win over those that the issuer names.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "they are those of `Provider`")]
pub struct Addresses {
    pub issuer: Option<Url>,
    pub token_url: Option<Url>,
    pub authorization_url: Option<Url>,
    pub device_url: Option<Url>,
    pub revocation_url: Option<Url>,
}

impl Addresses {
    /// Nothing, without an issuer or a token endpoint.
    pub async fn provider(&self, connection: &Connection) -> Result<Option<Provider>> {
        let Self { issuer, token_url, authorization_url, device_url, revocation_url } =
            self.clone();
        let found = match (issuer, &token_url) {
            (Some(issuer), _) => Provider::discover(connection, &issuer).await?,
            (None, Some(url)) => Provider::at(url.clone()),
            (None, None) => return Ok(None),
        };
        Ok(Some(Provider {
            token_url: token_url.unwrap_or(found.token_url),
            authorization_url: authorization_url.or(found.authorization_url),
            device_url: device_url.or(found.device_url),
            revocation_url: revocation_url.or(found.revocation_url),
            ..found
        }))
    }
}
