//! Where a credential goes in a request, and how it is spelt there.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::{KeyLocation, SecurityScheme};
use reqwest::header::{HeaderMap, HeaderName};
use url::Url;

use crate::request::{remove_query, sensitive_value, set_cookie, set_query};

/// A token that starts with one of these words is taken for a whole header value, which people
/// paste as often as the token alone.
const KNOWN_PREFIXES: [&str; 4] = ["bearer", "basic", "token", "convex"];

/// The header, query parameter or cookie that carries a credential, and its spelling there.
#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// The part of the request.
    pub location: KeyLocation,
    /// The name of the header, parameter or cookie.
    pub name: String,
    /// The word before the credential, or empty.
    prefix: String,
    /// Whether the credential is `user:password`, to be sent in base64.
    pub is_basic: bool,
}

/// What the user has said about the placement of one credential.
#[derive(Debug, Clone, Default)]
pub struct PlacementSettings {
    /// Whether the credential is `user:password`.
    pub is_basic: bool,
    /// The header, query parameter or cookie that is to carry it.
    pub carrier: Option<(KeyLocation, String)>,
    /// The word to put before it. An empty word means none.
    pub prefix: Option<String>,
}

impl Placement {
    /// In `Authorization`, after this word.
    pub fn authorization(prefix: &str) -> Self {
        let name = "Authorization".into();
        Self { location: KeyLocation::Header, name, prefix: prefix.into(), is_basic: false }
    }

    /// `Authorization: Bearer`.
    pub fn bearer() -> Self {
        Self::authorization("Bearer")
    }

    /// `Authorization: Basic`.
    pub fn basic() -> Self {
        Self { is_basic: true, ..Self::authorization("Basic") }
    }

    /// For a token that is sent before any description is known: in `Authorization`, after
    /// `prefix`, unless it names a scheme itself, as `SSWS 00abc` does.
    pub fn without_description(prefix: &str, token: &str) -> Self {
        // The name of a scheme has the grammar of the name of a header.
        let is_scheme = |word: &str| word.parse::<HeaderName>().is_ok();
        let has_scheme = token.split_once(' ').is_some_and(|(word, _)| is_scheme(word));
        Self::authorization(if has_scheme { "" } else { prefix })
    }

    /// As a security scheme asks. A client certificate has no place in a request.
    pub fn of_scheme(scheme: &SecurityScheme) -> Option<Self> {
        match scheme {
            SecurityScheme::Bearer | SecurityScheme::OAuth2 { .. } => Some(Self::bearer()),
            SecurityScheme::Basic => Some(Self::basic()),
            SecurityScheme::ApiKey { name, location, prefix } => Some(Self {
                location: *location,
                name: name.clone(),
                prefix: prefix.clone().unwrap_or_default(),
                is_basic: false,
            }),
            SecurityScheme::MutualTls => None,
        }
    }

    /// This placement, changed by what the user has said.
    #[must_use]
    pub fn adjusted(mut self, settings: &PlacementSettings) -> Self {
        let is_basic = settings.is_basic;
        if is_basic {
            self = Self::basic();
        }
        if let Some((location, name)) = settings.carrier.clone() {
            let prefix = if is_basic && location == KeyLocation::Header { "Basic" } else { "" };
            self = Self { location, name, prefix: prefix.into(), is_basic };
        }
        if let Some(prefix) = &settings.prefix {
            prefix.trim().clone_into(&mut self.prefix);
        }
        self
    }

    /// The value of the header, parameter or cookie.
    pub fn spell(&self, credential: &str) -> String {
        let has_prefix = credential.split_once(' ').is_some_and(|(word, _)| {
            let mut known = KNOWN_PREFIXES.into_iter().chain([self.prefix.as_str()]);
            known.any(|known| word.eq_ignore_ascii_case(known))
        });
        let text = match (self.is_basic, credential.contains(':')) {
            (true, true) => &BASE64_STANDARD.encode(credential),
            _ if has_prefix => return credential.to_owned(),
            // A key alone is the user, with no password.
            (true, false) => &BASE64_STANDARD.encode(format!("{credential}:")),
            (false, _) => credential,
        };
        if self.prefix.is_empty() { text.to_owned() } else { [&self.prefix, text].join(" ") }
    }

    /// Writes the credential over anything of the same name. Fails if it holds a character that
    /// cannot stand there.
    #[must_use]
    pub fn put(&self, credential: &str, url: &mut Url, headers: &mut HeaderMap) -> Option<()> {
        let text = self.spell(credential);
        match self.location {
            KeyLocation::Header => {
                headers.insert(self.name.parse::<HeaderName>().ok()?, sensitive_value(&text)?);
            }
            KeyLocation::Query => set_query(url, &self.name, &text),
            KeyLocation::Cookie => set_cookie(headers, &self.name, &text)?,
        }
        Some(())
    }

    /// Takes the credential out of an address into which a redirect has copied it, under any name.
    pub fn withdraw(&self, credential: &str, url: &mut Url) {
        if self.location == KeyLocation::Query {
            let sent = self.spell(credential);
            remove_query(url, |_, value| value.contains(&sent));
        }
    }

    /// Whether the credential goes in the header of this name.
    pub fn is_header(&self, name: &str) -> bool {
        self.location == KeyLocation::Header && self.name.eq_ignore_ascii_case(name)
    }
}
