//! What is sent for a call, and what becomes of data and errors.

use std::sync::{Arc, Mutex};

use mcpgen_runtime::{Api, Server};
use serde_json::{Value, json};

use super::served::*;
use crate::support::*;

const TRACE: &str = "\n    at resolve (/srv/app/resolvers.js:12:3)";

/// A client, and the way to say what its backend answers.
fn scripted(settings: &str) -> (Studio, Client, impl Fn(u16, Value) + use<>) {
    let reply = Arc::new(Mutex::new(Reply::json("")));
    let answer = reply.clone();
    let studio = Studio::with_backend(settings, move |_| answer.lock().unwrap().clone());
    let client = studio.serve();
    (studio, client, move |status, body| {
        *reply.lock().unwrap() = Reply::new(status, "application/json", body);
    })
}

#[test]
fn values_travel_as_variables_and_absent_stays_absent() {
    let studio = Studio::new("");
    let mut client = studio.serve();
    let id = r#"k") { id } payroll #"#;
    assert_eq!(client.data("kiln", json!({"id": id, "tenant": null}))["name"], "Big");
    let sent = studio.sent();
    assert_eq!(sent["variables"], json!({"id": id, "tenant": null}));
    let start = "query($id: ID!, $tenant: String) { kiln(id: $id, tenant: $tenant) { ";
    assert!(sent["query"].as_str().unwrap().starts_with(start), "{sent}");
}

