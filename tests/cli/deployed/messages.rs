//! Over HTTP: messages that cannot be read, batches, and cancelling.

use super::support::*;

const CANCEL: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;

#[test]
fn a_request_that_cannot_be_read_is_refused_by_its_id() {
    let desk = Desk::new("");
    let (server, call) = (desk.serve(), message("tools/call", &write("TITLE")));
    for (body, id) in [
        (call.replace("TITLE", r"\ud83d"), "1"),
        (call.replace(r#""TITLE""#, &("[".repeat(200) + &"]".repeat(200))), "1"),
        (call.replace(r#""TITLE""#, "NaN"), "1"),
        (call.replace("2.0", "1.0"), "1"),
        (call.replace(r#""id":1"#, r#""id":1.5"#), "1.5"),
    ] {
        let response = server.anonymous().send("POST /mcp", &body);
        assert_eq!((response.status, response.json()["id"].to_string()), (400, id.to_owned()));
    }
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_batch_is_taken_in_the_version_that_has_them_and_under_the_callers_rights() {
    let desk = Desk::new("");
    let token = desk.token("reader", "read");
    let server = desk.serve();
    let request = |id: u8, method: &str, params: Value| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([
        request(1, "tools/call", read()),
        request(2, "tools/call", write("Jam")),
        request(3, "ping", json!({})),
        request(4, "initialize", json!({})),
        ready,
    ]);
    let speaking = |version| server.bearer(&token).header("mcp-protocol-version", version);
    for caller in [server.bearer(&token), speaking("2025-03-26")] {
        let mut answers = caller.send("POST /mcp", &batch.to_string()).json();
        answers.as_array_mut().unwrap().sort_by_key(|answer| answer["id"].as_u64());
        let wanted = json!([
            {"id": 1, "result": {"structuredContent": done()}},
            {"id": 2, "result": {"isError": true}},
            {"id": 3, "result": {}},
            {"id": 4, "error": {"code": -32600}},
        ]);
        assert_includes(&answers, wanted);
        assert_eq!(desk.backend.take().len(), 1);
        assert_eq!(caller.send("POST /mcp", &json!([ready]).to_string()).status, 202);
    }
    let too_long = json!(vec![request(1, "tools/call", read()); 33]);
    for (version, batch) in [("2025-06-18", &batch), ("2025-03-26", &too_long)] {
        assert_eq!(speaking(version).send("POST /mcp", &batch.to_string()).status, 400);
    }
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_cancellation_stops_the_call_of_its_own_client_and_no_other() {
    let (desk, replies) = Desk::with_held_backend();
    let (ours, theirs) = (desk.token("ours", "write"), desk.token("theirs", "write"));
    let server = desk.serve();
    let client =
        |token: &str, session: &str| server.bearer(token).header("mcp-session-id", session);
    std::thread::scope(|threads| {
        let clients = [client(&ours, "a"), client(&ours, "b"), client(&theirs, "a")];
        // These two cannot be told apart.
        let clients = clients.into_iter().chain([server.bearer(&ours), server.bearer(&ours)]);
        let mut calls: Vec<_> = clients.map(|it| threads.spawn(move || it.call(&read()))).collect();
        let mut arrived = 0;
        eventually(|| {
            arrived += desk.backend.take().len();
            (arrived == calls.len()).then_some(())
        });

        for caller in [server.bearer(&ours), server.bearer(&theirs), client(&ours, "a")] {
            assert_eq!(caller.send("POST /mcp", CANCEL).status, 202);
        }
        assert_has(&error_of(&calls.remove(0).join().unwrap()).to_string(), &["cancelled"]);
        (0..arrived).for_each(|_| replies.send(Reply::json(done())).unwrap());
        for call in calls {
            assert_eq!(call.join().unwrap()["structuredContent"], done());
        }
    });
}
