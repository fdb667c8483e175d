use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Aws, Config, ConfigError, Csrf, Seconds, Size, Text};

/// `[backend]`: how the backend is reached.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Backend {
    /// Replaces every server in the description.
    pub base_url: Option<Text>,
    /// The credential, presented as the description asks.
    pub token: Option<Text>,
    /// Sent with every request.
    pub headers: BTreeMap<String, Text>,
    /// A credential for every operation, whatever the description says.
    pub auth: Option<Auth>,
    /// A credential for each of the description's security schemes.
    pub schemes: BTreeMap<String, Auth>,
    /// Whether the cookies that it sets are kept, for each caller alone.
    pub cookies: bool,
    /// The CSRF token that goes with those cookies.
    pub csrf: Option<Csrf>,
    /// Signs each request for AWS.
    pub aws: Option<Aws>,
    /// Certificates to trust, as PEM.
    pub ca_file: Option<Text>,
    /// A client certificate as PEM, with its key unless `key_file` has that.
    pub cert_file: Option<Text>,
    /// The client certificate's key, as PEM.
    pub key_file: Option<Text>,
    /// The only folder from which files may be sent by path.
    pub upload_folder: Option<Text>,
    /// Where files of over 1 MiB are saved, in place of going into a result.
    pub download_folder: Option<Text>,
    /// The largest file that is saved there.
    pub max_download_size: Option<Size>,
    /// Headers that are shown of every reply that has them.
    pub reply_headers: Vec<String>,
    /// How long a call may take in all.
    pub timeout: Option<Seconds>,
    /// How long an event stream is collected.
    pub stream_time: Option<Seconds>,
    /// The largest reply, after decompression.
    pub max_reply_size: Option<Size>,
    /// How often a call that is safe to repeat is repeated.
    pub retries: Option<u32>,
    /// The header with which the backend recognises a repeated write.
    pub idempotency_header: Option<Text>,
    /// Whether credentials may travel unencrypted beyond this machine.
    pub allow_plain_http: Option<bool>,
}

/// One credential: a token, a user and password, a command, an OAuth client, or a login.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// A token or key.
    pub token: Option<Text>,
    /// For HTTP Basic, or for OAuth's password flow.
    pub username: Option<Text>,
    /// The user's password.
    pub password: Option<Text>,
    /// A program and its arguments, which prints a token.
    pub command: Option<Vec<Text>>,
    /// For OAuth.
    pub client_id: Option<Text>,
    /// For OAuth.
    pub client_secret: Option<Text>,
    /// For OAuth, where the description names none.
    pub token_url: Option<Text>,
    /// For OAuth, in place of the client credentials grant.
    pub refresh_token: Option<Text>,
    /// For OAuth.
    pub scopes: Option<Vec<String>>,
    /// For OAuth.
    pub audience: Option<Text>,
    /// For OAuth: the provider, which is asked for its addresses.
    pub issuer: Option<Text>,
    /// For OAuth: the address of the API that the token is for.
    pub resource: Option<Text>,
    /// Whether the token comes from a person, who runs `mcpgen login`.
    pub login: bool,
    /// For a login: where the browser is sent.
    pub authorization_url: Option<Text>,
    /// For a login: where the device flow starts.
    pub device_authorization_url: Option<Text>,
    /// For a login: where `logout` revokes it.
    pub revocation_url: Option<Text>,
    /// For a login: the address on this machine to which the browser comes back.
    pub redirect_url: Option<Text>,
    /// The header that carries it.
    pub header: Option<Text>,
    /// The query parameter that carries it.
    pub query: Option<Text>,
    /// The cookie that carries it.
    pub cookie: Option<Text>,
    /// A word that goes before it, such as `token`.
    pub prefix: Option<Text>,
}

impl Auth {
    /// Whether it has any setting of OAuth.
    pub fn is_oauth(&self) -> bool {
        let Self { client_id, token_url, refresh_token, audience, issuer, resource, .. } = self;
        let keys = [client_id, token_url, refresh_token, audience, issuer, resource];
        self.login || self.scopes.is_some() || keys.iter().any(|key| key.is_some())
    }

    /// Whether it is sent as it is written, with nothing to fetch or run.
    pub fn is_fixed(&self) -> bool {
        (self.token.is_some() || self.username.is_some()) && !self.is_oauth()
    }
}

impl Backend {
    /// The certificates to trust.
    pub fn ca_pem(&self, config: &Config) -> Result<Option<Vec<u8>>, ConfigError> {
        self.ca_file.as_ref().map(|path| config.file(path)).transpose()
    }

    /// The client certificate and its key, as one PEM text.
    pub fn identity_pem(&self, config: &Config) -> Result<Option<Vec<u8>>, ConfigError> {
        match (&self.cert_file, &self.key_file) {
            (None, None) => Ok(None),
            (None, Some(key)) => Err(config.error_at(key, "`key_file` needs a `cert_file`")),
            (Some(cert), None) => config.file(cert).map(Some),
            (Some(cert), Some(key)) => {
                Ok(Some([config.file(cert)?, config.file(key)?].join(&b'\n')))
            }
        }
    }
}
