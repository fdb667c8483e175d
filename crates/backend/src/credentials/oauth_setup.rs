//! An OAuth credential, as the settings and the description together describe it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mcpgen_catalog::{Catalog, Flows, SecurityScheme};
use mcpgen_core::SetupError;
use mcpgen_net::{PlacementSettings, origin, web_url};
use serde_json::json;
use url::Url;

use super::configured::{Scheme, Setup};
use super::issuer::TokenSource;
use super::oauth::{OAuthSource, Successors};
use crate::oauth::saved::{Slot, hash};
use crate::oauth::{Addresses, Connection, Login, Wanted};
use crate::options::{BackendOptions, Credential, CredentialKind, LoginPlace, OAuth, OAuthExtras};

/// One credential's settings, and the scheme that it is for.
pub(super) struct OAuthSetup<'a> {
    pub setup: &'a Setup<'a>,
    pub place: &'a LoginPlace,
    pub label: &'a str,
    pub settings: &'a OAuth,
    pub scheme: Option<&'a str>,
}

impl OAuthSetup<'_> {
    pub(super) fn source(&self) -> Result<TokenSource, SetupError> {
        let Self { setup, label, settings, .. } = *self;
        let OAuth { client_id, refresh_token, extras, .. } = settings;
        settings.secrets().for_each(|secret| setup.secrets.add(secret));
        if extras.resource.as_deref().is_some_and(|it| !Wanted::is_resource(it)) {
            let advice = "needs a `resource` that is a full address, without a `#`";
            return Err(SetupError::new(format!("{label} {advice}")));
        }
        let connection = Connection::sharing(setup.clients.clone(), setup.secrets.clone());
        let addresses = self.addresses()?;
        if extras.is_login {
            return Ok(TokenSource::Login(Arc::new(self.login(addresses, connection)?)));
        }
        let provider = addresses.issuer.as_ref().or(addresses.token_url.as_ref());
        let provider = provider.ok_or_else(|| {
            let advice = "needs a `token_url` or an `issuer` that is an http or https address";
            SetupError::new(format!("{label} {advice}"))
        })?;
        let successors = refresh_token.as_ref().map(|first| {
            let token_url = addresses.token_url.as_ref().unwrap_or(provider);
            let key = json!(["refresh", token_url.as_str(), client_id, first]);
            let backend = setup.base_url.map(origin);
            let purpose = json!([backend, settings.scopes, settings.audience, extras.resource]);
            Successors { slot: self.slot(&key), purpose: hash(&purpose) }
        });
        let settings = settings.clone();
        let source = OAuthSource {
            settings,
            addresses,
            connection,
            client: None,
            successors,
            wrong_password: None,
        };
        Ok(TokenSource::OAuth(Box::new(source)))
    }

    fn addresses(&self) -> Result<Addresses, SetupError> {
        let OAuth { token_url, extras, .. } = self.settings;
        let stated = |key: &str, text: &Option<String>, base| {
            let Some(text) = text else { return Ok(None) };
            web_url(text, base).map(Some).ok_or_else(|| {
                let label = self.label;
                SetupError::new(format!("`{key}` of {label} must be an http or https address"))
            })
        };
        let base = self.setup.base_url;
        let mut addresses = Addresses {
            issuer: stated("issuer", &extras.issuer, None)?,
            token_url: stated("token_url", token_url, base)?,
            authorization_url: stated("authorization_url", &extras.authorization_url, base)?,
            device_url: stated("device_authorization_url", &extras.device_url, base)?,
            revocation_url: stated("revocation_url", &extras.revocation_url, base)?,
        };
        if addresses.issuer.is_none()
            && let Some(described) =
                self.described().find(|it| it.token_url.is_some()).or_else(|| {
                    self.described().find(|it| it.issuer.is_some() && addresses.token_url.is_none())
                })
        {
            addresses.issuer = described.issuer;
            addresses.token_url = addresses.token_url.or(described.token_url);
            addresses.authorization_url =
                addresses.authorization_url.or(described.authorization_url);
            addresses.device_url = addresses.device_url.or(described.device_url);
        }
        Ok(addresses)
    }

    /// What each scheme that may be meant says for this credential's grant.
    fn described(&self) -> impl Iterator<Item = Addresses> {
        let OAuthExtras { is_login, user, .. } = &self.settings.extras;
        // A path in a description starts from the API's own, as if that ended in a slash.
        let folder = self.setup.base_url.cloned().map(|mut url| {
            url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
            url
        });
        self.schemes().map(move |(_, usual, flows)| {
            let url = |text: &Option<String>| web_url(text.as_ref()?, folder.as_ref());
            let of = |pick: fn(&Flows) -> &Option<String>| url(pick(flows?));
            Addresses {
                issuer: of(|it| &it.discovery_url),
                token_url: match (is_login, user) {
                    (true, _) if flows.is_some() => of(|it| &it.login_token_url),
                    (false, Some(_)) => of(|it| &it.password_token_url).or(url(usual)),
                    _ => url(usual),
                },
                authorization_url: of(|it| &it.authorization_url),
                device_url: of(|it| &it.device_authorization_url),
                revocation_url: None,
            }
        })
    }

    fn schemes(&self) -> impl Iterator<Item = (&String, &Option<String>, Option<&Flows>)> {
        let all = self.setup.catalog.security_schemes.iter();
        all.filter(|(name, _)| self.scheme.is_none_or(|own| own == *name)).filter_map(
            |(name, scheme)| match scheme {
                SecurityScheme::OAuth2 { token_url, flows } => {
                    Some((name, token_url, flows.as_deref()))
                }
                _ => None,
            },
        )
    }

    fn login(&self, addresses: Addresses, connection: Connection) -> Result<Login, SetupError> {
        let Self { setup, place, label, settings, .. } = *self;
        let OAuth { client_id, token_url, scopes, audience, extras, .. } = settings;
        let own_servers = setup.catalog.operations.iter().filter(|_| !setup.base_url_is_forced);
        let own_servers =
            own_servers.filter_map(|it| web_url(it.binding.base_url()?, setup.base_url));
        let servers: Vec<Url> = setup.base_url.cloned().into_iter().chain(own_servers).collect();
        let address = place.mcp_server.as_ref().or(servers.first()).cloned().ok_or_else(|| {
            SetupError::new(format!("{label} is a login, and needs the backend's `base_url`"))
        })?;
        // A pull must find the login before it has a description, so the key has nothing of one.
        // One host may have several MCP servers, each of which is a resource of its own.
        let path = place.mcp_server.as_ref().map(|url| url.path().trim_end_matches('/'));
        let key = json!([
            ["login", origin(&address), path, self.scheme],
            [extras.issuer, token_url, client_id],
            [scopes, audience, extras.resource],
        ]);
        Ok(Login {
            origins: servers.iter().chain([&address]).map(origin).collect(),
            address,
            is_mcp: place.mcp_server.is_some(),
            addresses,
            client_id: Some(client_id.clone()).filter(|id| !id.is_empty()),
            client_secret: settings.client_secret.clone(),
            scopes: scopes.clone(),
            described_scopes: self.described_scopes(),
            wanted: Wanted {
                scopes: Vec::new(),
                audience: audience.clone(),
                resource: extras.resource.clone(),
            },
            redirect_url: extras.redirect_url.clone(),
            connection,
            command: place.command.clone(),
            slot: self.slot(&key),
        })
    }

    fn described_scopes(&self) -> Vec<String> {
        let catalog = self.setup.catalog;
        let names: BTreeSet<_> = self.schemes().map(|(name, ..)| name).collect();
        let of_operations = catalog.operations.iter().filter_map(|operation| {
            operation.binding.http()?.security.as_ref().or(catalog.security.as_ref())
        });
        // Alternatives are often the same call under ever wider scopes, of which one is enough.
        let first = of_operations.filter_map(|alternatives| {
            alternatives.iter().flatten().find(|(name, _)| names.contains(name))
        });
        let scopes: BTreeSet<_> = first.flat_map(|(_, scopes)| scopes).collect();
        scopes.into_iter().cloned().collect()
    }

    fn slot(&self, key: &serde_json::Value) -> Slot {
        Slot::new(self.place.folder.as_deref(), key, self.place.warn)
    }
}

