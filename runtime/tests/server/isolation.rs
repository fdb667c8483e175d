//! Which calls leave the serving thread. Each test's runtime has one, which is the test's own.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use mcpgen_runtime::{Effect, ErrorCode, Output, Server, ServerBuilder, Tool};
use serde_json::json;

use crate::client::Client;

const PASSWORD: &str = r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z]).{8,}";

/// Answers with as many bytes as it is asked for.
fn tool(name: &str) -> Tool {
    let schema = json!({"type": "object", "properties": {
        "bytes": {"type": "integer"},
        "text": {"type": "string"},
        "password": {"type": "string", "pattern": PASSWORD},
    }});
    Tool::builder(name).effect(Effect::Read).input_schema(schema).handler(|_, arguments| {
        let bytes = arguments.get("bytes").and_then(|it| it.as_u64()).unwrap_or(0);
        async move { Output::json(&"x".repeat(bytes as usize)) }
    })
}

/// Also says of each call whether it ended on the serving thread.
fn watched(server: ServerBuilder) -> (Server, mpsc::Receiver<bool>) {
    let (serving, (sender, places)) = (thread::current().id(), mpsc::channel());
    let observe = move || sender.send(thread::current().id() == serving).expect("the test listens");
    (server.observer(move |_| observe()).build().expect("a valid server"), places)
}

#[tokio::test]
async fn a_small_call_stays_and_a_heavy_one_leaves() {
    let (server, places) = watched(Server::builder("t").tool(tool("t")));
    let (mut client, _) = Client::initialize(server.clone()).await;
    for (arguments, stays) in [
        (json!({"text": "x".repeat(9000), "bytes": 9000}), true),
        (json!({"text": "x".repeat(90_000)}), false),
        (json!({"bytes": 90_000}), false),
        (json!({"password": "aA1".repeat(300)}), false),
    ] {
        assert_ne!(client.call("t", arguments.clone()).await["isError"], true);
        server.call("t", arguments).await.unwrap();
        assert_eq!(Vec::from_iter(places.try_iter()), [stays; 2]);
    }
}

#[tokio::test]
async fn work_on_many_tools_leaves() {
    let add = |server: ServerBuilder, number| server.tool(tool(&format!("get_pot_{number}")));
    let (server, places) = watched((0..200).fold(Server::builder("t"), add));
    server.call("find_tools", json!({"query": "pot"})).await.unwrap();
    assert!(!places.try_recv().unwrap());
    let unknown = server.call("gte_pot_137", json!({})).await.unwrap_err();
    assert!(unknown.message().contains("`get_pot_137`"), "{unknown}");
}

#[tokio::test]
async fn validation_that_cannot_end_by_the_deadline_runs_no_tool() {
    let server = Server::builder("t").tool(tool("t")).timeout(Duration::from_millis(5));
    let arguments = json!({"password": "aA1".repeat(600)});
    let late = server.build().unwrap().call("t", arguments).await.unwrap_err();
    assert_eq!(late.code(), ErrorCode::Timeout);
    assert!(late.message().contains("nothing was sent"), "{late}");
}
