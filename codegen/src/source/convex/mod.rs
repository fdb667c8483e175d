//! Convex: the function list of a deployment, or a file that `convex function-spec` wrote.

mod validators;

use mcpgen_catalog::{Binding, Catalog, FunctionBinding, FunctionKind, Operation, Schema};
use serde_json::{Value, json};
use url::Url;

use self::validators::{Direction, Validators};
use super::documents::Documents;
use super::error::{Problem, PullError};
use super::fetch::{Question, parse_url};
use super::functions::{self, Shared, left_out};
use super::load::{Loader, Probed};
use super::names::{Naming, Unnamed};
use super::openapi::servers::written;
use super::site::Site;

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

/// Asks for the list as Convex's own command line does, and gives it in the form of that one's file.
pub(super) fn probe(loader: &Loader, url: &Url) -> Result<Probed, PullError> {
    let query =
        json!({"path": "_system/cli/modules:apiSpec", "args": {}, "format": "convex_encoded_json"});
    let question = Question { body: Some(&query), scheme: "Convex" };
    let mut answer = loader.ask(url, "api/query", question)?;
    let (body, code) = (&answer.document.value, &answer.document.value["code"]);
    if body["status"] == "success" && body["value"].is_array() {
        let list = answer.document.value["value"].take();
        answer.document.value = json!({ "url": written(url), "functions": list });
        return Ok(Probed::Found(answer.document.found_at(url)));
    }
    // To anyone but an admin, the query does not exist.
    let is_refused = (body["status"] == "error" && body["errorMessage"].is_string())
        || ["BadAdminKey", "BadDeployKey", "FunctionPathNotFound"].iter().any(|it| code == it);
    if is_refused {
        return Err(Problem::Refused(WANTS_KEY).at(answer.document.name));
    }
    Ok(answer.not_from("a Convex deployment"))
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let is_callable = |entry: &Site| {
        entry.str("functionType") != Some("HttpAction") && visibility(*entry) != Some("internal")
    };
    let entries = root.get("functions").unwrap_or(root).items().filter(is_callable);
    let listed = functions::distinct(documents, entries, read)?;

    let ids: Vec<_> =
        listed.iter().map(|(_, function)| without_extension(&function.path)).collect();
    let unnamed =
        listed.iter().zip(&ids).map(|((_, it), id)| Unnamed { id: Some(id), address: &it.path });
    let names = naming.assign(&Vec::from_iter(unnamed));
    let operations = listed.into_iter().zip(names);
    let mut catalog = Catalog {
        title: "Convex deployment".into(),
        base_url: root.str("url").and_then(|url| parse_url(url).ok()).as_ref().map(written),
        operations: functions::sorted(
            operations.map(|((entry, function), name)| operation(documents, entry, function, name)),
        ),
        ..Catalog::default()
    };
    [Shared::BigInt, Shared::Float64].into_iter().for_each(|shared| shared.define(&mut catalog));
    Ok(catalog)
}

fn visibility(entry: Site<'_>) -> Option<&str> {
    entry.get("visibility")?.str("kind")
}

fn read(entry: Site<'_>) -> Result<(&str, (Site<'_>, FunctionBinding)), String> {
    let path = entry.str("identifier").filter(|path| !path.is_empty());
    let reason = match (path, entry.str("functionType").and_then(FunctionKind::named)) {
        (None, _) => "it has no identifier",
        (_, None) => "it is not a query, a mutation or an action",
        // A deploy key could run it all the same.
        (Some(path), _) if visibility(entry) != Some("public") || path.starts_with("_system") => {
            "it is not marked as public"
        }
        (Some(path), Some(kind)) => {
            let function = FunctionBinding { path: path.into(), kind, shard_argument: None };
            return Ok((path, (entry, function)));
        }
    };
    Err(left_out(path, reason))
}

fn without_extension(path: &str) -> String {
    path.strip_suffix(".js").map_or_else(|| path.replace(".js:", ":"), str::to_owned)
}

fn operation(
    documents: &Documents<'_>,
    entry: Site<'_>,
    function: FunctionBinding,
    name: String,
) -> Operation {
    documents.enter(Some(&name));
    let schema = |key, direction| {
        let validator = entry.get(key).filter(|validator| !validator.value.is_null())?;
        Some(Validators { documents, direction }.schema(validator, 0)).filter(|it| *it != json!({}))
    };
    let input = schema("args", Direction::Sent).filter(|input| input["properties"].is_object());
    let input = input.unwrap_or_else(
        || json!({ "type": "object", "properties": {}, "additionalProperties": {} }),
    );
    Operation {
        result: schema("returns", Direction::Received).as_ref().map(Schema::new),
        ..function.operation(Binding::Convex, name, Schema::new(&input))
    }
}
