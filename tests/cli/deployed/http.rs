//! Streamable HTTP: the protocol, the listener's guards, and the routes for an operator.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rustix::process::Signal;

use super::support::*;

const MODERN: &str = "2026-07-28";

/// In the modern era there is no handshake, so each request says who sends it.
fn modern(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

fn modern_caller<'a>(server: &'a Server, method: &str) -> Caller<'a> {
    server.anonymous().header("mcp-protocol-version", MODERN).header("mcp-method", method)
}

#[test]
fn a_legacy_client_shakes_hands_and_calls_without_a_session() {
    let desk = Desk::with_backend("", |request| Reply::json(&request.body));
    let server = desk.serve();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let welcome = server.anonymous().request("initialize", &hello);
    assert_eq!(welcome.json()["result"]["protocolVersion"], "2025-11-25");
    // The id only tells clients apart, so the requests below do without it.
    let again = server.anonymous().request("initialize", &hello);
    assert_ne!(welcome.headers["mcp-session-id"], again.headers["mcp-session-id"]);

    let client = server.anonymous().header("mcp-protocol-version", "2025-11-25");
    let ready = r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#;
    assert_eq!(client.send("POST /mcp", ready).status, 202);
    assert_eq!(client.data(&write("Заказы")), json!({"queue": 1, "title": "Заказы"}));
    assert_eq!(desk.backend.take()[0].target, "/acme/tickets");
}

#[test]
fn a_modern_client_needs_no_handshake_but_headers_that_agree_with_its_body() {
    let desk = Desk::new("");
    let server = desk.serve();
    let found =
        modern_caller(&server, "server/discover").request("server/discover", &modern(json!({})));
    assert_has(&found.json()["result"]["supportedVersions"].to_string(), &[MODERN, "2025-11-25"]);

    let unnamed = || modern_caller(&server, "tools/call");
    let named = || unnamed().header("mcp-name", "list_tickets");
    for (caller, wrong_header) in [
        (unnamed(), "mcp-name"),
        (named().header("mcp-name", "get_export"), "mcp-name"),
        (named().header("mcp-method", "tools/list"), "mcp-method"),
        (named().header("mcp-protocol-version", "2025-11-25"), "mcp-protocol-version"),
    ] {
        let refusal = caller.request("tools/call", &modern(read()));
        assert_eq!((refusal.status, &refusal.json()["error"]["code"]), (400, &json!(-32020)));
        assert_has(&refusal.body, &[wrong_header]);
    }
    assert_eq!(desk.backend.take(), []);
    assert_eq!(named().data(&modern(read())), done());
}

#[test]
fn what_is_not_one_json_rpc_post_is_refused() {
    let desk = Desk::new("");
    let (server, call) = (desk.serve(), message("tools/call", &read()));
    let refusal = |caller: Caller<'_>, body: &str| {
        let response = caller.send("POST /mcp", body);
        (response.status, response.json()["error"]["code"].as_i64().unwrap())
    };
    let caller = || server.anonymous();
    assert_eq!(refusal(caller().header("content-type", "text/plain"), &call), (415, -32600));
    assert_eq!(
        refusal(caller().header("mcp-protocol-version", "1999-01-01"), &call),
        (400, -32022)
    );
    assert_eq!(refusal(caller(), "[]"), (400, -32600));
    assert_eq!(refusal(caller(), "{"), (400, -32700));
    let get = caller().get("/mcp");
    assert_eq!((get.status, &*get.headers["allow"]), (405, "POST"));
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_body_may_reach_the_limit_and_not_pass_it() {
    let desk = Desk::new("http.max_request_size = '1KiB'");
    let (server, call) = (desk.serve(), message("tools/call", &read()));
    for (size, status) in [(1024, 200), (1025, 413)] {
        let body = format!("{call:size$}");
        assert_eq!(server.anonymous().send("POST /mcp", &body).status, status);

        let (first, rest) = body.split_at(0x200);
        let chunks = format!("200\r\n{first}\r\n{:x}\r\n{rest}\r\n0\r\n\r\n", rest.len());
        let chunked = server.anonymous().header("transfer-encoding", "chunked");
        assert_eq!(chunked.send("POST /mcp", &chunks).status, status);
    }
    assert_eq!(desk.backend.take().len(), 2);

    // A stated length is enough: the server does not wait for the body.
    let refusal = server.anonymous().header("content-length", "1025").send("POST /mcp", "");
    assert_eq!(refusal.status, 413);
    assert_has(&refusal.body, &["1024 bytes"]);
}

