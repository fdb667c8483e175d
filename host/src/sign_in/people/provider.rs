//! The OAuth provider at which people sign in.

use std::time::UNIX_EPOCH;

use mcpgen_backend::oauth::{Addresses, Client, Connection, Wanted};
use mcpgen_config::{Config, ConfigError, SignIn, SignInMethod, Text};
use mcpgen_records::store::ids;
use mcpgen_runtime::{Error, ErrorCode, Result};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;
use url::Url;

use super::vault::Contents;
use crate::auth::own_credentials::{provider_connection, provider_url, resource};
use crate::failure::Failure;

const OPENID: &str = "openid";

/// By this much, the provider's clock may be behind ours.
const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub(crate) struct Provider {
    /// As it is written, which is what an ID token must say if there is no discovery.
    issuer: Option<String>,
    addresses: Addresses,
    userinfo_url: Option<Url>,
    client_id: String,
    client_secret: Option<String>,
    connection: Connection,
    pub(super) wanted: Wanted,
    client: OnceCell<Client>,
}

/// A hash of what says where a credential is from, and what an id means. A credential that was kept
/// under other settings is not used, so that no provider is sent another one's tokens.
pub(crate) fn fingerprint(section: &SignIn, config: &Config) -> Result<String, ConfigError> {
    let keys = [&section.issuer, &section.token_url, &section.client_id, &section.id];
    let [issuer, token_url, client_id, id] = keys.map(|key| config.optional(key));
    let parts = [issuer?.or(token_url?), client_id?, id?].map(Option::unwrap_or_default);
    Ok(ids::hash(&parts.each_ref().map(|part| part.trim_end_matches('/'))))
}

impl Provider {
    /// Nothing, where people paste a key.
    pub(crate) fn new(section: &SignIn, config: &Config) -> Result<Option<Self>, Failure> {
        let SignIn { issuer, authorization_url, token_url, revocation_url, userinfo_url, .. } =
            section;
        let refuse = |why: &str| Err(config.error(format!("[auth.sign_in] {why}")).into());
        if section.method == SignInMethod::Token {
            let urls = [issuer, authorization_url, token_url, revocation_url, userinfo_url];
            let others = [&section.client_id, &section.client_secret, &section.resource];
            return match urls.into_iter().chain(others).flatten().next() {
                Some(text) => Err(config.error_at(text, "this is for `method = \"oauth\"`").into()),
                None if section.scopes.is_some() => refuse("has `scopes`, which are for OAuth"),
                None => Ok(None),
            };
        }
        let Some(client_id) = config.optional(&section.client_id)?.filter(|id| !id.is_empty())
        else {
            return refuse("needs the `client_id` under which the provider knows this server");
        };
        if issuer.is_none() && (authorization_url.is_none() || token_url.is_none()) {
            return refuse("needs an `issuer`, or else both `authorization_url` and `token_url`");
        }
        let connection = provider_connection(config)?;
        let url = |text: &Option<Text>| {
            text.as_ref().map(|text| provider_url(text, &connection, config)).transpose()
        };
        let is_all_stated = authorization_url.is_some() && token_url.is_some();
        Ok(Some(Self {
            issuer: config.optional(issuer)?,
            addresses: Addresses {
                issuer: url(issuer)?.filter(|_| !is_all_stated),
                authorization_url: url(authorization_url)?,
                token_url: url(token_url)?,
                revocation_url: url(revocation_url)?,
                device_url: None,
            },
            userinfo_url: url(userinfo_url)?,
            client_id,
            client_secret: config.optional(&section.client_secret)?,
            wanted: Wanted {
                scopes: section.scopes.clone().unwrap_or_default(),
                resource: resource(&section.resource, config)?,
                ..Wanted::default()
            },
            connection,
            client: OnceCell::new(),
        }))
    }

    /// Asks for claims, unless the operator chose the scopes, and says whether any can be had.
    pub(super) fn want_claims(&mut self, section: &SignIn) -> bool {
        if section.scopes.is_none() && self.issuer.is_some() {
            self.wanted.scopes = [OPENID, "profile", "email"].map(str::to_owned).into();
        }
        let is_openid = self.wanted.scopes.iter().any(|scope| scope == OPENID);
        self.userinfo_url.is_some() || (is_openid && self.issuer.is_some())
    }

    /// Discovery waits for the first use, so that a provider which is down stops no start.
    pub(super) async fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        // Outside the cell, in which requests would wait for each other's timeouts.
        let found = self.addresses.provider(&self.connection).await?;
        let mut found = found.ok_or_else(|| Error::internal("The provider has no address."))?;
        found.issuer = found.issuer.or(self.issuer.clone());
        found.userinfo_url = self.userinfo_url.clone().or(found.userinfo_url);
        let (id, secret) = (self.client_id.clone(), self.client_secret.clone());
        let client = Client::new(self.connection.clone(), found, id, secret);
        Ok(self.client.get_or_init(async || client).await)
    }

    /// Ends a person's tokens at the provider, and says whether it has an address for that.
    pub(crate) async fn revoke(&self, contents: &Contents) -> Result<bool> {
        let client = self.client().await?;
        let Some(refresh_token) = &contents.refresh_token else {
            return Ok(client.revoke(&contents.token, false).await?);
        };
        let is_revoked = client.revoke(refresh_token, true).await?;
        // Many providers end the access token with its grant, and refuse to be asked about it.
        let _ = client.revoke(&contents.token, false).await;
        Ok(is_revoked)
    }
}

/// The claims of an ID token that came straight from the token endpoint. The connection vouches for
/// its sender, so its signature is not checked (OpenID Connect Core, 3.1.3.7).
pub(super) fn claims_of(id_token: &str, client: &Client) -> Result<Map<String, Value>> {
    let claims: Value =
        jsonwebtoken::dangerous::insecure_decode_claims(id_token).unwrap_or_default();
    let is_us = |party: &Value| *party == *client.id;
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let issuer = client.provider.issuer.as_deref();
    let is_for_us =
        claims["aud"].as_array().map_or(is_us(&claims["aud"]), |it| it.iter().any(is_us));
    let fault = if issuer.is_none() || claims["iss"].as_str() != issuer {
        "is not from the issuer"
    } else if !is_for_us || !claims.get("azp").is_none_or(is_us) {
        "is for another client"
    } else if claims["exp"].as_f64().is_none_or(|end| end + CLOCK_SKEW_SECONDS <= now) {
        "has expired"
    } else {
        return Ok(claims.as_object().cloned().unwrap_or_default());
    };
    Err(Error::new(ErrorCode::BackendError, format!("The provider's ID token {fault}.")))
}
