//! The token that a backend with session cookies wants with each write.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::cookies::{sent, status};
use super::support::*;
use crate::support::Deployment;

fn deployment(backend: &Backend, csrf: &str) -> Deployment {
    let token = json!({"name": "X-CSRF-Token", "in": "header", "required": true});
    let paths = json!({"/pots": {
        "get": {"operationId": "list"},
        "post": {"operationId": "add", "parameters": [token]},
    }});
    let settings = format!(
        "backend.cookies = true\npolicy.allow_writes = true\n\
         backend.csrf = {{ header = 'X-CSRF-Token', {csrf} }}"
    );
    Deployment::of_paths(paths, backend, &settings)
}

/// Each request as its method, its target and its token.
fn lines(backend: &Backend) -> Vec<String> {
    let line = |Request { method, target, mut headers, .. }| {
        let token = headers.remove("x-csrf-token").unwrap_or_default();
        format!("{method} {target} {token}").trim().to_owned()
    };
    backend.take().into_iter().map(line).collect()
}

/// Answers as SAP does. Its token goes with a cookie, and both change with the number.
fn gateway(number: Arc<AtomicUsize>) -> Backend {
    Backend::start(move |request| {
        let number = number.load(SeqCst);
        let (token, cookie) = (format!("token-{number}a"), format!("sid=session-{number}a"));
        let has = |name: &str, value: &str| request.headers.get(name).is_some_and(|it| it == value);
        if has("x-csrf-token", "Fetch") {
            status(405, &[("x-csrf-token", &token), ("set-cookie", &format!("{cookie}; Path=/"))])
        } else if request.method == "GET" || (has("x-csrf-token", &token) && has("cookie", &cookie))
        {
            Reply::json(json!({"token": request.headers.get("x-csrf-token")}))
        } else {
            status(403, &[("x-csrf-token", "Required")])
        }
    })
}

#[test]
fn a_token_is_fetched_for_the_first_write_and_once_more_after_a_refusal() {
    let number = Arc::new(AtomicUsize::new(1));
    let backend = gateway(number.clone());
    let deployment = deployment(&backend, "path = '/'");
    let mut client = deployment.serve(&["--base-url", &format!("{}/v2?client=1", backend.url)]);
    client.call("list", json!({}));
    let added = client.call("add", json!({}));
    assert_eq!(added["structuredContent"]["token"], "[redacted]");
    client.call("add", json!({}));
    number.store(2, SeqCst);
    assert_ne!(client.call("add", json!({}))["isError"], true);
    let (fetch, post) = ("GET /v2/?client=1 Fetch", "POST /v2/pots?client=1 token-1a");
    let renewed = "POST /v2/pots?client=1 token-2a";
    assert_eq!(lines(&backend), ["GET /v2/pots?client=1", fetch, post, post, post, fetch, renewed]);
}

#[test]
fn writes_at_one_time_share_a_fetch_and_an_anonymous_one_has_its_own() {
    let backend = gateway(Arc::default());
    let deployment = deployment(&backend, "path = '/'");
    let token = deployment.mcpgen(&["token", "ann", "--role", "write"]).exits(0).out;
    let server = Server::start(deployment.mcpgen(&["serve"]));
    let add = || server.bearer(token.trim()).data(&tool("add", json!({})));
    std::thread::scope(|threads| (0..8).for_each(|_| drop(threads.spawn(add))));
    assert_eq!(lines(&backend).iter().filter(|line| line.ends_with("Fetch")).count(), 1);

    let deployment = self::deployment(&backend, "path = '/'");
    let server = Server::start(deployment.mcpgen(&["serve"]));
    (0..2).for_each(|_| drop(server.anonymous().data(&tool("add", json!({})))));
    assert_eq!(lines(&backend), ["GET / Fetch", "POST /pots token-0a"].repeat(2));
}

