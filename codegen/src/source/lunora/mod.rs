//! Lunora: its function list, and the OpenRPC or OpenAPI document that gives that list full types.

mod live;
mod scalars;

use std::collections::HashMap;

use mcpgen_catalog::lunora::{self, Function};
use mcpgen_catalog::{Catalog, Operation, Schema};
use serde_json::{Value, json};

pub(super) use self::live::{deployment_of, probe};
use self::scalars::Integers;
use super::documents::Documents;
use super::error::Problem;
use super::functions::{self, Shared, left_out};
use super::names::Naming;
use super::openapi::servers::{Servers, written};
use super::openapi::{component, one_line, prose};
use super::schema::{Normalizer, Siblings};
use super::site::Site;

const KIND: &str = "x-lunora-function-kind";
/// Each function's made-up route in the OpenAPI document starts with this.
const ROUTE: &str = "/_lunora/rpc#";
/// The key of the list. A live pull puts it into the typed document, so that they are one.
const LIST: &str = "functions";

const TYPES_LOST: &str = "only the function list describes the arguments, so nested types, unions, \
    literals and null are lost; have the deployment publish its OpenAPI or OpenRPC document, and pull \
    from its URL";

/// What a typed document says of one function.
struct Typed<'d> {
    entry: Site<'d>,
    path: Option<&'d str>,
    args: Option<Site<'d>>,
    result: Option<Site<'d>>,
}

pub(super) fn recognizes(document: &Value) -> bool {
    let is_listed = |entry: &Value| entry["path"].is_string() && entry["kind"].is_string();
    let is_list = document[LIST].as_array().is_some_and(|list| match list.is_empty() {
        true => document.get("url").is_none(),
        false => list.iter().any(is_listed),
    });
    is_list || has_types(document)
}

fn has_types(document: &Value) -> bool {
    document["methods"].as_array().into_iter().flatten().any(|method| method.get(KIND).is_some())
        || document["paths"]
            .as_object()
            .into_iter()
            .flatten()
            .any(|(key, _)| key.starts_with(ROUTE))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let typed = Vec::from_iter(in_openrpc(documents).chain(in_openapi(documents)));
    let functions = public_functions(documents, &typed)?;
    if typed.is_empty() && !functions.is_empty() {
        documents.warn(root, TYPES_LOST);
    }
    let named = component(documents, "schemas");
    let mut lowering = Lowering {
        documents,
        schemas: Normalizer::new(documents, Siblings::Apply, named),
        typed: typed.into_iter().rev().filter_map(|it| Some((it.path?, it))).collect(),
        integers: match named.is_some_and(|named| named.has(Shared::BigInt.name())) {
            true => Integers::Inline,
            false => Integers::Shared,
        },
    };
    let names = lunora::names(&functions, naming);
    let operations = functions.iter().zip(names).map(|(it, name)| lowering.operation(it, name));
    let operations = functions::sorted(operations);
    documents.enter(None);

    let title = root.get("info").map(|info| one_line(&prose(documents, info, "title")));
    let mut catalog = Catalog {
        title: title.filter(|title| !title.is_empty()).unwrap_or("Lunora deployment".into()),
        base_url: base_url(documents),
        operations,
        definitions: lowering.schemas.finish(),
        ..Catalog::default()
    };
    for definition in catalog.definitions.values_mut() {
        if let Ok(schema) = definition.parse() {
            *definition = Schema::new(&scalars::rewritten(schema, Integers::Inline));
        }
    }
    Shared::BigInt.define(&mut catalog);
    Ok(catalog)
}

/// The list decides what is public. A typed document stands in for it only when it comes alone.
fn public_functions<'d>(
    documents: &Documents<'d>,
    typed: &[Typed<'d>],
) -> Result<Vec<Function>, Problem> {
    let root = documents.root();
    let addressed = |path: Option<&'d str>, function: Result<Function, &str>| match function {
        Ok(function) => Ok((path.unwrap_or_default(), function)),
        Err(reason) => Err(left_out(path, reason)),
    };
    if let Some(list) = root.get(LIST) {
        let read = |entry: Site<'d>| addressed(entry.str("path"), Function::listed(entry.value));
        return functions::distinct(documents, list.items(), read);
    }
    if let Some((_, route)) = root.map("paths").find(|(key, _)| !key.starts_with(ROUTE)) {
        documents
            .warn(route, "only functions become tools; for the REST routes, use --kind openapi");
    }
    let paths: HashMap<_, _> = typed.iter().map(|it| (it.entry.id(), it.path)).collect();
    functions::distinct(documents, typed.iter().map(|it| it.entry), |entry| {
        let path = paths.get(&entry.id()).copied().flatten();
        addressed(path, Function::new(path, entry.str(KIND)))
    })
}

