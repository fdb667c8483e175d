//! Works, which group calls so that an agent can pick a job up.

use super::support::*;

fn create(caller: &Caller<'_>) -> String {
    let work = caller.data(&tool("work_create", json!({"objective": "Clear the queue"})));
    work["id"].as_str().unwrap().to_owned()
}

fn within(work: &str, call: Value) -> Value {
    with(call, "_work", work)
}

fn report(work: &str) -> Value {
    tool("work_get", json!({"id": work}))
}

#[test]
fn a_work_is_reported_after_a_restart_and_takes_no_call_once_it_is_complete() {
    let desk = Desk::with_backend("works.enabled = true", failing_reads);
    let first = desk.serve();
    let work = create(&first.anonymous());
    first.anonymous().fails(&within(&work, read()), "not_found");
    first.anonymous().data(&within(&work, write("Jam")));
    assert_lacks(&format!("{:?}", desk.backend.take()), &[&work]);
    drop(first);

    let second = desk.serve();
    let agent = second.anonymous();
    let calls = json!([
        {"name": "list_tickets", "outcome": "not_found"},
        {"input": write("Jam")["arguments"], "outcome": "ok", "content": done().to_string()},
    ]);
    assert_includes(
        &agent.data(&tool("work_select", json!({"id": work}))),
        json!({"objective": "Clear the queue", "status": "in_progress", "calls": calls}),
    );

    agent.data(&within(&work, tool("work_complete", json!({"summary": "Cleared"}))));
    let ended = json!({"status": "completed", "call_count": 2, "result": {"summary": "Cleared"}});
    assert_includes(&agent.data(&report(&work)), ended);
    agent.fails(&within(&work, write("Late")), "blocked");
    agent.fails(&tool("work_select", json!({"id": work})), "blocked");
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_work_can_be_required_and_has_a_limit_of_its_own() {
    let desk = Desk::new("works = { required = true, max_calls = 2 }");
    let server = desk.serve();
    let agent = server.anonymous();
    assert_eq!(agent.fails(&write("Jam"), "invalid_arguments")["issues"][0]["path"], "_work");

    let work = create(&agent);
    agent.data(&within(&work, read()));
    agent.data(&within(&work, write("Jam")));
    agent.fails(&within(&work, read()), "limit_reached");
    assert_eq!(desk.backend.take().len(), 2);
    assert_eq!(agent.data(&within(&create(&agent), read())), done());
}

#[test]
fn a_caller_sees_and_touches_only_its_own_works() {
    let desk = Desk::new("works.enabled = true");
    let (ours, theirs) = (desk.token("ours", "write"), desk.token("theirs", "write"));
    let server = desk.serve();
    let (owner, stranger) = (server.bearer(&ours), server.bearer(&theirs));
    let (work, list) = (create(&owner), tool("work_list", json!({})));

    assert_eq!(stranger.data(&list)["works"], json!([]));
    stranger.fails(&report(&work), "not_found");
    stranger.fails(&within(&work, write("Jam")), "not_found");
    stranger.fails(&within(&work, tool("work_fail", json!({"reason": "Mine"}))), "not_found");
    assert_eq!(desk.backend.take(), []);
    assert_includes(&owner.data(&list)["works"], json!([{"id": work, "status": "in_progress"}]));
}

#[test]
fn a_question_holds_the_work_until_it_is_answered() {
    let desk = Desk::new("works.enabled = true");
    let server = desk.serve();
    let agent = server.anonymous();
    let work = create(&agent);
    let asked = agent.data(&within(&work, tool("ask_user", json!({"question": "Which queue?"}))));
    agent.fails(&within(&work, write("Jam")), "blocked");
    let waiting =
        json!({"status": "waiting_input", "open_questions": [{"question": "Which queue?"}]});
    assert_includes(&agent.data(&report(&work)), waiting);
    assert_eq!(desk.backend.take(), []);

    agent.data(&tool("work_answer", json!({"call_id": asked["call_id"], "answer": "The first"})));
    assert_eq!(agent.data(&within(&work, write("Jam"))), done());
    let answered = json!({"open_questions": [], "answers": [{"answer": "The first"}]});
    assert_includes(&agent.data(&report(&work)), answered);
}

#[test]
fn a_work_waits_for_approval_while_one_of_its_calls_does() {
    let desk = Desk::new("works.enabled = true\npolicy.approve = ['open_ticket']");
    let server = desk.serve();
    let agent = server.anonymous();
    let work = create(&agent);
    let [a, b] = ["a", "b"].map(|title| agent.approval_for(&within(&work, write(title))));
    for (decision, id, status) in [
        ("deny", &a, "waiting_approval"),
        ("deny", &b, "in_progress"),
        ("undo", &a, "waiting_approval"),
        ("allow", &a, "in_progress"),
    ] {
        desk.run(&["approvals", decision, id]);
        assert_eq!(agent.data(&report(&work))["status"], status, "{decision}");
    }
    agent.data(&within(&work, tool("work_complete", json!({"summary": "Did without"}))));
    for id in [&a, &b] {
        desk.deployment.mcpgen(&["approvals", "undo", id]).exits(1);
    }
}

#[test]
fn a_work_goes_on_once_its_approval_has_expired() {
    const PAGE_TOKEN: &str = "the-token-of-the-page-0123456789";
    let desk = Desk::new(&format!(
        "works.enabled = true\npolicy.approve = ['open_ticket']\n\
         approvals = {{ expire_after = '1ms', token = '{PAGE_TOKEN}' }}"
    ));
    let server = desk.serve();
    let (agent, page) = (server.anonymous(), server.bearer(PAGE_TOKEN));
    let readers: [&dyn Fn(&str) -> Value; 3] = [
        &|work| agent.data(&report(work)),
        &|_| agent.data(&tool("work_list", json!({})))["works"][0].take(),
        &|work| page.get(&format!("/approvals/api/works/{work}")).json(),
    ];
    for read in readers {
        let work = create(&agent);
        agent.approval_for(&within(&work, write("Jam")));
        std::thread::sleep(std::time::Duration::from_millis(2));
        assert_includes(&read(&work), json!({"id": work, "status": "in_progress"}));
    }
}

#[test]
fn an_artifact_lies_inside_the_folder_even_through_a_link() {
    let desk = Desk::new("works = { enabled = true, folder = 'out' }");
    let top = desk.deployment.0.path();
    std::fs::create_dir(top.join("out")).unwrap();
    std::fs::write(top.join("out/report.txt"), "Cleared").unwrap();
    std::os::unix::fs::symlink(top.join("mcpgen.toml"), top.join("out/link")).unwrap();
    let server = desk.serve();
    let agent = server.anonymous();
    let work = create(&agent);
    let complete = |path: &str| {
        within(&work, tool("work_complete", json!({"summary": "Cleared", "artifacts": [path]})))
    };
    for outside in ["../mcpgen.toml", "link", top.join("mcpgen.toml").to_str().unwrap()] {
        agent.fails(&complete(outside), "invalid_arguments");
    }
    assert_eq!(agent.data(&complete("report.txt"))["artifacts"][0]["path"], "report.txt");
}
