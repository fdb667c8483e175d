//! A server behind a URL. It is a mock, which records what it is sent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::puppet::tool;
use super::{Gateway, eventually};
use crate::support::*;

/// Of the legacy era. Its tool quotes the credential.
pub(crate) fn server(is_up: Arc<AtomicBool>) -> Backend {
    Backend::start(move |request| {
        let message = request.body.parse::<Value>().unwrap_or_default();
        let credential = request.headers.get("authorization");
        let result = match message["method"].as_str() {
            _ if !is_up.load(SeqCst) => return Reply::new(503, "text/plain", "Down."),
            _ if credential.is_none() => {
                let headers = vec![("www-authenticate", "Bearer".into())];
                return Reply { status: 401, headers, body: String::new() };
            }
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "web", "version": "2"},
            }),
            Some("notifications/initialized") => return Reply::new(202, "text/plain", ""),
            Some("tools/list") => json!({"tools": [tool("whoami")], "_meta": {}}),
            Some("tools/call") => json!({"content": [{"type": "text", "text": credential}]}),
            _ => return Reply::new(400, "text/plain", "Bad Request: not initialized"),
        };
        Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    })
}

#[test]
fn a_url_gets_its_headers_and_comes_back_after_an_outage() {
    let is_up = Arc::new(AtomicBool::new(true));
    let server = server(is_up.clone());
    let mount = format!("[mounts.web]\nurl = '{}/mcp'\ntrust_hints = true\n", server.url);
    assert_has(&Gateway::new(&mount).status(1).to_string(), &["wants a valid credential"]);

    let gateway = Gateway::new(&format!("{mount}headers.Authorization = 'Bearer web-token'"));
    let mut client = gateway.serve(&[]);
    let result = client.call("web_whoami", json!({}));
    assert_eq!(result["content"][1]["text"], "[redacted]");
    assert_has(&result["content"][0].to_string(), &["_mcpgen", "redacted"]);
    assert_eq!(server.take().pop().expect("a call").headers["authorization"], "Bearer web-token");

    is_up.store(false, SeqCst);
    let error = error_of(&client.call("web_whoami", json!({})));
    assert_eq!((&error["code"], &error["retryable"]), (&json!("unavailable"), &json!(true)));
    eventually(|| client.log().contains("restarting"));
    assert_eq!(client.names(), ["web_whoami"]);
    assert_eq!(server.take().iter().filter(|it| it.body.contains("tools/call")).count(), 1);

    is_up.store(true, SeqCst);
    eventually(|| client.call("web_whoami", json!({}))["isError"] == false);
}

#[test]
fn a_refusal_is_not_in_doubt_and_a_failed_list_ends_no_other_call() {
    let [is_busy, is_released] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let (busy, released) = (is_busy.clone(), is_released.clone());
    let server = Backend::start(move |request| {
        let message = request.body.parse::<Value>().unwrap_or_default();
        let result = match (message["method"].as_str(), message["params"]["name"].as_str()) {
            (Some("initialize"), _) => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "web", "version": "2"},
            }),
            (Some("notifications/initialized"), _) => return Reply::new(202, "text/plain", ""),
            (Some("tools/list"), _) if !busy.load(SeqCst) => {
                json!({"tools": [tool("slow"), tool("other")], "_meta": {}})
            }
            (_, Some("slow")) => {
                busy.store(true, SeqCst);
                eventually(|| released.load(SeqCst));
                json!({"content": []})
            }
            _ if busy.load(SeqCst) => return Reply::new(429, "text/plain", "Later."),
            _ => return Reply::new(400, "text/plain", "Bad Request: not initialized"),
        };
        Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    });
    let gateway = Gateway::new(&format!("[mounts.web]\nurl = '{}/mcp'", server.url));
    let mut client = gateway.serve(&["--allow-writes"]);
    client.send(json!({"id": 2, "method": "tools/call", "params": {"name": "web_slow"}}));
    eventually(|| is_busy.load(SeqCst));
    assert_eq!(error_of(&client.call("web_other", json!({})))["code"], "rate_limited");
    eventually(|| client.log().contains("the last one stays"));
    is_released.store(true, SeqCst);
    assert_eq!(super::next(&mut client, |it| it["id"] == 2)["result"]["isError"], false);
}
