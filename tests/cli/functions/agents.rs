//! Lunora's agents, against a deployment whose one thread changes as a script says.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::lunora::{AGENTS, calls, deployment, serve};
use crate::support::*;

/// The thread's row, and its messages.
type State = (Value, Vec<Value>);

fn state(status: &str, run: &str, turns: &[(&str, &str, Option<&str>)]) -> State {
    let messages = turns.iter().flat_map(|&(run, prompt, answer)| {
        let message = |key: &str, role: &str, content: &str| {
            json!({"messageKey": format!("{run}:{key}"), "role": role, "content": content})
        };
        let answer = answer.map(|answer| message("assistant:0", "assistant", answer));
        [message("user", "user", prompt)].into_iter().chain(answer)
    });
    (json!({"status": status, "instanceId": run}), messages.collect())
}

const FIRST: (&str, &str, Option<&str>) = ("r1", "Soup?", Some("Leek."));

/// Each look at the row moves to the next state, and the last one stays. `run` is the id that any
/// prompt is answered with.
fn scripted(run: &'static str, states: Vec<State>) -> Backend {
    let looks = Mutex::new(0_usize);
    deployment(move |call| {
        let mut looks = looks.lock().unwrap();
        *looks += usize::from(call["functionPath"] == "agents:agentThread");
        let (row, messages) = &states[looks.saturating_sub(1).min(states.len() - 1)];
        let result = match call["functionPath"].as_str().unwrap() {
            "agents:agentRun" => json!({"id": run}),
            "agents:agentThread" => row.clone(),
            _ => json!(messages),
        };
        Reply::json(json!({"result": result}))
    })
}

fn follow_up(client: &mut Client) -> Value {
    client.call("agent_cook", json!({"prompt": "Stew?", "threadKey": "t"}))
}

fn outcome(run: &'static str, states: Vec<State>) -> Value {
    follow_up(&mut serve(&scripted(run, states), &AGENTS))
}

#[test]
fn a_follow_up_gets_the_end_of_its_own_run() {
    let (answered, unanswered) = (("r2", "Stew?", Some("Beef.")), ("r2", "Stew?", None));
    let later = ("r3", "Tea?", Some("Mint."));
    for (end, status, text) in [
        (state("idle", "r2", &[FIRST, answered]), "idle", json!("Beef.")),
        (state("cancelled", "r2", &[FIRST]), "cancelled", json!("")),
        (state("awaiting_input", "r2", &[FIRST, unanswered]), "awaiting_input", json!("")),
        (state("error", "r2", &[FIRST, unanswered]), "error", Value::Null),
        (state("idle", "r3", &[FIRST, answered, later]), "idle", json!("Beef.")),
        (state("idle", "r3", &[FIRST, unanswered, later]), "error", Value::Null),
    ] {
        let before = state("idle", "r1", &[FIRST]);
        let said = outcome("r2", vec![before.clone(), before, end])["structuredContent"].take();
        assert_eq!((&said["status"], &said["text"]), (&json!(status), &text), "{said}");
    }
}

#[test]
fn a_thread_that_names_no_run_is_believed_once_it_has_changed() {
    let failed =
        |at: u8, error: &str| (json!({"status": "error", "error": error, "updatedAt": at}), vec![]);
    let said = outcome("r2", vec![failed(1, "old"), failed(1, "old"), failed(2, "out of salt")]);
    let expected = json!({"status": "error", "error": "out of salt", "threadKey": "t"});
    assert_eq!(said["structuredContent"], expected);
}

#[test]
fn a_prompt_that_a_busy_thread_drops_is_an_error() {
    let other = ("r2", "Tea?", None);
    let running = state("running", "r2", &[FIRST, other]);
    for (states, code, is_retryable) in [
        (vec![running.clone()], "unavailable", true),
        (vec![state("awaiting_input", "r2", &[FIRST, other])], "blocked", false),
        // The other run begins between our look and our prompt.
        (vec![state("idle", "r1", &[FIRST]), running], "unavailable", true),
    ] {
        let error = error_of(&outcome("r2", states));
        assert_eq!((&error["code"], &error["retryable"]), (&json!(code), &json!(is_retryable)));
        assert_has(&error.to_string(), &["not delivered"]);
    }
}

#[test]
fn a_run_that_never_takes_the_thread_stays_pending() {
    let theirs = state("idle", "r3", &[FIRST, ("r3", "Tea?", Some("Mint."))]);
    let backend = scripted("r2", vec![state("idle", "r1", &[FIRST]), theirs]);
    let mut client =
        serve(&backend, &[AGENTS[0], AGENTS[1], ("LUNORA_MCP_AGENT_TIMEOUT_MS", "500")]);
    let said = follow_up(&mut client)["structuredContent"].take();
    assert_eq!((&said["status"], &said["runId"]), (&json!("pending"), &json!("r2")));

    let mut ask =
        |about: Value| client.call("lunora_agent_status", about)["structuredContent"].take();
    assert_eq!(ask(json!({"threadKey": "t", "runId": "r2"}))["status"], "pending");
    assert_eq!(ask(json!({"threadKey": "t", "runId": "r1"}))["text"], "Leek.");
    assert_eq!(ask(json!({"threadKey": "t"}))["text"], "Mint.");
}

#[test]
fn a_waiting_call_keeps_its_thread_and_polls_until_it_is_cancelled() {
    let backend = scripted("r2", vec![(Value::Null, vec![])]);
    let mut client = serve(&backend, &AGENTS);
    let arguments = json!({"prompt": "Stew?", "threadKey": "t"});
    let call = json!({"name": "agent_cook", "arguments": arguments, "_meta": {"progressToken": 1}});
    let prompts = || calls(&backend).iter().filter(|it| it.body.contains("agentRun")).count();
    client.send(json!({"id": "first", "method": "tools/call", "params": call}));
    assert_eq!(client.receive()["method"], "notifications/progress");

    client.send(json!({"id": "second", "method": "tools/call", "params": call}));
    let second = std::iter::repeat_with(|| client.receive()).find(|it| it["id"] == "second");
    assert_has(&error_of(&second.unwrap()["result"]).to_string(), &["not delivered"]);
    assert_eq!(prompts(), 1);

    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "first"}}));
    client.request("ping", json!({}));
    backend.take();
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!(calls(&backend), []);

    client.send(json!({"id": "third", "method": "tools/call", "params": call}));
    assert_eq!(
        (client.receive()["method"].take(), prompts()),
        (json!("notifications/progress"), 1)
    );
}

#[test]
fn an_agent_answers_to_its_name_as_written_under_the_same_rules() {
    let backend = scripted("r1", vec![state("idle", "r1", &[FIRST])]);
    let settings = "policy.deny = ['agent_head_cook']\nlunora.allow_agents = true\n\
                    lunora.agents = { sousChef.description = 'a', headCook.description = 'b' }";
    let deployment = Deployment::new("lunora.json", &backend, settings);
    let mut client = deployment.serve(&[]);
    assert_eq!(client.names(), ["agent_sous_chef", "jars_list", "lunora_agent_status"]);
    let prompt = json!({"prompt": "Soup?"});
    assert_eq!(error_of(&client.call("agent_headCook", prompt.clone()))["code"], "blocked");
    assert_eq!(client.call("agent_sousChef", prompt)["structuredContent"]["text"], "Leek.");
    assert_has(&calls(&backend)[0].body, &[r#""agent":"sousChef""#]);
}
