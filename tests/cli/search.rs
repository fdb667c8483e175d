//! `find_tools` and `call_tool`.

use std::fs;
use std::path::Path;
use std::sync::Barrier;

use serde_json::{Map, json};

use crate::support::*;

#[test]
fn a_list_gives_way_to_search_past_128_tools() {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("api.json");
    for (count, listed) in [(128, 128), (129, 2)] {
        let read = |at: usize| {
            (
                format!("/{at}"),
                json!({"get": {"operationId": format!("read{at}"), "tags": [(["shelves", "loans"][at % 2])]}}),
            )
        };
        let paths: Map<_, _> = (0..count).map(read).collect();
        fs::write(&spec, json!({"openapi": "3.1.0", "paths": paths}).to_string()).unwrap();
        let mut client = Client::start(mcpgen(&["serve", "--spec"]).arg(&spec));
        let tools = client.tools();
        assert_eq!(tools.len(), listed);
        let says_so = client.hello["instructions"].to_string().contains("find_tools");
        assert_eq!((says_so, client.finish().contains("find_tools")), (listed == 2, listed == 2));
        if listed == 2 {
            assert_has(tools[0]["description"].as_str().unwrap(), &["129 tools", "shelves"]);
        }
    }
}

#[test]
fn chosen_tools_stay_listed_and_the_hints_follow_the_write_switch() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let desk = Deployment::new(
        "desk.yaml",
        &backend,
        "[server]\ntools = 'search'\nkeep_listed = ['list_*']",
    );
    assert_eq!(desk.serve(&[]).names(), ["find_tools", "call_tool", "list_tickets"]);
    assert_eq!(desk.serve(&[]).tools()[1]["annotations"]["readOnlyHint"], true);
    assert_eq!(desk.serve(&["--allow-writes"]).tools()[1]["annotations"]["destructiveHint"], true);
}

#[test]
fn queries_are_bounded_and_select_gives_the_full_schema() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let desk = Deployment::new("desk.yaml", &backend, "");
    let mut client = desk.serve(&["--tools", "search", "--allow-writes"]);
    let mut find = |arguments| client.call("find_tools", arguments);
    for refused in [
        json!({"query": ""}),
        json!({"query": "x".repeat(501)}),
        json!({"query": "x", "max_results": 21}),
    ] {
        assert_eq!(error_of(&find(refused))["code"], "invalid_arguments");
    }
    let found =
        find(json!({"query": "open a ticket", "max_results": 1}))["structuredContent"].take();
    assert_eq!((&found["tools"][0]["name"], found["tools"].get(1)), (&json!("open_ticket"), None));

    let selected =
        find(json!({"query": "select:open_ticket, get_exprot"}))["structuredContent"].take();
    assert!(selected["tools"][0]["inputSchema"]["$defs"]["Ticket"].is_object(), "{selected}");
    assert_has(&selected["_mcpgen"].to_string(), &["Did you mean `get_export`?"]);
}

/// A shop with one large, recursive order.
fn shop(folder: &Path, settings: &str, flags: &[&str]) -> Client {
    let notes = (0..300).map(|n| (format!("note_{n}"), json!({"type": "string"})));
    let order = json!({"$ref": "#/components/schemas/Order"});
    let content = json!({"application/json": {"schema": order}});
    let person = json!({"type": "object", "properties": {"name": {"type": "string"}, "email": {"type": "string"}}});
    let spec = json!({
        "openapi": "3.1.0",
        "paths": {"/{shop}/orders": {"post": {
            "operationId": "placeOrder",
            "parameters": [{"name": "shop", "in": "path", "required": true, "schema": {"type": "string"}}],
            "requestBody": {"required": true, "content": content},
            "responses": {"200": {"description": "Placed.", "content": {"application/json": {"schema": {
                "type": "object",
                "properties": {"id": {"type": "integer"}, "card": {"type": "string"}, "buyer": person, "seller": person},
            }}}}},
        }}},
        "components": {"schemas": {"Order": {"type": "object", "required": ["count"], "properties": {
            "count": {"type": "integer"},
            "parts": {"type": "array", "items": order},
            "notes": {"type": "object", "properties": Map::from_iter(notes)},
        }}}},
    });
    fs::write(folder.join("api.json"), spec.to_string()).unwrap();
    fs::write(folder.join("mcpgen.toml"), settings).unwrap();
    let mut serve = mcpgen(&["serve", "--allow-writes"]);
    serve
        .arg("--spec")
        .arg(folder.join("api.json"))
        .arg("--config")
        .arg(folder.join("mcpgen.toml"));
    Client::start(serve.args(flags))
}

