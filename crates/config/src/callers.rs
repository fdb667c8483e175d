use std::collections::BTreeMap;

use mcpgen_catalog::Selector;
use serde::Deserialize;

use crate::{Seconds, SignIn, Text};

/// `[auth]`: who may call over HTTP, and what.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Callers {
    /// Bearer tokens, by the name of their holder.
    pub tokens: BTreeMap<String, BearerToken>,
    /// The authorization server whose tokens are accepted.
    pub oauth: Option<Issuer>,
    /// How people sign in with their own account at the backend.
    pub sign_in: Option<SignIn>,
    /// What each role or scope allows.
    pub roles: BTreeMap<String, Role>,
    /// A header in which callers bring their own backend credential.
    pub backend_token_header: Option<Text>,
    /// Whether a caller without a backend credential of its own is refused the operator's.
    pub require_own_credential: Option<bool>,
}

/// `[auth.tokens.NAME]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BearerToken {
    /// `sha256:` and the token's hash in hexadecimal.
    pub hash: Text,
    /// What its holder may do.
    pub roles: Vec<Text>,
    /// When it stops working, in RFC 3339.
    pub expires: Option<Text>,
    /// Its holder's backend credential.
    pub backend_token: Option<Text>,
}

/// `[auth.oauth]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// What a token's `iss` must be.
    pub issuer: Text,
    /// What a token's `aud` must hold.
    pub audience: Text,
    /// Where the keys are, if the issuer's metadata is not to be asked.
    pub jwks_url: Option<Text>,
    /// How long fetched keys are used before they are fetched again.
    pub jwks_refresh: Option<Seconds>,
    /// The claim that holds roles, in place of `scope` and `scp`.
    pub roles_claim: Option<Text>,
    /// Roles that every valid token has.
    #[serde(default)]
    pub roles: Vec<Text>,
    /// Backend credentials, by a token's subject.
    #[serde(default)]
    pub backend_tokens: BTreeMap<String, Text>,
    /// Where a caller's token is exchanged for a backend credential.
    pub exchange: Option<Exchange>,
}

/// `[auth.oauth.exchange]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// Where tokens are exchanged, if the issuer's metadata is not to be asked.
    pub token_url: Option<Text>,
    /// This server's name there.
    pub client_id: Text,
    /// This server's secret there.
    pub client_secret: Option<Text>,
    /// The backend's name there.
    pub audience: Option<Text>,
    /// The backend's address, for a provider that asks for it.
    pub resource: Option<Text>,
    /// What the backend credential is to allow.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// Secret headers of `[backend]` that also go with these calls, such as a gateway's key.
    #[serde(default)]
    pub shared_headers: Vec<Text>,
}

/// `[auth.roles.NAME]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// The tools that it may use.
    #[serde(default)]
    pub tools: Vec<Selector>,
    /// Whether those among them that write are included.
    #[serde(default)]
    pub write: bool,
    /// The callers whose calls it may decide on the approvals page, such as `token:ci` or `person:*`.
    #[serde(default)]
    pub decides: Vec<Text>,
    /// The callers whose journal it may read there.
    #[serde(default)]
    pub reads_journal: Vec<Text>,
}

impl Callers {
    /// Whether the operator's own roles say who may use which tools, in place of `read` and `write`.
    pub fn has_roles_for_tools(&self) -> bool {
        !self.roles.values().all(Role::is_only_for_page)
    }
}

impl Role {
    /// Whether it is for the approvals page, and says nothing of tools.
    pub fn is_only_for_page(&self) -> bool {
        self.opens_page() && self.tools.is_empty() && !self.write
    }

    /// Whether it allows anything on the approvals page.
    pub fn opens_page(&self) -> bool {
        !self.decides.is_empty() || !self.reads_journal.is_empty()
    }
}
