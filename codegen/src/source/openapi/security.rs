//! The ways to present a credential, and which of them each operation wants.

use std::collections::{BTreeMap, HashMap};

use mcpgen_catalog::{KeyLocation, Location, Requirement, SecurityScheme};

use super::component;
use super::parameters::{Declared, Place};
use super::routes::is_token;
use super::servers::Servers;
use crate::source::documents::Documents;
use crate::source::fetch::without_secrets;
use crate::source::site::Site;

/// The words that descriptions tell their readers to put before a key.
const PREFIXES: [&str; 7] = ["bearer", "token", "bot", "apikey", "api-key", "key", "ssws"];

#[derive(Default)]
pub(super) struct Security {
    pub(super) schemes: BTreeMap<String, SecurityScheme>,
    pub(super) default: Option<Vec<Requirement>>,
    /// The scheme for each place that an API key goes, with header names in lower case.
    keys: HashMap<(Location, String), String>,
}

impl Security {
    pub(super) fn of(documents: &Documents<'_>, servers: &Servers) -> Self {
        let root = documents.root();
        let declared =
            component(documents, "securitySchemes").or_else(|| root.get("securityDefinitions"));
        let mut security = Self::default();
        for (name, site) in declared.into_iter().flat_map(Site::members) {
            let Some(site) = documents.resolve(site) else { continue };
            let Some(scheme) = scheme(site, servers) else {
                let message =
                    format!("the scheme `{name}` is not supported; set its header in mcpgen.toml");
                documents.warn(site, message);
                continue;
            };
            if let SecurityScheme::ApiKey { name: key, location, .. } = &scheme {
                documents.spend(key.len());
                let location = match location {
                    KeyLocation::Header => Location::Header,
                    KeyLocation::Query => Location::Query,
                    KeyLocation::Cookie => Location::Cookie,
                };
                security.keys.entry(place(location, key)).or_insert_with(|| name.to_owned());
            }
            security.schemes.insert(name.to_owned(), scheme);
        }
        security.default = security.of_operation(documents, root);
        security
    }

    /// The alternatives that an operation states. If none can be met, it is as if it stated none.
    pub(super) fn of_operation(
        &self,
        documents: &Documents<'_>,
        owner: Site<'_>,
    ) -> Option<Vec<Requirement>> {
        let list = owner.get("security").filter(|list| list.value.is_array())?;
        let requirement = |site: Site<'_>| {
            let entry = |(name, scopes): (&str, Site<'_>)| {
                if !self.schemes.contains_key(name) {
                    documents.warn(site, format!("there is no usable security scheme `{name}`"));
                    return None;
                }
                let scopes: Vec<String> =
                    scopes.items().filter_map(Site::as_text).map(Into::into).collect();
                documents.spend(512 + scopes.iter().map(|scope| scope.len() + 32).sum::<usize>());
                Some((name.to_owned(), scopes))
            };
            documents.spend(size_of::<Requirement>());
            site.members().map(entry).collect::<Option<Requirement>>()
        };
        let usable: Vec<Requirement> = list.items().filter_map(requirement).collect();
        (!usable.is_empty() || list.items().next().is_none()).then_some(usable)
    }

    /// Whether a parameter is a credential. If the operation needs it and its own requirements
    /// forget it, they gain it, so that it is still sent.
    pub(super) fn claims(
        &self,
        documents: &Documents<'_>,
        parameter: &Declared<'_>,
        own: &mut Option<Vec<Requirement>>,
    ) -> bool {
        let stated = own.as_ref().or(self.default.as_ref());
        let key = match parameter.place {
            Place::At(location) => Some(place(location, &parameter.name)),
            Place::Body | Place::Form => None,
        };
        let is_secured = stated.is_some_and(|all| all.iter().any(|one| !one.is_empty()));
        let Some(scheme) = key.as_ref().and_then(|key| self.keys.get(key)) else {
            let is_credential = key == Some(place(Location::Header, "authorization"))
                || (is_secured && repeats_the_token(parameter));
            if is_credential && !is_secured {
                let message = "`Authorization` is not an argument; it is sent from MCPGEN_TOKEN";
                documents.warn(parameter.site, message);
                *own = own.take().filter(|own| !own.is_empty());
            }
            return is_credential;
        };
        let is_listed = stated.is_some_and(|all| all.iter().any(|one| one.contains_key(scheme)));
        if !is_listed && is_secured {
            let message = format!(
                "`{}` is taken for the credential `{scheme}`, and is not an argument; \
                 if it is one, remove that scheme with an overlay",
                parameter.name
            );
            documents.warn(parameter.site, message);
        }
        if !is_listed && parameter.site.is("required") {
            let mut all =
                stated.filter(|all| !all.is_empty()).cloned().unwrap_or(vec![Requirement::new()]);
            documents.spend(all.iter().map(|one| 512 * (one.len() + 1)).sum());
            all.iter_mut().for_each(|one| drop(one.insert(scheme.clone(), Vec::new())));
            *own = Some(all);
        }
        true
    }
}

