use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Schemes that must all be presented together, each with the scopes it needs. An empty
/// requirement is met by an anonymous call.
pub type Requirement = BTreeMap<String, Vec<String>>;

/// A way to present a credential.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SecurityScheme {
    /// `Authorization: Bearer TOKEN`.
    Bearer,
    /// `Authorization: Basic`, with a user and a password.
    Basic,
    /// A key under a name of the backend's choosing.
    ApiKey {
        /// The header, query parameter or cookie.
        name: String,
        /// Which of those it is.
        #[serde(rename = "in")]
        location: KeyLocation,
        /// A word that goes before the key, with a space between, such as `token`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prefix: Option<String>,
    },
    /// A bearer token that an OAuth 2 or OpenID Connect server issues.
    #[serde(rename = "oauth2")]
    OAuth2 {
        /// Where client credentials or a refresh token are exchanged for one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        token_url: Option<String>,
    },
    /// A TLS client certificate.
    MutualTls,
}

/// Where an API key travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyLocation {
    /// In a header.
    Header,
    /// In the query.
    Query,
    /// In a cookie.
    Cookie,
}
