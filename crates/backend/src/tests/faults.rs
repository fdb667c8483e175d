use mcpgen_core::output::OutputParts;
use reqwest::Method;

use super::*;
use crate::transport::HttpRequest;

const BRIEF: Duration = Duration::from_millis(500);

fn assert_in_doubt(outcome: Result<Output>) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains("outcome is unknown") && !error.is_retryable(), "{error}");
}

fn redirect_to(status: u16, target: &str) -> Vec<Step> {
    answer(status, &[&format!("location: {target}")], "")
}

fn with_body(method: &str) -> Operation {
    operation_with(method, json!({"body": {"media_type": "application/json", "format": "json"}}))
}

#[tokio::test]
async fn idempotent_calls_are_retried() {
    let half = Step::Write(b"HTTP/1.1 200 X\r\ncontent-length: 9\r\n\r\n[1".into());
    for fault in
        [answer(503, &[], ""), answer(429, &[], ""), vec![Step::Close], vec![half, Step::Close]]
    {
        for method in ["GET", "PUT"] {
            let server = Server::in_turn(vec![fault.clone(), ok()]).await;
            let caller = Caller::new(&server, options());
            assert_eq!(caller.send(method).await.unwrap().as_json(), Some("{}"));
            assert_eq!((server.seen().len(), caller.timing.retries()), (2, 1));
        }
    }
}

#[tokio::test]
async fn retries_end() {
    for (status, options, requests) in
        [(502, options(), 3), (502, options().retries(0), 1), (500, options(), 1)]
    {
        let server = Server::always(answer(status, &[], "")).await;
        assert_eq!(
            Caller::new(&server, options).send("GET").await.unwrap_err().status(),
            Some(status)
        );
        assert_eq!(server.seen().len(), requests);
    }
}

