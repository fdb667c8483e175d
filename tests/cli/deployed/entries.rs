//! The journal read as entries, one for each call, by the command and through the API.

use super::support::*;
use crate::support::fixture;

const API_TOKEN: &str = "the-token-of-the-approvals-api";

fn desk(settings: &str) -> Desk {
    let settings =
        format!("policy.approve = ['effect:write']\napprovals.token = '{API_TOKEN}'\n{settings}");
    Desk::with_backend(&settings, failing_reads)
}

#[track_caller]
fn api(server: &Server, path: &str) -> Value {
    let response = server.bearer(API_TOKEN).get(&format!("/approvals/api/{path}"));
    assert_eq!(response.status, 200, "{}", response.json());
    response.json()
}

#[track_caller]
fn decide(server: &Server, id: &str, decision: &str, by: &str) {
    let body = json!({"decision": decision, "by": by, "reason": "Because"}).to_string();
    let request = format!("POST /approvals/api/approvals/{id}");
    assert_eq!(server.bearer(API_TOKEN).send(&request, &body).status, 200);
}

fn hold(caller: &Caller<'_>, title: &str) -> String {
    caller.fails(&write(title), "needs_approval")["approval"].as_str().unwrap().to_owned()
}

#[test]
fn a_call_is_one_entry_with_every_decision_and_attempt() {
    let desk = desk("");
    let token = desk.token("ci", "write");
    let server = desk.serve();
    let ci = server.bearer(&token);
    let id = hold(&ci, "Jam");
    hold(&ci, "Jam");
    let stands = |outcome: &str| {
        let found = desk.journal(&["--entries", "--outcome", outcome]);
        assert_includes(&found, json!([{"approval": id, "outcome": outcome}]));
    };
    stands("needs_approval");
    let decisions = [("deny", "denied"), ("undo", "needs_approval"), ("allow", "allowed")];
    for (decision, outcome) in decisions {
        decide(&server, &id, decision, "Ann\nBo");
        stands(outcome);
    }
    let approved = with(write("Jam"), "_approval", &id);
    ci.data(&approved);
    ci.fails(&approved, "denied");

    let said = |decision| json!({"decision": decision, "verified": false});
    let entry = json!({
        "type": "call", "caller": "token:ci", "outcome": "ok", "details": write("Jam")["arguments"],
        "decisions": [said("denied"), said("undone"), said("allowed")],
        "attempts": [
            {"began": false, "outcome": "needs_approval", "times": 2},
            {"began": true, "outcome": "ok", "times": 1},
            {"began": false, "outcome": "denied", "times": 1},
        ],
    });
    assert_includes(&desk.journal(&["--entries"]), json!([entry]));
    assert_eq!(desk.journal(&["--approval", &id.to_uppercase()]), desk.journal(&[]));
    assert_eq!(desk.journal(&["--approval", "00000000"]), json!([]));
    let text = desk.run(&["journal", "--entries"]);
    assert_has(&text, &["open_ticket  ok  from token:ci", "allowed by (unverified) Ann"]);
    assert_eq!(text.lines().count(), 4, "{text}");
}

#[test]
fn an_approval_that_was_given_back_shows_the_attempt_that_failed() {
    let desk = desk("");
    let nobody = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Server::start(desk.deployment.mcpgen(&[
        "serve",
        "--base-url",
        &format!("http://{nobody}"),
    ]));
    let id = hold(&server.anonymous(), "Jam");
    decide(&server, &id, "allow", "Ann");
    for _ in 0..2 {
        server.anonymous().fails(&with(write("Jam"), "_approval", &id), "unavailable");
    }
    let failed = json!({"began": true, "outcome": "unavailable"});
    let entry = json!({"outcome": "unavailable", "attempts": [{"began": false}, failed, failed]});
    assert_includes(&desk.journal(&["--entries"]), json!([entry]));
}

