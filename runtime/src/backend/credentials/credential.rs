//! A credential, as the operator describes it.

use std::fmt;

use mcpgen_catalog::KeyLocation;

/// Something that proves who is calling, and optionally where it goes in a request.
///
/// Unless it is given a place, it goes where its security scheme says, or else in `Authorization`.
///
/// ```
/// use mcpgen_runtime::Credential;
///
/// let key = Credential::token("0123456789abcdef").in_header("X-Api-Key");
/// let login = Credential::command(vec!["gh".into(), "auth".into(), "token".into()]);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Credential {
    pub(super) kind: Kind,
    pub(super) place: Option<(KeyLocation, String)>,
    pub(super) prefix: Option<String>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Token(String),
    /// `user:password`.
    Basic(String),
    Command(Vec<String>),
    OAuth(OAuth),
}

/// An OAuth client. With a refresh token it uses that grant, and otherwise client credentials.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    pub(super) token_url: Option<String>,
    pub(super) refresh_token: Option<String>,
    pub(super) scopes: Option<Vec<String>>,
    pub(super) audience: Option<String>,
}

impl Credential {
    /// A fixed token or API key.
    pub fn token(token: impl Into<String>) -> Self {
        Self::new(Kind::Token(token.into().trim().to_owned()))
    }

    /// A user and a password, for HTTP Basic.
    pub fn basic(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self::new(Kind::Basic(format!("{}:{}", user.into(), password.into())))
    }

    /// A program that prints a token. It runs without a shell: on first use, when its token is
    /// five minutes old, and after a 401.
    pub fn command(program_and_args: Vec<String>) -> Self {
        Self::new(Kind::Command(program_and_args))
    }

    /// A token from an OAuth server, renewed before it expires and after a 401.
    pub fn oauth(client: OAuth) -> Self {
        Self::new(Kind::OAuth(client))
    }

    /// Sends it in this header.
    pub fn in_header(self, name: impl Into<String>) -> Self {
        Self { place: Some((KeyLocation::Header, name.into())), ..self }
    }

    /// Sends it in this query parameter.
    pub fn in_query(self, name: impl Into<String>) -> Self {
        Self { place: Some((KeyLocation::Query, name.into())), ..self }
    }

    /// Sends it in this cookie.
    pub fn in_cookie(self, name: impl Into<String>) -> Self {
        Self { place: Some((KeyLocation::Cookie, name.into())), ..self }
    }

    /// Puts a word and a space before it, in place of the scheme's word. An empty word means none.
    pub fn prefix(self, word: impl Into<String>) -> Self {
        Self { prefix: Some(word.into().trim().to_owned()), ..self }
    }

    fn new(kind: Kind) -> Self {
        Self { kind, place: None, prefix: None }
    }
}

impl OAuth {
    /// A client without a secret.
    pub fn new(client_id: impl Into<String>) -> Self {
        Self {
            client_id: client_id.into(),
            client_secret: None,
            token_url: None,
            refresh_token: None,
            scopes: None,
            audience: None,
        }
    }

    /// The client's secret.
    pub fn client_secret(self, secret: impl Into<String>) -> Self {
        Self { client_secret: Some(secret.into()), ..self }
    }

    /// Where tokens are issued, if the description does not say or is wrong.
    pub fn token_url(self, url: impl Into<String>) -> Self {
        Self { token_url: Some(url.into()), ..self }
    }

    /// A refresh token. If the server replaces it, the new one is kept in memory.
    pub fn refresh_token(self, token: impl Into<String>) -> Self {
        Self { refresh_token: Some(token.into()), ..self }
    }

    /// The scopes to ask for, in place of those that each operation names.
    pub fn scopes(self, scopes: Vec<String>) -> Self {
        Self { scopes: Some(scopes), ..self }
    }

    /// The `audience` parameter, which some servers need.
    pub fn audience(self, audience: impl Into<String>) -> Self {
        Self { audience: Some(audience.into()), ..self }
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token(_) => f.write_str("Token(..)"),
            Self::Basic(_) => f.write_str("Basic(..)"),
            Self::Command(_) => f.write_str("Command(..)"),
            Self::OAuth(client) => client.fmt(f),
        }
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth")
            .field("client_id", &self.client_id)
            .field("scopes", &self.scopes)
            .field("audience", &self.audience)
            .finish_non_exhaustive()
    }
}
