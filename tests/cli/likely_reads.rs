//! Searches that are sent by POST.

use serde_json::{Value, json};

use crate::support::*;

const ADVICE: [&str; 2] = ["--allow-likely-reads", "effect = \"read\""];

fn search() -> Value {
    json!({"tenant": "a"})
}

#[test]
fn a_likely_read_is_closed_until_the_switch_and_each_message_names_it() {
    let backend = Backend::start(|_| Reply::json("[]"));
    let desk = Deployment::new("desk.yaml", &backend, "");
    let refusal = error_of(&desk.serve(&[]).call("search_tickets", search()));
    assert_has(refusal["message"].as_str().unwrap(), &ADVICE);
    assert_has(&desk.mcpgen(&["list"]).exits(0).err, &ADVICE);
    assert_eq!(backend.take(), []);

    let mut client = desk.serve(&["--allow-likely-reads"]);
    assert_eq!(client.names(), ["get_export", "list_tickets", "search_tickets"]);
    client.call("search_tickets", search());
    assert_eq!(backend.take()[0].method, "POST");
    let installed = desk.mcpgen(&["install", "cursor", "--print", "--allow-likely-reads"]).exits(0);
    assert_has(&installed.out, &["--allow-likely-reads"]);
    assert_has(&desk.mcpgen(&["pull", "--name", "desk", "--out", "."]).exits(0).out, &ADVICE);
}

#[test]
fn the_switch_has_a_variable_and_a_key_and_a_stated_effect_beats_it() {
    let backend = Backend::start(|_| Reply::json("[]"));
    for (settings, variable, is_open) in [
        ("", Some("1"), true),
        ("policy.allow_likely_reads = true", None, true),
        ("policy.allow_likely_reads = true", Some("0"), false),
        ("tools.'search_*'.effect = 'write'", Some("1"), false),
    ] {
        let desk = Deployment::new("desk.yaml", &backend, settings);
        let variable = variable.map(|value| ("MCPGEN_ALLOW_LIKELY_READS", value));
        let listed = desk.mcpgen(&["list"]).envs(variable).exits(0).out;
        assert_eq!(listed.contains("search_tickets  likely-read"), is_open, "{listed}");
        assert_eq!(listed.contains("search_tickets"), is_open, "{listed}");
    }
}

#[test]
fn only_the_switch_lets_a_likely_read_be_retried_or_pass_an_approval_of_writes() {
    let backend = Backend::start(|_| Reply::new(502, "text/plain", ""));
    let approve = "state.url = 'sqlite://state.db'\npolicy.approve = ['effect:write']";
    for (settings, switch, code, sent) in [
        ("", "--allow-likely-reads=false", "unavailable", 1),
        (approve, "--allow-likely-reads=false", "needs_approval", 0),
        (approve, "--allow-likely-reads", "unavailable", 2),
    ] {
        let desk =
            Deployment::new("desk.yaml", &backend, &format!("backend.retries = 1\n{settings}"));
        let error =
            error_of(&desk.serve(&["--allow-writes", switch]).call("search_tickets", search()));
        assert_eq!((error["code"].as_str(), backend.take().len()), (Some(code), sent), "{switch}");
    }
}

#[test]
fn a_likely_read_pages_however_it_came_to_be_callable() {
    let backend = Backend::start(|_| Reply::json(r#"[{"id": 1, "n": 1}, {"id": 2, "n": 2}]"#));
    let number = json!({"type": "integer"});
    let schema = json!({"type": "object", "properties": {"limit": number, "offset": number}});
    let post = json!({"operationId": "find", "requestBody": {"content": {"application/json": {"schema": schema}}}});
    let desk = Deployment::of_paths(json!({"/": {"post": post}}), &backend, "");
    for switch in ["--allow-likely-reads", "--allow-writes"] {
        let page =
            desk.serve(&[switch]).call("find", json!({"body": {"limit": 2}, "_fields": ["id"]}));
        let page = &page["structuredContent"];
        assert_eq!(page["result"], json!([{"id": 1}, {"id": 2}]));
        assert_eq!(page["_mcpgen"]["next"]["arguments"]["body"], json!({"limit": 2, "offset": 2}));
    }
}