#[test]
fn only_a_listed_origin_may_call_from_a_web_page() {
    let desk = Desk::new("http.allowed_origins = ['https://app.example.com']");
    let server = desk.serve();
    let page = |origin| server.anonymous().header("origin", origin);
    for other in ["https://app.example.com.example.org", "http://app.example.com", "null"] {
        let refusal = page(other).request("tools/call", &read());
        assert_eq!(
            (refusal.status, refusal.headers.get("access-control-allow-origin")),
            (403, None)
        );
    }
    assert_eq!(desk.backend.take(), []);

    let ours = page("https://app.example.com").header("access-control-request-headers", "mcp-name");
    let (preflight, call) = (ours.send("OPTIONS /mcp", ""), ours.request("tools/call", &read()));
    assert_eq!((preflight.status, call.status), (204, 200));
    assert_eq!(preflight.headers["access-control-allow-headers"], "mcp-name");
    for response in [preflight, call] {
        assert_eq!(response.headers["access-control-allow-origin"], "https://app.example.com");
    }
}

#[test]
fn a_public_name_needs_authentication_and_other_names_are_refused() {
    let desk = Desk::new("http.allowed_hosts = ['mcp.example.com']");
    let refusal = desk.deployment.mcpgen(&["serve", "--http", "0"]).exits(2);
    assert_has(&refusal.err, &["no authentication", "--allow-anonymous"]);

    let server = Server::start(desk.deployment.mcpgen(&["serve", "--allow-anonymous"]));
    let status = |host| server.anonymous().header("host", host).list().status;
    assert_eq!(["mcp.example.com", "localhost:1", "[::1]"].map(status), [200; 3]);
    assert_eq!(["other.example.com", "localhost.example.com"].map(status), [403; 2]);
}

#[test]
fn details_of_health_and_metrics_are_for_this_machine() {
    let desk = Desk::with_backend("", failing_reads);
    let server = desk.serve();
    let local = server.anonymous();
    local.data(&write("Jam"));
    local.fails(&read(), "not_found");
    let details = json!({"status": "ok", "name": "mcpgen", "version": env!("CARGO_PKG_VERSION")});
    assert_eq!(local.get("/healthz").json(), details);
    assert_has(
        &local.get("/metrics").body,
        &[
            "mcpgen_calls_total{tool=\"open_ticket\",outcome=\"ok\"} 1\n",
            "mcpgen_calls_total{tool=\"list_tickets\",outcome=\"not_found\"} 1\n",
            "mcpgen_call_duration_seconds_count{tool=\"open_ticket\"} 1\n",
            "mcpgen_http_responses_total{status=\"200\"} 2\n",
        ],
    );

    let proxied = server.anonymous().header("x-forwarded-for", "192.0.2.1");
    assert_eq!(proxied.get("/healthz").json(), json!({"status": "ok"}));
    assert_eq!(proxied.get("/metrics").status, 403);
}

#[test]
fn progress_comes_as_events_to_a_client_that_accepts_them() {
    // Each job takes three requests: its start, a look while it runs, and a look at its end.
    let requests = AtomicUsize::new(0);
    let desk = Desk::with_backend("tools.start_export.wait.interval = '10ms'", move |_| {
        let headers = vec![("location", "/jobs/7".to_owned())];
        match requests.fetch_add(1, SeqCst) % 3 {
            2 => Reply::json(done()),
            _ => Reply { status: 202, headers, body: String::new() },
        }
    });
    let server = desk.serve();
    let mut export = tool("start_export", json!({"tenant": "acme"}));
    export["_meta"] = json!({"progressToken": "export"});

    let stream = server.anonymous().request("tools/call", &export);
    assert_eq!(stream.headers["content-type"], "text/event-stream");
    let events: Vec<_> = stream.body.lines().filter_map(|it| it.strip_prefix("data: ")).collect();
    assert_includes(
        &json_lines(&events.join("\n")),
        json!([
            {"method": "notifications/progress", "params": {"progressToken": "export"}},
            {"id": 1, "result": {"structuredContent": done()}},
        ]),
    );
    assert_eq!(server.anonymous().header("accept", "application/json").data(&export), done());
}

#[test]
fn a_signal_lets_the_call_in_flight_finish() {
    for signal in [Signal::INT, Signal::TERM] {
        let (desk, replies) = Desk::with_held_backend();
        let server = desk.serve();
        std::thread::scope(|threads| {
            let call = threads.spawn(|| server.anonymous().data(&write("Jam")));
            eventually(|| desk.backend.take().pop());
            server.signal(signal);
            server.logged("stopping");
            replies.send(Reply::json(done())).unwrap();
            assert_eq!(call.join().unwrap(), done());
        });
        server.exited();
    }
}