#[test]
fn a_selection_keeps_to_the_budget_and_a_path_reaches_what_it_leaves_out() {
    let folder = tempfile::tempdir().unwrap();
    let mut client =
        shop(folder.path(), "[server]\nmax_result_chars = 2000", &["--tools", "search"]);
    let selected = client.call("find_tools", json!({"query": "select:place_order"}));
    let text = selected["content"][0]["text"].as_str().unwrap();
    assert!(text.len() <= 2000 && !text.contains("note_299"), "{text}");
    assert_has(text, &["count", r#""abridged":"place_order."#]);

    let mut part =
        |path| client.call("find_tools", json!({"query": "select:place_order", "path": path}));
    for path in ["arguments.body.parts.notes.note_299", "result.buyer.name"] {
        assert_eq!(
            part(path)["structuredContent"]["tools"][0]["schema"],
            json!({"type": "string"})
        );
    }
    assert_has(&error_of(&part("result.byer")).to_string(), &["invalid_arguments", "buyer"]);
}

#[test]
fn no_description_of_a_tool_shows_a_masked_field_or_a_pin() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "[server]\noutput_schemas = true\n\
                    [tools.place_order]\nmask = ['card', 'buyer.email']\npin = { shop = 'a' }";
    let mut client = shop(folder.path(), settings, &["--scripts"]);
    let tools = client.tools();
    let listed = tools.iter().find(|tool| tool["name"] == "place_order").unwrap();
    let result = &listed["outputSchema"]["properties"];
    assert!(result.get("card").is_none() && result["buyer"]["properties"].get("email").is_none());
    assert!(result["seller"]["properties"]["email"].is_object(), "{result}");

    let mut find = |arguments| client.call("find_tools", arguments)["structuredContent"].take();
    for query in ["place an order", "select:place_order"] {
        let found = find(json!({ "query": query }));
        assert_eq!(found["tools"][0]["resultFields"], "id,buyer.{name},seller.{name,email}");
        let declared = find(json!({"query": query, "typescript": true}));
        let result = "Promise<{id?: Int; buyer?: {name?: string}; seller?: {name?: string; email?: string}}>";
        assert_has(declared["typescript"].as_str().unwrap(), &["(args: {body: Order})", result]);
    }
    assert!(find(json!({"query": "select:place_order", "path": "result.card"}))["tools"].is_null());
}

#[test]
fn scripts_bring_find_tools_and_its_declarations_to_a_full_list() {
    let folder = tempfile::tempdir().unwrap();
    for mode in ["auto", "all"] {
        let names = |flags: &[&str]| shop(folder.path(), "", flags).names();
        assert_eq!(names(&["--tools", mode]), ["place_order"]);
        assert_eq!(
            names(&["--tools", mode, "--scripts"]),
            ["find_tools", "place_order", "run_script"]
        );
    }
    for (settings, is_offered) in [("", true), ("[policy]\ndeny = ['run_script']", false)] {
        let tools = shop(folder.path(), settings, &["--tools", "search", "--scripts"]).tools();
        assert_eq!(tools[0]["inputSchema"]["properties"].get("typescript").is_some(), is_offered);
    }
}

#[test]
fn a_verb_finds_the_tool_that_takes_it_as_a_value() {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("api.json");
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let body = json!({"content": {"application/json": {"schema": named("Change")}}});
    let description = json!({
        "openapi": "3.1.0",
        "paths": {
            "/job": {"delete": {"operationId": "delete_job"}, "get": {"operationId": "get_job"}},
            "/job/state": {"put": {"operationId": "set_job_state", "requestBody": body}},
        },
        "components": {"schemas": {
            "Change": {"type": "object", "properties": {"to": named("State")}},
            "State": {"type": "string", "enum": ["RUNNING", "CANCELLED"]},
        }},
    });
    fs::write(&spec, description.to_string()).unwrap();
    let arguments = ["serve", "--tools", "search", "--allow-writes", "--spec"];
    let mut client = Client::start(mcpgen(&arguments).arg(&spec));
    for (query, tool) in [("cancel job", "set_job_state"), ("remove job", "delete_job")] {
        let found = client.call("find_tools", json!({"query": query}));
        assert_eq!(found["structuredContent"]["tools"][0]["name"], tool, "{query}");
    }
}

#[test]
fn calls_run_at_once_and_answer_in_order() {
    // Neither request is answered until both have arrived.
    let both = Barrier::new(2);
    let backend = Backend::start(move |request| {
        both.wait();
        match request.target.as_str() {
            "/a/exports/1" => Reply::json("[1.10]"),
            _ => Reply::new(200, "image/png", "bytes"),
        }
    });
    let desk = Deployment::new("desk.yaml", &backend, "");
    let export = |id: u8| json!({"tool": "get_export", "arguments": {"tenant": "a", "id": id}});
    let calls =
        json!({"calls": [export(1), {"tool": "get_exprot"}, export(2), {"tool": "call_tool"}]});
    let result = desk.serve(&["--tools", "search"]).call("call_tool", calls);

    let results = &result["structuredContent"]["results"];
    assert_has(result["content"][0]["text"].as_str().unwrap(), &[r#""result":{"result":[1.10]}"#]);
    assert_has(&results[1]["error"].to_string(), &["not_found", "`get_export`"]);
    assert_eq!(
        results[2]["result"],
        json!({"content": [{"mimeType": "image/png", "attachment": 1}]})
    );
    assert_eq!(result["content"][1]["type"], "image");
    assert_eq!(results[3]["error"]["code"], "not_found");
}