fn in_openrpc<'d>(documents: &Documents<'d>) -> impl Iterator<Item = Typed<'d>> {
    let resolve = |site| documents.resolve(site);
    documents.root().list("methods").filter_map(resolve).map(move |method| Typed {
        entry: method,
        path: method.str("name"),
        args: (method.list("params").filter_map(resolve))
            .find(|parameter| parameter.str("name") == Some("args"))
            .and_then(|parameter| parameter.get("schema")),
        result: method.get("result").and_then(resolve).and_then(|result| result.get("schema")),
    })
}

/// The result that this document states is a placeholder.
fn in_openapi<'d>(documents: &Documents<'d>) -> impl Iterator<Item = Typed<'d>> {
    const TO_ARGS: [&str; 6] =
        ["requestBody", "content", "application/json", "schema", "properties", "args"];
    documents.root().map("paths").filter_map(|(route, item)| {
        let (path, entry) = (route.strip_prefix(ROUTE)?, item.get("post")?);
        let args = TO_ARGS.iter().try_fold(entry, |site, key| documents.resolve(site)?.get(key));
        Some(Typed { entry, path: Some(path), args, result: None })
    })
}

fn base_url(documents: &Documents<'_>) -> Option<String> {
    let root = documents.root();
    match root.document.remote_url().filter(|_| root.document.is_from_backend) {
        Some(deployment) => Some(written(deployment)),
        None => {
            let server = Servers::of(documents).base_url()?;
            Some(server.trim_end_matches("/_lunora/rpc").to_owned())
        }
    }
}

struct Lowering<'a, 'd> {
    documents: &'a Documents<'d>,
    schemas: Normalizer<'a, 'd>,
    typed: HashMap<&'d str, Typed<'d>>,
    integers: Integers,
}

impl Lowering<'_, '_> {
    fn operation(&mut self, function: &Function, name: String) -> Operation {
        self.documents.enter(Some(&name));
        let typed = self.typed.get(function.path.as_str());
        let (entry, args, result) = (
            typed.map(|it| it.entry),
            typed.and_then(|it| it.args),
            typed.and_then(|it| it.result),
        );

        let full = args.map(|args| self.schemas.lower(args, &name));
        let full = full.map(|schema| self.schemas.inline(&schema));
        let mut input = match full.filter(|schema| schema["type"] == "object") {
            Some(input) => input,
            None => self.shallow(function),
        };
        if let Some(input) = input.as_object_mut() {
            input.entry("properties").or_insert(json!({}));
        }
        let input = scalars::rewritten(input, self.integers);
        self.schemas.keep(&input);

        let result = result.map(|result| self.schemas.lower(result, &name));
        let result = result
            .filter(|it| ["type", "anyOf", "enum", "$ref"].iter().any(|key| it.get(key).is_some()));
        let result =
            result.map(|it| self.schemas.keep(&scalars::rewritten(it, Integers::Received)));

        let mut operation = Operation { result, ..function.operation(name, input) };
        let comment = entry.map(|entry| prose(self.documents, entry, "x-lunora-description"));
        if let Some(comment) = comment.filter(|comment| !comment.is_empty()) {
            operation.description = comment;
        }
        operation.deprecated = entry.is_some_and(|entry| entry.is("deprecated"));
        operation
    }

    fn shallow(&self, function: &Function) -> Value {
        let root = self.documents.root();
        let warn =
            |message: String| self.documents.warn(root, format!("`{}`: {message}", function.path));
        let (input, unknown) = function.shallow_input();
        if !self.typed.is_empty() && function.args.as_ref().is_some_and(|args| !args.is_empty()) {
            warn("the typed document lacks it, so its nested types are lost".into());
        }
        for descriptor in unknown {
            let (name, kind) = (&descriptor["name"], &descriptor["kind"]);
            warn(format!("the argument {name} has the unknown kind {kind}, and takes any value"));
        }
        input
    }
}
