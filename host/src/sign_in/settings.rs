//! The server's own addresses, and what `[auth.sign_in.clients]` says.

use std::time::Duration;

use mcpgen_config::{Config, ConfigError, Seconds, SignInClients};
use url::Url;

use super::redirects::AllowedRedirects;
use crate::http::public_url;

const HOUR: Duration = Duration::from_secs(60 * 60);

pub(super) struct Settings {
    /// The MCP endpoint, which is the audience of every token.
    pub resource: Url,
    /// The same without `/mcp`.
    pub issuer: String,
    pub access_lifetime: Duration,
    pub refresh_lifetime: Duration,
    pub refresh_grace: Duration,
    pub unused_lifetime: Duration,
    pub allows_private_addresses: bool,
    pub redirects: AllowedRedirects,
}

impl Settings {
    pub(super) fn new(clients: &SignInClients, config: &Config) -> Result<Self, ConfigError> {
        let (Some(written), Some(resource)) = (&config.http.public_url, public_url(config)?) else {
            return Err(config.error(
                "[auth.sign_in] needs the address that clients are given; \
                 set `public_url` in [http], such as https://mcp.example.com/mcp",
            ));
        };
        if !mcpgen_net::is_private(&resource) {
            let message = "people sign in at this address, so it must be https, or on this machine";
            return Err(config.error_at(written, message));
        }
        let is_plain = resource.as_str() == mcpgen_net::origin(&resource) + resource.path();
        let Some(issuer) = resource.as_str().strip_suffix("/mcp").filter(|_| is_plain) else {
            let message = "the pages for signing in lie beside the endpoint, so this must end in \
                           /mcp, and have no user or query";
            return Err(config.error_at(written, message));
        };
        let or = |stated: Option<Seconds>, usual| stated.map_or(usual, |it| it.0);
        let access_lifetime = or(clients.access_token_lifetime, HOUR);
        let refresh_lifetime = or(clients.refresh_token_lifetime, 30 * 24 * HOUR);
        if !(Duration::from_secs(1)..=refresh_lifetime).contains(&access_lifetime) {
            return Err(config.error(
                "`access_token_lifetime` in [auth.sign_in.clients], which is 1h unless set, must \
                 be at least 1s and at most `refresh_token_lifetime`",
            ));
        }
        let refresh_grace = or(clients.refresh_grace, Duration::ZERO);
        if refresh_grace > Duration::from_secs(60) {
            return Err(config.error(
                "`refresh_grace` in [auth.sign_in.clients] must be at most 1m, since a stolen \
                 token works for that long",
            ));
        }
        Ok(Self {
            refresh_grace,
            issuer: issuer.to_owned(),
            resource,
            access_lifetime,
            refresh_lifetime,
            unused_lifetime: or(clients.unused_registration_lifetime, 24 * HOUR),
            allows_private_addresses: clients.allow_private_addresses,
            redirects: AllowedRedirects::new(clients.allowed_redirects.as_deref(), config)?,
        })
    }

    /// What the pages call the server: the address that its people were given.
    pub(super) fn name(&self) -> &str {
        self.issuer.split_once("://").map_or(&self.issuer, |(_, rest)| rest)
    }

    /// The path of the issuer: empty, or such as `/team`.
    pub(super) fn prefix(&self) -> &str {
        self.resource.path().strip_suffix("/mcp").unwrap_or_default()
    }

    pub(super) fn endpoint(&self, name: &str) -> Url {
        let mut url = self.resource.clone();
        url.set_path(&format!("{}/oauth/{name}", self.prefix()));
        url
    }

    /// Clients differ in the case of the host, and in a last slash.
    pub(super) fn is_resource(&self, text: &str) -> bool {
        Url::parse(text.strip_suffix('/').unwrap_or(text)).is_ok_and(|url| url == self.resource)
    }
}