#[test]
fn no_write_is_sent_again_unless_it_was_refused_and_the_token_is_another() {
    // The reply to a write, whether tokens change, and how many writes that leads to.
    for (refusal, changes, writes) in
        [(403, true, 2), (419, true, 2), (403, false, 1), (500, true, 1), (303, true, 1)]
    {
        let number = AtomicUsize::new(0);
        let backend = Backend::start(move |request| match (&*request.method, &*request.target) {
            ("POST", _) => status(refusal, &[("location", "/done")]),
            (_, "/done") => status(403, &[]),
            _ => {
                let token = format!("t{}", number.fetch_add(changes.into(), SeqCst));
                Reply::json(json!({"data": {"crumb": token}}))
            }
        });
        let deployment = deployment(&backend, "path = 'crumb', field = 'data.crumb'");
        assert_eq!(deployment.serve(&[]).call("add", json!({}))["isError"], true);
        let posts = Vec::from_iter(lines(&backend).into_iter().filter(|it| it.starts_with("POST")));
        assert_eq!(posts, ["POST /pots t0", "POST /pots t1"][..writes], "{refusal}");
    }
}

#[test]
fn a_token_in_a_cookie_is_decoded_and_a_dry_run_hides_it() {
    let backend = Backend::start(|request| match &*request.method {
        "GET" => status(200, &[("set-cookie", "XSRF-TOKEN=eyJpdiI6%3D%3D; Path=/")]),
        _ => status(if request.headers.contains_key("x-csrf-token") { 200 } else { 419 }, &[]),
    });
    let unaided = deployment(&backend, "cookie = 'XSRF-TOKEN'");
    let mut client = unaided.serve(&[]);
    assert_has(&client.call("add", json!({})).to_string(), &["has set no cookie `XSRF-TOKEN`"]);
    client.call("list", json!({}));
    client.call("add", json!({}));
    assert_eq!(lines(&backend), ["POST /pots", "GET /pots", "POST /pots eyJpdiI6=="]);

    let aided = deployment(&backend, "cookie = 'XSRF-TOKEN', path = '../csrf-cookie'");
    let call = ["call", "add", "--base-url", &format!("{}/api", backend.url)];
    aided.mcpgen(&call).exits(0);
    assert_eq!(lines(&backend), ["GET /csrf-cookie", "POST /api/pots eyJpdiI6=="]);
    aided.mcpgen(&call).exits(0);
    assert_eq!(sent(&backend, "referer"), [String::new(), format!("{}/", backend.url)]);
    assert_has(&aided.mcpgen(&call).arg("--dry-run").exits(0).out, &["x-csrf-token: [redacted]"]);
    assert_eq!(backend.take(), []);
}

#[test]
fn a_fetch_that_fails_stops_no_login_and_is_named_after_a_refusal() {
    for (answer, said) in [(200, "done"), (403, "the request for one was answered with 401")] {
        let backend = Backend::start(move |request| match &*request.method {
            "GET" => status(401, &[]),
            _ => Reply::new(answer, "application/json", done()),
        });
        let deployment = deployment(&backend, "path = '/token'");
        assert_has(&deployment.serve(&[]).call("add", json!({})).to_string(), &[said]);
        assert_eq!(lines(&backend).iter().filter(|line| line.starts_with("POST")).count(), 1);
    }
}

#[test]
fn settings_that_could_give_no_token_are_refused() {
    let backend = Backend::start(|_| status(200, &[]));
    for (csrf, said) in [
        ("field = 'a'", "needs a `cookie`, or a `path`"),
        ("field = 'a', cookie = 'b'", "only one of"),
        ("path = 'http://127.0.0.1:9/token'", "not on the backend's host"),
    ] {
        assert_has(&deployment(&backend, csrf).mcpgen(&["serve"]).exits(2).err, &[said]);
    }
    for (settings, said) in [
        ("backend.csrf = { header = 'a', cookie = 'b' }", "set `cookies = true`"),
        ("mounts.m = { command = 'true', backend.cookies = true }", "takes no `cookies`"),
    ] {
        assert_has(&Desk::new(settings).deployment.mcpgen(&["serve"]).exits(2).err, &[said]);
    }
}
