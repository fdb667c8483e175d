//! OpenRPC 1.x, which describes the methods of a JSON-RPC server.

mod parameters;

use mcpgen_catalog::{Binding, Catalog, Effect, Operation, RpcBinding, Structure};
use serde_json::{Value, json};
use url::Url;

use super::documents::Documents;
use super::error::{Problem, PullError};
use super::fetch::Question;
use super::functions::{self, left_out};
use super::load::{Loader, Probed};
use super::names::{Naming, Unnamed};
use super::openapi::servers::{Servers, endpoint};
use super::openapi::{component, one_line, prose, title_and_description};
use super::schema::{Normalizer, Siblings};
use super::site::Site;

/// JSON-RPC's own error codes, which tell nothing about a method.
const PROTOCOL_ERRORS: std::ops::RangeInclusive<i64> = -32700..=-32600;

pub(super) fn recognizes(document: &Value) -> bool {
    document["openrpc"].is_string() || document["openrpc"].is_number()
}

pub(super) fn probe(loader: &Loader, url: &Url) -> Result<Probed, PullError> {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "rpc.discover", "params": [] });
    let mut answer = loader.ask(url, "", Question { body: Some(&request), ..Question::GET })?;
    let body = &mut answer.document.value;
    if recognizes(&body["result"]) {
        *body = body["result"].take();
        return Ok(Probed::Found(answer.document.found_at(url)));
    }
    if body["jsonrpc"].is_string() && !matches!(answer.status.as_u16(), 401 | 403 | 429 | 502..) {
        let advice = "this JSON-RPC server gives no document for `rpc.discover`; give its OpenRPC \
                      document with --spec or --url, and the server with --base-url";
        return Ok(Probed::Missed(Problem::Refused(advice).at(answer.document.name)));
    }
    Ok(answer.not_from("a JSON-RPC server"))
}

pub(super) fn lower<'d>(documents: &Documents<'d>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let version = root.text("openrpc").unwrap_or_default();
    if version.split('.').next() != Some("1") {
        return Err(Problem::RpcVersion(version.chars().take(20).collect()));
    }
    let entries = root.list("methods").filter_map(|method| documents.resolve(method));
    let methods = functions::distinct(documents, entries, |method| {
        let name = method.str("name").filter(|name| !name.is_empty());
        name.map(|name| (name, (name, method))).ok_or_else(|| left_out(None, "it has no name"))
    })?;
    let unnamed = methods.iter().map(|(name, _)| Unnamed { id: Some(name), address: name });
    let names = naming.assign(&Vec::from_iter(unnamed));

    // Servers that describe themselves rarely know the address that they are reached at.
    let asked = root.document.remote_url().filter(|_| root.document.is_from_backend);
    let mut lowering = Lowering {
        documents,
        schemas: Normalizer::new(documents, Siblings::Annotate, component(documents, "schemas")),
        servers: asked.is_none().then(|| Servers::of(documents)),
        underscore_separates: (methods.iter())
            .any(|(name, _)| name.contains('_') && name.contains(char::is_uppercase)),
    };
    let live = methods.into_iter().zip(names).take_while(|_| !documents.has_failed());
    let operations = functions::sorted(
        live.map(|((method, site), name)| lowering.operation(method, site, name)),
    );
    documents.enter(None);

    let info = root.get("info").and_then(|info| documents.resolve(info));
    Ok(Catalog {
        title: info.map(|info| one_line(&prose(documents, info, "title"))).unwrap_or_default(),
        description: info.map(|info| prose(documents, info, "description")).unwrap_or_default(),
        base_url: asked.map(endpoint).or_else(|| lowering.servers.as_ref()?.endpoint()),
        operations,
        definitions: lowering.schemas.finish(),
        ..Catalog::default()
    })
}

struct Lowering<'a, 'd> {
    documents: &'a Documents<'d>,
    schemas: Normalizer<'a, 'd>,
    /// Absent where the document's servers do not count.
    servers: Option<Servers>,
    /// As in `eth_getBalance`, and not in `list_pets`.
    underscore_separates: bool,
}

impl<'d> Lowering<'_, 'd> {
    fn operation(&mut self, method: &str, site: Site<'d>, name: String) -> Operation {
        let documents = self.documents;
        documents.enter(Some(&name));
        let (parameters, input) = self.parameters(site, &name);
        let result = site.get("result").and_then(|result| documents.resolve(result)?.get("schema"));
        let result = result.map(|schema| self.schemas.lower(schema, &name));
        let (title, description) = title_and_description(documents, &[site]);
        let own_servers = self.servers.as_ref().zip(site.get("servers"));
        Operation {
            title,
            description: format!("{description}\n\n{}", self.errors(site)).trim().to_owned(),
            tags: self.tags(method, site),
            // The format has no word for it.
            effect: Effect::Write,
            idempotent: false,
            deprecated: site.is("deprecated"),
            binding: Binding::JsonRpc(RpcBinding {
                method: method.to_owned(),
                base_url: own_servers.and_then(|(all, own)| all.endpoint_among(documents, own)),
                structure: match site.str("paramStructure") {
                    Some("by-name") => Structure::ByName,
                    Some("by-position") => Structure::ByPosition,
                    _ => Structure::Either,
                },
                parameters,
                notification: !site.has("result"),
            }),
            input: self.schemas.keep(&input),
            result: result.map(|result| self.schemas.keep(&result)),
            name,
        }
    }

    fn errors(&self, method: Site<'d>) -> String {
        let errors = method.list("errors").filter_map(|error| self.documents.resolve(error));
        let own = errors.filter_map(|error| {
            let code = error.text("code")?;
            let code = code.strip_suffix(".0").unwrap_or(&code);
            if code.parse().is_ok_and(|code| PROTOCOL_ERRORS.contains(&code)) {
                return None;
            }
            Some(format!("{code} ({})", one_line(&prose(self.documents, error, "message"))))
        });
        let own = Vec::from_iter(own).join(", ");
        if own.is_empty() { own } else { format!("Error codes: {own}.") }
    }

    /// A method without tags goes by its namespace.
    fn tags(&self, method: &str, site: Site<'d>) -> Vec<String> {
        let tags = site.list("tags").filter_map(|tag| self.documents.resolve(tag));
        let tags = tags.map(|tag| one_line(&prose(self.documents, tag, "name")));
        let mut tags: Vec<_> = tags.filter(|tag| !tag.is_empty()).collect();
        let separates = |c| matches!(c, '.' | '/' | ':') || (c == '_' && self.underscore_separates);
        let namespace = method.split_once(separates).map(|(namespace, _)| one_line(namespace));
        tags.extend(namespace.filter(|namespace| tags.is_empty() && !namespace.is_empty()));
        tags
    }
}
