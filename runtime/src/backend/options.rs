//! The operator's choices about the backend.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderName;
use url::Url;

use super::Credential;
use super::reply::Limits;
use super::request::web_url;
use crate::SetupError;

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
#[derive(Clone)]
#[must_use]
pub struct BackendOptions {
    base_url: Option<String>,
    pub(super) token: Option<String>,
    fallback_token: Option<String>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) credentials: Vec<Credential>,
    pub(super) scheme_credentials: BTreeMap<String, Credential>,
    pub(super) ca_pems: Vec<Vec<u8>>,
    pub(super) identity_pem: Option<Vec<u8>>,
    pub(super) upload_folder: Option<PathBuf>,
    pub(super) limits: Limits,
    pub(super) allow_plain_http: bool,
    pub(super) retries: u32,
    pub(super) idempotency_header: Option<String>,
    pub(super) secrets: Vec<String>,
}

impl BackendOptions {
    /// Replaces every server in the description.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// A credential that is presented the way each operation's security scheme asks, and as a
    /// bearer token where the description declares none. For Basic, give `user:password`.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into().trim().to_owned()).filter(|token| !token.is_empty());
        self
    }

    /// The token, unless a credential is given in any other way.
    #[doc(hidden)]
    pub fn fallback_token(mut self, token: impl Into<String>) -> Self {
        self.fallback_token = Some(token.into());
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
        self.ca_pems.push(pem.into());
        self
    }

    /// A client certificate, with its chain and private key in the same text.
    pub fn identity_pem(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.identity_pem = Some(pem.into());
        self
    }

    /// Lets a file argument name a file inside this folder.
    pub fn upload_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.upload_folder = Some(folder.into());
        self
    }

    /// The most that is read of a reply, after decompression. The default is 16 MiB.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// How long an event stream or JSON Lines are collected. The default is 10 seconds.
    pub fn stream_time(mut self, time: Duration) -> Self {
        self.limits.stream_time = time;
        self
    }

    /// Lets credentials travel unencrypted beyond this machine.
    pub fn allow_plain_http(mut self, allow: bool) -> Self {
        self.allow_plain_http = allow;
        self
    }

    /// How often a failed request is repeated, where that is safe. The default is 2.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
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

    pub(super) fn settle_token(&mut self) {
        let has_header =
            self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if self.token.is_none() && self.credentials.is_empty() && !has_header {
            self.token = self.fallback_token.take();
        }
    }

    /// Parses the base URL. A user and password in it become a credential.
    pub(super) fn take_base_url(&mut self) -> Result<Option<Url>, SetupError> {
        let Some(text) = self.base_url.take() else { return Ok(None) };
        // The text is not quoted, since it may hold a password.
        let url = web_url(&text, None).ok_or_else(|| {
            SetupError::new(
                "the base URL is not an http or https address; write it in full, \
                 such as https://api.example.com/v1",
            )
        })?;
        if let Ok(full) = Url::parse(&text)
            && full != url
            && (!full.username().is_empty() || full.password().is_some())
        {
            let [user, password] = [full.username(), full.password().unwrap_or("")]
                .map(|part| percent_decode_str(part).decode_utf8_lossy());
            self.credentials.push(Credential::basic(user, password));
        }
        Ok(Some(url))
    }
}

pub(super) fn header_name(name: &str) -> Result<HeaderName, SetupError> {
    name.parse().map_err(|_| {
        // A whole `Name: value` line is a likely mistake, and the value may be a secret.
        let name = name.split(':').next().unwrap_or_default();
        SetupError::new(format!(
            "the header name that starts with {name:?} is not valid; use letters, digits and `-`"
        ))
    })
}

impl Default for BackendOptions {
    fn default() -> Self {
        Self {
            base_url: None,
            token: None,
            fallback_token: None,
            headers: Vec::new(),
            credentials: Vec::new(),
            scheme_credentials: BTreeMap::new(),
            ca_pems: Vec::new(),
            identity_pem: None,
            upload_folder: None,
            limits: Limits { bytes: 16 << 20, stream_time: Duration::from_secs(10) },
            allow_plain_http: false,
            retries: 2,
            idempotency_header: None,
            secrets: Vec::new(),
        }
    }
}

impl fmt::Debug for BackendOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base_url = self.base_url.as_deref().and_then(|url| web_url(url, None));
        f.debug_struct("BackendOptions")
            .field("origin", &base_url.map(|url| url.origin().ascii_serialization()))
            .field("headers", &self.headers.iter().map(|(name, _)| name).collect::<Vec<_>>())
            .field("credentials", &self.credentials)
            .field("scheme_credentials", &self.scheme_credentials)
            .field("upload_folder", &self.upload_folder)
            .field("limits", &self.limits)
            .field("allow_plain_http", &self.allow_plain_http)
            .field("retries", &self.retries)
            .field("idempotency_header", &self.idempotency_header)
            .finish_non_exhaustive()
    }
}
