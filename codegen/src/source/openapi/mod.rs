//! Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! The versions are read by the same code, which takes each one's spelling wherever it finds it:
//! real descriptions mix them.

pub(super) mod arguments;
mod body;
mod extension;
mod form;
mod media;
mod parameters;
mod responses;
mod routes;
mod security;
pub(super) mod servers;
mod template;

use std::collections::{BTreeMap, HashSet};

use mcpgen_catalog::{Binding, Catalog, Effect, HttpBinding, Operation};
use serde_json::Value;

use self::extension::{Extension, prefer_chosen};
use self::routes::Route;
use self::security::Security;
use self::servers::Servers;
use super::documents::Documents;
use super::error::Problem;
use super::names::{Naming, Unnamed};
use super::schema::{Normalizer, Siblings};
use super::site::Site;

/// A longer summary is prose, and goes to the description.
const MAX_TITLE_CHARS: usize = 160;

pub(super) fn recognizes(document: &Value) -> bool {
    let is_version = |value: &Value| {
        value.is_number()
            || value.as_str().is_some_and(|v| v.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["openapi", "swagger", "swaggerVersion"].iter().any(|key| is_version(&document[key]))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let siblings = siblings(root)?;
    let named = component(documents, "schemas").or_else(|| root.get("definitions"));
    let mut lowering = Lowering {
        documents,
        schemas: Normalizer::new(documents, siblings, named),
        servers: Servers::of(documents),
        security: Security::default(),
        tool: String::new(),
    };
    lowering.security = Security::of(documents, &lowering.servers);

    let routes = routes::find(documents)?;
    let extensions = Extension::of_each(documents, &routes);
    let names = names(documents, &routes, &extensions, naming);
    let mut operations: Vec<_> = (routes.iter().zip(names).zip(extensions))
        .take_while(|_| !documents.has_failed())
        .filter(|(_, extension)| !extension.is_excluded())
        .map(|((route, name), extension)| extension.applied_to(lowering.operation(route, name)))
        .collect();
    operations.sort_by(|a, b| a.name.cmp(&b.name));
    documents.enter(None);

    let info = root.get("info").and_then(|info| documents.resolve(info));
    Ok(Catalog {
        title: info.map(|info| one_line(&prose(documents, info, "title"))).unwrap_or_default(),
        description: info.map(|info| prose(documents, info, "description")).unwrap_or_default(),
        base_url: lowering.servers.base_url(),
        security_schemes: lowering.security.schemes,
        security: lowering.security.default,
        tags: tag_descriptions(documents, &operations),
        operations,
        excluded: BTreeMap::new(),
        definitions: lowering.schemas.finish(),
    })
}

/// Checks the version, and returns the one thing that depends on it.
fn siblings(root: Site<'_>) -> Result<Siblings, Problem> {
    let stated = ["openapi", "swagger", "swaggerVersion"].iter().find_map(|key| root.text(key));
    let version = stated.unwrap_or_default();
    let mut numbers = version.split('.');
    match (numbers.next(), numbers.next()) {
        (Some("2"), _) | (Some("3"), None | Some("0")) => Ok(Siblings::Annotate),
        (Some("3"), _) => Ok(Siblings::Apply),
        _ => Err(Problem::Version(version.chars().take(20).collect())),
    }
}

pub(super) fn component<'d>(documents: &Documents<'d>, kind: &str) -> Option<Site<'d>> {
    documents.resolve(documents.resolve(documents.root().get("components")?)?.get(kind)?)
}

