//! Headers of a caller's request that go on to the backend.

use mcpgen_host::Host;
use mcpgen_runtime::{Api, Context, Output, Result, mcp_tool};

use super::cookies::{sent, status};
use super::scripts::script;
use super::support::*;
use crate::support::Deployment;

const FORWARD: &str = "http.forward_headers = ['X-Tenant', 'X-Api-Key', 'X-Request-Id']";

#[test]
fn a_named_header_goes_with_every_route_to_the_backend_and_no_other_header_does() {
    let settings = format!(
        "{FORWARD}\nscripts.enabled = true\ntools.start_export.wait.interval = '10ms'\n\
         server.tools = 'search'"
    );
    let desk = Desk::with_backend(&settings, |request| match &*request.method {
        "POST" => status(202, &[("location", "/jobs/7")]),
        _ => Reply::json(done()),
    });
    let server = desk.serve();
    let east = server.anonymous().header("x-tenant", "east").header("x-other", "no");
    east.data(&read());
    east.data(&batch(&[read()]));
    east.data(&script("return await tools.list_tickets({tenant_path: 'acme'})"));
    east.data(&tool("start_export", json!({"tenant": "a"})));
    let requests = desk.backend.take();
    assert_eq!((requests.len(), &*requests[4].target), (5, "/jobs/7"));
    for Request { headers, .. } in requests {
        assert_eq!((&*headers["x-tenant"], headers.get("x-other")), ("east", None));
    }
    server.anonymous().data(&read());
    assert_eq!(sent(&desk.backend, "x-tenant"), [""]);
}

/// Reads the pots.
#[mcp_tool(read)]
async fn by_hand(cx: &Context) -> Result<Output> {
    cx.call("pots", json!({})).await
}

#[test]
fn an_embedded_server_forwards_a_header_through_a_hand_written_tool() {
    const LOCK: &str = r#"{"mcpgen_lock": 1, "operations": [{
        "name": "pots", "effect": "read", "call": {"http": {"method": "GET", "path": "/pots"}},
        "input": {"type": "object", "properties": {}}
    }]}"#;
    let (backend, folder) = (Backend::start(|_| Reply::json(done())), tempfile::tempdir().unwrap());
    let settings =
        format!("backend.base_url = '{}'\nhttp.allow_anonymous = true\n{FORWARD}", backend.url);
    let server =
        mcpgen_runtime::Server::builder("kiln").api(Api::new(LOCK, [])).tool(by_hand::tool());
    let host = Host::new(server).config(settings.into_bytes().leak(), folder.path());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mcp = runtime.block_on(host.embed()).unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(axum::serve(listener, mcp.router::<()>()).into_future());

    Caller::at(&address).header("x-tenant", "east").data(&tool("by_hand", json!({})));
    assert_eq!(sent(&backend, "x-tenant"), ["east"]);
}

#[test]
fn a_forwarded_header_reaches_no_mount_and_no_other_origin() {
    let other = Backend::start(|_| Reply::json(done()));
    let (url, spec) = (other.url.clone(), crate::support::fixture("desk.yaml"));
    let settings = format!(
        "http.forward_headers = ['X-Tenant', 'User-Agent']\n\
         mounts.m = {{ spec = '{spec}', backend.base_url = '{url}' }}"
    );
    let desk = Desk::with_backend(&settings, move |request| match &*request.target {
        "/moved" => status(307, &[("location", &url)]),
        _ => status(307, &[("location", "/moved")]),
    });
    let server = desk.serve();
    let east = server.anonymous().header("x-tenant", "east").header("user-agent", "east");
    east.data(&read());
    east.data(&tool("m_list_tickets", json!({"tenant_path": "acme"})));
    assert_eq!(sent(&desk.backend, "x-tenant"), ["east", "east"]);
    let requests = other.take();
    assert_eq!(requests.len(), 2);
    assert_lacks(&format!("{requests:?}"), &["east"]);
}

