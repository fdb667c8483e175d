//! A credential, as the operator describes it.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use mcpgen_catalog::KeyLocation;
use mcpgen_net::PlacementSettings;
use url::Url;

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
    pub(crate) kind: CredentialKind,
    pub(crate) placement: PlacementSettings,
}

#[derive(Clone)]
pub(crate) enum CredentialKind {
    Fixed(String),
    /// A user and a password.
    User([String; 2]),
    Command(Vec<String>),
    OAuth(Box<OAuth>),
}

/// An OAuth client. With a refresh token it uses that grant, and otherwise client credentials.
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<String>,
    pub(crate) token_url: Option<String>,
    pub(crate) refresh_token: Option<String>,
    pub(crate) scopes: Option<Vec<String>>,
    pub(crate) audience: Option<String>,
    pub(crate) extras: OAuthExtras,
}

/// The OAuth settings that only `mcpgen.toml` can give.
#[derive(Clone, Default)]
#[allow(missing_docs, reason = "they are named after their keys")]
pub struct OAuthExtras {
    pub issuer: Option<String>,
    pub resource: Option<String>,
    /// A user and a password, for the password flow.
    pub user: Option<[String; 2]>,
    /// Whether only the description asks for that flow, and no setting does.
    pub is_implied: bool,
    pub is_login: bool,
    pub authorization_url: Option<String>,
    pub device_url: Option<String>,
    pub revocation_url: Option<String>,
    pub redirect_url: Option<String>,
}

/// Where a backend's logins and replaced refresh tokens are kept, and how a login is made.
#[derive(Clone, Default)]
pub struct LoginPlace {
    /// Without one they are kept in memory.
    pub folder: Option<PathBuf>,
    /// Tells the operator of a refresh token that could not be written there.
    pub warn: Option<fn(&str)>,
    /// What the user types to log in.
    pub command: String,
    /// The backend's address, if it is an MCP server.
    pub mcp_server: Option<Url>,
}

/// Gives the ids of the logins with which a backend is called now.
pub type LoginIds = Arc<dyn Fn() -> Vec<String> + Send + Sync + RefUnwindSafe>;

impl OAuthExtras {
    /// The client with these settings. An empty id stands for none.
    pub fn added_to(self, client: OAuth) -> OAuth {
        OAuth { extras: self, ..client }
    }
}

impl Credential {
    /// A fixed token or API key.
    pub fn token(token: impl Into<String>) -> Self {
        Self::new(CredentialKind::Fixed(token.into().trim().to_owned()))
    }

    /// A user and a password, for HTTP Basic. For a scheme that is OAuth with a password flow, they
    /// are exchanged for a token, unless the [`prefix`](Self::prefix) is `Basic`.
    pub fn basic(user: impl Into<String>, password: impl Into<String>) -> Self {
        let kind = CredentialKind::User([user.into(), password.into()]);
        Self { kind, placement: PlacementSettings { is_basic: true, ..Default::default() } }
    }

    /// A program that prints a token. It runs without a shell: on first use, when its token is
    /// five minutes old, and after a 401.
    pub fn command(program_and_args: Vec<String>) -> Self {
        Self::new(CredentialKind::Command(program_and_args))
    }

    /// A token from an OAuth server, renewed before it expires and after a 401.
    pub fn oauth(client: OAuth) -> Self {
        Self::new(CredentialKind::OAuth(Box::new(client)))
    }

    /// Sends it in this header.
    pub fn in_header(self, name: impl Into<String>) -> Self {
        self.carried_by(KeyLocation::Header, name.into())
    }

    /// Sends it in this query parameter.
    pub fn in_query(self, name: impl Into<String>) -> Self {
        self.carried_by(KeyLocation::Query, name.into())
    }

    /// Sends it in this cookie.
    pub fn in_cookie(self, name: impl Into<String>) -> Self {
        self.carried_by(KeyLocation::Cookie, name.into())
    }

    /// Puts a word and a space before it, in place of the scheme's word. An empty word means none.
    pub fn prefix(mut self, word: impl Into<String>) -> Self {
        self.placement.prefix = Some(word.into());
        self
    }

    /// Whether it is to be sent as Basic even where a scheme has a password flow.
    pub(crate) fn insists_on_basic(&self) -> bool {
        self.placement.prefix.as_ref().is_some_and(|word| word.trim().eq_ignore_ascii_case("basic"))
    }

    fn new(kind: CredentialKind) -> Self {
        Self { kind, placement: PlacementSettings::default() }
    }

    fn carried_by(mut self, location: KeyLocation, name: String) -> Self {
        self.placement.carrier = Some((location, name));
        self
    }
}

impl CredentialKind {
    pub(super) fn secrets(&self) -> Vec<String> {
        match self {
            Self::Fixed(token) => vec![token.clone()],
            Self::User(user) => vec![user.join(":")],
            Self::Command(_) => Vec::new(),
            Self::OAuth(client) => client.secrets().cloned().collect(),
        }
    }
}

impl OAuth {
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &String> {
        let password = self.extras.user.as_ref().map(|[_, password]| password);
        self.client_secret.iter().chain(&self.refresh_token).chain(password)
    }

    /// A client without a secret.
    pub fn new(client_id: impl Into<String>) -> Self {
        Self {
            client_id: client_id.into(),
            client_secret: None,
            token_url: None,
            refresh_token: None,
            scopes: None,
            audience: None,
            extras: OAuthExtras::default(),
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

    /// A refresh token. If the server replaces it, the new one is kept: by mcpgen-host in the user's
    /// state folder, and otherwise in memory.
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

impl fmt::Debug for CredentialKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(_) => f.write_str("Fixed(..)"),
            Self::User(_) => f.write_str("User(..)"),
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