fn names(
    documents: &Documents<'_>,
    routes: &[Route<'_>],
    extensions: &[Extension],
    naming: &Naming,
) -> Vec<String> {
    let addresses: Vec<String> = routes.iter().map(Route::address).collect();
    let ids = routes.iter().zip(extensions).map(|(route, extension)| {
        extension.name.as_deref().map(Into::into).or_else(|| route.operation.text("operationId"))
    });
    let ids: Vec<_> = ids.collect();
    let unnamed =
        ids.iter().zip(&addresses).map(|(id, address)| Unnamed { id: id.as_deref(), address });
    let unnamed: Vec<Unnamed> = unnamed.collect();
    let mut names = naming.assign(&unnamed);
    prefer_chosen(&mut names, extensions, naming.max_length());
    let taken: HashSet<&String> = names.iter().collect();
    let named = routes.iter().zip(&unnamed).zip(&names).zip(extensions);
    for (((route, unnamed), name), _) in named.filter(|(_, extension)| !extension.is_excluded()) {
        let natural = unnamed.natural_name();
        let message = if natural != *name && taken.contains(&natural) {
            format!("another operation is called `{natural}`, so this one has another name")
        } else if natural.len() > naming.max_length() {
            format!("`{natural}` is too long for a tool's name, and is shortened")
        } else if unnamed.id.is_none() {
            "it has no `operationId`, and is named after its route".to_owned()
        } else {
            continue;
        };
        documents.enter(Some(name));
        documents.warn(route.operation, message);
    }
    names
}

/// What the operations of one description share while they are lowered.
struct Lowering<'a, 'd> {
    documents: &'a Documents<'d>,
    schemas: Normalizer<'a, 'd>,
    servers: Servers,
    security: Security,
    /// The name of the operation being lowered.
    tool: String,
}

impl<'d> Lowering<'_, 'd> {
    fn operation(&mut self, route: &Route<'d>, name: String) -> Operation {
        self.documents.enter(Some(&name));
        self.tool.clone_from(&name);
        let mut security = self.security.of_operation(self.documents, route.operation);
        let declared = self.declared_parameters(route, &mut security);
        let body = self.body(route, &declared);
        let (parameters, input) =
            arguments::assemble(self.parameters(route, &declared), body.as_ref());
        let (accept, result) = self.responses(route);
        let (title, description) =
            title_and_description(self.documents, &[route.operation, route.item]);
        let (effect, idempotent) = effect(&route.method);
        let tags = route.operation.list("tags").filter_map(Site::as_text).map(|tag| one_line(&tag));
        let tags: Vec<String> = tags.filter(|tag| !tag.is_empty()).collect();
        self.documents.spend(tags.iter().map(|tag| tag.len() + size_of::<String>()).sum());
        Operation {
            name,
            title,
            description,
            tags,
            effect,
            idempotent,
            deprecated: route.operation.is("deprecated"),
            binding: Binding::Http(HttpBinding {
                method: route.method.clone(),
                path: route.template.path.clone(),
                base_url: self.servers.of_route(self.documents, route),
                parameters,
                body: body.map(|body| body.binding),
                accept,
                accepted: route.operation.get("responses").is_some_and(|all| all.has("202")),
                security: security.filter(|own| Some(own) != self.security.default.as_ref()),
            }),
            input: self.schemas.keep(&input),
            result: result.map(|result| self.schemas.keep(&result)),
        }
    }

    fn schema(&mut self, site: Site<'d>) -> Value {
        self.schemas.lower(site, &self.tool)
    }
}

/// What HTTP says of a method: its effect, and whether it is idempotent.
fn effect(method: &str) -> (Effect, bool) {
    match method {
        "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => (Effect::Read, true),
        "PUT" => (Effect::Write, true),
        "DELETE" => (Effect::Destructive, true),
        _ => (Effect::Write, false),
    }
}

/// From the first of the sites that has either.
pub(super) fn title_and_description<'d>(
    documents: &Documents<'d>,
    sites: &[Site<'d>],
) -> (String, String) {
    let stated = |site| (prose(documents, site, "summary"), prose(documents, site, "description"));
    let has_either =
        |(summary, description): &(String, String)| !summary.is_empty() || !description.is_empty();
    let (summary, description) =
        sites.iter().copied().map(stated).find(has_either).unwrap_or_default();
    if summary.chars().nth(MAX_TITLE_CHARS).is_some() {
        let rest = if description == summary { "" } else { &description };
        return (String::new(), format!("{summary}\n\n{rest}").trim_end().to_owned());
    }
    (one_line(&summary), if description == summary { String::new() } else { description })
}

fn tag_descriptions(
    documents: &Documents<'_>,
    operations: &[Operation],
) -> BTreeMap<String, String> {
    let used: HashSet<&String> = operations.iter().flat_map(|operation| &operation.tags).collect();
    let described = documents.root().list("tags").filter_map(|tag| {
        let name = Some(one_line(&tag.text("name")?)).filter(|name| used.contains(name))?;
        Some((name, prose(documents, tag, "description")))
    });
    described.filter(|(_, description)| !description.is_empty()).collect()
}

/// A text, which descriptions in many files may keep behind a reference.
pub(super) fn prose<'d>(documents: &Documents<'d>, owner: Site<'d>, key: &str) -> String {
    let text =
        owner.get(key).and_then(|site| documents.resolve(site)?.as_text()).unwrap_or_default();
    documents.spend(text.len());
    text.trim().replace("\r\n", "\n")
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