#[test]
fn a_forwarded_header_beats_an_argument_and_no_pin_or_credential() {
    let backend = Backend::start(|_| Reply::json(done()));
    let parameter = json!({"name": "X-Tenant", "in": "header", "schema": {"type": "string"}});
    let paths = json!({"/pots": {"get": {"operationId": "pots", "parameters": [parameter]}}});
    for (settings, arguments, wanted) in [
        ("", json!({"X-Tenant": "the-models"}), "east"),
        ("tools.pots.pin.X-Tenant = 'pinned'", json!({}), "pinned"),
        ("backend.auth = { token = 'the-key', header = 'X-Tenant' }", json!({}), "the-key"),
    ] {
        let settings = format!("{settings}\n{FORWARD}");
        let deployment = Deployment::of_paths(paths.clone(), &backend, &settings);
        let server = Server::start(deployment.mcpgen(&["serve"]));
        server.anonymous().header("x-tenant", "east").data(&tool("pots", arguments));
        assert_eq!(sent(&backend, "x-tenant"), [wanted]);
    }
}

#[test]
fn an_approval_for_one_tenant_is_of_no_use_with_another_and_shows_no_secret() {
    let settings = format!("{FORWARD}\npolicy.approve = ['effect:write']\njournal.enabled = true");
    let desk = Desk::with_backend(&settings, |request| Reply::json(json!(request.headers)));
    let server = desk.serve();
    let from = |tenant, request| {
        let caller = server.anonymous().header("x-tenant", tenant);
        caller.header("x-request-id", request).header("x-api-key", "the-callers-own-key")
    };
    let id = from("east", "1").fails(&write("Jam"), "needs_approval")["approval"].take();
    let waiting = desk.run(&["approvals", "list", "--json"]);
    let shown = json!({"(header) x-tenant": "east", "(header) x-api-key": "[redacted]"});
    assert_includes(&json_lines(&waiting), json!([{"arguments": shown}]));
    desk.run(&["approvals", "allow", id.as_str().unwrap()]);

    let approved = with(write("Jam"), "_approval", id.as_str().unwrap());
    for other in [from("west", "1"), server.anonymous()] {
        assert_ne!(other.fails(&approved, "needs_approval")["approval"], id);
    }
    assert_eq!(desk.backend.take(), []);
    let echo = from("east", "2").data(&approved);
    assert_includes(&echo, json!({"x-tenant": "east", "x-api-key": "[redacted]"}));
    let written = [waiting, desk.journal(&[]).to_string(), server.stop()].concat();
    assert_lacks(&written, &["the-callers-own-key"]);
}

#[test]
fn a_job_is_followed_only_for_the_tenant_that_started_it() {
    let settings = format!("{FORWARD}\ntools.start_export.wait.budget = '10ms'");
    let desk = Desk::with_backend(&settings, |_| status(202, &[("location", "/jobs/7")]));
    let server = desk.serve();
    let from = |tenant| server.anonymous().header("x-tenant", tenant);
    let id =
        from("east").data(&tool("start_export", json!({"tenant": "a"})))["operation_id"].take();
    let wait = tool("operation_wait", json!({"operation_id": id}));
    from("west").fails(&wait, "invalid_arguments");
    assert_eq!(from("east").data(&wait)["status"], "running");
}

#[test]
fn a_value_that_is_doubtful_is_refused_before_any_call() {
    let desk = Desk::new(FORWARD);
    let token = desk.token("ann", "read");
    let server = desk.serve();
    let with = |value: &str| server.bearer(&token).header("x-tenant", value);
    let twice = with("east").header("X-Tenant", "west");
    for caller in [twice, with("é"), with(&"x".repeat(9000)), with(&token)] {
        assert_eq!(caller.request("tools/call", &read()).status, 400);
    }
    assert_eq!(desk.backend.take(), []);
}

#[test]
fn a_header_that_must_not_be_forwarded_stops_the_start() {
    let names = "Authorization Cookie Proxy-Authorization Host Connection Transfer_Encoding \
                 Content-Type Mcp-Session-Id X-HTTP-Method-Override X-Amz-Target Idempotency-Key \
                 traceparent X-Own X-Version";
    for name in names.split(' ') {
        let desk = Desk::new(&format!(
            "backend.headers.x-version = '2'\nauth.backend_token_header = 'x-own'\n\
             http.forward_headers = ['{name}']"
        ));
        let said = desk.deployment.mcpgen(&["serve", "--http", "0"]).exits(2).err;
        assert_has(&said, &[name, "take it out of `forward_headers`"]);
    }
}
