//! The credentials that the operator gave, checked and matched to the security schemes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mcpgen_catalog::{Catalog, KeyLocation, Requirement};
use mcpgen_core::SetupError;
use mcpgen_core::secrets::Secrets;
use mcpgen_net::{Placement, cookies, header, header_name, is_secret_setting, secrets_of_setting};
use reqwest::header::{COOKIE, HeaderMap};
use url::Url;

use super::issuer::{Issuer, TokenSource};
use super::oauth_setup::{OAuthSetup, as_password_flow, basic_notices};
use crate::oauth::Logins;
use crate::options::{BackendOptions, Credential, CredentialKind, LoginPlace};
use crate::transport::client::Clients;

pub(crate) struct Credentials {
    /// Sent with every request. Those that carry a secret are marked as sensitive.
    pub(super) headers: HeaderMap,
    /// Sent with every request.
    pub(super) general: Vec<ConfiguredCredential>,
    /// Stands for one scheme that an operation needs and that has no credential of its own.
    pub(super) token: Option<String>,
    pub(super) schemes: BTreeMap<String, Scheme>,
    /// The alternatives of an operation that states none.
    pub(super) default_alternatives: Vec<Requirement>,
}

/// A security scheme of the description, and what the operator gave for it.
pub(super) struct Scheme {
    /// Where the description puts it. A client certificate has no placement.
    pub placement: Option<Placement>,
    pub credential: Option<ConfiguredCredential>,
    /// Whether a configured header, general credential or client certificate stands in for it.
    is_covered: bool,
}

pub(super) struct ConfiguredCredential {
    pub placement: Placement,
    pub source: ValueSource,
}

pub(super) enum ValueSource {
    Fixed(String),
    Issued(Arc<Issuer>),
}

/// What turning a [`Credential`] into a [`ConfiguredCredential`] needs.
pub(crate) struct Setup<'a> {
    pub catalog: &'a Catalog,
    pub base_url: Option<&'a Url>,
    /// Whether `base_url` also replaces the servers of single operations.
    pub base_url_is_forced: bool,
    pub clients: &'a Arc<Clients>,
    pub secrets: &'a Secrets,
}

impl Credentials {
    pub(crate) fn new(options: &BackendOptions, setup: &Setup<'_>) -> Result<Self, SetupError> {
        setup.check_scheme_names(options)?;
        if let Some(token) = &options.token {
            setup.check_and_register("the token", token)?;
        }
        let headers = setup.headers(options)?;
        let general = (options.credentials.iter().zip(1..))
            .map(|(one, n)| setup.configure(&format!("credential {n}"), one, None, &options.logins))
            .collect::<Result<Vec<_>, _>>()?;
        let mut schemes = BTreeMap::new();
        for (name, scheme) in &setup.catalog.security_schemes {
            let placement = Placement::of_scheme(scheme);
            let is_signed = options.additions.aws.is_some();
            let is_covered = match &placement {
                Some(placement) if is_signed && placement.is_header("authorization") => true,
                Some(placement) => !general.is_empty() || has_header_for(placement, &headers),
                None => options.connection.identity_pem.is_some(),
            };
            let label = format!("the credential for `{name}`");
            let credential = options.scheme_credentials.get(name);
            let credential =
                credential.map(|one| setup.configure(&label, one, Some(name), &options.logins));
            let credential = credential.transpose()?;
            schemes.insert(name.clone(), Scheme { placement, credential, is_covered });
        }
        // Where a description declares schemes and never says where they apply, any one of them
        // will do, and so will none.
        let default_alternatives = setup.catalog.security.clone().unwrap_or_else(|| {
            let each = schemes.keys().map(|name| Requirement::from([(name.clone(), Vec::new())]));
            each.chain([Requirement::new()]).collect()
        });
        Ok(Self { headers, general, token: options.token.clone(), schemes, default_alternatives })
    }

    pub(crate) fn logins(&self) -> Logins {
        let of_schemes = self.schemes.values().filter_map(|scheme| scheme.credential.as_ref());
        let login = |credential: &ConfiguredCredential| match &credential.source {
            ValueSource::Issued(issuer) => issuer.login.clone(),
            _ => None,
        };
        Logins(self.general.iter().chain(of_schemes).filter_map(login).collect())
    }

    /// Names the logins that are missing, and the passwords that an OAuth scheme gets as Basic.
    pub(crate) fn oauth_notices(&self, catalog: &Catalog, options: &BackendOptions) -> Vec<String> {
        let missing = self.logins().0.into_iter().filter_map(|login| login.lack());
        let basic = basic_notices(&self.schemes, catalog, options);
        missing.map(|lack| lack.to_string()).chain(basic).collect()
    }

    pub(crate) fn are_configured(&self) -> bool {
        self.token.is_some()
            || !self.general.is_empty()
            || self.has_secret_headers()
            || self.schemes.values().any(|scheme| scheme.credential.is_some())
    }

