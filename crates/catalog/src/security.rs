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
        /// Absent in a lock of 0.1, which did not record them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        flows: Option<Box<Flows>>,
    },
    /// A TLS client certificate.
    MutualTls,
}

/// The addresses of an OAuth scheme's flows that involve a person. One that the description gives
/// as a path stays a path, so that a password goes to the same deployment as the calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flows {
    /// Where a user's password is exchanged for a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_token_url: Option<String>,
    /// Where a browser is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization_url: Option<String>,
    /// Where the device flow starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_authorization_url: Option<String>,
    /// Where the code of either is exchanged for a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login_token_url: Option<String>,
    /// A document that names the provider's addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discovery_url: Option<String>,
}

impl SecurityScheme {
    /// Whether they are equal in all that both have recorded.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OAuth2 { token_url, flows }, Self::OAuth2 { token_url: url, flows: others }) => {
                token_url == url && (flows.is_none() || others.is_none() || flows == others)
            }
            _ => self == other,
        }
    }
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
