//! The configured credentials, and which of them each call presents.

mod command;
mod credential;
mod issuer;
mod oauth;
mod place;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_catalog::{Catalog, KeyLocation, Operation, Requirement, SecurityScheme};
use reqwest::header::{COOKIE, HeaderMap, HeaderValue};
use url::Url;

use self::credential::Kind;
pub use self::credential::{Credential, OAuth};
use self::issuer::{Issuer, Origin};
use self::place::Place;
pub(super) use self::plan::Plan;
use super::BackendOptions;
use super::client::Clients;
use super::options::header_name;
use super::request::web_url;
use crate::SetupError;
use crate::secrets::Secrets;

pub(super) struct Credentials {
    /// Sent with every request. Those that carry a secret are marked as sensitive.
    headers: HeaderMap,
    /// Sent with every request.
    general: Vec<Configured>,
    /// Goes wherever an operation's requirement has a gap.
    token: Option<String>,
    schemes: BTreeMap<String, Scheme>,
    /// For operations that state no requirement.
    default: Option<Vec<Requirement>>,
    /// For descriptions that declare schemes and never say where they apply: any one, or none.
    guessed: Vec<Requirement>,
}

struct Scheme {
    place: Option<Place>,
    credential: Option<Configured>,
    /// Whether a configured header, general credential or client certificate stands in for it.
    is_covered: bool,
}

struct Configured {
    place: Place,
    source: Source,
}

enum Source {
    Fixed(String),
    Issued(Arc<Issuer>),
}

/// What turning a [`Credential`] into a [`Configured`] one needs.
struct Setup<'a> {
    catalog: &'a Catalog,
    base_url: Option<&'a Url>,
    clients: &'a Arc<Clients>,
    secrets: &'a Secrets,
}

impl Credentials {
    pub(super) fn new(
        catalog: &Catalog,
        options: &BackendOptions,
        base_url: Option<&Url>,
        clients: &Arc<Clients>,
        secrets: &Secrets,
    ) -> Result<Self, SetupError> {
        let setup = Setup { catalog, base_url, clients, secrets };
        setup.check_scheme_names(options)?;
        if let Some(token) = &options.token {
            setup.register("the token", token)?;
        }
        let headers = setup.headers(options)?;
        let general = (options.credentials.iter().zip(1..))
            .map(|(credential, n)| setup.configure(&format!("credential {n}"), credential, None))
            .collect::<Result<Vec<_>, _>>()?;
        let mut schemes = BTreeMap::new();
        for (name, scheme) in &catalog.security_schemes {
            let place = Place::of_scheme(scheme);
            let is_covered = match &place {
                Some(place) => !general.is_empty() || has_header_for(place, &headers),
                None => options.identity_pem.is_some(),
            };
            let label = format!("the credential for `{name}`");
            let credential = options.scheme_credentials.get(name);
            let credential = credential.map(|one| setup.configure(&label, one, Some(scheme)));
            schemes.insert(
                name.clone(),
                Scheme { place, credential: credential.transpose()?, is_covered },
            );
        }
        let each = schemes.keys().map(|name| Requirement::from([(name.clone(), Vec::new())]));
        let guessed = each.chain([Requirement::new()]).collect();
        let (token, default) = (options.token.clone(), catalog.security.clone());
        Ok(Self { headers, general, token, schemes, default, guessed })
    }

    pub(super) fn are_configured(&self) -> bool {
        self.token.is_some()
            || !self.general.is_empty()
            || self.has_secret_headers()
            || self.schemes.values().any(|scheme| scheme.credential.is_some())
    }

    /// Names the credentials that some operations need and nobody gave.
    pub(super) fn notice(&self, operations: &[Operation]) -> Option<String> {
        if self.schemes.is_empty() {
            return None;
        }
        let gaps = operations.iter().map(|operation| self.plan(operation, None).missing);
        let gaps: Vec<_> = gaps.filter(|missing| !missing.is_empty()).collect();
        let advice = self.advice(&gaps.iter().flatten().copied().collect())?;
        Some(format!("{} of {} operations may be refused. {advice}", gaps.len(), operations.len()))
    }

    fn advice(&self, missing: &BTreeSet<&str>) -> Option<String> {
        let place = |name: &str| self.schemes.get(name).and_then(|scheme| scheme.place.as_ref());
        let describe = |name: &&str| match place(name) {
            Some(Place { location: KeyLocation::Header, name: key, .. }) => {
                format!("`{name}` (header {key})")
            }
            Some(Place { location: KeyLocation::Query, name: key, .. }) => {
                format!("`{name}` (query parameter {key})")
            }
            Some(Place { location: KeyLocation::Cookie, name: key, .. }) => {
                format!("`{name}` (cookie {key})")
            }
            None => format!("`{name}` (a client certificate)"),
        };
        let token_helps = self.token.is_none() && missing.iter().any(|name| place(name).is_some());
        let step = if token_helps { "Set MCPGEN_TOKEN, or add it" } else { "Add it" };
        let names = missing.iter().map(describe).collect::<Vec<_>>().join(", ");
        (!missing.is_empty()).then(|| {
            format!(
                "The server has no credential for {names}. {step} under [backend] in mcpgen.toml."
            )
        })
    }

    fn has_secret_headers(&self) -> bool {
        self.headers.values().any(|value| value.is_sensitive())
    }
}

