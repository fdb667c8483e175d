use serde::Deserialize;

use crate::{Seconds, Text};

/// `[auth.sign_in.clients]`: the MCP clients through which people sign in.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SignInClients {
    /// How long an access token works.
    pub access_token_lifetime: Option<Seconds>,
    /// How long a client may stay away before its person must sign in again.
    pub refresh_token_lifetime: Option<Seconds>,
    /// How long a spent refresh token still gets the same new tokens, in place of ending its grant.
    pub refresh_grace: Option<Seconds>,
    /// How long a registration is kept if nobody signs in through it.
    pub unused_registration_lifetime: Option<Seconds>,
    /// Whether a client's document may be fetched from this machine or a private network.
    pub allow_private_addresses: bool,
    /// The only addresses to which a browser is sent back. One that ends in `/*` is a prefix.
    pub allowed_redirects: Option<Vec<Text>>,
}
