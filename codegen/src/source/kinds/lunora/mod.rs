//! Lunora: its function list, and the OpenRPC or OpenAPI document that gives that list full types.

mod live;
mod scalars;

use std::collections::HashMap;

use mcpgen_catalog::lunora::{self, Function, OPENAPI_ROUTE};
use mcpgen_catalog::names::Naming;
use mcpgen_catalog::{Catalog, Edition, Operation, Schema};
use serde_json::{Value, json};

pub(super) use self::live::{deployment_of, probe};
use self::scalars::Integers;
use crate::source::documents::Documents;
use crate::source::error::Problem;
use crate::source::node::Node;
use crate::source::operations::{self, BIG_INT};
use crate::source::prose::{one_line, prose};
use crate::source::schema::{Normalizer, Siblings};
use crate::source::servers::{Servers, as_base_url};
use crate::upgrade::Rule;

const KIND: &str = "x-lunora-function-kind";
/// The key of the function list. A live pull copies the list into the typed document under it.
const LIST: &str = "functions";

const TYPES_LOST: &str = "only the function list describes the arguments, so nested types, unions, \
    literals and null are lost; have the deployment publish its OpenAPI or OpenRPC document, and pull \
    from its URL";

const FILLED_IN: Rule = Rule {
    since: Edition::SECOND,
    gives: "arguments that Lunora's typed document lacks are taken from the function list",
};
/// An older crate keeps the function so that it builds, and its server refuses to call it.
const NONE_FOR_A_PERSON: Rule =
    Rule { since: Edition::SECOND, gives: "what only a person may call has no function" };

/// What a typed document says of one function.
struct TypedFunction<'d> {
    entry: Node<'d>,
    path: Option<&'d str>,
    args: Option<Node<'d>>,
    result: Option<Node<'d>>,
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
    let mut methods = document["methods"].as_array().into_iter().flatten();
    let mut routes = document["paths"].as_object().into_iter().flatten();
    methods.any(|method| method.get(KIND).is_some())
        || routes.any(|(key, _)| key.starts_with(OPENAPI_ROUTE))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let typed = Vec::from_iter(in_openrpc(documents).chain(in_openapi(documents)));
    let functions = public_functions(documents, &typed)?;
    if typed.is_empty() && !functions.is_empty() {
        documents.warn(root, TYPES_LOST);
    }
    let named = documents.component("schemas");
    let mut lowering = Lowering {
        documents,
        schemas: Normalizer::new(documents, Siblings::Apply, named),
        typed: typed.into_iter().rev().filter_map(|it| Some((it.path?, it))).collect(),
        integers: match named.is_some_and(|named| named.has(BIG_INT.name)) {
            true => Integers::Inline,
            false => Integers::Shared,
        },
    };
    let names = lunora::names(&functions, naming);
    let operations = operations::lower_each(documents, functions.iter().zip(names), |it, name| {
        if it.is_for_a_person() {
            documents.warn(root, format!("`{}` gets no tool: only a person may call it", it.path));
            if documents.follows(NONE_FOR_A_PERSON) {
                return None;
            }
        }
        Some(lowering.operation(it, name))
    });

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
    BIG_INT.define(&mut catalog);
    Ok(catalog)
}

/// The list decides what is public. A typed document stands in for it only when it comes alone.
fn public_functions<'d>(
    documents: &Documents<'d>,
    typed: &[TypedFunction<'d>],
) -> Result<Vec<Function>, Problem> {
    let root = documents.root();
    if let Some(list) = root.get(LIST) {
        let read = |entry: Node<'d>| (entry, entry.str("path"), Function::listed(entry.value));
        return operations::distinct(documents, list.items().map(read));
    }
    if let Some((_, route)) = root.map("paths").find(|(key, _)| !key.starts_with(OPENAPI_ROUTE)) {
        documents
            .warn(route, "only functions become tools; for the REST routes, use --kind openapi");
    }
    let read =
        typed.iter().map(|it| (it.entry, it.path, Function::new(it.path, it.entry.str(KIND))));
    operations::distinct(documents, read)
}

