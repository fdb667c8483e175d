//! What counts as a secret, and what hiding one may change.

use super::*;
use crate::support::{Client, Reply, Run, assert_has};

fn serve(reply: Reply, settings: &str, variables: &[(&str, &str)]) -> (Value, String) {
    let backend = Backend::start(move |_| reply.clone());
    let site =
        Site::new(json!({"/pot": {"get": operation("get_pot", json!([]))}}), &backend, settings);
    let mut client = Client::start(site.mcpgen(&["serve"]).envs(variables.iter().copied()));
    (client.call("get_pot", json!({})), client.finish())
}

#[test]
fn a_variable_is_a_secret_only_if_something_says_so() {
    let headers = "backend.headers = { X-Api-Version = '${V}', X-Kiln = '${KILN_KEY}', \
                   Cookie = 'lang=en-US; sid=0f9e8d7c6b5a' }";
    let pot = json!({"fired": "2024-06-01T10:00Z", "locale": "en-US", "echo": "0f9e8d7c6b5a a-long-plain-phrase"});
    let variables = [("V", "2024-06-01"), ("KILN_KEY", "a-long-plain-phrase")];
    let (result, log) = serve(Reply::json(&pot), headers, &variables);
    let got = &result["structuredContent"];
    assert_eq!((&got["fired"], &got["locale"]), (&pot["fired"], &pot["locale"]));
    assert_eq!(got["echo"], "[redacted] [redacted]");
    assert!(got["_mcpgen"]["redacted"].is_string() && !log.contains("too weak"), "{log}");
}

#[test]
fn a_weak_secret_is_warned_of_and_spoils_no_key_or_download() {
    let weak = [("MCPGEN_TOKEN", "admin:admin")];
    let (result, log) = serve(Reply::json(json!({"admin": true})), "", &weak);
    assert_eq!(result["structuredContent"], json!({"admin": true}));
    assert_has(&log, &["too weak to hide"]);

    let mut download = Reply::new(200, "text/plain", "admin = true");
    download.headers.push(("content-disposition", "inline; filename=app.ini".into()));
    let texts = [r#"{"_mcpgen":{"file":{"name":"app.ini"}}}"#, "admin = true"];
    let content = texts.map(|text| json!({"type": "text", "text": text}));
    assert_eq!(serve(download, "", &weak).0["content"], json!(content));
}

#[test]
fn a_masked_cursor_does_not_come_back_as_the_next_page() {
    let backend = Backend::start(|_| Reply::json(json!({"items": [1], "cursor": "c-77"})));
    let cursor = json!([{"name": "cursor", "in": "query", "schema": {"type": "string"}}]);
    let paths = json!({"/a": {"get": operation("open", cursor.clone())}, "/b": {"get": operation("masked", cursor)}});
    let site = Site::new(paths, &backend, "tools.masked.mask = ['cursor']");
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    let mut notes = |tool| client.call(tool, json!({}))["structuredContent"]["_mcpgen"].take();
    assert_eq!(notes("open")["next"]["arguments"], json!({"cursor": "c-77"}));
    assert_eq!(notes("masked"), json!({"masked": ["cursor"]}));
}

#[test]
fn a_cursor_that_was_redacted_is_not_offered() {
    let backend = Backend::start(|_| Reply::json(json!({"items": [1], "cursor": "user/admin/5"})));
    let cursor = json!([{"name": "cursor", "in": "query", "schema": {"type": "string"}}]);
    let site = Site::new(
        json!({"/a": {"get": operation("a", cursor)}}),
        &backend,
        "backend.token = 'admin'",
    );
    let result = Client::start(&mut site.mcpgen(&["serve"])).call("a", json!({}));
    assert!(
        result["structuredContent"]["_mcpgen"].as_object().unwrap().keys().eq(["redacted", "more"])
    );
}

#[test]
fn a_secret_variable_is_hidden_in_a_base_url_and_in_a_pin() {
    let backend = Backend::start(|_| Reply::new(404, "text/html", "<h1>Not found</h1>"));
    let query = json!([{"name": "q", "in": "query", "schema": {"type": "string"}}]);
    let paths = json!({"/pots": {"get": operation("list_pots", query)}});
    let site = Site::new(paths, &backend, "tools.list_pots.pin.q = '${PIN_SECRET}'");
    let file = site.0.path().join("mcpgen.toml");
    let settings = std::fs::read_to_string(&file).unwrap();
    let address = format!("{}/bot${{BOT_TOKEN}}", backend.url);
    std::fs::write(file, settings.replace(&backend.url, &address)).unwrap();
    for (flag, status) in [("--dry-run", 0), ("--log=debug", 1)] {
        let mut call = site.mcpgen(&["call", "list_pots", flag]);
        let printed = call.env("BOT_TOKEN", "Zq7Xk2-1").env("PIN_SECRET", "Zq7Xk2-2").exits(status);
        let printed = printed.out + &printed.err;
        assert!(printed.contains("/bot[redacted]/pots") && !printed.contains("Zq7X"), "{printed}");
    }
}
