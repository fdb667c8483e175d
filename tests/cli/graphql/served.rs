//! The studio of `tests/fixtures/studio.graphql`. apollo-compiler judges and executes every request.

use std::sync::LazyLock;

use apollo_compiler::resolvers::{Execution, FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Schema};
use serde_json::{Value, json};

use crate::support::{Backend, Client, Deployment, Reply, Request, error_of};

pub(super) const POTS: usize = 30;
pub(super) const EMAIL: &str = "potter@example.com";

pub(super) static SCHEMA: LazyLock<Valid<Schema>> = LazyLock::new(|| {
    Schema::parse_and_validate(include_str!("../../fixtures/studio.graphql"), "studio").unwrap()
});

pub(super) struct Studio {
    pub backend: Backend,
    pub deployment: Deployment,
}

impl Studio {
    pub(super) fn new(settings: &str) -> Self {
        Self::with_backend(settings, execute)
    }

    pub(super) fn with_backend(
        settings: &str,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let backend = Backend::start(answer);
        Self { deployment: Deployment::new("studio.graphql", &backend, settings), backend }
    }

    /// Also serves the operations in this text.
    pub(super) fn with_operations(settings: &str, operations: &str) -> Self {
        let studio = Self::new(&format!("source.operations = ['own.graphql']\n{settings}"));
        std::fs::write(studio.deployment.0.path().join("own.graphql"), operations).unwrap();
        studio
    }

    pub(super) fn serve(&self) -> Client {
        self.deployment.serve(&["--allow-writes"])
    }

    /// The body of the one request since the last look.
    #[track_caller]
    pub(super) fn sent(&self) -> Value {
        let [request] = &self.backend.take()[..] else { panic!("there was not one request") };
        request.body.parse().unwrap()
    }
}

pub(super) trait Calls {
    /// The result of a call that must succeed.
    fn data(&mut self, tool: &str, arguments: Value) -> Value;
    /// The message of a call that must fail with this code.
    fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> String;
}

impl Calls for Client {
    #[track_caller]
    fn data(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let error = error_of(&self.call(tool, arguments));
        assert_eq!(error["code"], code, "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}

/// The arguments that select this of a kiln.
pub(super) fn kiln(selection: &str) -> Value {
    json!({"id": "k", "_select": selection})
}

/// An invalid request gets 500, which no test takes for a success or for a refusal of ours.
pub(super) fn execute(request: &Request) -> Reply {
    let sent: Value = request.body.parse().unwrap();
    let run = || {
        let query = sent["query"].as_str().unwrap();
        let document = ExecutableDocument::parse_and_validate(&SCHEMA, query, "query");
        let document = document.map_err(|invalid| invalid.errors.to_string())?;
        let variables = serde_json::from_value(sent["variables"].clone()).unwrap();
        let execution = Execution::new(&SCHEMA, &document).raw_variable_values(&variables);
        let is_mutation = query.starts_with("mutation");
        let root = Object(json!({"__typename": if is_mutation { "Mutation" } else { "Query" }}));
        execution.execute_sync(&root).map_err(|invalid| invalid.message().to_string())
    };
    match run() {
        Ok(response) => Reply::json(json!(response)),
        Err(fault) => Reply::new(500, "text/plain", fault),
    }
}

struct Object(Value);

impl ObjectValue for Object {
    fn type_name(&self) -> &str {
        self.0["__typename"].as_str().unwrap()
    }

    fn resolve_field<'a>(
        &'a self,
        info: &'a ResolveInfo<'a>,
    ) -> Result<ResolvedValue<'a>, FieldError> {
        let given = json!(info.arguments());
        Ok(resolved(match info.field_name() {
            "kiln" => big_kiln(),
            "node" if self.type_name() == "Query" => big_kiln(),
            "pots" if given["first"].is_null() && given["last"].is_null() => {
                return Err(FieldError { message: "Give `first` or `last`.".into() });
            }
            "pots" | "stock" => page(&given),
            "find" => json!([big_kiln(), pot(0)]),
            "addPot" if given["glaze"] == "lead" => toxic(),
            "addPots" => json!([{"__typename": "AddPot", "userErrors": []}, toxic()]),
            "tryPot" => toxic(),
            "addPot" => json!({"__typename": "AddPot", "pot": pot(0), "userErrors": []}),
            "fire" if given["id"] == "cold" => {
                json!({"__typename": "TooCold", "message": "No gas."})
            }
            "fire" => big_kiln(),
            "shelves" => json!({"__typename": "Shelves", "clear": true}),
            "keeper" | "maker" => {
                json!({"__typename": "Potter", "id": "p", "name": "P", "email": EMAIL})
            }
            name => self.0[name].clone(),
        }))
    }
}

fn resolved<'a>(value: Value) -> ResolvedValue<'a> {
    match value {
        Value::Array(items) => ResolvedValue::list(items.into_iter().map(resolved)),
        object if object.get("__typename").is_some() => ResolvedValue::object(Object(object)),
        leaf => ResolvedValue::Leaf(serde_json::from_value(leaf).unwrap()),
    }
}

fn big_kiln() -> Value {
    let settings = json!({"door": {"code": "open-sesame", "side": "left"}});
    json!({"__typename": "Kiln", "id": "k", "name": "Big", "heat": 1280, "state": 7001, "settings": settings})
}

fn toxic() -> Value {
    json!({"__typename": "AddPot", "userErrors": [{"__typename": "UserError", "message": "Toxic."}]})
}

fn pot(id: usize) -> Value {
    json!({"__typename": "Pot", "id": id.to_string(), "state": "bone-dry", "note": "n".repeat(150)})
}

/// A pot's cursor is `c` and its id.
fn page(given: &Value) -> Value {
    let place = |name: &str| given[name].as_str()?.strip_prefix('c')?.parse::<usize>().ok();
    let size = |name: &str| given[name].as_u64().map_or(POTS, |size| size as usize);
    let (start, end) = (place("after").map_or(0, |id| id + 1), place("before").unwrap_or(POTS));
    let start = start + given["offset"].as_u64().unwrap_or(0) as usize;
    let end = end.min(start + size("first"));
    let start = start.max(end.saturating_sub(size("last")));
    let edge = |id| json!({"__typename": "PotEdge", "cursor": format!("c{id}"), "node": pot(id)});
    json!({
        "__typename": "PotConnection",
        "nodes": Value::from_iter((start..end).map(pot)),
        "edges": Value::from_iter((start..end).map(edge)),
        "totalCount": POTS,
        "pageInfo": {
            "__typename": "PageInfo",
            "hasNextPage": end < POTS,
            "endCursor": format!("c{}", end.saturating_sub(1)),
            "hasPreviousPage": start > 0,
            "startCursor": format!("c{start}"),
        },
    })
}
