//! What a person is shown of the calls that wait, and how their decisions change.

use std::sync::Barrier;

use super::approvals::{API_TOKEN, approved, desk};
use super::support::*;

fn desk_with_page(settings: &str) -> Desk {
    desk(&format!("approvals.token = '{API_TOKEN}'\n{settings}"))
}

fn list(server: &Server, query: &str) -> Value {
    server.bearer(API_TOKEN).get(&format!("/approvals/api/approvals?{query}")).json()
}

fn ids(listed: &Value) -> Vec<&str> {
    listed["approvals"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

fn decide(server: &Server, id: &str, body: Value) -> Response {
    server.bearer(API_TOKEN).send(&format!("POST /approvals/api/approvals/{id}"), &body.to_string())
}

#[test]
fn a_decision_and_the_arguments_stay_until_the_call_is_made() {
    let desk = desk("");
    let server = desk.serve();
    let agent = server.anonymous();
    let id = agent.approval_for(&write("Jam"));
    let all = || json_lines(&desk.run(&["approvals", "list", "--all", "--json"]));
    desk.run(&["approvals", "deny", &id, "--reason", "Wrong queue", "--by", "ann"]);
    assert_eq!(desk.run(&["approvals", "list"]), "");
    let shown = desk.run(&["approvals", "list", "--all"]);
    assert_has(&shown, &["denied by (unverified) ann: Wrong queue", "Jam"]);

    desk.run(&["approvals", "allow", &id]);
    desk.run(&["approvals", "undo", &id, "--by", "bob"]);
    let waiting = json!({"status": "pending", "decided_by": null, "reason": null, "version": 4});
    assert_includes(&all()[0], waiting);
    assert_eq!(all()[0]["arguments"], write("Jam")["arguments"]);
    assert_eq!(agent.approval_for(&approved("Jam", &id)), id);

    desk.run(&["approvals", "allow", &id, "--by", "bob"]);
    agent.data(&approved("Jam", &id));
    let spent =
        json!({"status": "spent", "decided_by": "bob", "arguments": null, "changeable": false});
    assert_includes(&all(), json!([spent]));
    assert_has(&desk.deployment.mcpgen(&["approvals", "undo", &id]).exits(1).err, &["was made"]);
    let undone = json!([{"payload": {"approval": id, "by": "bob", "verified": false}}]);
    assert_includes(&desk.journal(&["--type", "approval.undone"]), undone);
}

#[test]
fn of_people_who_decide_at_once_on_two_replicas_one_wins_and_the_others_see_it() {
    let desk = desk_with_page("");
    let replicas = [desk.serve(), desk.serve()];
    let id = replicas[0].anonymous().approval_for(&write("Jam"));
    let start = Barrier::new(6);
    let body = |person: usize| {
        let decision = ["allow", "deny", "deny"][person % 3];
        json!({"decision": decision, "by": format!("person {person}"), "version": 1})
    };
    let replies = std::thread::scope(|threads| {
        let (start, replicas, id, body) = (&start, &replicas, &id, &body);
        let click = |person: usize| {
            threads.spawn(move || {
                start.wait();
                decide(&replicas[person % 2], id, body(person))
            })
        };
        [0, 1, 2, 3, 4, 5].map(click).map(|click| click.join().unwrap())
    });
    let winner = replies.iter().position(|reply| reply.status == 200).unwrap();
    for (_, reply) in replies.iter().enumerate().filter(|(person, _)| *person != winner) {
        assert_eq!((reply.status, &reply.json()["approval"]), (409, &replies[winner].json()));
    }
    let repeated = decide(&replicas[0], &id, body(winner));
    assert_eq!((repeated.status, repeated.json()), (200, replies[winner].json()));
}

#[test]
fn a_list_is_filtered_and_paged_and_its_poll_ends_on_a_changed_decision() {
    let desk = desk_with_page("");
    let (ci, other) = (desk.token("ci", "write"), desk.token("other", "write"));
    let server = desk.serve();
    let [a, b] = ["a", "b"].map(|title| server.bearer(&ci).approval_for(&write(title)));
    let c = server.bearer(&other).approval_for(&write("c"));
    let first = list(&server, "limit=2&status=pending");
    assert_eq!((ids(&first), &first["total"]), (vec![&*a, &*b], &json!(3)));

    decide(&server, &a, json!({"decision": "allow"}));
    let rest = list(&server, &format!("status=pending&after={}", first["next"].as_str().unwrap()));
    assert_eq!((ids(&rest), &rest["next"]), (vec![&*c], &Value::Null));
    for (query, found) in [
        ("caller=CI&tool=TICK&id=", vec![&*a, &*b]),
        ("status=allowed", vec![&*a]),
        ("caller=%25", vec![]),
        (&format!("id={}", c[1..].to_uppercase()), vec![&*c]),
        (&format!("ids={c},unknown,{a}"), vec![&*a, &*c]),
    ] {
        assert_eq!(ids(&list(&server, query)), found, "{query}");
    }
    for query in ["limit=0", "limit=1001", "status=late", "after=x"] {
        assert!(list(&server, query)["error"].is_object(), "{query}");
    }

    let cursor = rest["cursor"].as_str().unwrap();
    assert_eq!(list(&server, &format!("cursor={cursor}&wait=0"))["cursor"], cursor);
    let changed = std::thread::scope(|threads| {
        let poll = threads.spawn(|| list(&server, &format!("cursor={cursor}")));
        desk.run(&["approvals", "deny", &a]);
        poll.join().unwrap()
    });
    assert_includes(&changed, json!({"total": 3, "waiting": 2}));
    assert_eq!(changed["approvals"][0]["status"], "denied");
    assert_ne!(changed["cursor"], cursor);
}

#[test]
fn no_list_ends_in_silence_at_a_thousand() {
    let desk = desk_with_page("server.tools = 'search'");
    let tokens: Vec<_> = (0..11).map(|n| desk.token(&format!("agent{n}"), "write")).collect();
    let server = desk.serve();
    let calls: Vec<_> = (0..92).map(|n| write(&n.to_string())).collect();
    for token in &tokens {
        calls.chunks(10).for_each(|calls| drop(server.bearer(token).data(&batch(calls))));
    }
    assert_eq!(desk.run(&["approvals", "list", "--json"]).lines().count(), 1012);
    let pending = |after: &str| {
        server.bearer(API_TOKEN).get(&format!("/approvals/api/pending?after={after}")).json()
    };
    let first = pending("");
    assert_eq!((ids(&first).len(), &first["total"]), (1000, &json!(1012)));
    assert_eq!(ids(&pending(first["next"].as_str().unwrap())).len(), 12);
}

#[test]
fn a_call_comes_with_its_route_its_objective_and_an_earlier_denial() {
    let desk = desk_with_page("works.enabled = true\napprovals.expire_after = '2s'");
    let server = desk.serve();
    let agent = server.anonymous();
    let work = agent.data(&tool("work_create", json!({"objective": "Clear the queue"})));
    let call = with(write("Jam"), "_work", work["id"].as_str().unwrap());
    let denied = agent.approval_for(&call);
    decide(&server, &denied, json!({"decision": "deny", "by": "ann", "reason": "Not now"}));

    let again = eventually(|| {
        let error = error_of(&agent.call(&call));
        (error["code"] != "denied").then(|| error["approval"].as_str().unwrap().to_owned())
    });
    assert_includes(
        &list(&server, &format!("ids={denied},{again}"))["approvals"],
        json!([
            {"status": "denied", "changeable": false, "arguments_text": null, "denied_before": null},
            {
                "title": "Open a ticket", "method": "POST", "path": "/{tenant}/tickets",
                "objective": "Clear the queue", "refusal": null,
                "denied_before": {"id": denied, "by": "ann", "verified": false, "reason": "Not now"},
            },
        ]),
    );
    assert_eq!(decide(&server, &denied, json!({"decision": "allow"})).status, 409);
}

#[test]
fn arguments_are_escaped_once_and_hide_nothing() {
    let desk = desk_with_page("");
    let server = desk.serve();
    server.anonymous().approval_for(&write("שלום a\u{200b}b \"c\""));
    let text = r#""title": "שלום a\u200bb \"c\"""#;
    assert_has(list(&server, "")["approvals"][0]["arguments_text"].as_str().unwrap(), &[text]);
    assert_has(&desk.run(&["approvals", "list"]), &[text]);

    let mut large = write("Large");
    large["arguments"]["body"]["lines"] = json!(vec!["line"; 20_000]);
    let shown = list(&server, &format!("id={}", server.anonymous().approval_for(&large)));
    let preview = shown["approvals"][0]["preview"].as_str().unwrap();
    assert!(preview.starts_with("{\"") && !preview.contains('\\'), "{preview}");
}

#[test]
fn whoever_answers_second_is_told_the_answer() {
    let desk = desk_with_page("works.enabled = true");
    let server = desk.serve();
    let agent = server.anonymous();
    let work = agent.data(&tool("work_create", json!({"objective": "Clear the queue"})));
    let asked = agent.data(&tool("ask_user", json!({"_work": work["id"], "question": "Which?"})));
    let id = asked["call_id"].as_str().unwrap();
    assert_includes(&list(&server, ""), json!({"waiting": 1, "questions": [{"call_id": id}]}));
    let answer = |text: &str| {
        let body = json!({"answer": text, "by": "ann"}).to_string();
        server.bearer(API_TOKEN).send(&format!("POST /approvals/api/questions/{id}"), &body)
    };
    assert_eq!(answer("The first").status, 200);

    let late =
        agent.fails(&tool("work_answer", json!({"call_id": id, "answer": "No"})), "not_found");
    assert_has(&late["message"].to_string(), &["already, on the approvals page", "The first"]);
    let answered = json!({"answer": "The first", "answered_by": "ann", "answered_verified": false});
    assert_includes(&answer("The second").json()["question"], answered.clone());
    assert_includes(&list(&server, &format!("ids={id}"))["questions"], json!([answered]));
    assert_includes(&list(&server, ""), json!({"waiting": 0, "questions": []}));
}
