//! Convex: the function list of a deployment, or a file that `convex function-spec` wrote.

mod validators;

use mcpgen_catalog::names::{Naming, Unnamed};
use mcpgen_catalog::{Binding, Catalog, FunctionBinding, FunctionKind, Operation, Schema};
use serde_json::{Value, json};
use url::Url;

use self::validators::{Direction, Validators};
use crate::source::documents::Documents;
use crate::source::error::{Problem, PullError};
use crate::source::fetch::{FetchRequest, parse_url};
use crate::source::load::Loader;
use crate::source::node::{Document, Node};
use crate::source::operations::{BIG_INT, FLOAT64, distinct, lower_each};
use crate::source::servers::as_base_url;

const WANTS_KEY: &str = "Convex lists its functions only for a deploy key of this deployment; set \
    MCPGEN_PULL_TOKEN to one, or save the output of `npx convex function-spec` and give it with --spec";

pub(super) fn recognizes(document: &Value) -> bool {
    let is_entry = |entry: &Value| entry.get("functionType").is_some();
    match document.as_array().or(document["functions"].as_array()) {
        Some(entries) if entries.is_empty() => document["url"].is_string(),
        Some(entries) => entries.iter().any(is_entry),
        None => false,
    }
}

/// Asks for the list as `convex function-spec` does, and gives it in the form that this prints.
pub(super) fn probe(loader: &Loader, url: &Url) -> Result<Document, PullError> {
    let query =
        json!({"path": "_system/cli/modules:apiSpec", "args": {}, "format": "convex_encoded_json"});
    let request = FetchRequest { body: Some(&query), scheme: "Convex" };
    let mut answer = loader.ask(url, "api/query", request)?;
    let (body, code) = (&answer.document.value, &answer.document.value["code"]);
    if body["status"] == "success" && body["value"].is_array() {
        let list = answer.document.value["value"].take();
        answer.document.value = json!({ "url": as_base_url(url), "functions": list });
        return Ok(answer.document.found_at(url));
    }
    // To anyone but an admin, the query does not exist.
    let is_refused = (body["status"] == "error" && body["errorMessage"].is_string())
        || ["BadAdminKey", "BadDeployKey", "FunctionPathNotFound"].iter().any(|it| code == it);
    if is_refused {
        return Err(Problem::Refused(WANTS_KEY).at(answer.document.name));
    }
    Err(answer.not_from("a Convex deployment"))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let is_callable = |entry: &Node| {
        entry.str("functionType") != Some("HttpAction") && visibility(*entry) != Some("internal")
    };
    let entries = root.get("functions").unwrap_or(root).items().filter(is_callable);
    let listed = distinct(documents, entries.map(read))?;

    let ids: Vec<_> =
        listed.iter().map(|(_, function)| without_extension(&function.path)).collect();
    let unnamed =
        listed.iter().zip(&ids).map(|((_, it), id)| Unnamed { id: Some(id), address: &it.path });
    let names = naming.assign(&Vec::from_iter(unnamed));
    let operations = lower_each(documents, listed.into_iter().zip(names), |function, name| {
        Some(operation(documents, function, name))
    });
    let mut catalog = Catalog {
        title: "Convex deployment".into(),
        base_url: root.str("url").and_then(|url| parse_url(url).ok()).as_ref().map(as_base_url),
        operations,
        ..Catalog::default()
    };
    BIG_INT.define(&mut catalog);
    FLOAT64.define(&mut catalog);
    Ok(catalog)
}

fn visibility(entry: Node<'_>) -> Option<&str> {
    entry.get("visibility")?.str("kind")
}

type Function<'d> = (Node<'d>, FunctionBinding);

fn read(entry: Node<'_>) -> (Node<'_>, Option<&str>, Result<Function<'_>, &'static str>) {
    let path = entry.str("identifier").filter(|path| !path.is_empty());
    let function = match (path, entry.str("functionType").and_then(FunctionKind::named)) {
        (None, _) => Err("it has no identifier"),
        (_, None) => Err("it is not a query, a mutation or an action"),
        // A deploy key could run it, so the backend would not keep it private.
        (Some(path), _) if visibility(entry) != Some("public") || path.starts_with("_system") => {
            Err("it is not marked as public")
        }
        (Some(path), Some(kind)) => {
            Ok((entry, FunctionBinding { path: path.into(), kind, shard_argument: None }))
        }
    };
    (entry, path, function)
}

fn without_extension(path: &str) -> String {
    path.strip_suffix(".js").map_or_else(|| path.replace(".js:", ":"), str::to_owned)
}

fn operation(documents: &Documents<'_>, (entry, function): Function, name: String) -> Operation {
    let schema = |key, direction| {
        let validator = entry.get(key).filter(|validator| !validator.value.is_null())?;
        Some(Validators { documents, direction }.schema(validator, 0)).filter(|it| *it != json!({}))
    };
    let input =
        schema("args", Direction::Arguments).filter(|input| input["properties"].is_object());
    let input = input.unwrap_or_else(
        || json!({ "type": "object", "properties": {}, "additionalProperties": {} }),
    );
    Operation {
        result: schema("returns", Direction::Result).as_ref().map(Schema::new),
        ..function.operation(Binding::Convex, name, Schema::new(&input))
    }
}
