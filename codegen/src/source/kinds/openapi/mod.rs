//! Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! The versions are read by the same code, which takes each one's spelling wherever it finds it:
//! real descriptions mix them.

mod arguments;
mod body;
mod effect;
mod extension;
mod form;
mod media;
mod parameters;
mod partial;
mod positional;
mod resource_name;
mod responses;
mod routes;
mod security;
mod template;
mod unserved;

use std::collections::{BTreeMap, HashSet};

use mcpgen_catalog::names::{Naming, Unnamed};
use mcpgen_catalog::{Binding, Catalog, HttpBinding, Operation};
use serde_json::Value;

use self::effect::{Posts, Verdict};
use self::extension::{Extension, prefer_chosen};
use self::partial::WholeRows;
use self::routes::Route;
use self::security::Security;
use crate::source::documents::Documents;
use crate::source::error::Problem;
use crate::source::node::Node;
use crate::source::operations::lower_each;
use crate::source::prose::{introduced, one_line, prose, title_and_description};
use crate::source::schema::{Normalizer, Siblings};
use crate::source::servers::Servers;

const VERSION_KEYS: [&str; 3] = ["openapi", "swagger", "swaggerVersion"];

pub(super) fn recognizes(document: &Value) -> bool {
    let is_version = |value: &Value| {
        value.is_number()
            || value.as_str().is_some_and(|v| v.starts_with(|c: char| c.is_ascii_digit()))
    };
    VERSION_KEYS.iter().any(|key| is_version(&document[key]))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let siblings = siblings(root)?;
    let named = documents.component("schemas").or_else(|| root.get("definitions"));
    let (schemas, servers) = (Normalizer::new(documents, siblings, named), Servers::of(documents));
    let security = Security::of(documents, &servers);
    let routes = routes::find(documents)?;
    let (posts, tool) = (Posts::among(&routes), String::new());
    let whole = WholeRows::among(documents, &routes);
    let mut lowering = Lowering { documents, schemas, whole, servers, security, posts, tool };

    let extensions = Extension::of_each(documents, &routes);
    let names = names(documents, &routes, &extensions, naming);
    let named = routes.iter().zip(extensions).zip(names);
    let operations = lower_each(documents, named, |(route, extension), name| {
        let operation = (!extension.is_excluded())
            .then(|| lowering.operation(route, name, extension.effect.is_some()))?;
        Some(extension.applied_to(operation))
    });
    Ok(Catalog {
        base_url: lowering.servers.base_url(),
        security_schemes: lowering.security.schemes,
        security: lowering.security.default,
        tags: tag_descriptions(documents, &operations),
        operations,
        definitions: lowering.schemas.finish(),
        ..introduced(documents)
    })
}

/// Checks the version, and returns the one thing that depends on it.
fn siblings(root: Node<'_>) -> Result<Siblings, Problem> {
    let version = VERSION_KEYS.iter().find_map(|key| root.text(key)).unwrap_or_default();
    let mut numbers = version.split('.');
    match (numbers.next(), numbers.next()) {
        (Some("2"), _) | (Some("3"), None | Some("0")) => Ok(Siblings::Annotate),
        (Some("3"), _) => Ok(Siblings::Apply),
        _ => Err(Problem::Version {
            found: version.into(),
            advice: "convert it to Swagger 2.0 or OpenAPI 3.0 to 3.2",
        }),
    }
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
            format!("`{natural}` {}", crate::warning::SHORTENED)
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
    servers: Servers<'a, 'd>,
    security: Security<'a, 'd>,
    posts: Posts<'d>,
    whole: WholeRows<'d>,
    /// The name of the operation being lowered.
    tool: String,
}

impl<'d> Lowering<'_, 'd> {
    fn operation(&mut self, route: &Route<'d>, name: String, states_effect: bool) -> Operation {
        self.tool.clone_from(&name);
        let mut security = self.security.of_operation(route.operation);
        let declared = self.declared_parameters(route, &mut security);
        let body = self.body(route, &declared);
        let (parameters, input) =
            arguments::assemble(self.parameters(route, &declared), body.as_ref());
        unserved::warn_of_callbacks(self.documents, route);
        let (accept, result) = self.responses(route);
        let (title, description) =
            title_and_description(self.documents, &[route.operation, route.item]);
        let required = security.as_deref().or(self.security.default.as_deref());
        let Verdict { effect, idempotent, reason } =
            effect::judge(self.documents, route, &self.posts, required.unwrap_or_default());
        let likely_read = !states_effect
            && effect::is_likely_read(self.documents, route, required.unwrap_or_default());
        if let Some(reason) = reason.filter(|_| !states_effect) {
            let message = format!(
                "this {} counts as a write, since {reason}; if it only reads, set \
                 `effect = \"read\"` under `[tools.{name}]`",
                route.method
            );
            self.documents.warn(route.operation, message);
        }
        let tags = route.operation.list("tags").filter_map(Node::as_text).map(|tag| one_line(&tag));
        let tags: Vec<String> = tags.filter(|tag| !tag.is_empty()).collect();
        self.documents.spend(tags.iter().map(|tag| tag.len() + size_of::<String>()).sum());
        Operation {
            name,
            title,
            description: description.into(),
            tags,
            effect,
            likely_read,
            idempotent,
            deprecated: route.operation.is("deprecated"),
            binding: Binding::Http(HttpBinding {
                method: route.method.clone(),
                path: route.template.path.clone(),
                base_url: self.servers.base_url_among(route.owners()),
                parameters,
                body: body.map(|body| body.binding),
                accept,
                accepted: route.answers("202"),
                reply_headers: self.reply_headers(route),
                next_link: self.has_next_link(route),
                security: security.filter(|own| Some(own) != self.security.default.as_ref()),
            }),
            input: self.schemas.keep(&input),
            result: result.map(|result| self.schemas.keep(&result)),
        }
    }

    fn schema(&mut self, node: Node<'d>) -> Value {
        self.schemas.lower(node, &self.tool)
    }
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
