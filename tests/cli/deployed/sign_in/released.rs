//! The state database that version 0.2 wrote. Only its columns `expires_at` were edited:
//! they are a hundred years later.

use std::fs;

use super::support::*;
use crate::released::restore_database;
use crate::support::fixture;

fn released(name: &str) -> String {
    fs::read_to_string(fixture(&format!("0.2/{name}"))).unwrap()
}

#[test]
fn people_stay_signed_in_and_their_works_and_approvals_go_on() {
    let desk = team("recheck = '1s'\n[works]\nenabled = true");
    edit(&desk, "state.url", "state.name = 'team'\nstate.url");
    restore_database(&desk.deployment, "0.2");
    for (command, export) in [
        (&["journal", "--entries", "--json"][..], "entries.jsonl"),
        (&["approvals", "list", "--json"], "approvals.jsonl"),
        (&["people", "list", "--json"], "people.jsonl"),
    ] {
        assert_includes(&json_lines(&desk.run(command)), json_lines(&released(export)));
    }

    let server = desk.serve();
    let client: Value = released("client.json").parse().unwrap();
    let kept = |name: &str| client[name].as_str().unwrap();
    let agent = server.bearer(kept("access_token"));
    assert_eq!(agent.data(&tool("get_me", json!({})))["login"], "admin");

    let work = agent.data(&tool("work_select", json!({"id": kept("work")})));
    let answers = json!([{"answer": "The first"}]);
    assert_includes(&work, json!({"status": "waiting_approval", "answers": answers}));
    // The approval cannot be spent here, since it is bound to the port that its backend had.
    desk.run(&["approvals", "allow", kept("approval")]);
    let work = agent.data(&tool("work_get", json!({"id": kept("work")})));
    assert_includes(&work, json!({"status": "in_progress", "call_count": 2}));

    let client = Client::with_id(&server, kept("client_id"));
    let renewed = Tokens::of(&client.refresh(kept("refresh_token"), &[]));
    assert_eq!(login_of(&server, &renewed), "admin");
    assert_eq!(login_of(&server, &client.sign_in(GUEST_KEY)), "guest");
}
