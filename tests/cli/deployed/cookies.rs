//! A backend that knows its callers by a session cookie.

use rustix::process::Signal;

use super::support::*;
use crate::support::Deployment;

const SETTINGS: &str = "backend.cookies = true\npolicy.allow_writes = true";

pub(super) fn status(status: u16, headers: &[(&'static str, &str)]) -> Reply {
    let mut reply = Reply::new(status, "application/json", "{}");
    reply.headers.extend(headers.iter().map(|(name, value)| (*name, (*value).to_owned())));
    reply
}

/// One header of each request since the last look, empty where it was absent.
pub(super) fn sent(backend: &Backend, name: &str) -> Vec<String> {
    let of = |mut request: Request| request.headers.remove(name).unwrap_or_default();
    backend.take().into_iter().map(of).collect()
}

/// Its login answers with a redirect, and `me` repeats the cookies that it gets.
fn shop(request: &Request) -> Reply {
    let cookies = request.headers.get("cookie").map_or("", String::as_str);
    match request.target.split_once("?as=") {
        Some((_, name)) => {
            let sid = format!("sid={name}%2B9f8e7d6c; Path=/; HttpOnly");
            let lang = ("set-cookie", "lang=English; Path=/; HttpOnly");
            status(302, &[("location", "/me"), ("set-cookie", &sid), lang])
        }
        None if request.target == "/logout" => status(200, &[("set-cookie", "sid=; Max-Age=0")]),
        None if cookies.contains("sid=") => {
            Reply::json(json!({"raw": cookies, "read": cookies.replace("%2B", "+")}))
        }
        None => status(401, &[]),
    }
}

fn deployment(backend: &Backend, settings: &str) -> Deployment {
    let optional = |name, at| json!({"name": name, "in": at, "schema": {"type": "string"}});
    let cookies = ["sid", "lang"].map(|name| optional(name, "cookie"));
    let paths = json!({
        "/login": {"post": {"operationId": "login", "parameters": [optional("as", "query")]}},
        "/logout": {"post": {"operationId": "logout"}},
        "/me": {"get": {"operationId": "me", "parameters": cookies}},
    });
    Deployment::of_paths(paths, backend, &format!("{SETTINGS}\n{settings}\n"))
}

fn login(name: &str) -> Value {
    tool("login", json!({"as": name}))
}

fn me() -> Value {
    tool("me", json!({}))
}

#[test]
fn a_session_is_kept_for_one_caller_with_one_credential_and_one_tenant() {
    let backend = Backend::start(shop);
    let settings = "auth.backend_token_header = 'X-Own'\nhttp.forward_headers = ['X-Tenant']";
    let shop = deployment(&backend, settings);
    let token = |name| shop.mcpgen(&["token", name, "--role", "write"]).exits(0).out;
    let [ann, bob] = ["ann", "bob"].map(|name| token(name).trim().to_owned());
    let server = Server::start(shop.mcpgen(&["serve"]));

    server.bearer(&ann).data(&login("ann"));
    server.bearer(&ann).data(&me());
    let session = "lang=English; sid=ann%2B9f8e7d6c";
    assert_eq!(sent(&backend, "cookie"), ["", session, session]);

    let error = server.bearer(&bob).fails(&me(), "unauthenticated");
    assert_has(&error.to_string(), &["Log in again"]);
    server.bearer(&ann).header("x-own", "another-key").fails(&me(), "unauthenticated");
    server.bearer(&ann).header("x-tenant", "west").fails(&me(), "unauthenticated");
    assert_eq!(sent(&backend, "cookie"), ["", "", ""]);

    server.bearer(&ann).data(&tool("logout", json!({})));
    server.bearer(&ann).fails(&me(), "unauthenticated");
    assert_eq!(sent(&backend, "cookie"), [session, "lang=English"]);
}

#[test]
fn a_reload_keeps_the_sessions_and_takes_up_a_new_forwarded_header() {
    let backend = Backend::start(shop);
    let shop = deployment(&backend, "auth.backend_token_header = 'X-Own'");
    let server = Server::start(shop.mcpgen(&["serve"]));
    let ann = server.anonymous().header("x-own", "the-key-of-ann").header("x-tenant", "east");
    ann.data(&login("ann"));
    let reload_with = |setting: &str| {
        let file = shop.0.path().join("mcpgen.toml");
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap() + setting).unwrap();
        server.signal(Signal::HUP);
    };
    reload_with("policy.deny = ['logout']\n");
    eventually(|| (ann.names() == ["login", "me"]).then_some(()));
    ann.data(&me());

    reload_with("http.forward_headers = ['X-Tenant']\n");
    eventually(|| {
        ann.call(&me());
        (sent(&backend, "x-tenant").pop()? == "east").then_some(())
    });
}

#[test]
fn anonymous_callers_keep_no_cookie_beyond_one_call_and_are_told() {
    let backend = Backend::start(shop);
    let shop = deployment(&backend, "");
    let server = Server::start(shop.mcpgen(&["serve"]));
    server.anonymous().data(&login("ann"));
    let error = server.anonymous().fails(&me(), "unauthenticated");
    assert_has(&error.to_string(), &["only for callers that it can tell apart"]);
    assert_eq!(sent(&backend, "cookie"), ["", "lang=English; sid=ann%2B9f8e7d6c", ""]);
}

#[test]
fn a_session_cookie_is_in_no_result_log_or_journal_and_a_preference_stays() {
    let backend = Backend::start(|request| match &*request.target {
        "/me" => status(307, &[("location", "/again;jsessionid=ann%2B9f8e7d6c")]),
        _ => shop(request),
    });
    let settings = "auth.backend_token_header = 'X-Own'\nstate.url = 'sqlite://state.db'\n\
                    journal.enabled = true";
    let shop = deployment(&backend, settings);
    let server = Server::start(shop.mcpgen(&["serve", "--log", "debug"]));
    let ann = server.anonymous().header("x-own", "the-key-of-ann");
    let hidden = "lang=English; sid=[redacted]";
    for call in [login("ann"), me()] {
        assert_includes(&ann.data(&call), json!({"raw": hidden, "read": hidden}));
    }
    let log = server.stop();
    assert_has(&log, &["jsessionid=[redacted]"]);
    assert_lacks(&(log + &shop.mcpgen(&["journal", "--json"]).exits(0).out), &["9f8e7d6c"]);
}

#[test]
fn a_pin_and_a_credential_beat_the_jar_and_only_a_secret_cookie_beats_an_argument() {
    let backend = Backend::start(shop);
    let given = json!({"sid": "mine", "lang": "French"});
    for (settings, arguments, wanted) in [
        ("", given, "lang=French; sid=ann%2B9f8e7d6c"),
        ("tools.me.pin.sid = 'pinned'", json!({}), "sid=pinned; lang=English"),
        (
            "backend.auth = { token = 'fixed', cookie = 'sid' }",
            json!({}),
            "lang=English; sid=fixed",
        ),
    ] {
        let shop = deployment(&backend, settings);
        let mut client = shop.serve(&[]);
        client.call("login", json!({"as": "ann"}));
        client.call("me", arguments);
        assert_eq!(sent(&backend, "cookie").pop().unwrap(), wanted);
    }
}

#[test]
fn no_cookie_goes_to_another_origin_or_comes_from_it() {
    let other = Backend::start(|_| status(200, &[("set-cookie", "sid=planted1234; Path=/")]));
    let elsewhere = other.url.clone();
    let backend = Backend::start(move |request| match &*request.target {
        "/logout" => status(307, &[("location", &elsewhere)]),
        _ => shop(request),
    });
    let shop = deployment(&backend, "");
    let mut client = shop.serve(&[]);
    client.call("login", json!({"as": "ann"}));
    client.call("logout", json!({}));
    client.call("me", json!({}));
    assert_eq!(sent(&other, "cookie"), [""]);
    assert_eq!(sent(&backend, "cookie").pop().unwrap(), "lang=English; sid=ann%2B9f8e7d6c");
}

#[test]
fn a_mount_has_a_jar_of_its_own_and_none_unless_it_asks() {
    let backend = Backend::start(shop);
    let mount = |name, more| {
        let url = &backend.url;
        format!("mounts.{name} = {{ spec = 'api.json', backend = {{ base_url = '{url}'{more} }} }}")
    };
    let mounts = [mount("kept", ", cookies = true"), mount("plain", "")].join("\n");
    let shop = deployment(&backend, &mounts);
    let mut client = shop.serve(&[]);
    for (login, name) in [("login", "ann"), ("kept_login", "bob"), ("plain_login", "cy")] {
        client.call(login, json!({"as": name}));
    }
    backend.take();
    for me in ["me", "kept_me", "plain_me"] {
        client.call(me, json!({}));
    }
    let session = |name| format!("lang=English; sid={name}%2B9f8e7d6c");
    assert_eq!(sent(&backend, "cookie"), [session("ann"), session("bob"), String::new()]);
}

#[test]
fn a_session_and_a_signature_need_tls_beyond_loopback() {
    let backend = Backend::start(shop);
    let aws = "backend.aws = { service = 's', region = 'r', access_key_id = 'i', \
               secret_access_key = 'k' }";
    // A dry run is refused as a call is, and connects to nothing.
    let call = ["call", "me", "--dry-run", "--base-url", "http://shop.invalid"];
    for settings in ["backend.cookies = true", aws] {
        let paths = json!({"/me": {"get": {"operationId": "me"}}});
        let said = Deployment::of_paths(paths, &backend, settings).mcpgen(&call).exits(1);
        assert_has(&(said.out + &said.err), &["allow_plain_http"]);
    }
}

#[test]
fn a_backend_that_answers_403_without_a_session_gets_the_same_advice() {
    let backend = Backend::start(|_| status(403, &[]));
    let shop = deployment(&backend, "");
    assert_has(&shop.mcpgen(&["call", "me"]).exits(1).out, &["has not begun, log in"]);
    let server = Server::start(shop.mcpgen(&["serve"]));
    let error = server.anonymous().fails(&me(), "denied");
    assert_has(&error.to_string(), &["only for callers that it can tell apart"]);
}
