//! Long numbers on their way to a mount, and lone surrogates on their way back.

use serde_json::{Value, json};

use super::puppet::{Puppet, tool};
use super::{Gateway, desk, eventually};
use crate::support::*;

const ARGUMENTS: &str = r#"{"n":99999999999999.99,"id":1000000000000000000001}"#;

fn call(tool: &str, arguments: &str) -> String {
    let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

/// The message with half an emoji in place of each `~`.
fn with_halves(mut message: Value) -> String {
    message["jsonrpc"] = "2.0".into();
    message.to_string().replace('~', r"\ud83d")
}

#[test]
fn a_child_gets_every_digit_even_of_a_call_that_overfills_its_pipe() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let gateway = Gateway::new(&desk("d", &backend, ""));
    let mut client = gateway.serve(&["--allow-writes"]);
    let body = format!(r#"{{"title":"{}","queue":1000000000000000000001}}"#, "x".repeat(300_000));
    client.exchange(&call("d_open_ticket", &format!(r#"{{"tenant":"a","body":{body}}}"#)));
    assert!(backend.take().pop().expect("a request").body == body);
}

#[test]
fn half_an_emoji_from_a_child_is_replaced_in_a_list_a_result_and_an_error() {
    let (mut puppet, mut client) = Puppet::start("");
    let mut listed = tool("peek");
    listed["description"] = "cut ~".into();
    let id = puppet.hear("tools/list")["id"].take();
    puppet.say_line(&with_halves(json!({"id": id, "result": {"tools": [listed]}})));
    eventually(|| !client.names().is_empty());
    assert_eq!(client.tools()[0]["description"], "cut \u{fffd}");

    // It is longer than a pipe holds.
    let text = "cut ~".repeat(20_000);
    for (key, outcome) in [
        ("result", json!({"content": [{"type": "text", "text": text}]})),
        ("error", json!({"code": -32603, "message": "cut ~"})),
    ] {
        client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "p_peek"}}));
        let id = puppet.hear("tools/call")["id"].take();
        puppet.say_line(&with_halves(json!({"id": id, key: outcome})));
        assert_has(&super::next(&mut client, |it| it["id"] == 2).to_string(), &["cut \u{fffd}"]);
    }
}

#[test]
fn a_url_gets_every_digit_and_may_answer_with_half_an_emoji() {
    for streams in [false, true] {
        let server = Backend::start(move |request| {
            let message = request.body.parse::<Value>().unwrap_or_default();
            let id = json!({"type": "integer", "x-mcp-header": "Id"});
            let schema = json!({"type": "object", "properties": {"n": {}, "id": id}});
            let mut result = match message["method"].as_str() {
                Some("server/discover") => {
                    json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
                }
                Some("tools/list") => {
                    json!({"tools": [{"name": "peek", "description": "cut ~", "inputSchema": schema}]})
                }
                Some("tools/call") => json!({"content": [{"type": "text", "text": "cut ~"}]}),
                _ => return Reply::new(400, "text/plain", "What?"),
            };
            (result["resultType"], result["ttlMs"]) = ("complete".into(), 0.into());
            result["cacheScope"] = "private".into();
            let answer = with_halves(json!({"id": message["id"], "result": result}));
            match streams {
                true => Reply::new(200, "text/event-stream", format!("data: {answer}\n\n")),
                false => Reply::json(answer),
            }
        });
        let gateway = Gateway::new(&format!("[mounts.web]\nurl = '{}/mcp'", server.url));
        let printed = gateway.mcpgen(&["call", "--allow-writes", "web_peek", ARGUMENTS]).exits(0);
        assert_eq!(printed.out.trim(), "cut \u{fffd}");
        let sent = server.take().into_iter().find(|it| it.body.contains("tools/call")).unwrap();
        assert_has(&sent.body, &[ARGUMENTS]);
        assert_eq!(sent.headers["mcp-param-id"], "1000000000000000000001");
        assert_has(&gateway.mcpgen(&["list", "--allow-writes"]).exits(0).out, &["cut \u{fffd}"]);
    }
}

#[test]
fn an_event_over_the_limit_fails_its_call() {
    let server = Backend::start(|request| {
        let message = request.body.parse::<Value>().unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "web", "version": "2"},
            }),
            Some("tools/list") => {
                json!({"tools": [{"name": "peek", "inputSchema": {"properties": {"size": {}}, "type": "object"}}]})
            }
            Some("tools/call") => {
                let size = message["params"]["arguments"]["size"].as_u64().unwrap();
                json!({"content": [{"type": "text", "text": "x".repeat(size as usize)}]})
            }
            _ => return Reply::new(202, "text/plain", ""),
        };
        let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
        Reply::new(200, "text/event-stream", format!("id: 1\ndata: {answer}\n\n"))
    });
    let settings = "legacy = true\nbackend.max_reply_size = '2KiB'";
    let gateway = Gateway::new(&format!("[mounts.web]\nurl = '{}/mcp'\n{settings}", server.url));
    for (size, status) in [(1500, 0), (2500, 1)] {
        let arguments = json!({"size": size}).to_string();
        gateway.mcpgen(&["call", "--allow-writes", "web_peek", &arguments]).exits(status);
    }
}