    /// Names the schemes that lack a credential, and says where to add one.
    pub(super) fn advice(&self, missing: &BTreeSet<&str>) -> Option<String> {
        let describe = |name: &&str| match self.placement(name) {
            Some(Placement { location, name: carrier, .. }) => {
                let location = match location {
                    KeyLocation::Header => "header",
                    KeyLocation::Query => "query parameter",
                    KeyLocation::Cookie => "cookie",
                };
                format!("`{name}` ({location} {carrier})")
            }
            None => format!("`{name}` (a client certificate)"),
        };
        let token_helps =
            self.token.is_none() && missing.iter().any(|name| self.placement(name).is_some());
        let step = if token_helps { "Set MCPGEN_TOKEN, or add it" } else { "Add it" };
        let names = missing.iter().map(describe).collect::<Vec<_>>().join(", ");
        let lack = format!("The server has no credential for {names}.");
        (!missing.is_empty()).then(|| format!("{lack} {step} under [backend] in mcpgen.toml."))
    }

    /// Where the description puts the credential of this scheme.
    pub(super) fn placement(&self, scheme: &str) -> Option<&Placement> {
        self.schemes.get(scheme)?.placement.as_ref()
    }

    pub(super) fn has_secret_headers(&self) -> bool {
        self.headers.values().any(|value| value.is_sensitive())
    }
}

impl Scheme {
    pub(super) fn is_met(&self) -> bool {
        self.is_covered || self.credential.is_some()
    }

    /// The operator's correction of the placement, or else the description's.
    pub(super) fn effective_placement(&self) -> Option<&Placement> {
        self.credential.as_ref().map(|credential| &credential.placement).or(self.placement.as_ref())
    }
}

impl Setup<'_> {
    fn check_scheme_names(&self, options: &BackendOptions) -> Result<(), SetupError> {
        let known = &self.catalog.security_schemes;
        let Some(name) = options.scheme_credentials.keys().find(|name| !known.contains_key(*name))
        else {
            return Ok(());
        };
        let step = match known.keys().map(String::as_str).collect::<Vec<_>>().join("`, `").as_str()
        {
            "" => "it has none, so give the credential without a scheme".into(),
            names => format!("it has `{names}`"),
        };
        Err(SetupError::new(format!("the description has no security scheme `{name}`; {step}")))
    }

    fn headers(&self, options: &BackendOptions) -> Result<HeaderMap, SetupError> {
        let placements: Vec<_> =
            self.catalog.security_schemes.values().filter_map(Placement::of_scheme).collect();
        let mut headers = HeaderMap::new();
        for (name, text) in &options.headers {
            let (name, mut value) = header(name, text).map_err(SetupError::new)?;
            let mut secrets = secrets_of_setting(name.as_str(), text, &[]);
            for placement in &placements {
                secrets.extend(placement.is_header(name.as_str()).then(|| text.clone()));
                let cookies = cookies(text).filter(|_| name == COOKIE);
                let named = cookies.filter(|(cookie, _)| *cookie == placement.name);
                secrets.extend(named.map(|(_, value)| value.to_owned()));
            }
            value.set_sensitive(!secrets.is_empty() || is_secret_setting(name.as_str()));
            secrets.iter().for_each(|secret| self.secrets.add(secret));
            headers.try_insert(name, value).map_err(|_| SetupError::new("too many headers"))?;
        }
        Ok(headers)
    }

    fn configure(
        &self,
        label: &str,
        credential: &Credential,
        name: Option<&str>,
        place: &LoginPlace,
    ) -> Result<ConfiguredCredential, SetupError> {
        let scheme = name.and_then(|name| self.catalog.security_schemes.get(name));
        let exchanged = scheme.and_then(|scheme| as_password_flow(credential, scheme));
        let credential = exchanged.as_ref().unwrap_or(credential);
        let placement = scheme.and_then(Placement::of_scheme).unwrap_or_else(Placement::bearer);
        let placement = placement.adjusted(&credential.placement);
        if placement.location == KeyLocation::Header {
            header_name(&placement.name).map_err(SetupError::new)?;
        }
        let fixed = |value: String| {
            self.check_and_register(label, &value).map(|()| ValueSource::Fixed(value))
        };
        let issued = |source| {
            ValueSource::Issued(Arc::new(Issuer::new(label, source, self.secrets.clone())))
        };
        let source = match &credential.kind {
            CredentialKind::Fixed(value) => fixed(value.clone())?,
            CredentialKind::User(user) => fixed(user.join(":"))?,
            CredentialKind::Command(words) => {
                let (program, arguments) = words.split_first().ok_or_else(|| {
                    SetupError::new(format!("{label} has an empty command; name a program"))
                })?;
                let (program, arguments) = (program.clone(), arguments.to_vec());
                issued(TokenSource::Command { program, arguments })
            }
            CredentialKind::OAuth(settings) => {
                issued(OAuthSetup { setup: self, place, label, settings, scheme: name }.source()?)
            }
        };
        Ok(ConfiguredCredential { placement, source })
    }

    fn check_and_register(&self, label: &str, value: &str) -> Result<(), SetupError> {
        if value.is_empty() || value.contains(char::is_control) {
            let message = format!("{label} is empty or holds a control character; copy it again");
            return Err(SetupError::new(message));
        }
        self.secrets.add(value);
        Ok(())
    }
}

fn has_header_for(placement: &Placement, headers: &HeaderMap) -> bool {
    match placement.location {
        KeyLocation::Header => headers.contains_key(placement.name.as_str()),
        KeyLocation::Cookie => has_cookie(headers, &placement.name),
        KeyLocation::Query => false,
    }
}

pub(super) fn has_cookie(headers: &HeaderMap, name: &str) -> bool {
    let header = headers.get(COOKIE).and_then(|header| header.to_str().ok());
    header.is_some_and(|header| cookies(header).any(|(it, _)| it == name))
}
