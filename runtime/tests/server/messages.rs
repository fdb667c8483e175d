//! Messages that cannot be read, batches, and what a hand-written tool sees of a long number.

use mcpgen_runtime::{Output, Server, Tool};
use serde_json::{Value, json};

use crate::client::{Client, error_of};

fn server() -> Server {
    let echo = Tool::builder("echo")
        .input_schema(json!({"properties": {"v": {}, "id": {"type": "integer"}}}))
        .handler(|_, arguments| async move { Output::json(&arguments) });
    let stall = Tool::builder("stall").handler(|_, _| std::future::pending());
    Server::builder("t").allow_writes(true).tool(echo).tool(stall).build().expect("a server")
}

/// The id comes last, as the TypeScript SDK writes it.
fn request(id: &str, method: &str, params: &[u8]) -> Vec<u8> {
    let end = format!(r#","jsonrpc":"2.0","id":{id}}}"#);
    [format!(r#"{{"method":"{method}","params":"#).as_bytes(), params, end.as_bytes()].concat()
}

fn echo(id: &str, value: impl AsRef<[u8]>) -> Vec<u8> {
    let params = [br#"{"name":"echo","arguments":{"v":"#, value.as_ref(), b"}}"].concat();
    request(id, "tools/call", &params)
}

fn message(mut members: Value) -> Value {
    members["jsonrpc"] = "2.0".into();
    members
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_refused_by_its_id() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let (mut client, _) = Client::initialize(server()).await;
    for (line, code, words) in [
        (echo("7", r#""cut \ud83d""#), -32602, "half a surrogate pair"),
        (echo("7", &deep), -32602, "recursion limit"),
        (echo("7", "1e5000"), -32602, "exponent"),
        (echo("7", b"\"\xff\""), -32700, "UTF-8"),
        (echo("7", "NaN"), -32700, "not JSON"),
        (echo("7", format!(r#""{}""#, "x".repeat(17 << 20))), -32600, "16 MiB"),
        (request("7", "tools/call", b"3"), -32602, "Invalid params"),
        (request("7", "tools/call", br#"{"name":"echo","arguments":[]}"#), -32602, "a map"),
        (request("7", "tools/list", br#"{"cursor":"\ud83d"}"#), -32602, "half a surrogate pair"),
        (request("7", "ping", format!(r#"{{"a":{deep}}}"#).as_bytes()), -32602, "recursion limit"),
        (br#"{"id":7,"method":"ping"}"#.into(), -32600, "jsonrpc"),
        (br#"{"jsonrpc":"2.0","id":7,"method":1}"#.into(), -32600, "a string"),
        (br#"{"jsonrpc":"2.0","id":7}"#.into(), -32600, "method"),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/ca"#.into(), -32700, "not JSON"),
    ] {
        client.send_line(&line).await;
        let answer = client.receive().await;
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(code)), "{words}");
        assert!(answer["error"]["message"].as_str().unwrap().contains(words), "{answer}");
    }
    for id in ["1.5", "123456789012345678901234567890", r#""\ud83d""#] {
        client.send_line(&echo(id, "1")).await;
        let answer = client.line().await.unwrap();
        assert!(answer.contains(&format!(r#""id":{id},"error""#)), "{answer}");
    }
    assert_eq!(client.call("echo", json!({"v": 1})).await["structuredContent"], json!({"v": 1}));
}

#[tokio::test]
async fn whatever_is_done_to_its_params_a_request_gets_one_answer() {
    let mut rng = fastrand::Rng::with_seed(21);
    let methods = ["tools/call", "tools/list", "ping", "server/discover", "initialize", "other"];
    let values: [&[u8]; 10] = [
        b"null",
        b"1e400",
        b"-",
        b"[]",
        b"{}",
        br#""echo""#,
        br#""\ud83d""#,
        b"\"\xc3\"",
        b"1.5",
        b"tru",
    ];
    let (mut client, _) = Client::initialize(server()).await;
    for id in 0..600 {
        let mut params = rng.choice(values).unwrap().to_vec();
        for _ in 0..rng.usize(..3) {
            let key =
                rng.choice(["name", "arguments", "_meta", "cursor", "progressToken"]).unwrap();
            let name = if rng.bool() { r#""name":"echo","# } else { "" };
            params = [format!(r#"{{{name}"{key}":"#).as_bytes(), &params, b"}"].concat();
        }
        let line = request(&id.to_string(), rng.choice(methods).unwrap(), &params);
        client.send_line(&line).await;
        assert_eq!(client.receive().await["id"], id, "{}", line.escape_ascii());
    }
    client.close_input().await;
    assert_eq!(client.line().await, None);
}

#[tokio::test]
async fn responses_notifications_and_stray_text_get_no_answer_and_the_last_line_does() {
    let (mut client, _) = Client::initialize(server()).await;
    for line in [
        "",
        "hello",
        r#"{"jsonrpc":"2.0","id":1,"result":{"a":"\ud83d"}}"#,
        r#"{"jsonrpc":"2.0","error":{"code":-32600,"message":"no"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/progress","params":1e400}"#,
    ] {
        client.send_line(line.as_bytes()).await;
    }
    client.write(&echo("2", "1")).await;
    client.close_input().await;
    assert_eq!(client.receive().await["result"]["structuredContent"], json!({"v": 1}));
    assert_eq!(client.line().await, None);
}

#[tokio::test]
async fn a_batch_is_answered_as_one_array() {
    let (mut client, _) = Client::initialize_as(server(), "2025-03-26").await;
    let ready = message(json!({"method": "notifications/initialized"}));
    client.send_line(json!([ready]).to_string().as_bytes()).await;
    let batch = json!([
        message(json!({"id": 1, "method": "tools/call", "params": {"name": "echo"}})),
        message(json!({"id": 2, "method": "tools/list"})),
        message(json!({"id": 3, "method": "initialize"})),
        message(json!({"id": 4, "method": "tools/call", "params": {"name": "stall"}})),
        message(json!({"id": 5, "method": "ping"})),
        message(json!({"id": 5, "method": "ping"})),
        ready,
        "no message",
    ]);
    client.send_line(batch.to_string().as_bytes()).await;
    // The batch holds nothing else up, and leaves once its slow call is cancelled.
    client.send(json!({"id": 6, "method": "ping"})).await;
    assert_eq!(client.receive().await["id"], 6);
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 4}})).await;

    let answers = client.receive().await;
    let outcome = |answer: &Value| (answer["id"].as_u64(), answer.get("result").is_some());
    let mut outcomes: Vec<_> = answers.as_array().unwrap().iter().map(outcome).collect();
    outcomes.sort();
    // The second ping is refused if the first is still running.
    assert_eq!(outcomes.remove(4).0, Some(5));
    let wanted =
        [(None, false), (Some(1), true), (Some(2), true), (Some(3), false), (Some(5), true)];
    assert_eq!(outcomes, wanted);
}

#[tokio::test]
async fn each_request_of_a_refused_batch_is_told_why() {
    for (version, size, words) in
        [("2025-06-18", 2, "Only MCP 2025-03-26"), ("2025-03-26", 33, "to 32")]
    {
        let (mut client, _) = Client::initialize_as(server(), version).await;
        let pings: Value =
            (0..size).map(|id| message(json!({"id": id, "method": "ping"}))).collect();
        client.send_line(pings.to_string().as_bytes()).await;
        for id in 0..size {
            let answer = client.receive().await;
            assert_eq!(answer["id"], id);
            assert!(answer["error"]["message"].as_str().unwrap().contains(words), "{answer}");
        }
    }
}

#[tokio::test]
async fn a_hand_written_tool_gets_the_nearest_double_and_never_a_rounded_integer() {
    let (mut client, _) = Client::initialize(server()).await;
    client.send_line(&echo("1", "[99999999999999.99]")).await;
    assert_eq!(
        client.receive().await["result"]["content"][0]["text"],
        r#"{"v":[99999999999999.98]}"#
    );
    for value in ["1e400", r#"0,"id":1000000000000000000001"#] {
        client.send_line(&echo("1", value)).await;
        assert_eq!(error_of(&client.receive().await["result"])["code"], "invalid_arguments");
    }
}
