//! OpenRPC 1.x, which describes the methods of a JSON-RPC server.

mod parameters;

use mcpgen_catalog::names::Naming;
use mcpgen_catalog::{Binding, Catalog, Effect, Operation, RpcBinding, Structure};
use serde_json::{Value, json};
use url::Url;

use crate::source::documents::Documents;
use crate::source::error::{Problem, PullError};
use crate::source::fetch::FetchRequest;
use crate::source::load::Loader;
use crate::source::node::{Document, Node};
use crate::source::operations;
use crate::source::prose::{introduced, one_line, prose, title_and_description};
use crate::source::schema::{Normalizer, Siblings};
use crate::source::servers::{Servers, endpoint};

/// JSON-RPC's own error codes, which tell nothing about a method.
const PROTOCOL_ERRORS: std::ops::RangeInclusive<i64> = -32700..=-32600;

pub(super) fn recognizes(document: &Value) -> bool {
    document["openrpc"].is_string() || document["openrpc"].is_number()
}

pub(super) fn probe(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "rpc.discover", "params": [] });
    let mut answer =
        loader.ask(url, "", FetchRequest { body: Some(&request), ..FetchRequest::GET })?;
    let body = &mut answer.document.value;
    if recognizes(&body["result"]) {
        *body = body["result"].take();
        return Ok(answer.document.found_at(url));
    }
    if body["jsonrpc"].is_string() && !matches!(answer.status.as_u16(), 401 | 403 | 429 | 502..) {
        let advice = "this JSON-RPC server gives no document for `rpc.discover`; give its OpenRPC \
                      document with --spec or --url, and the server with --base-url";
        return Err(Problem::Undescribed(advice).at(answer.document.name));
    }
    Err(answer.not_from("a JSON-RPC server"))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let version = root.text("openrpc").unwrap_or_default();
    if version.split('.').next() != Some("1") {
        return Err(Problem::Version {
            found: version.into(),
            advice: "give an OpenRPC document of version 1",
        });
    }
    let entries = root.list("methods").filter_map(|method| documents.resolve(method));
    let methods = operations::by_name(documents, entries, naming)?;

    // Servers that describe themselves rarely know the address that they are reached at.
    let asked = root.document.backend.as_ref();
    let mut lowering = Lowering {
        documents,
        schemas: Normalizer::new(documents, Siblings::Annotate, documents.component("schemas")),
        servers: asked.is_none().then(|| Servers::of(documents)),
        underscore_separates: (methods.iter().filter_map(|(method, _)| method.str("name")))
            .any(|name| name.contains('_') && name.contains(char::is_uppercase)),
    };
    let operations = operations::lower_each(documents, methods, |node, name| {
        Some(lowering.operation(node, name))
    });
    Ok(Catalog {
        base_url: asked.map(endpoint).or_else(|| lowering.servers.as_ref()?.endpoint()),
        operations,
        definitions: lowering.schemas.finish(),
        ..introduced(documents)
    })
}

struct Lowering<'a, 'd> {
    documents: &'a Documents<'d>,
    schemas: Normalizer<'a, 'd>,
    /// Absent if the backend itself gave the document, since calls then go where it was asked.
    servers: Option<Servers<'a, 'd>>,
    /// Whether `_` ends a namespace, as in `eth_getBalance`, or only a word, as in `list_pets`.
    underscore_separates: bool,
}

impl<'d> Lowering<'_, 'd> {
    fn operation(&mut self, node: Node<'d>, name: String) -> Operation {
        let documents = self.documents;
        let method = node.str("name").unwrap_or_default();
        let (parameters, input) = self.parameters(node, &name);
        let result = node.get("result").and_then(|result| documents.resolve(result)?.get("schema"));
        let result = result.map(|schema| self.schemas.lower(schema, &name));
        let (title, description) = title_and_description(documents, &[node]);
        let own_servers = self.servers.as_ref().zip(node.get("servers"));
        Operation {
            title,
            description: format!("{description}\n\n{}", self.errors(node)).trim().to_owned().into(),
            tags: self.tags(method, node),
            // OpenRPC cannot say that a method only reads.
            effect: Effect::Write,
            idempotent: false,
            likely_read: false,
            deprecated: node.is("deprecated"),
            binding: Binding::JsonRpc(RpcBinding {
                method: method.to_owned(),
                base_url: own_servers.and_then(|(all, own)| all.endpoint_among(own)),
                structure: match node.str("paramStructure") {
                    Some("by-name") => Structure::ByName,
                    Some("by-position") => Structure::ByPosition,
                    _ => Structure::Either,
                },
                parameters,
                notification: !node.has("result"),
            }),
            input: self.schemas.keep(&input),
            result: result.map(|result| self.schemas.keep(&result)),
            name,
        }
    }

    fn errors(&self, method: Node<'d>) -> String {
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
    fn tags(&self, method: &str, node: Node<'d>) -> Vec<String> {
        let tags = node.list("tags").filter_map(|tag| self.documents.resolve(tag));
        let tags = tags.map(|tag| one_line(&prose(self.documents, tag, "name")));
        let mut tags: Vec<_> = tags.filter(|tag| !tag.is_empty()).collect();
        let separates = |c| matches!(c, '.' | '/' | ':') || (c == '_' && self.underscore_separates);
        let namespace = method.split_once(separates).map(|(namespace, _)| one_line(namespace));
        tags.extend(namespace.filter(|namespace| tags.is_empty() && !namespace.is_empty()));
        tags
    }
}
