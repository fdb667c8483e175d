//! `find_tools` and `call_tool`.

use std::fs;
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
