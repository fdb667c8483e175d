//! The prompts and resources of a mounted server.

use serde_json::{Value, json};

use super::next;
use super::puppet::{Puppet, tool};
use crate::support::{Client, Run};

const NOTE: &str = "mount+p+notes://a";

fn lists(prompts: Value) -> Value {
    json!({
        "prompts/list": {"prompts": prompts},
        "resources/list": {"resources": [{"uri": "notes://a", "name": "a", "description": "hunter2-hunter2"}]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "notes://{id}", "name": "any"}]},
    })
}

fn start(settings: &str) -> (Puppet, Client) {
    let settings = format!("env.API_TOKEN = '${{VAULT}}'\n{settings}");
    let capabilities = json!({"tools": {}, "prompts": {}, "resources": {}});
    let (mut puppet, mut client) = Puppet::announcing(&settings, capabilities);
    let mut all =
        lists(json!([{"name": "sum-Up", "arguments": [{"name": "of", "required": true}]}]));
    all["tools/list"] = json!({"tools": [tool("show")]});
    puppet.answer_all(&all);
    // A call to a name that does not exist waits until the mount is up.
    ask(&mut client, "tools/call", json!({"name": "none"}));
    (puppet, client)
}

/// The whole answer, be it a result or an error.
fn ask(client: &mut Client, method: &str, params: Value) -> Value {
    client.send(json!({"id": "q", "method": method, "params": params}));
    next(client, |message| message["id"] == "q")
}

/// What the mounted server is asked, and what the client is answered.
fn relay(
    (puppet, client): (&mut Puppet, &mut Client),
    method: &str,
    params: Value,
    result: Value,
) -> (Value, Value) {
    client.send(json!({"id": "q", "method": method, "params": params}));
    (puppet.answer(method, result), next(client, |message| message["id"] == "q")["result"].take())
}

#[test]
fn prompts_resources_and_links_are_passed_on_under_the_mounts_name() {
    let (mut puppet, mut client) = start("");
    let mut list = |method, key| ask(&mut client, method, json!({}))["result"][key].take();
    let resource = json!({"uri": NOTE, "name": "p_a", "description": "[redacted]"});
    assert_eq!(list("resources/list", "resources"), json!([resource]));
    let templates = list("resources/templates/list", "resourceTemplates");
    assert_eq!(templates[0]["uriTemplate"], "mount+p+notes://{id}");
    assert_eq!(
        list("prompts/list", "prompts")[0]["arguments"],
        json!([{"name": "of", "required": true}])
    );

    let link = |uri| json!({"type": "resource_link", "uri": uri, "name": "n"});
    let said = |uri| json!([{"role": "assistant", "content": link(uri)}]);
    let get = json!({"name": "p_sum_up", "arguments": {"of": "1"}});
    let (asked, got) = relay(
        (&mut puppet, &mut client),
        "prompts/get",
        get,
        json!({"messages": said("notes://a")}),
    );
    assert_eq!((&asked["name"], &asked["arguments"]), (&json!("sum-Up"), &json!({"of": "1"})));
    assert_eq!(got["messages"], said(NOTE));

    let links = json!({"content": [link("unlisted:a%20b"), link("https://example.com/")]});
    let (_, called) =
        relay((&mut puppet, &mut client), "tools/call", json!({"name": "p_show"}), links);
    assert_eq!(called["content"][1], link("https://example.com/"));
    let (uri, contents) =
        (&called["content"][0]["uri"], json!([{"uri": "unlisted:a%20b", "blob": "AA=="}]));
    let (asked, read) = relay(
        (&mut puppet, &mut client),
        "resources/read",
        json!({"uri": uri}),
        json!({"contents": contents}),
    );
    assert_eq!(asked["uri"], "unlisted:a%20b");
    assert_eq!(read["contents"], json!([{"uri": uri, "blob": "AA=="}]));

    puppet.say(json!({"method": "notifications/prompts/list_changed"}));
    puppet.answer("tools/list", json!({"tools": [tool("show")]}));
    puppet.answer_all(&lists(json!([])));
    next(&mut client, |message| message["method"] == "notifications/prompts/list_changed");
    assert_eq!(ask(&mut client, "prompts/list", json!({}))["result"]["prompts"], json!([]));
}

#[test]
fn a_mounts_filter_and_its_roles_hold() {
    let by_role = "roles = ['x']\n[policy]\ndeny = ['role:x']\n";
    for (settings, code) in [("include = ['show']", "not_found"), (by_role, "blocked")] {
        let (_puppet, mut client) = start(settings);
        let read = ask(&mut client, "resources/read", json!({"uri": NOTE}));
        assert_eq!(read["error"]["data"]["error"]["code"], code);
        assert_eq!(ask(&mut client, "prompts/list", json!({}))["result"]["prompts"], json!([]));
        assert_eq!(ask(&mut client, "resources/list", json!({}))["result"]["resources"], json!([]));
    }
}

#[test]
fn a_read_waits_for_its_approval_and_is_guarded_and_recorded() {
    let settings = "[policy]\napprove = ['p_resources']\n[tools.'p_*']\nmask = ['email']\n\
                    [state]\nurl = 'sqlite://state.db'\n[journal]\nenabled = true";
    let (mut puppet, mut client) = start(settings);
    let refused = ask(&mut client, "resources/read", json!({"uri": NOTE}));
    let id = refused["error"]["data"]["error"]["approval"].as_str().unwrap();
    puppet.gateway.mcpgen(&["approvals", "allow", id]).exits(0);

    let other =
        ask(&mut client, "resources/read", json!({"uri": format!("{NOTE}b?_approval={id}")}));
    assert!(other["error"].is_object(), "{other}");
    let text = json!({"email": "a@example.com", "key": "hunter2-hunter2"}).to_string();
    let (approved, contents) =
        (format!("{NOTE}?_approval={id}"), json!([{"uri": "notes://a", "text": text}]));
    let (_, read) = relay(
        (&mut puppet, &mut client),
        "resources/read",
        json!({"uri": approved}),
        json!({"contents": contents}),
    );
    assert_eq!(read["contents"], json!([{"uri": NOTE, "text": r#"{"key":"[redacted]"}"#}]));

    client.finish();
    let journal = puppet.gateway.mcpgen(&["journal", "--json"]).exits(0).out;
    assert!(journal.contains("resource:p_resources") && journal.contains("notes://a"));
    assert!(!journal.contains("hunter2") && !journal.contains("a@example.com"), "{journal}");
}