#[tokio::test]
async fn retry_after_is_waited_for_or_passed_on() {
    let waits = [answer(429, &["retry-after: 1"], ""), answer(429, &["retry-after: 60"], "")];
    let server = Server::in_turn(waits.into()).await;
    let caller = Caller::new(&server, options());
    assert_eq!(json!(caller.send("GET").await.unwrap_err())["retry_after_ms"], 60_000);
    assert_eq!(server.seen().len(), 2);
    assert!(caller.timing.backend() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_write_that_may_have_arrived_is_sent_once() {
    let statuses = [500, 502, 503, 504].map(|status| answer(status, &[], ""));
    for fault in statuses.into_iter().chain([vec![Step::Close], vec![Step::Stall]]) {
        let server = Server::in_turn(vec![fault, ok()]).await;
        assert_in_doubt(
            Caller { time: BRIEF * 2, ..Caller::new(&server, options()) }.send("POST").await,
        );
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_repeatable_write_is_in_doubt_if_any_attempt_may_have_arrived() {
    let status = |status| answer(status, &[], "");
    for (scripts, is_in_doubt, is_retryable) in [
        (vec![status(504)], true, true),
        (vec![vec![Step::Close]], true, true),
        (vec![status(502), status(404)], true, false),
        (vec![status(429), status(404)], false, false),
    ] {
        let server = Server::in_turn(scripts).await;
        let error = Caller::new(&server, options()).send("DELETE").await.unwrap_err();
        assert_eq!((error.is_in_doubt(), error.is_retryable()), (is_in_doubt, is_retryable));
        assert_eq!(error.message().contains("may have carried out"), is_in_doubt, "{error}");
    }
    let server = Server::always(status(504)).await;
    assert!(!Caller::new(&server, options()).send("GET").await.unwrap_err().is_in_doubt());
}

#[tokio::test]
async fn an_internal_error_of_json_rpc_leaves_a_write_in_doubt_and_a_refusal_does_not() {
    let method = json!({"method": "save", "structure": "by_name"});
    let binding = Binding::JsonRpc(serde_json::from_value(method).unwrap());
    let save = Operation { binding, ..operation("POST") };
    for (status, code) in [(200, -32603), (500, -32603), (200, -32602), (500, -32602)] {
        let body = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "No."}});
        let server = Server::always(answer(status, &[], body.to_string())).await;
        let error = Caller::new(&server, options()).call(&save, json!({})).await.unwrap_err();
        assert_eq!(error.is_in_doubt(), code == -32603, "{status}: {error}");
    }
}

#[tokio::test]
async fn a_put_that_creates_is_repeated_only_with_a_key_and_a_get_that_writes_never() {
    let keyed = || options().idempotency_header("X-Once");
    for (method, idempotent, options, requests, has_key) in [
        ("PUT", false, options(), 1, false),
        ("PUT", false, keyed(), 3, true),
        ("PUT", true, keyed(), 3, true),
        ("GET", false, keyed(), 1, false),
    ] {
        let server = Server::always(answer(504, &[], "")).await;
        let write = Operation { effect: Effect::Write, idempotent, ..operation(method) };
        let error = Caller::new(&server, options).call(&write, json!({})).await.unwrap_err();
        assert!(error.is_in_doubt());
        let keys = server.headers("x-once");
        assert_eq!((&keys, !keys[0].is_empty()), (&vec![keys[0].clone(); requests], has_key));
    }
}

#[tokio::test]
async fn a_refused_write_is_left_to_the_caller() {
    for status in [429, 503] {
        let server = Server::always(answer(status, &["retry-after: 0"], "")).await;
        assert!(Caller::new(&server, options()).send("POST").await.unwrap_err().is_retryable());
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_write_that_was_never_sent_is_retried() {
    // Bound and not listening, so the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let caller = Caller::of(&Catalog::default(), options().base_url(url));
    let error = caller.send("POST").await.unwrap_err();
    assert!(error.is_retryable() && error.message().contains("Nothing was sent"), "{error}");
    assert_eq!(caller.timing.retries(), 2);
}

#[tokio::test]
async fn an_overlong_url_is_refused_unsent() {
    let server = Server::always(ok()).await;
    let operation = operation_with(
        "POST",
        json!({"parameters": [{"name": "q", "in": "query", "style": "form"}]}),
    );
    let outcome =
        Caller::new(&server, options()).call(&operation, json!({"q": "a".repeat(70_000)})).await;
    assert_eq!((outcome.unwrap_err().code(), server.seen().len()), (ErrorCode::TooLarge, 0));
}

#[tokio::test]
async fn an_idempotency_key_makes_a_write_repeatable() {
    let server = Server::in_turn(vec![vec![Step::Close], answer(502, &[], ""), ok()]).await;
    let caller = Caller::new(&server, options().idempotency_header("X-Once"));
    caller.send("POST").await.unwrap();
    caller.send("POST").await.unwrap();
    let keys = server.headers("x-once");
    assert!(keys[0].len() == 36 && keys[0] == keys[1] && keys[0] == keys[2] && keys[0] != keys[3]);

    let server = Server::in_turn(vec![vec![Step::Close], ok()]).await;
    let key = json!({"name": "Idempotency-Key", "in": "header", "style": "simple"});
    let declared = operation_with("POST", json!({"parameters": [key]}));
    Caller::new(&server, options()).call(&declared, json!({"Idempotency-Key": "k"})).await.unwrap();
    assert_eq!(server.headers("idempotency-key"), ["k", "k"]);
}

#[tokio::test]
async fn the_deadline_covers_the_head_the_body_and_retries() {
    let head = Step::Write(b"HTTP/1.1 200 X\r\ncontent-length: 9\r\n\r\n".into());
    for scripts in [vec![vec![head, Step::Stall]], vec![vec![Step::Close], vec![Step::Stall]]] {
        let server = Server::in_turn(scripts).await;
        let error = Caller { time: BRIEF * 2, ..Caller::new(&server, options()) }
            .send("GET")
            .await
            .unwrap_err();
        assert!(error.code() == ErrorCode::Timeout && error.is_retryable());
        server.abandoned.notified().await;
    }
}

#[tokio::test]
async fn dropping_a_call_closes_its_request() {
    let server = Server::always(vec![Step::Stall]).await;
    let caller = Caller::new(&server, options());
    tokio::select! {
        _ = caller.send("POST") => panic!("the server never answers"),
        () = server.stalled.notified() => {}
    }
    tokio::time::timeout(BRIEF * 20, server.abandoned.notified()).await.unwrap();
}

#[tokio::test]
async fn a_stale_connection_is_not_an_error() {
    // Closed while idle.
    let server = Server::always([ok(), vec![Step::Close]].concat()).await;
    let caller = Caller::new(&server, options().retries(0));
    for method in ["GET", "GET", "POST", "POST"] {
        caller.send(method).await.unwrap();
        tokio::time::sleep(BRIEF / 10).await;
    }

    // Found dead only when used: a read reconnects, and a write does not take an old connection.
    let used = std::sync::Mutex::new(std::collections::HashSet::new());
    let once = move |seen: &server::Seen, _| {
        if used.lock().unwrap().insert(seen.connection) { ok() } else { vec![Step::Close] }
    };
    let caller = Caller::new(&Server::start(once).await, options().retries(0));
    for (method, idle) in
        [("GET", BRIEF / 10), ("GET", BRIEF / 10), ("POST", BRIEF * 3), ("POST", Duration::ZERO)]
    {
        caller.send(method).await.unwrap();
        tokio::time::sleep(idle).await;
    }
}

#[tokio::test]
async fn redirects_keep_or_drop_the_method_by_their_status() {
    for (method, status, wanted, body, noted) in [
        ("GET", 301, "GET /new", "1", false),
        ("POST", 307, "POST /new", "1", false),
        ("PUT", 308, "PUT /new", "1", false),
        ("POST", 303, "GET /new", "", false),
        ("POST", 302, "GET /new", "", true),
        ("DELETE", 302, "GET /new", "", true),
    ] {
        let server = Server::in_turn(vec![redirect_to(status, "new"), ok()]).await;
        let caller = Caller::new(&server, options().token("opensesame"));
        let output = caller.call(&with_body(method), json!({"body": 1})).await.unwrap();
        let second = &server.seen()[1];
        assert_eq!((second.line.as_str(), second.body.as_str()), (wanted, body));
        assert_eq!(second.header("authorization"), "Bearer opensesame");
        assert_eq!(OutputParts::from(output).notes.contains_key("redirected"), noted);
    }
}

#[tokio::test]
async fn a_failure_after_a_redirected_write_does_not_repeat_the_write() {
    let server = Server::in_turn(vec![redirect_to(303, "/new"), answer(502, &[], "")]).await;
    assert_in_doubt(Caller::new(&server, options().retries(1)).send("POST").await);
    assert_eq!(server.lines(), ["POST /thing", "GET /new", "GET /new"]);

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Server::always(redirect_to(303, &format!("http://{closed}"))).await;
    let outcome = Caller::new(&server, options().retries(0)).send("POST").await;
    assert!(!outcome.as_ref().unwrap_err().message().contains("Nothing was sent"));
    assert_in_doubt(outcome);
}

#[tokio::test]
async fn no_credential_goes_to_another_origin_or_comes_back_from_it() {
    let other =
        Server::start(|seen, _| redirect_to(302, seen.line.rsplit_once("back=").unwrap().1)).await;
    let away = other.url.replace("://", "://me:pass@");
    let home = Server::start(move |seen, number| match number {
        0 => redirect_to(
            307,
            &format!("{away}{}&sig=a%2fb&back=http://{}/", &seen.line[4..], seen.header("host")),
        ),
        _ => ok(),
    })
    .await;
    let options = options()
        .token("opensesame")
        .header("X-Tenant", "acme")
        .credential(Credential::token("in/query").in_query("key"))
        .credential(Credential::token("in-cookie").in_cookie("sid"));
    Caller::new(&home, options).send("GET").await.unwrap();

    assert_eq!(home.lines(), ["GET /thing?key=in%2Fquery", "GET /"]);
    assert_eq!(other.lines(), [format!("GET /thing?sig=a%2fb&back={}/", home.url)]);
    for name in ["authorization", "x-tenant", "cookie"] {
        assert!(!home.headers(name)[0].is_empty());
        assert_eq!([&other.headers(name)[0], &home.headers(name)[1]], ["", ""]);
    }
}

#[tokio::test]
async fn some_redirects_are_not_followed() {
    for (method, steps, requests) in [
        ("GET", redirect_to(302, "/thing"), 11),
        ("GET", redirect_to(302, "mailto:a@example.com"), 1),
        ("POST", redirect_to(301, "/new"), 1),
    ] {
        let server = Server::always(steps).await;
        let error = Caller::new(&server, options()).send(method).await.unwrap_err();
        assert_eq!((error.code(), server.seen().len()), (ErrorCode::BackendError, requests));
    }
}

#[test]
fn a_remote_backend_cannot_redirect_to_this_machine_or_out_of_https() {
    let follows = |from: &str, to| {
        HttpRequest::new(Method::GET, from.parse().unwrap()).follow_redirect(302, to).is_ok()
    };
    assert!(follows("http://api.example", "https://files.example"));
    assert!(!follows("https://api.example", "http://api.example"));
    for local in [
        "//localhost",
        "//a.localhost.",
        "//127.1",
        "//0.0.0.0",
        "//[::ffff:127.0.0.1]",
        "//[fe80::1]",
    ] {
        assert!(!follows("https://api.example", local), "{local}");
    }
}

/// The variables belong to the whole process, so the test runs itself again with them set.
#[tokio::test]
async fn proxy_variables_apply_beyond_loopback() {
    const INSIDE: &str = "MCPGEN_TEST_BEHIND_PROXY";
    if std::env::var_os(INSIDE).is_some() {
        let remote = || options().base_url("http://backend.invalid").token("opensesame");
        let refused = Caller::of(&Catalog::default(), remote()).send("GET").await;
        assert_eq!(refused.unwrap_err().code(), ErrorCode::Blocked);
        Caller::of(&Catalog::default(), remote().allow_plain_http(true)).send("GET").await.unwrap();
        Caller::new(&Server::always(ok()).await, options()).send("GET").await.unwrap();
        return;
    }
    let proxy = Server::always(ok()).await;
    let child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("proxy_variables_apply_beyond_loopback")
        .envs([(INSIDE, "1"), ("HTTP_PROXY", &proxy.url), ("NO_PROXY", ""), ("no_proxy", "")])
        .output();
    let output = child.await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(proxy.lines(), ["GET http://backend.invalid/thing"]);
}