#[test]
fn numbers_keep_their_digits_both_ways() {
    const LONG: &str = "12345678901234567890123.10";
    let body = format!(r#"{{"data": {{"kiln": {{"settings": [{LONG}, 1.0]}}}}}}"#);
    let studio = Studio::with_backend("", move |_| Reply::json(&body));
    let arguments =
        format!(r#"{{"id":"k","tune":{LONG},"_select":"log(since: 1, extra: [{LONG}])"}}"#);
    let answer = studio.serve().exchange(&format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"kiln","arguments":{arguments}}}}}"#
    ));
    assert_has(&answer, &[&format!(r#"{{"settings":[{LONG},1.0]}}"#)]);
    assert_has(
        &studio.backend.take()[0].body,
        &[&format!(r#""tune":{LONG}"#), &format!("[{LONG}]")],
    );
}

#[test]
fn partial_data_comes_with_its_errors_and_without_their_traces() {
    let (_studio, mut client, answer) = scripted("");
    let error = |row: usize| {
        let extensions = json!({"code": "INTERNAL", "stacktrace": [TRACE]});
        json!({"message": format!("Cracked.{TRACE}"), "path": ["pots", "nodes", row, "glaze"], "extensions": extensions})
    };
    answer(
        200,
        json!({"data": {"pots": {"nodes": []}}, "errors": Value::from_iter((0..900).map(error))}),
    );
    assert_eq!(
        client.data("pots", json!({}))["_mcpgen"],
        json!({"errors": [{"message": "Cracked.", "path": ["nodes", 0, "glaze"], "code": "INTERNAL", "count": 900}]})
    );

    answer(
        500,
        json!({"data": {"addPot": {"pot": null}}, "errors": [{"message": "x".repeat(9000), "path": ["addPot", "pot"]}]}),
    );
    let notes = client.data("add_pot", json!({}))["_mcpgen"].to_string();
    assert!(notes.len() < 600 && notes.contains("The mutation ran"), "{notes}");
}

#[test]
fn a_program_gets_the_errors_of_a_partial_reply_as_the_guard_left_them() {
    const TOKEN: &str = "studio-token-0123456789";
    let cracked = |row: usize| {
        let extensions = json!({"code": 7001, "stacktrace": [TRACE]});
        json!({"message": format!("{TOKEN} cracked it.{TRACE}"), "path": ["kiln", "settings", row], "extensions": extensions})
    };
    let masked = json!({"message": "Ishtar is no name.", "path": ["kiln", "name"]});
    let backend = Backend::start(move |request| match request.body.contains("whole") {
        true => Reply::json(json!({"data": {"kiln": {"id": "k"}}})),
        false => Reply::json(
            json!({"data": {"kiln": {"id": "k"}}, "errors": [cracked(0), cracked(1), masked]}),
        ),
    });
    let lock = std::fs::read_to_string(fixture("0.2/graphql.lock.json")).unwrap();
    let server = Server::builder("studio").api(Api::new(lock.leak(), [])).mask("kiln", "name");
    let cx = server.backend(|it| it.base_url(&backend.url).token(TOKEN)).build().unwrap().context();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let reply = |id: &str| {
        runtime.block_on(cx.operation::<Value>("kiln", &json!({"id": id})).reply()).unwrap()
    };

    assert!(reply("whole").errors().is_empty());
    let partial = reply("partial");
    assert_eq!(partial.body, json!({"id": "k"}));
    assert_eq!(
        json!(partial.errors()),
        json!([
            {"message": "[redacted] cracked it.", "path": ["settings", 0], "code": 7001, "count": 2},
            {"message": "[masked]", "path": ["name"]},
        ])
    );
}

#[test]
fn errors_without_data_get_the_fitting_code_whatever_the_status() {
    let (_studio, mut client, answer) = scripted("backend.retries = 0");
    for (error, code) in [
        (json!({"extensions": {"code": "UNAUTHENTICATED"}}), "unauthenticated"),
        (json!({"extensions": {"code": "invalid-jwt"}}), "unauthenticated"),
        (json!({"type": "FORBIDDEN"}), "denied"),
        (json!({"extensions": {"exception": {"code": "PermissionDenied"}}}), "denied"),
        (json!({"type": "NOT_FOUND", "path": ["kiln"]}), "not_found"),
        (json!({"extensions": {"code": "THROTTLED"}}), "rate_limited"),
        (json!({"extensions": {"code": "RATELIMITED"}}), "rate_limited"),
        (json!({"type": "MAX_NODE_LIMIT_EXCEEDED"}), "too_large"),
        (json!({"extensions": {"code": "BAD_USER_INPUT"}}), "invalid_arguments"),
        (json!({"extensions": {"code": 401}}), "unauthenticated"),
        (json!({"extensions": {"code": "404"}}), "not_found"),
        (json!({"extensions": {"code": 500}, "type": "FORBIDDEN"}), "denied"),
        (json!({"locations": [{"line": 1, "column": 2}]}), "invalid_arguments"),
    ] {
        let mut error = error;
        (error["message"], error["extensions"]["stacktrace"]) = ("No.".into(), json!([TRACE]));
        for (status, data) in [
            (200, json!(null)),
            (200, json!({"kiln": null})),
            (400, json!(null)),
            (500, json!(null)),
        ] {
            answer(status, json!({"data": data, "errors": [error]}));
            let failure = error_of(&client.call("kiln", json!({"id": "k"})));
            assert_eq!(failure["code"], code, "{status} {error}");
            assert_has(failure["message"].as_str().unwrap(), &["`kiln` failed: \"No.\""]);
            assert!(!failure.to_string().contains("resolvers.js"), "{failure}");
        }
    }
    answer(200, json!({"data": {"kiln": null}, "errors": []}));
    assert_eq!(client.data("kiln", json!({"id": "k"})), json!({"result": null}));
    answer(200, json!({"items": []}));
    assert_has(&client.fails("kiln", json!({"id": "k"}), "backend_error"), &["Check the base URL"]);
    for (status, code) in [(500, "backend_error"), (401, "unauthenticated")] {
        let error = json!({"message": format!("No.{TRACE}"), "stack": TRACE});
        for body in [json!({"errors": [error]}), error] {
            answer(status, body);
            let failure = error_of(&client.call("kiln", json!({"id": "k"})));
            assert!(
                failure["code"] == code && !failure.to_string().contains("resolvers"),
                "{failure}"
            );
        }
    }
}

#[test]
fn a_mutation_that_may_have_run_never_looks_repeatable() {
    let (studio, mut client, answer) = scripted("");
    let coded = |code: &str| json!([{"message": "No.", "extensions": {"code": code}}]);
    let in_field = json!([{"message": "No.", "path": ["addPot"], "type": "RATE_LIMITED"}]);
    for (status, body, may_have_run) in [
        (200, json!({"data": {"addPot": null}, "errors": in_field}), true),
        (429, json!({"data": null, "errors": in_field}), true),
        (200, json!({"errors": coded("TIMEOUT")}), true),
        (200, json!({"errors": [{"message": "Something went wrong."}]}), true),
        (503, json!({"errors": coded("UNAVAILABLE")}), true),
        (200, json!({"errors": coded("GRAPHQL_VALIDATION_FAILED")}), false),
        (400, json!({"data": null, "errors": [{"message": "Unknown argument."}]}), false),
        (200, json!({"errors": coded("THROTTLED")}), false),
    ] {
        answer(status, body.clone());
        let failure = error_of(&client.call("add_pot", json!({})));
        let words = if may_have_run { "It may have run" } else { "nothing changed" };
        assert_has(failure["message"].as_str().unwrap(), &[words]);
        assert!(!may_have_run || failure["retryable"] == false, "{body}: {failure}");
        studio.sent();
    }
}

#[test]
fn a_failure_in_a_payload_shows_whatever_is_selected() {
    let own = r#"mutation Glaze { made: addPot(glaze: "lead") { userErrors { message } } }
        mutation Batch { addPots { faults: userErrors { message } } }"#;
    let studio = Studio::with_operations("", own);
    let mut client = studio.serve();
    for (tool, arguments, field) in [
        ("add_pot", json!({"glaze": "lead"}), "`userErrors`"),
        ("add_pot", json!({"glaze": "lead", "_select": "pot { id }"}), "`userErrors`"),
        ("fire", json!({"id": "cold"}), "`__typename`"),
        (
            "fire",
            json!({"id": "cold", "_select": "... on Kiln { id } ... on Error { message }"}),
            "`__typename`",
        ),
        ("glaze", json!({}), "`made.userErrors`"),
        ("batch", json!({}), "`addPots.faults`"),
        ("add_pots", json!({}), "`userErrors`"),
        ("try_pot", json!({"_select": "... on AddPot { pot { id } }"}), "`userErrors`"),
        ("try_pot", json!({"_select": "... on TooCold { message }"}), "`userErrors`"),
    ] {
        assert_has(&client.data(tool, arguments)["_mcpgen"]["failed"].to_string(), &[field]);
    }
    for (tool, arguments) in [("add_pot", json!({})), ("fire", json!({"id": "k"}))] {
        assert_eq!(client.data(tool, arguments).get("_mcpgen"), None);
    }
}

#[test]
fn no_error_shows_a_masked_value_or_a_credential() {
    const TOKEN: &str = "studio-token-0123456789";
    let (_studio, mut client, answer) =
        scripted(&format!("backend.token = '{TOKEN}'\ntools.kiln.mask = ['name', 'keeper.email']"));
    let errors = json!([
        {"message": "String cannot represent Ishtar-3", "path": ["kiln", "other"]},
        {"message": format!("{EMAIL} may not use {}{TOKEN}", "x".repeat(260)), "path": ["kiln", "heat"]},
    ]);
    for data in [json!({"kiln": {"other": null, "who": {"mail": EMAIL}}}), json!(null)] {
        answer(200, json!({"data": data, "errors": errors}));
        let result =
            client.call("kiln", kiln("other: name heat who: keeper { mail: email }")).to_string();
        assert_has(&result, &["may not use", "[masked]"]);
        assert!(!result.contains("Ishtar") && !result.contains("studio-"), "{result}");
        assert!(data.is_null() || !result.contains(EMAIL), "{result}");
    }
}

#[test]
fn an_error_without_a_message_still_says_what_is_wrong() {
    let (_studio, mut client, answer) = scripted("");
    let beside = json!({"reason": "No gas.", "stack": "resolvers.js", "extensions": {"at": TRACE}});
    for errors in [json!([beside]), json!({"id": ["No gas."]})] {
        answer(200, json!({"errors": errors}));
        let failure = error_of(&client.call("kiln", json!({"id": "k"}))).to_string();
        assert!(failure.contains("No gas.") && !failure.contains("resolvers.js"), "{failure}");
    }
}

#[test]
fn a_slip_is_answered_with_what_to_write() {
    let studio = Studio::new("");
    let mut client = studio.serve();
    for (arguments, advice) in [
        (json!({"id": 7}), "`id`: expected a string, got 7"),
        (kiln("naem"), "did you mean `name`? Correct"),
        (kiln("pots { edges { id } }"), "write `node { id }`"),
    ] {
        assert_has(&client.fails("kiln", arguments, "invalid_arguments"), &[advice]);
    }
    assert!(studio.backend.take().is_empty());
}
