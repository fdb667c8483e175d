//! `mcpgen serve` in the place of `@lunora/mcp`, against a deployment with fixed answers.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::*;

pub(super) const AGENTS: [(&str, &str); 2] =
    [("LUNORA_MCP_ALLOW_AGENTS", " Yes "), ("LUNORA_MCP_AGENTS", "cook:Plans: meals;broken")];

/// `answer` is given each call's body.
pub(super) fn deployment(answer: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Backend {
    let document: Value = fs::read_to_string(fixture("lunora.json")).unwrap().parse().unwrap();
    Backend::start(move |request| match request.target.as_str() {
        "/_lunora/rpc" => answer(&request.body.parse().unwrap()),
        "/_lunora/admin/functions" => Reply::json(json!({"functions": document["functions"]})),
        "/_lunora/admin/openrpc" => {
            Reply::json(json!({"openrpc": "1.3.2", "methods": document["methods"]}))
        }
        "/_lunora/admin/global/tables" => Reply::json(json!([{"name": "jars", "rowCount": 3}])),
        _ => Reply::new(404, "text/plain", ""),
    })
}

fn echoing() -> Backend {
    deployment(|call| Reply::json(json!({"result": call})))
}

pub(super) fn serve(backend: &Backend, variables: &[(&str, &str)]) -> Client {
    let mut serve = mcpgen(&["serve"]);
    serve.env("LUNORA_URL", &backend.url).env("LUNORA_ADMIN_TOKEN", "admin-token");
    let client = Client::start(serve.envs(variables.iter().copied()));
    backend.take();
    client
}

pub(super) fn calls(backend: &Backend) -> Vec<Request> {
    backend.take().into_iter().filter(|request| request.target == "/_lunora/rpc").collect()
}

#[test]
fn the_variables_decide_what_is_offered() {
    let backend = echoing();
    let offered = |variables: &[(&str, &str)]| {
        let mut names = serve(&backend, variables).names();
        names.sort();
        names.join(" ")
    };
    let reads = "jars_list lunora_get_function_schema lunora_list_functions lunora_list_tables lunora_run_query";
    assert_eq!(offered(&[]), reads);
    assert_eq!(offered(&[("LUNORA_MCP_ALLOW_WRITES", "maybe"), AGENTS[1]]), reads);

    let with_writes = offered(&[("LUNORA_MCP_ALLOW_WRITES", " ON "), AGENTS[1]]);
    assert_has(&with_writes, &["jars_add", "orders_email_send", "run_action", "run_mutation"]);
    assert!(!with_writes.contains("agent"), "{with_writes}");

    let with_agents = offered(&AGENTS);
    assert_has(&with_agents, &["agent_cook", "lunora_agent_status"]);
    assert!(!with_agents.contains("jars_add"), "{with_agents}");
    assert_has(&serve(&backend, &AGENTS).finish(), &["broken", "not name:description"]);
}

#[test]
fn a_variable_of_a_later_version_is_named_as_ignored() {
    let backend = echoing();
    let later = [("LUNORA_MCP_ALLOW_DATA_READS", "hunter2"), ("LUNORA_MCP_UNSET", ""), AGENTS[1]];
    let log = serve(&backend, &later).finish();
    assert_has(&log, &["ignored: LUNORA_MCP_ALLOW_DATA_READS;", "1.0.0-alpha.23"]);
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn install_names_the_variables_for_a_lunora_server_alone() {
    let (backend, folder) = (echoing(), tempdir().unwrap());
    let variables = [("LUNORA_URL", &*backend.url), ("LUNORA_MCP_ALLOW_WRITES", "1")];
    let install = |words: &[&str]| {
        let mut install = mcpgen(&["install", "--print", "--name", "app"]);
        install.args(words).current_dir(&folder).envs(variables).exits(0)
    };
    let entry =
        |words: &[&str]| install(words).out.parse::<Value>().unwrap()["mcpServers"]["app"].take();
    let passed =
        |names: &[&str]| Value::from_iter(names.iter().map(|it| (*it, format!("${{{it}:-}}"))));

    let own = entry(&["claude-code"]);
    let names = ["LUNORA_ADMIN_TOKEN", "LUNORA_MCP_ALLOW_WRITES", "LUNORA_URL", "MCPGEN_TOKEN"];
    assert_eq!((&own["args"], &own["env"]), (&json!(["serve"]), &passed(&names)));
    let other = entry(&["claude-code", "--spec", &fixture("convex.json")]);
    assert_eq!(other["env"], passed(&["MCPGEN_TOKEN"]));
    assert_has(&install(&["claude-desktop"]).err, &["write LUNORA_URL, LUNORA_ADMIN_TOKEN"]);
}

#[test]
fn the_generic_tools_share_one_fetch_of_the_list() {
    let backend = echoing();
    let mut client = serve(&backend, &[("MCPGEN_TOKEN", "user-token")]);
    let mut data = |tool, arguments| client.call(tool, arguments)["structuredContent"].take();
    let listed = json!({"path": "jars:list", "kind": "query", "args": [
        {"name": "limit", "kind": "number", "optional": true},
    ]});
    assert_eq!(data("lunora_list_functions", json!({}))["result"][1], listed);
    assert_eq!(data("lunora_get_function_schema", json!({"functionPath": "jars:list"})), listed);
    assert_eq!(data("lunora_list_tables", json!({}))["result"][0]["rowCount"], 3);
    for (given, sent) in [
        (Value::Null, json!({})),
        (json!({"limit": 2}), json!({"limit": 2})),
        (json!(r#"{"limit": 2}"#), json!({"limit": 2})),
    ] {
        let call = json!({"functionPath": "jars:list", "args": given, "shardKey": "north"});
        let expected = json!({"functionPath": "jars:list", "args": sent, "shardKey": "north"});
        assert_eq!(data("lunora_run_query", call), expected);
    }
    let requests = backend.take();
    let tokens = requests.iter().map(|it| it.headers["authorization"].as_str());
    let (admin, user) = ("Bearer admin-token", "Bearer user-token");
    assert_eq!(Vec::from_iter(tokens), [admin, admin, user, user, user]);
}

#[test]
fn nothing_is_sent_for_another_kind_an_unlisted_path_or_bad_arguments() {
    let backend = echoing();
    let mut client = serve(&backend, &[("LUNORA_MCP_ALLOW_WRITES", "1")]);
    for (tool, path, args, words) in [
        ("lunora_run_query", "jars:add", json!({}), "mutation"),
        ("lunora_run_query", "__lunora_admin__:dump", json!({}), "no public function"),
        ("lunora_run_mutation", "agents:agentRun", json!({"agent": "a"}), "no public function"),
        ("lunora_run_query", "jars:list", json!([1]), "array"),
        ("lunora_run_query", "jars:list", json!(7), "7"),
    ] {
        let error = error_of(&client.call(tool, json!({"functionPath": path, "args": args})));
        assert_has(&error.to_string(), &[words]);
    }
    assert_eq!(calls(&backend), []);
}

#[test]
fn rules_for_a_function_hold_through_the_generic_tools() {
    let backend = echoing();
    let settings = "lunora.generic_tools = true\npolicy.deny = ['orders_*']\n\
                    source.exclude = ['jars_add']\ntools.jars_list.pin = { shardKey = 'north' }";
    let deployment = Deployment::new("lunora.json", &backend, settings);
    let mut client = deployment.serve(&["--allow-writes"]);
    let listed = client.call("lunora_list_functions", json!({}))["structuredContent"].take();
    assert_eq!(listed["result"].as_array().unwrap().len(), 1, "{listed}");
    for (tool, call) in [
        ("lunora_run_action", json!({"functionPath": "orders/email:send", "args": {"to": "a"}})),
        (
            "lunora_run_mutation",
            json!({"functionPath": "jars:add", "args": {"grams": 1, "label": {"text": ""}}}),
        ),
        ("lunora_run_query", json!({"functionPath": "jars:list", "shardKey": "south"})),
        ("lunora_run_query", json!({"functionPath": "jars:list", "args": {"shardKey": "south"}})),
    ] {
        error_of(&client.call(tool, call));
    }
    assert_eq!(calls(&backend), []);
    let sent = client.call("lunora_run_query", json!({"functionPath": "jars:list"}));
    assert_eq!(sent["structuredContent"]["shardKey"], "north");
}

#[test]
fn the_generic_tools_take_the_arguments_that_a_function_has_now() {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/_lunora/rpc" => Reply::json(format!(r#"{{"result": {}}}"#, request.body)),
        _ => Reply::json(json!({"functions": [{"path": "jars:list", "kind": "query", "args": [
            {"name": "limit", "kind": "number", "optional": true},
            {"name": "shelf", "kind": "string"},
        ]}]})),
    });
    let deployment = Deployment::new("lunora.json", &backend, "lunora.generic_tools = true");
    let call = json!({"functionPath": "jars:list", "args": {"limit": null, "shelf": "top"}});
    let sent = deployment.serve(&[]).call("lunora_run_query", call.clone());
    assert_eq!(sent["structuredContent"], call);
}

#[test]
fn only_a_function_has_a_price_and_not_the_tool_that_runs_it() {
    let backend = echoing();
    let priced = |selector: &str| {
        let settings = format!(
            "lunora.generic_tools = true\ntools.'{selector}'.price = '0.01'\n\
             payments = {{ recipient = '0x{:040}', network = 'base', facilitator = '{}' }}",
            1, backend.url,
        );
        Deployment::new("lunora.json", &backend, &settings)
    };
    let all = priced("*");
    let demand = all.serve(&[]).call("lunora_run_query", json!({"functionPath": "jars:list"}));
    assert_has(&demand["structuredContent"]["resource"].to_string(), &["jars_list"]);
    assert_has(
        &priced("lunora_run_query").mcpgen(&["list"]).exits(2).err,
        &["cannot have a price"],
    );
}

#[test]
fn a_mutation_is_retried_under_one_id_and_an_action_never() {
    let has_failed = AtomicBool::new(false);
    let backend = deployment(move |call| {
        if has_failed.swap(true, Ordering::Relaxed) && call["functionPath"] == "jars:add" {
            return Reply::json(r#"{"result": "j1"}"#);
        }
        Reply::new(503, "application/json", json!({"error": {"code": "SHARD_UNAVAILABLE"}}))
    });
    let mut client = serve(&backend, &[("LUNORA_MCP_ALLOW_WRITES", "1")]);
    let added = client.call("jars_add", json!({"grams": 1, "label": {"text": "jam"}}));
    assert_eq!(added["structuredContent"]["result"], "j1");
    let [first, second] = calls(&backend).try_into().unwrap();
    assert_eq!(first.headers["x-lunora-mutation-id"], second.headers["x-lunora-mutation-id"]);

    let error = error_of(&client.call("orders_email_send", json!({"to": "a@example.com"})));
    assert_eq!((&error["code"], calls(&backend).len()), (&json!("unavailable"), 1));
}

#[test]
fn without_a_typed_document_the_loss_is_named() {
    let backend = Backend::start(|request| match request.target.as_str() {
        "/_lunora/admin/functions" => Reply::json(json!({"functions": [
            {"path": "a:b", "kind": "query", "args": [{"name": "n", "kind": "tensor"}]},
        ]})),
        "/_lunora/admin/openapi" => Reply::json(r#"{"openapi": "3.1.0", "paths": {}}"#),
        _ => Reply::new(404, "text/plain", ""),
    });
    let listed = mcpgen(&["list", "--url", &backend.url]).exits(0);
    assert_has(&listed.out, &["a_b"]);
    assert_has(&listed.err, &["are lost", "unknown kind", "tensor"]);
}
