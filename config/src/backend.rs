use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Config, ConfigError, Seconds, Size, Text};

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
    /// Certificates to trust, as PEM.
    pub ca_file: Option<Text>,
    /// A client certificate as PEM, with its key unless `key_file` has that.
    pub cert_file: Option<Text>,
    /// The client certificate's key, as PEM.
    pub key_file: Option<Text>,
    /// The only folder from which files may be sent by path.
    pub upload_folder: Option<Text>,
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

/// One credential: a token, a user and password, a command, or an OAuth client.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// A token or key.
    pub token: Option<Text>,
    /// For HTTP Basic.
    pub username: Option<Text>,
    /// For HTTP Basic.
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
    /// The header that carries it.
    pub header: Option<Text>,
    /// The query parameter that carries it.
    pub query: Option<Text>,
    /// The cookie that carries it.
    pub cookie: Option<Text>,
    /// A word that goes before it, such as `token`.
    pub prefix: Option<Text>,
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