/// A user and a password as the OAuth credential that they are, if the scheme has that flow.
pub(super) fn as_password_flow(given: &Credential, scheme: &SecurityScheme) -> Option<Credential> {
    let (CredentialKind::User(user), SecurityScheme::OAuth2 { flows: Some(flows), .. }) =
        (&given.kind, scheme)
    else {
        return None;
    };
    flows.password_token_url.as_ref().filter(|_| !given.insists_on_basic())?;
    let extras = OAuthExtras { user: Some(user.clone()), is_implied: true, ..Default::default() };
    let placement = PlacementSettings { is_basic: false, ..given.placement.clone() };
    Some(Credential { placement, ..Credential::oauth(extras.added_to(OAuth::new(""))) })
}

pub(super) fn basic_notices(
    schemes: &BTreeMap<String, Scheme>,
    catalog: &Catalog,
    options: &BackendOptions,
) -> Vec<String> {
    let notice = |(name, scheme): (&String, &Scheme)| {
        options.scheme_credentials.get(name).filter(|given| !given.insists_on_basic())?;
        scheme.credential.as_ref().filter(|it| it.placement.is_basic)?;
        let why = match catalog.security_schemes.get(name)? {
            SecurityScheme::OAuth2 { flows: Some(_), .. } => "the description has no password flow",
            SecurityScheme::OAuth2 { .. } => "the lock lists no flows until the next pull",
            _ => return None,
        };
        Some(format!(
            "`{name}` is OAuth, and its password is sent as Basic, since {why}. To exchange it \
             for a token, add a `token_url`; to keep Basic, add `prefix = 'Basic'`."
        ))
    };
    schemes.iter().filter_map(notice).collect()
}
