//! Where and how a credential is written in a request.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::{KeyLocation, SecurityScheme};
use reqwest::header::HeaderName;

use super::credential::{Credential, Kind};
use crate::backend::request::{Request, sensitive};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Place {
    pub location: KeyLocation,
    pub name: String,
    prefix: String,
    /// Whether the value is `user:password`, to be sent in base64.
    is_basic: bool,
}

impl Place {
    pub(super) fn bearer() -> Self {
        Self::authorization("Bearer", false)
    }

    pub(super) fn deploy_key() -> Self {
        Self::authorization("Convex", false)
    }

    /// A client certificate has no place in a request.
    pub(super) fn of_scheme(scheme: &SecurityScheme) -> Option<Self> {
        match scheme {
            SecurityScheme::Bearer | SecurityScheme::OAuth2 { .. } => Some(Self::bearer()),
            SecurityScheme::Basic => Some(Self::authorization("Basic", true)),
            SecurityScheme::ApiKey { name, location, prefix } => Some(Self {
                location: *location,
                name: name.clone(),
                prefix: prefix.clone().unwrap_or_default(),
                is_basic: false,
            }),
            SecurityScheme::MutualTls => None,
        }
    }

    /// This place, changed by what the credential says of itself.
    pub(super) fn adjusted(mut self, credential: &Credential) -> Self {
        let is_basic = matches!(credential.kind, Kind::Basic(_));
        if is_basic {
            self = Self::authorization("Basic", true);
        }
        if let Some((location, name)) = &credential.place {
            let prefix = if is_basic && *location == KeyLocation::Header { "Basic" } else { "" };
            self =
                Self { location: *location, name: name.clone(), prefix: prefix.into(), is_basic };
        }
        if let Some(prefix) = &credential.prefix {
            self.prefix.clone_from(prefix);
        }
        self
    }

    /// Writes the credential over any argument of the same name, unless it cannot stand there.
    pub(super) fn put(&self, value: &str, request: &mut Request) -> Option<()> {
        let text = self.spell(value);
        match self.location {
            KeyLocation::Header => {
                request.headers.insert(self.name.parse::<HeaderName>().ok()?, sensitive(&text)?);
            }
            KeyLocation::Query => request.set_query(&self.name, &text),
            KeyLocation::Cookie => request.set_cookie(&self.name, &text)?,
        }
        Some(())
    }

    /// Whether a text gives away the credential, as it is written in this place.
    pub(super) fn shows(&self, value: &str, text: &str) -> bool {
        text.contains(&self.spell(value))
    }

    pub(super) fn is_header(&self, name: &str) -> bool {
        self.location == KeyLocation::Header && self.name.eq_ignore_ascii_case(name)
    }

    /// How well a token suits this place; lower is better. Some descriptions list as alternatives
    /// headers that only modify a login, and a query ends up in logs.
    pub(super) fn rank(&self, token: &str) -> u8 {
        match self.location {
            _ if self.is_basic && token.contains(':') => 0,
            _ if self.is_basic => 5,
            _ if self.is_header("authorization") => 1,
            KeyLocation::Header => 2,
            KeyLocation::Query => 3,
            KeyLocation::Cookie => 4,
        }
    }

    fn authorization(prefix: &str, is_basic: bool) -> Self {
        let name = "Authorization".into();
        Self { location: KeyLocation::Header, name, prefix: prefix.into(), is_basic }
    }

    fn spell(&self, value: &str) -> String {
        // People paste the whole header value as often as the token alone.
        let has_prefix = value.split_once(' ').is_some_and(|(word, _)| {
            [self.prefix.as_str(), "bearer", "basic", "token", "convex"]
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known))
        });
        let text = match (self.is_basic, value.contains(':')) {
            (true, true) => BASE64_STANDARD.encode(value),
            _ if has_prefix => return value.to_owned(),
            // A key alone is the user, with no password.
            (true, false) => BASE64_STANDARD.encode(format!("{value}:")),
            (false, _) => value.to_owned(),
        };
        if self.prefix.is_empty() { text } else { format!("{} {text}", self.prefix) }
    }
}
