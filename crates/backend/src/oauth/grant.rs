//! What a token is asked for with, and what it is asked for.

use url::Url;

const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

/// The proof that is given for a token. It is not `Debug`, since it holds secrets.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are named as in the RFCs")]
pub enum Grant<'a> {
    /// The client's own secret.
    ClientCredentials,
    /// A refresh token.
    Refresh(&'a str),
    /// A user's name and password.
    Password { username: &'a str, password: &'a str },
    /// The code that a browser brought back, with its PKCE verifier.
    Code { code: &'a str, verifier: &'a str, redirect_uri: &'a str },
    /// A device code (RFC 8628).
    Device(&'a str),
    /// Another token (RFC 8693), which by default is an access token.
    Exchange { subject_token: &'a str, subject_token_type: Option<&'a str> },
}

/// What a token should be good for.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// None leaves them to the provider.
    pub scopes: Vec<String>,
    /// The `audience` parameter, which some providers need.
    pub audience: Option<String>,
    /// The address of the API (RFC 8707).
    pub resource: Option<String>,
}

impl<'a> Grant<'a> {
    pub(super) fn form(self) -> Vec<(&'static str, &'a str)> {
        let (name, mut form) = match self {
            Self::ClientCredentials => ("client_credentials", vec![]),
            Self::Refresh(token) => ("refresh_token", vec![("refresh_token", token)]),
            Self::Password { username, password } => {
                ("password", vec![("username", username), ("password", password)])
            }
            Self::Code { code, verifier, redirect_uri } => (
                "authorization_code",
                vec![("code", code), ("code_verifier", verifier), ("redirect_uri", redirect_uri)],
            ),
            Self::Device(code) => {
                ("urn:ietf:params:oauth:grant-type:device_code", vec![("device_code", code)])
            }
            Self::Exchange { subject_token, subject_token_type } => (
                "urn:ietf:params:oauth:grant-type:token-exchange",
                vec![
                    ("subject_token", subject_token),
                    ("subject_token_type", subject_token_type.unwrap_or(ACCESS_TOKEN_TYPE)),
                ],
            ),
        };
        form.insert(0, ("grant_type", name));
        form
    }

    pub(super) fn secrets(self) -> Vec<&'a str> {
        match self {
            Self::ClientCredentials => vec![],
            Self::Code { code, verifier, .. } => vec![code, verifier],
            Self::Refresh(secret)
            | Self::Password { password: secret, .. }
            | Self::Device(secret)
            | Self::Exchange { subject_token: secret, .. } => vec![secret],
        }
    }

    /// Whether a provider may hold a second try against us: it ends a grant whose code or refresh
    /// token comes twice, and locks an account after a few wrong passwords.
    pub(super) fn has_one_try(self) -> bool {
        !matches!(self, Self::ClientCredentials | Self::Exchange { .. })
    }

    /// Whether the scopes were settled when the person agreed.
    pub(super) fn has_scopes(self) -> bool {
        matches!(self, Self::Code { .. } | Self::Device(_))
    }
}

impl Wanted {
    /// The parameters besides `scope`.
    pub fn targets(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [("audience", &self.audience), ("resource", &self.resource)];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    /// Whether a text may be a `resource`: an absolute URI without a fragment.
    pub fn is_resource(text: &str) -> bool {
        Url::parse(text).is_ok_and(|url| url.fragment().is_none())
    }
}