#[test]
fn entries_are_found_by_parts_of_names_and_records_by_whole_ones() {
    let desk = desk("");
    let tokens = ["ci", "other"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    server.bearer(&tokens[0]).fails(&read(), "not_found");
    let id = hold(&server.bearer(&tokens[1]), "Jam");
    let (ci, other) = (json!({"caller": "token:ci"}), json!({"caller": "token:other"}));
    for (query, expected) in [
        ("", json!([other, ci])),
        ("caller=&tool=&outcome=&approval=&work=&since=&until=", json!([other, ci])),
        ("caller=CI", json!([ci])),
        ("caller=+ci+", json!([ci])),
        ("caller=%25", json!([])),
        ("caller=c_", json!([])),
        ("tool=Open", json!([other])),
        ("outcome=not_found", json!([ci])),
        ("only=approvals", json!([other])),
        ("only=events", json!([])),
        (&format!("approval={id}"), json!([other])),
        ("work=work_none", json!([])),
        ("since=2000-01-01T00:00:00Z", json!([other, ci])),
        ("since=9000-01-01T00:00:00Z", json!([])),
        ("until=2000-01-01T00:00:00Z", json!([])),
        ("before=-9223372036854775808", json!([])),
    ] {
        assert_includes(&api(&server, &format!("entries?{query}"))["entries"], expected);
    }
    assert_eq!(api(&server, "journal?caller=ci")["records"], json!([]));
    assert_eq!(desk.journal(&["--caller", "ci"]), json!([]));
    for wrong in ["entries?since=today", "entries?colour=red", "entries/changes"] {
        assert_eq!(server.bearer(API_TOKEN).get(&format!("/approvals/api/{wrong}")).status, 400);
    }
}

#[test]
fn pages_leave_nothing_out_and_changes_reach_entries_that_stop_matching() {
    let desk = desk("");
    let server = desk.serve();
    let ids: Vec<_> = (0..53).map(|n| hold(&server.anonymous(), &format!("Jam {n}"))).collect();
    let of =
        |ids: &mut dyn Iterator<Item = &String>| ids.map(|id| json!({"approval": id})).collect();
    let first = api(&server, "entries");
    assert_includes(&first["entries"], of(&mut ids[3..].iter().rev()));
    decide(&server, &ids[0], "deny", "Ann");
    let new = hold(&server.anonymous(), "New");
    let rest = api(&server, &format!("entries?before={}", first["next"]));
    assert_includes(&rest, json!({"entries": of(&mut ids[..3].iter().rev()), "next": null}));

    let since = |answer: &Value| {
        api(&server, &format!("entries/changes?outcome=needs_approval&cursor={}", answer["cursor"]))
    };
    let changes = since(&first);
    let denied = json!({"approval": ids[0], "outcome": "denied"});
    assert_includes(&changes, json!({"entries": [{"approval": new}], "unmatched": [denied]}));
    assert_includes(&since(&changes), json!({"entries": [], "unmatched": [], "has_more": false}));
    let last = desk.journal(&["--entries", "--last", "2"]);
    assert_includes(&last, of(&mut [&ids[52], &new].into_iter()));
}

#[test]
fn a_reader_sees_only_the_entries_records_and_works_of_their_role() {
    let readers = ["the-token-of-the-auditor-ann", "the-token-of-the-decider-bo"];
    let desk = desk(&format!(
        "works.enabled = true
         auth.roles.audit.reads_journal = ['token:ci']
         auth.roles.decide.decides = ['*']
         approvals.approvers.ann = {{ token = '{}', roles = ['audit'] }}
         approvals.approvers.bo = {{ token = '{}', roles = ['decide'] }}",
        readers[0], readers[1]
    ));
    let tokens = ["ci", "city"].map(|name| desk.token(name, "write"));
    let server = desk.serve();
    let works = tokens.map(|token| {
        hold(&server.bearer(&token), "Jam");
        let work = server.bearer(&token).data(&tool("work_create", json!({"objective": "Tidy"})));
        format!("works/{}", work["id"].as_str().unwrap())
    });
    let get = |reader, path: &str| server.bearer(reader).get(&format!("/approvals/api/{path}"));
    for path in ["entries?caller=ci", "entries/changes?cursor=0", "journal", &works[0]] {
        let seen = get(readers[0], path).json().to_string();
        assert_has(&seen, &["token:ci"]);
        assert_lacks(&seen, &["token:city"]);
        assert_eq!(get(readers[1], path).status, 403);
    }
    assert_eq!(get(readers[0], &works[1]).status, 404);
}

#[test]
fn what_version_0_1_stored_reads_as_entries_too() {
    let desk = desk("state.name = 'desk'\nworks.enabled = true");
    std::fs::copy(fixture("0.1/state.db"), desk.deployment.0.path().join("state.db")).unwrap();
    let server = desk.serve();
    let call = json!({
        "approval": "gdm9vzmp", "outcome": "ok",
        "decisions": [{"decision": "allowed", "by": "the command line", "verified": false}],
        "attempts": [{"outcome": "needs_approval"}, {"outcome": "ok"}],
    });
    assert_includes(&api(&server, "entries?only=calls")["entries"], json!([call]));
    assert_eq!(api(&server, "entries?only=events")["entries"].as_array().unwrap().len(), 6);

    let work = || api(&server, "works/work_n5krzrq618rfx0s9");
    let open = json!([{"question": "Which queue?", "answer": null}]);
    assert_includes(&work(), json!({"objective": "Clear the queue", "questions": open}));
    let answer = json!({"answer": "The first", "by": "Ann"}).to_string();
    server.bearer(API_TOKEN).send("POST /approvals/api/questions/call_e49xcb4xwvn4fwmz", &answer);
    assert_includes(&work()["questions"], json!([{"answer": {"text": "The first", "by": "Ann"}}]));
}
