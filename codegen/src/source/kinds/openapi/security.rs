//! The ways to present a credential, and which of them each operation wants.

use std::collections::{BTreeMap, HashMap};

use mcpgen_catalog::{Flows, KeyLocation, Location, Requirement, SecurityScheme};

use super::parameters::{DeclaredIn, DeclaredParameter};
use super::routes::is_token;
use crate::source::documents::Documents;
use crate::source::fetch::without_secrets;
use crate::source::node::Node;
use crate::source::servers::Servers;

/// The words that descriptions tell their readers to put before a key.
const PREFIXES: [&str; 7] = ["bearer", "token", "bot", "apikey", "api-key", "key", "ssws"];

pub(super) struct Security<'a, 'd> {
    documents: &'a Documents<'d>,
    pub(super) schemes: BTreeMap<String, SecurityScheme>,
    pub(super) default: Option<Vec<Requirement>>,
    /// The scheme for each place that an API key goes, with header names in lower case.
    keys: HashMap<(Location, String), String>,
}

impl<'a, 'd> Security<'a, 'd> {
    pub(super) fn of(documents: &'a Documents<'d>, servers: &Servers) -> Self {
        let root = documents.root();
        let declared =
            documents.component("securitySchemes").or_else(|| root.get("securityDefinitions"));
        let mut security =
            Self { documents, schemes: BTreeMap::new(), default: None, keys: HashMap::new() };
        for (name, node) in declared.into_iter().flat_map(Node::members) {
            let Some(node) = documents.resolve(node) else { continue };
            let Some(scheme) = scheme(node, servers) else {
                let message =
                    format!("the scheme `{name}` is not supported; set its header in mcpgen.toml");
                documents.warn(node, message);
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
        security.default = security.of_operation(root);
        security
    }

    /// The alternatives that an operation states. If none can be met, it is as if it stated none.
    pub(super) fn of_operation(&self, owner: Node<'_>) -> Option<Vec<Requirement>> {
        let list = owner.get("security").filter(|list| list.value.is_array())?;
        let requirement = |node: Node<'_>| {
            let entry = |(name, scopes): (&str, Node<'_>)| {
                if !self.schemes.contains_key(name) {
                    self.documents
                        .warn(node, format!("there is no usable security scheme `{name}`"));
                    return None;
                }
                let scopes: Vec<String> =
                    scopes.items().filter_map(Node::as_text).map(Into::into).collect();
                self.documents
                    .spend(512 + scopes.iter().map(|scope| scope.len() + 32).sum::<usize>());
                Some((name.to_owned(), scopes))
            };
            self.documents.spend(size_of::<Requirement>());
            node.members().map(entry).collect::<Option<Requirement>>()
        };
        let usable: Vec<Requirement> = list.items().filter_map(requirement).collect();
        (!usable.is_empty() || list.items().next().is_none()).then_some(usable)
    }

    /// Whether a parameter is a credential. If the operation needs it and its own requirements
    /// forget it, they gain it, so that it is still sent.
    pub(super) fn claims(
        &self,
        parameter: &DeclaredParameter<'_>,
        own: &mut Option<Vec<Requirement>>,
    ) -> bool {
        let stated = own.as_ref().or(self.default.as_ref());
        let key = match parameter.place {
            DeclaredIn::At(location) => Some(place(location, &parameter.name)),
            DeclaredIn::Body | DeclaredIn::Form => None,
        };
        let is_secured = stated.is_some_and(|all| all.iter().any(|one| !one.is_empty()));
        let Some(scheme) = key.as_ref().and_then(|key| self.keys.get(key)) else {
            let is_credential = key == Some(place(Location::Header, "authorization"))
                || (is_secured && repeats_the_token(parameter));
            if is_credential && !is_secured {
                let message = "`Authorization` is not an argument; it is sent from MCPGEN_TOKEN";
                self.documents.warn(parameter.node, message);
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
            self.documents.warn(parameter.node, message);
        }
        if !is_listed && parameter.node.is("required") {
            let mut all =
                stated.filter(|all| !all.is_empty()).cloned().unwrap_or(vec![Requirement::new()]);
            self.documents.spend(all.iter().map(|one| 512 * (one.len() + 1)).sum());
            all.iter_mut().for_each(|one| drop(one.insert(scheme.clone(), Vec::new())));
            *own = Some(all);
        }
        true
    }
}

fn place(location: Location, name: &str) -> (Location, String) {
    (location, if location == Location::Header { name.to_ascii_lowercase() } else { name.into() })
}

/// Slack, for one, lists a `token` parameter although the operation's scheme already carries it.
fn repeats_the_token(parameter: &DeclaredParameter<'_>) -> bool {
    let description = parameter.node.str("description").unwrap_or_default();
    matches!(&*parameter.name, "token" | "access_token")
        && description
            .get(..20)
            .is_some_and(|start| start.eq_ignore_ascii_case("authentication token"))
}

fn scheme(node: Node<'_>, servers: &Servers) -> Option<SecurityScheme> {
    let word = |key| node.str(key).map(str::to_ascii_lowercase);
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
            prefix: Some(node.str("scheme").filter(|word| is_token(word))?.to_owned()),
        },
        ("apikey", _) => api_key(node)?,
        ("oauth2" | "openidconnect", _) => {
            let url = token_url(node).and_then(|url| servers.absolute(url));
            let flows = Some(Box::new(flows(node, servers)));
            SecurityScheme::OAuth2 { token_url: url.as_ref().map(without_secrets), flows }
        }
        ("mutualtls", _) => SecurityScheme::MutualTls,
        _ => return None,
    })
}

fn api_key(node: Node<'_>) -> Option<SecurityScheme> {
    let name = node.str("name").map(str::trim).filter(|name| !name.is_empty())?;
    let location = match node.str("in")?.to_ascii_lowercase().as_str() {
        "header" if is_token(name) => KeyLocation::Header,
        "query" => KeyLocation::Query,
        "cookie" => KeyLocation::Cookie,
        _ => return None,
    };
    let takes_prefix =
        location == KeyLocation::Header && name.eq_ignore_ascii_case("authorization");
    let prefix = node.str("description").filter(|_| takes_prefix).and_then(stated_prefix);
    Some(SecurityScheme::ApiKey { name: name.into(), location, prefix: prefix.map(Into::into) })
}

fn token_url(node: Node<'_>) -> Option<&str> {
    let flow = |name| node.get("flows")?.get(name);
    let flows = ["clientCredentials", "authorizationCode", "password", "deviceAuthorization"];
    let mut owners = flows.into_iter().filter_map(flow).chain([node]);
    owners.find_map(|owner| owner.str("tokenUrl").filter(|url| !url.is_empty()))
}

fn flows(node: Node<'_>, servers: &Servers) -> Flows {
    // Swagger has one flow, whose addresses stand in the scheme itself.
    let flow = |name: &str, in_swagger: &str| {
        let own = node.get("flows").and_then(|flows| flows.get(name));
        own.or((node.str("flow") == Some(in_swagger)).then_some(node))
    };
    let url = |owner: Option<Node<'_>>, key: &str| servers.absolute_or_path(owner?.str(key)?);
    let code = flow("authorizationCode", "accessCode");
    let device = flow("deviceAuthorization", "device");
    Flows {
        password_token_url: url(flow("password", "password"), "tokenUrl"),
        authorization_url: url(code, "authorizationUrl"),
        device_authorization_url: url(device, "deviceAuthorizationUrl"),
        login_token_url: url(code.or(device), "tokenUrl"),
        discovery_url: url(Some(node), "openIdConnectUrl").or(url(Some(node), "oauth2MetadataUrl")),
    }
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