impl Setup<'_> {
    fn check_scheme_names(&self, options: &BackendOptions) -> Result<(), SetupError> {
        let known = &self.catalog.security_schemes;
        let Some(name) = options.scheme_credentials.keys().find(|name| !known.contains_key(*name))
        else {
            return Ok(());
        };
        let step = match known.keys().map(String::as_str).collect::<Vec<_>>().join("`, `") {
            none if none.is_empty() => {
                "it has none, so give the credential without a scheme".into()
            }
            names => format!("it has `{names}`"),
        };
        Err(SetupError::new(format!("the description has no security scheme `{name}`; {step}")))
    }

    fn headers(&self, options: &BackendOptions) -> Result<HeaderMap, SetupError> {
        let places: Vec<_> =
            self.catalog.security_schemes.values().filter_map(Place::of_scheme).collect();
        let mut headers = HeaderMap::new();
        for (name, text) in &options.headers {
            let (name, text) = (header_name(name)?, text.trim());
            let mut value = HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
                SetupError::new(format!("the header {name} holds a control character; remove it"))
            })?;
            value.set_sensitive(
                suggests_secret(name.as_str())
                    || places.iter().any(|place| place.is_header(name.as_str())),
            );
            if name == COOKIE {
                cookies(text).for_each(|(_, value)| self.secrets.add(value));
            } else if value.is_sensitive() {
                hide(text, self.secrets);
            }
            headers.try_insert(name, value).map_err(|_| SetupError::new("too many headers"))?;
        }
        Ok(headers)
    }

    fn configure(
        &self,
        label: &str,
        credential: &Credential,
        scheme: Option<&SecurityScheme>,
    ) -> Result<Configured, SetupError> {
        let place = scheme.and_then(Place::of_scheme).unwrap_or_else(Place::bearer);
        let place = place.adjusted(credential);
        if place.location == KeyLocation::Header {
            header_name(&place.name)?;
        }
        let issued =
            |origin| Source::Issued(Arc::new(Issuer::new(label, origin, self.secrets.clone())));
        let source = match &credential.kind {
            Kind::Token(value) | Kind::Basic(value) => {
                self.register(label, value)?;
                Source::Fixed(value.clone())
            }
            Kind::Command(words) => {
                let (program, arguments) = words.split_first().ok_or_else(|| {
                    SetupError::new(format!("{label} has an empty command; name a program"))
                })?;
                issued(Origin::Command { program: program.clone(), arguments: arguments.to_vec() })
            }
            Kind::OAuth(client) => {
                let secrets = client.client_secret.iter().chain(&client.refresh_token);
                secrets.for_each(|secret| self.secrets.add(secret));
                let url = self.token_url(label, client, scheme)?;
                let client = oauth::Client::new(client.clone(), url, self.clients.clone());
                issued(Origin::OAuth(Box::new(client)))
            }
        };
        Ok(Configured { place, source })
    }

    fn register(&self, label: &str, value: &str) -> Result<(), SetupError> {
        if value.is_empty() || value.contains(char::is_control) {
            let message = format!("{label} is empty or holds a control character; copy it again");
            return Err(SetupError::new(message));
        }
        hide(value, self.secrets);
        Ok(())
    }

    fn token_url(
        &self,
        label: &str,
        client: &OAuth,
        scheme: Option<&SecurityScheme>,
    ) -> Result<Url, SetupError> {
        let others = self.catalog.security_schemes.values().filter(|_| scheme.is_none());
        let declared = scheme.into_iter().chain(others).find_map(|scheme| match scheme {
            SecurityScheme::OAuth2 { token_url } => token_url.as_ref(),
            _ => None,
        });
        let url =
            client.token_url.as_ref().or(declared).and_then(|url| web_url(url, self.base_url));
        url.ok_or_else(|| {
            SetupError::new(format!("{label} needs a `token_url` that is an http or https address"))
        })
    }
}

/// Registers a credential along with its telling part, which a backend may echo alone: the token
/// of `Bearer TOKEN`, or the password of `user:password`.
pub(super) fn hide(value: &str, secrets: &Secrets) {
    secrets.add(value);
    if let Some((word, token)) = value.split_once(' ').filter(|(word, _)| !word.contains(':')) {
        secrets.add(token);
        let pair = BASE64_STANDARD.decode(token).ok().and_then(|pair| String::from_utf8(pair).ok());
        if let Some(pair) = pair.filter(|_| word.eq_ignore_ascii_case("basic")) {
            hide(&pair, secrets);
        }
    } else if let Some((user, password)) = value.split_once(':') {
        // Where the password is a placeholder, the user is the key.
        secrets.add(if password.len() > 1 { password } else { user });
    }
}

/// Judges a header by the words of its name: `x-apikey` is secret, `x-auth-user` is not.
pub fn suggests_secret(name: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        "auth",
        "authentication",
        "authorization",
        "cookie",
        "credential",
        "credentials",
        "jwt",
        "key",
        "password",
        "secret",
        "session",
        "signature",
        "token",
    ];
    const HARMLESS: [&str; 6] = ["email", "method", "type", "user", "username", "version"];
    let mut words = name.split(['-', '_']);
    !words.clone().next_back().is_some_and(|last| HARMLESS.contains(&last))
        && words.any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

fn cookies(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.split(';').filter_map(|cookie| cookie.trim().split_once('='))
}

fn has_header_for(place: &Place, headers: &HeaderMap) -> bool {
    match place.location {
        KeyLocation::Header => headers.contains_key(place.name.as_str()),
        KeyLocation::Cookie => (headers.get(COOKIE).and_then(|header| header.to_str().ok()))
            .is_some_and(|header| cookies(header).any(|(name, _)| name == place.name)),
        KeyLocation::Query => false,
    }
}