fn in_openrpc<'d>(documents: &Documents<'d>) -> impl Iterator<Item = TypedFunction<'d>> {
    let resolve = |node| documents.resolve(node);
    documents.root().list("methods").filter_map(resolve).map(move |method| TypedFunction {
        entry: method,
        path: method.str("name"),
        args: (method.list("params").filter_map(resolve))
            .find(|parameter| parameter.str("name") == Some("args"))
            .and_then(|parameter| parameter.get("schema")),
        result: method.get("result").and_then(resolve).and_then(|result| result.get("schema")),
    })
}

/// No result is read, since Lunora's OpenAPI document has only a placeholder for it.
fn in_openapi<'d>(documents: &Documents<'d>) -> impl Iterator<Item = TypedFunction<'d>> {
    const TO_ARGS: [&str; 6] =
        ["requestBody", "content", "application/json", "schema", "properties", "args"];
    documents.root().map("paths").filter_map(|(route, item)| {
        let (path, entry) = (route.strip_prefix(OPENAPI_ROUTE)?, item.get("post")?);
        let args = TO_ARGS.iter().try_fold(entry, |node, key| documents.resolve(node)?.get(key));
        Some(TypedFunction { entry, path: Some(path), args, result: None })
    })
}

fn base_url(documents: &Documents<'_>) -> Option<String> {
    if let Some(deployment) = &documents.root().document.backend {
        return Some(as_base_url(deployment));
    }
    Some(Servers::of(documents).base_url()?.trim_end_matches("/_lunora/rpc").to_owned())
}

struct Lowering<'a, 'd> {
    documents: &'a Documents<'d>,
    schemas: Normalizer<'a, 'd>,
    typed: HashMap<&'d str, TypedFunction<'d>>,
    integers: Integers,
}

impl Lowering<'_, '_> {
    fn operation(&mut self, function: &Function, name: String) -> Operation {
        let typed = self.typed.get(function.path.as_str());
        let entry = typed.map(|it| it.entry);
        let (args, result) = typed.map_or((None, None), |it| (it.args, it.result));

        let full = args.map(|args| self.schemas.lower(args, &name));
        let full = full.map(|schema| self.schemas.inline(&schema));
        let full = full.filter(|schema| schema["type"] == "object");
        let mut input = full.unwrap_or_else(|| self.shallow(function));
        if let Some(input) = input.as_object_mut() {
            input.entry("properties").or_insert(json!({}));
        }
        self.fill_in(function, &mut input);
        let input = scalars::rewritten(input, self.integers);
        self.schemas.keep(&input);

        let result = result.map(|result| self.schemas.lower(result, &name));
        let result = result.filter(lunora::has_type);
        let result =
            result.map(|it| self.schemas.keep(&scalars::rewritten(it, Integers::Received)));

        let mut operation = Operation { result, ..function.operation(name, input) };
        let comment = entry.map(|entry| prose(self.documents, entry, "x-lunora-description"));
        if let Some(comment) = comment.filter(|comment| !comment.is_empty()) {
            operation.description = comment.into();
        }
        operation.deprecated = entry.is_some_and(|entry| entry.is("deprecated"));
        operation
    }

    /// Adds the arguments, and their types, that only the function list has.
    fn fill_in(&self, function: &Function, input: &mut Value) {
        let (listed, _) = function.shallow_input();
        for (name, shallow) in listed["properties"].as_object().into_iter().flatten() {
            let documented = input["properties"].get(name);
            let is_new = documented.is_none();
            let better =
                documented.map_or(Some(shallow.clone()), |it| lunora::filled_in(it, shallow));
            let Some(better) = better.filter(|_| self.documents.follows(FILLED_IN)) else {
                continue;
            };
            input["properties"][name] = better;
            if is_new && listed["required"].as_array().is_some_and(|all| all.contains(&json!(name)))
            {
                let mut required = input["required"].as_array().cloned().unwrap_or_default();
                required.retain(|other| other != name);
                input["required"] = required.into_iter().chain([json!(name)]).collect();
            }
            let lost = format!(
                "`{}`: the typed document does not describe `{name}`, so only its outermost kind is known",
                function.path
            );
            self.documents.warn(self.documents.root(), lost);
        }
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
