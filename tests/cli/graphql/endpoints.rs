//! Asking a server for its schema. The server is apollo-compiler's, which has no `isOneOf`.

use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::{ExecutableDocument, Schema, introspection};
use serde_json::{Value, json};

use super::orchard::{Orchard, tool};
use crate::support::*;

fn introspect(sdl: &str, request: &Request) -> Reply {
    let body: Value = request.body.parse().unwrap_or_default();
    let schema = Schema::parse_and_validate(sdl, "").unwrap();
    let query = body["query"].as_str().unwrap_or_default();
    let Ok(document) = ExecutableDocument::parse_and_validate(&schema, query, "") else {
        return refuse(400, "That is no valid query.");
    };
    let operation = document.operations.get(None).unwrap();
    let values = coerce_variable_values(&schema, operation, &Default::default()).unwrap();
    let implementers = schema.implementers_map();
    let reply =
        introspection::partial_execute(&schema, &implementers, &document, operation, &values);
    Reply::json(json!(reply.unwrap()))
}

fn refuse(status: u16, message: &str) -> Reply {
    Reply::new(status, "application/json", json!({"errors": [{"message": message}]}))
}

fn pull_from(orchard: &Orchard, url: &str) -> Value {
    orchard.write("mcpgen.toml", format!("[source]\nurl = '{url}'\ntoken = 'pull-key'"));
    orchard.lock()
}

#[test]
fn a_site_or_an_endpoint_gives_what_its_sdl_gives() {
    let orchard = Orchard::new();
    orchard.edit("schema.graphql", " @oneOf", "");
    orchard.edit("schema.graphql", "metres: Float!", "metres: [[[[[[Float!]!]!]!]!]!]!");
    orchard.write("mcpgen.toml", "source.spec = 'schema.graphql'");
    let (mut wanted, sdl) = (orchard.lock(), orchard.read("schema.graphql"));
    let backend = Backend::start(move |request| match request.target.as_str() {
        "/schema" => Reply::new(200, "text/plain", &sdl),
        "/api/graphql" | "/gql" | "/2026/graphql.json" => {
            match request.headers.get("authorization") {
                Some(given) if given == "Bearer pull-key" => introspect(&sdl, request),
                _ => refuse(401, "Who are you?"),
            }
        }
        _ => refuse(404, "Not found."),
    });
    assert_eq!(pull_from(&orchard, &format!("{}/schema", backend.url)), wanted);
    for (given, found) in [
        ("", "/api/graphql"),
        ("/gql", "/gql"),
        ("/2026/graphql.json", "/2026/graphql.json"),
        ("/api/graphql", "/api/graphql"),
    ] {
        backend.take();
        wanted["base_url"] = format!("{}{found}", backend.url).into();
        assert_eq!(pull_from(&orchard, &format!("{}{given}", backend.url)), wanted, "{given}");
    }
    // The newest question, the oldest, and the one that this server can answer.
    assert_eq!(backend.take().len(), 3);

    let url = format!("{}/api/graphql", backend.url);
    assert_has(&mcpgen(&["list", "--url", &url]).exits(1).err, &["401", "MCPGEN_PULL_TOKEN"]);
}

#[test]
fn a_current_server_is_asked_once() {
    let orchard = Orchard::new();
    let saved = orchard.read("introspection.json");
    let backend = Backend::start(move |_| Reply::json(&saved));
    let mut list = mcpgen(&["list", "--kind", "graphql", "--url", &backend.url]);
    assert_has(&list.exits(0).out, &["trees"]);
    let [request] = &*backend.take() else { panic!("more than one request") };
    assert_has(&request.body, &["isOneOf", "inputFields(includeDeprecated: true)"]);
}

#[test]
fn a_server_of_2018_is_asked_only_what_it_knows() {
    let backend = Backend::start(|request| {
        let newer = ["isOneOf", "args(", "inputFields(", "__schema { description"];
        if newer.iter().any(|word| request.body.contains(word)) {
            return refuse(200, "Something went wrong.");
        }
        let mut reply = introspect("type Query { pots(limit: Int = 3): Int }", request);
        reply.body = reply.body.replace("__InputValue", "__Old").replace("__Schema", "__Older");
        reply
    });
    let lock = pull_from(&Orchard::new(), &format!("{}/graphql", backend.url));
    assert_eq!(tool(&lock, "pots")["input"]["properties"]["limit"]["default"], 3);
    assert_eq!(backend.take().len(), 2);
}

#[test]
fn where_introspection_is_off_the_file_is_asked_for() {
    for (status, message, path, wanted) in [
        (400, "GraphQL introspection is not allowed", "", "has introspection turned off"),
        (200, "Field '__schema' doesn't exist", "/graphql", "has introspection turned off"),
        (200, "Forbidden", "/gql", "refuses to describe itself"),
    ] {
        let backend =
            Backend::start(move |request| match request.body.contains("{ __typename }") {
                true => Reply::json(r#"{"data": {"__typename": "Query"}}"#),
                false if request.body.is_empty() => refuse(405, "POST a query."),
                false => refuse(status, message),
            });
        let said = mcpgen(&["list", "--url", &format!("{}{path}", backend.url)]).exits(1).err;
        assert_has(&said, &[wanted, "--spec", "--base-url"]);
    }
    let other = Backend::start(|_| refuse(400, "No such route."));
    assert!(!mcpgen(&["list", "--url", &other.url]).exits(1).err.contains("GraphQL"));
}

#[test]
fn a_site_whose_endpoint_alone_wants_a_credential_says_so() {
    for has_home_page in [false, true] {
        let backend = Backend::start(move |request| match request.target.as_str() {
            "/graphql" => refuse(401, "Who are you?"),
            "/" if has_home_page => Reply::new(200, "text/html", "<!doctype html><html></html>"),
            _ => refuse(404, "Not found."),
        });
        let said = mcpgen(&["list", "--url", &backend.url]).exits(1).err;
        assert_has(&said, &["/graphql: ", "401", "MCPGEN_PULL_TOKEN"]);
    }
}
