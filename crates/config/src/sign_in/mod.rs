mod clients;

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::clients::SignInClients;
use crate::{Seconds, Text};

/// `[auth.sign_in]`: people sign in with their own account at the backend.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    /// How a person proves who they are.
    pub method: SignInMethod,
    /// For OAuth: the provider, whose metadata names its addresses.
    pub issuer: Option<Text>,
    /// For OAuth: where the browser is sent.
    pub authorization_url: Option<Text>,
    /// For OAuth: where tokens are fetched.
    pub token_url: Option<Text>,
    /// For OAuth: where tokens are revoked.
    pub revocation_url: Option<Text>,
    /// For OAuth: where the provider says who holds a token.
    pub userinfo_url: Option<Text>,
    /// For OAuth: this server's name at the provider.
    pub client_id: Option<Text>,
    /// For OAuth, unless the provider knows this server as a public client.
    pub client_secret: Option<Text>,
    /// For OAuth: what the provider is asked for.
    pub scopes: Option<Vec<String>>,
    /// For OAuth: the API that the tokens are for.
    pub resource: Option<Text>,
    /// The operation that checks a credential and names its holder.
    pub check: Option<Text>,
    /// Where its reply, or the claims, have the person's stable id.
    pub id: Option<Text>,
    /// Where its reply, or the claims, have the name to show.
    pub name: Option<Text>,
    /// How old what is known of a person may be before it is looked at again.
    pub recheck: Option<Seconds>,
    /// Who may enter. The roles of all matching rules add up.
    #[serde(default, deserialize_with = "some_rules")]
    pub allow: Vec<AllowRule>,
    /// People who may not enter whatever the rules say, as `person:ID`.
    #[serde(default)]
    pub deny: Vec<Text>,
    /// Secret headers of `[backend]` that also go with a person's calls, such as a gateway's key.
    #[serde(default)]
    pub shared_headers: Vec<Text>,
    /// The MCP clients through which people sign in.
    #[serde(default)]
    pub clients: SignInClients,
}

/// How a person proves who they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SignInMethod {
    /// Through the backend's own OAuth.
    Oauth,
    /// By pasting an API key.
    Token,
}

/// `[[auth.sign_in.allow]]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AllowRule {
    /// The fields that must all match. Without any, the rule is for everybody with an account.
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    /// What these people may do.
    pub roles: Vec<Text>,
}

/// An empty list reads as "nobody", and having no rules means everybody.
fn some_rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<AllowRule>, D::Error> {
    let rules = Vec::deserialize(from)?;
    let refusal = "`allow` is empty; write a rule, or remove it to admit everybody with an account";
    if rules.is_empty() { Err(D::Error::custom(refusal)) } else { Ok(rules) }
}
