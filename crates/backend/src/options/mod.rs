//! The operator's choices about the backend.

mod additions;
mod credential;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use mcpgen_core::SetupError;
use mcpgen_core::secrets::Secrets;
use mcpgen_net::{ConnectionSettings, origin, user_and_password, web_url};
use url::Url;

pub use self::additions::{Additions, AwsOptions, CsrfOptions};
pub(crate) use self::credential::CredentialKind;
pub use self::credential::{Credential, LoginIds, LoginPlace, OAuth, OAuthExtras};

/// How to reach the backend and sign in to it.
///
/// ```
/// use mcpgen_runtime::{BackendOptions, Credential};
///
/// let options = BackendOptions::default()
///     .base_url("https://git.example.com/api/v1")
///     .credential(Credential::token("0123456789abcdef").prefix("token"));
/// assert!(!format!("{options:?}").contains("0123456789abcdef"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct BackendOptions {
    base_url: Option<String>,
    /// It stays set when the address is taken.
    pub(crate) has_base_url: bool,
    pub(crate) token: Option<String>,
    fallback_token: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) credentials: Vec<Credential>,
    pub(crate) scheme_credentials: BTreeMap<String, Credential>,
    pub(crate) connection: ConnectionSettings,
    pub(crate) upload_folder: Option<PathBuf>,
    pub(crate) download_folder: Option<PathBuf>,
    pub(crate) reply_headers: Vec<String>,
    pub(crate) limits: Limits,
    pub(crate) idempotency_header: Option<String>,
    pub(crate) secrets: Vec<String>,
    pub(crate) additions: Additions,
    pub(crate) logins: LoginPlace,
    /// Those of an [`Authorizer`](crate::Authorizer) that stands in for the credentials.
    pub(crate) authorized: Option<(Secrets, LoginIds)>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// Counted after decompression.
    pub reply_bytes: usize,
    pub download_bytes: usize,
    pub stream_time: Duration,
    pub retries: u32,
}

impl BackendOptions {
    /// Replaces every server in the description.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        (self.base_url, self.has_base_url) = (Some(url.into()), true);
        self
    }

    /// A credential that is presented the way each operation's security scheme asks, and as a
    /// bearer token where the description declares none. For Basic, give `user:password`.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into().trim().to_owned()).filter(|token| !token.is_empty());
        self
    }

    /// Adds a header to every request. Its value counts as a secret if its name suggests one.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a credential to every request, whatever the description says.
    pub fn credential(mut self, credential: Credential) -> Self {
        self.credentials.push(credential);
        self
    }

    /// The credential for one of the description's security schemes.
    pub fn scheme_credential(mut self, scheme: impl Into<String>, credential: Credential) -> Self {
        self.scheme_credentials.insert(scheme.into(), credential);
        self
    }

    /// Trusts these certificate authorities besides the system's.
    pub fn ca_pem(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.connection.ca_pems.push(pem.into());
        self
    }

    /// A client certificate, with its chain and private key in the same text.
    pub fn identity_pem(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.connection.identity_pem = Some(pem.into());
        self
    }

    /// Lets a file argument name a file inside this folder.
    pub fn upload_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.upload_folder = Some(folder.into());
        self
    }

    /// Saves files of over 1 MiB in this folder, and gives their paths in place of their bytes.
    pub fn download_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.download_folder = Some(folder.into());
        self
    }

    /// The largest file that is saved, after decompression. The default is 1 GiB.
    pub fn max_download_bytes(mut self, bytes: usize) -> Self {
        self.limits.download_bytes = bytes;
        self
    }

    /// Shows this header of every reply that has it. It cannot be a cookie or a credential.
    pub fn reply_header(mut self, name: impl Into<String>) -> Self {
        self.reply_headers.push(name.into());
        self
    }

    /// The most that is read of a reply, after decompression. The default is 16 MiB.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.limits.reply_bytes = bytes;
        self
    }

    /// How long an event stream or JSON Lines are collected. The default is 10 seconds.
    pub fn stream_time(mut self, time: Duration) -> Self {
        self.limits.stream_time = time;
        self
    }

    /// Lets credentials travel unencrypted beyond this machine.
    pub fn allow_plain_http(mut self, allow: bool) -> Self {
        self.connection.allow_plain_http = allow;
        self
    }

    /// How often a failed request is repeated, where that is safe. The default is 2.
    pub fn retries(mut self, retries: u32) -> Self {
        self.limits.retries = retries;
        self
    }

    /// The header by which the backend recognises a repeated write, such as `Idempotency-Key`.
    /// Writes then carry a random key, and are retried like reads.
    pub fn idempotency_header(mut self, name: impl Into<String>) -> Self {
        self.idempotency_header = Some(name.into());
        self
    }

    /// One more value to hide in results, errors and logs.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.secrets.push(secret.into());
        self
    }

    pub(crate) fn apply_fallback_token(&mut self) {
        let has_header =
            self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let is_signed = self.additions.aws.is_some();
        if self.token.is_none() && self.credentials.is_empty() && !has_header && !is_signed {
            self.token = self.fallback_token.take();
        }
    }

    /// Parses the base URL. A user and password in it become a credential.
    pub(crate) fn take_base_url(&mut self) -> Result<Option<Url>, SetupError> {
        let Some(text) = self.base_url.take() else { return Ok(None) };
        // The text is not quoted, since it may hold a password.
        let url = web_url(&text, None).ok_or_else(|| {
            SetupError::new(
                "the base URL is not an http or https address; write it in full, \
                 such as https://api.example.com/v1",
            )
        })?;
        if let Some([user, password]) = Url::parse(&text).ok().as_ref().and_then(user_and_password)
        {
            self.credentials.push(Credential::basic(user, password));
        }
        Ok(Some(url))
    }
}

/// The options with a token that counts only if no credential is given in any other way.
pub fn with_fallback_token(options: BackendOptions, token: impl Into<String>) -> BackendOptions {
    BackendOptions { fallback_token: Some(token.into()), ..options }
}

/// The options of a backend that has no description yet, and so no calls. The credentials that may
/// depend on one are only hidden.
pub fn without_description(mut options: BackendOptions) -> BackendOptions {
    let is_oauth = |it: &mut Credential| matches!(it.kind, CredentialKind::OAuth(_));
    let of_schemes = std::mem::take(&mut options.scheme_credentials).into_values();
    let dependent = options.credentials.extract_if(.., is_oauth).chain(of_schemes);
    options.secrets.extend(dependent.flat_map(|credential| credential.kind.secrets()));
    options
}

/// The options with a place for their logins.
pub fn with_logins(options: BackendOptions, logins: LoginPlace) -> BackendOptions {
    BackendOptions { logins, ..options }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            reply_bytes: 16 << 20,
            download_bytes: 1 << 30,
            stream_time: Duration::from_secs(10),
            retries: 2,
        }
    }
}

impl fmt::Debug for BackendOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base_url = self.base_url.as_deref().and_then(|url| web_url(url, None));
        f.debug_struct("BackendOptions")
            .field("origin", &base_url.as_ref().map(origin))
            .field("headers", &self.headers.iter().map(|(name, _)| name).collect::<Vec<_>>())
            .field("credentials", &self.credentials)
            .field("scheme_credentials", &self.scheme_credentials)
            .field("upload_folder", &self.upload_folder)
            .field("download_folder", &self.download_folder)
            .field("reply_headers", &self.reply_headers)
            .field("limits", &self.limits)
            .field("allow_plain_http", &self.connection.allow_plain_http)
            .field("idempotency_header", &self.idempotency_header)
            .finish_non_exhaustive()
    }
}
