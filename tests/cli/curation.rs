//! Filters, renames, policy and pins, on the direct route and through `call_tool`.

use serde_json::{Value, json};

use crate::support::*;

fn desk(settings: &str) -> (Backend, Deployment) {
    let backend = Backend::start(|_| Reply::json(r#"{"id": 1, "email": "a@example.com", "n": 2}"#));
    let deployment = Deployment::new("desk.yaml", &backend, settings);
    (backend, deployment)
}

/// The error's code, which must be the same on both routes.
#[track_caller]
fn refusal(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let direct = error_of(&client.call(tool, arguments.clone()));
    let relayed =
        client.call("call_tool", json!({"calls": [{"tool": tool, "arguments": arguments}]}));
    assert_eq!(relayed["structuredContent"]["results"][0]["error"], direct);
    direct["code"].clone()
}

#[test]
fn filters_combine_and_an_idle_one_is_reported() {
    let (_backend, desk) = desk("source.exclude = ['path:/admin/*']");
    let names = |flags: &[&str]| {
        let listed = desk.mcpgen(&["list", "--allow-writes"]).args(flags).exits(0);
        let names = listed.out.lines().filter_map(|line| line.split(' ').next());
        (names.collect::<Vec<_>>().join(" "), listed.err)
    };
    assert_eq!(names(&["--include", "tag:exports,delete_*"]).0, "get_export start_export");
    assert_eq!(names(&["--exclude", "method:post"]).0, "get_export list_tickets");
    assert_eq!(names(&["--include", "*tickets", "--exclude", "effect:read"]).0, "search_tickets");
    assert_has(
        &names(&["--exclude", "tag:admn"]).1,
        &["`tag:admn` under `exclude` matches no tool"],
    );
}

#[test]
fn no_route_reaches_a_tool_that_is_hidden() {
    let (backend, desk) = desk("source.exclude = ['get_export']\npolicy.deny = ['list_*']");
    let mut client = desk.serve(&["--tools", "search"]);
    assert_eq!(refusal(&mut client, "open_ticket", json!({"tenant": "a"})), "blocked");
    assert_eq!(refusal(&mut client, "list_tickets", json!({})), "blocked");
    let calls = json!({"calls": [{"tool": "get_export", "arguments": {"tenant": "a", "id": 1}}]});
    let excluded = client.call("call_tool", calls);
    assert_eq!(excluded["structuredContent"]["results"][0]["error"]["code"], "not_found");

    for query in ["tickets export", "select:open_ticket,list_tickets,get_export"] {
        let found = client.call("find_tools", json!({ "query": query }));
        assert_eq!(found["structuredContent"]["tools"], json!([]), "{found}");
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn a_get_that_changes_data_is_hidden_from_a_read_only_server_until_its_effect_is_set() {
    let (backend, folder) = (Backend::start(|_| Reply::json("{}")), tempfile::tempdir().unwrap());
    let paths = json!({"/#Action=DeleteQueue": {"get": {"operationId": "GET_DeleteQueue"}}});
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("api.json", &json!({"openapi": "3.1.0", "paths": paths}).to_string());
    let serve = |settings| {
        write("settings.toml", settings);
        let flags = ["--spec", "api.json", "--config", "settings.toml", "--base-url", &backend.url];
        Client::start(mcpgen(&["serve"]).args(flags).current_dir(&folder))
    };

    let mut read_only = serve("");
    assert_eq!(error_of(&read_only.call("get_delete_queue", json!({})))["code"], "blocked");
    assert_eq!((read_only.tools(), backend.take()), (vec![], vec![]));
    assert_has(&read_only.finish(), &["counts as a write", "[tools.get_delete_queue]"]);

    let hints = json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false});
    assert_eq!(serve("policy.allow_writes = true").tools()[0]["annotations"], hints);

    let mut overruled = serve("tools.get_delete_queue.effect = 'read'");
    assert_eq!(overruled.call("get_delete_queue", json!({}))["isError"], false);
}

#[test]
fn a_tool_can_be_renamed_described_and_made_a_read() {
    let (backend, desk) = desk(
        "source.include = ['effect:read']\n\
         [tools.search_tickets]\nname = 'find'\ndescription = 'Mine.'\neffect = 'read'\n\
         [tools.find]\nfields = ['id', 'email']\n[tools.'tag:tickets']\nmask = ['email']",
    );
    let mut client = desk.serve(&[]);
    assert_eq!(client.names(), ["find", "get_export", "list_tickets"]);
    assert_eq!(client.tools()[0]["description"], "Mine.");

    let result = client.call("find", json!({"tenant": "a"}))["structuredContent"].take();
    assert_eq!((&result["id"], result.get("email"), result.get("n")), (&json!(1), None, None));

    // The backend has an argument called `_fields`, so ours takes another name.
    let both = json!({"tenant": "a", "_fields": "theirs", "_mcpgen_fields": ["n", "email"]});
    let result = client.call("find", both)["structuredContent"].take();
    assert_eq!((result.get("id"), result.get("email"), &result["n"]), (None, None, &json!(2)));
    assert_eq!(backend.take()[1].target, "/a/tickets/search?_fields=theirs");
}

#[test]
fn a_pinned_argument_vanishes_and_cannot_be_overridden() {
    let (backend, desk) = desk(
        "[tools.'*']\npin = { tenant = 'acme' }\n[tools.open_ticket]\npin.body.queue = '${QUEUE}'",
    );
    let mut serve = desk.mcpgen(&["serve", "--allow-writes", "--tools", "search"]);
    let mut client = Client::start(serve.env("QUEUE", "7"));
    for query in ["tickets", "select:open_ticket,list_tickets"] {
        let found = client.call("find_tools", json!({ "query": query })).to_string();
        assert!(
            found.contains("open_ticket") && !found.contains("tenant_") && !found.contains("queue")
        );
    }

    client.call("list_tickets", json!({}));
    client.call("open_ticket", json!({"body": r#"{"title": "Hi"}"#}));
    client.call("open_ticket", json!({"tenant": "acme"}));
    let sent: Vec<_> =
        backend.take().into_iter().map(|it| format!("{} {}", it.target, it.body)).collect();
    assert_eq!(
        sent,
        [
            "/acme/tickets?tenant=acme ",
            r#"/acme/tickets {"title":"Hi","queue":7}"#,
            r#"/acme/tickets {"queue":7}"#
        ]
    );

    for (tool, arguments) in [
        ("list_tickets", json!({"tenant_query": "other"})),
        ("open_ticket", json!({"tenant": "other"})),
        ("open_ticket", json!({"body": {"queue": 8}})),
        ("open_ticket", json!({"body": {"QUEUE": 8}})),
        ("open_ticket", json!({"body": r#"{"queue": 8}"#})),
        ("open_ticket", json!({"body": json!(r#"{"queue": 8}"#).to_string()})),
    ] {
        assert_eq!(refusal(&mut client, tool, arguments), "blocked");
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn settings_that_cannot_work_stop_start_up() {
    for (settings, mentioned) in [
        ("tools.'*'.pin.tennant = 'a'", "no such tool has that argument"),
        ("tools.get_export.name = 'list_tickets'", "registered twice"),
        ("tools.get_export.name = 'Get Export'", "a-z, 0-9 and _"),
        ("tools.get_export.paging.cursor = 'after'", "has no such argument"),
        ("tools.start_export.wait = { tool = 'get_job', done = ['ok'] }", "`get_job`"),
        ("tools.get_export.price = '0.01'", "[payments]"),
        ("policy.deny = ['tags:admin']", "mcpgen.toml:3:"),
        ("limits.rate = 'fast'", "600/min"),
    ] {
        assert_has(&desk(settings).1.mcpgen(&["list"]).exits(2).err, &[mentioned]);
    }
}

#[test]
fn the_effect_that_a_tool_is_given_decides_whether_it_is_retried() {
    let backend = Backend::start(|_| Reply::new(502, "text/plain", ""));
    let settings = "backend.retries = 1\n\
                    tools.get_export.effect = 'write'\ntools.search_tickets.effect = 'read'";
    let desk = Deployment::new("desk.yaml", &backend, settings);
    let mut client = desk.serve(&["--allow-writes"]);
    for (tool, arguments, retryable, sent) in [
        ("get_export", json!({"tenant": "a", "id": 1}), false, 1),
        ("search_tickets", json!({"tenant": "a"}), true, 2),
    ] {
        let error = error_of(&client.call(tool, arguments));
        assert_eq!((&error["retryable"], backend.take().len()), (&json!(retryable), sent));
    }
}

#[test]
fn a_pin_inside_an_array_does_not_make_the_array() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let line = json!({"type": "object", "properties": {"tenant": {"type": "string"}}});
    let order =
        json!({"type": "object", "properties": {"lines": {"type": "array", "items": line}}});
    let post = json!({"operationId": "order", "requestBody": {"content": {"application/json": {"schema": order}}}});
    let shop = Deployment::new("desk.yaml", &backend, "tools.order.pin.body.lines.tenant = 'acme'");
    let description = json!({"openapi": "3.1.0", "paths": {"/": {"post": post}}});
    std::fs::write(shop.0.path().join("shop.json"), description.to_string()).expect("a file");
    let mut client = shop.serve(&["--spec", "shop.json", "--allow-writes"]);
    for (body, sent) in
        [(json!({}), "{}"), (json!({"lines": [{}]}), r#"{"lines":[{"tenant":"acme"}]}"#)]
    {
        client.call("order", json!({ "body": body }));
        assert_eq!(backend.take()[0].body, sent);
    }
}

#[test]
fn the_servers_own_tools_are_denied_by_name_and_other_rules_say_that_they_do_not_hold() {
    let (_backend, desk) =
        desk("works.enabled = true\npolicy.deny = ['work_answer']\npolicy.approve = ['work_c*']");
    let mut client = desk.serve(&[]);
    assert!(!client.names().contains(&"work_answer".to_owned()));
    assert_eq!(refusal(&mut client, "work_answer", json!({})), "blocked");
    assert_has(&client.finish(), &["`work_c*` under `approve` matches only the server's own"]);
}