fn place(location: Location, name: &str) -> (Location, String) {
    (location, if location == Location::Header { name.to_ascii_lowercase() } else { name.into() })
}

/// An older way to pass the token that the operation's scheme already carries, as Slack lists.
fn repeats_the_token(parameter: &Declared<'_>) -> bool {
    let description = parameter.site.str("description").unwrap_or_default();
    matches!(&*parameter.name, "token" | "access_token")
        && description
            .get(..20)
            .is_some_and(|start| start.eq_ignore_ascii_case("authentication token"))
}

fn scheme(site: Site<'_>, servers: &Servers) -> Option<SecurityScheme> {
    let word = |key| site.str(key).map(str::to_ascii_lowercase);
    Some(match (word("type")?.as_str(), word("scheme").as_deref()) {
        ("basic", _) | ("http", Some("basic")) => SecurityScheme::Basic,
        ("bearer", _) | ("http", Some("bearer" | "jwt") | None) => SecurityScheme::Bearer,
        // These answer a challenge or sign the request, which no fixed header can do.
        ("http", Some("digest" | "negotiate" | "ntlm" | "oauth" | "hoba" | "mutual")) => {
            return None;
        }
        ("http", Some(_)) => SecurityScheme::ApiKey {
            name: "Authorization".into(),
            location: KeyLocation::Header,
            prefix: Some(site.str("scheme").filter(|word| is_token(word))?.to_owned()),
        },
        ("apikey", _) => api_key(site)?,
        ("oauth2", _) => {
            let url = token_url(site).and_then(|url| servers.absolute(url));
            SecurityScheme::OAuth2 { token_url: url.as_ref().map(without_secrets) }
        }
        ("openidconnect", _) => SecurityScheme::OAuth2 { token_url: None },
        ("mutualtls", _) => SecurityScheme::MutualTls,
        _ => return None,
    })
}

fn api_key(site: Site<'_>) -> Option<SecurityScheme> {
    let name = site.str("name").map(str::trim).filter(|name| !name.is_empty())?;
    let location = match site.str("in")?.to_ascii_lowercase().as_str() {
        "header" if is_token(name) => KeyLocation::Header,
        "query" => KeyLocation::Query,
        "cookie" => KeyLocation::Cookie,
        _ => return None,
    };
    let takes_prefix =
        location == KeyLocation::Header && name.eq_ignore_ascii_case("authorization");
    let prefix = site.str("description").filter(|_| takes_prefix).and_then(stated_prefix);
    Some(SecurityScheme::ApiKey {
        name: name.to_owned(),
        location,
        prefix: prefix.map(str::to_owned),
    })
}

fn token_url(site: Site<'_>) -> Option<&str> {
    let flow = |name| site.get("flows")?.get(name);
    let flows = ["clientCredentials", "authorizationCode", "password", "deviceAuthorization"];
    let mut owners = flows.into_iter().filter_map(flow).chain([site]);
    owners.find_map(|owner| owner.str("tokenUrl").filter(|url| !url.is_empty()))
}

/// The word that prose puts before the key: `prepended with "token"`, or `Bearer <key>`.
fn stated_prefix(prose: &str) -> Option<&str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let prose = prose.get(..2000).unwrap_or(prose);
    let lower = prose.to_ascii_lowercase();
    let speaks_of_prefix =
        ["prefix", "prepend", "preceded", "followed by"].iter().any(|word| lower.contains(word));
    let words: Vec<&str> = prose.split_whitespace().collect();
    (0..words.len()).find_map(|index| {
        let word = words[index].trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_known = PREFIXES.iter().any(|known| known.eq_ignore_ascii_case(word));
        let is_quoted = words[index].starts_with(QUOTES);
        let follows_header =
            index > 0 && words[index - 1].to_ascii_lowercase().ends_with("authorization:");
        let precedes_blank = words[index].ends_with(word)
            && words.get(index + 1).is_some_and(|next| next.starts_with(['<', '{', '[', '$']));
        let is_marked = is_quoted || follows_header || word.eq_ignore_ascii_case("bearer");
        let is_stated = follows_header || (is_marked && (speaks_of_prefix || precedes_blank));
        (is_known && is_stated).then_some(word)
    })
}
