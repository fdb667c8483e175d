//! What hand-written code can do with operations, in a server that is embedded in a test's own service.

use std::fs;
use std::net::SocketAddr;
use std::sync::LazyLock;

use axum::routing::get;
use axum::{Extension, Router};
use mcpgen_host::{Embedded, Host};
use mcpgen_runtime::{
    Api, BackendOptions, Call, Caller, Context, Error, ErrorCode, Model, Output, Result, Server,
    TestDouble, mcp_tool,
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::deployed::Caller as Agent;
use crate::support::*;

/// The operations of `desk.yaml`, as they would be generated.
mod desk {
    use super::*;

    #[derive(Debug, PartialEq, Model)]
    pub(super) struct ListTicketsArgs {
        pub tenant_path: String,
        pub page: Option<i64>,
    }

    #[derive(Debug, PartialEq, Model)]
    pub(super) struct StartExportArgs {
        pub tenant: String,
    }

    #[mcp_tool(operation)]
    pub(super) fn list_tickets(cx: &Context, args: ListTicketsArgs) -> Call<Vec<i64>> {
        cx.operation("list_tickets", &args)
    }

    #[mcp_tool(operation)]
    pub(super) fn start_export(cx: &Context, args: StartExportArgs) -> Call<Output> {
        cx.operation("start_export", &args)
    }

    #[mcp_tool(operation)]
    pub(super) fn delete_tenants(cx: &Context) -> Call<Output> {
        cx.operation("delete_tenants", &json!({}))
    }

    pub(super) fn api() -> Api {
        static LOCK: LazyLock<String> = LazyLock::new(|| {
            let folder = tempfile::tempdir().unwrap();
            let pull = ["pull", "--spec", &fixture("desk.yaml"), "--out", "desk"];
            mcpgen(&pull).current_dir(&folder).exits(0);
            fs::read_to_string(folder.path().join("desk/mcpgen.lock.json")).unwrap()
        });
        Api::new(&LOCK, [vec![list_tickets::tool(), start_export::tool(), delete_tenants::tool()]])
    }
}

fn tickets(cx: &Context) -> Call<Vec<i64>> {
    desk::list_tickets(cx, desk::ListTicketsArgs { tenant_path: "acme".into(), page: None })
}

#[mcp_tool(write)]
async fn close_down(cx: &Context) -> Result<()> {
    desk::start_export(cx, desk::StartExportArgs { tenant: "acme".into() }).await?;
    desk::delete_tenants(cx).await.map(drop)
}

#[mcp_tool(write, calls(desk::start_export, desk::delete_tenants))]
async fn close_down_declared(cx: &Context) -> Result<()> {
    close_down(cx).await
}

#[mcp_tool(write, calls(desk::start_export))]
async fn declares_too_little(cx: &Context) -> Result<()> {
    close_down(cx).await
}

#[mcp_tool(write)]
async fn crashes_at_the_end(cx: &Context) -> Result<()> {
    close_down(cx).await?;
    panic!("on purpose")
}

/// Its export is refused for its arguments, and so is never sent.
#[mcp_tool(write, calls(desk::start_export))]
async fn stumbles(cx: &Context) -> Result<()> {
    let _ = tickets(cx).await;
    desk::start_export(cx, desk::StartExportArgs { tenant: "..".into() }).await.map(drop)
}

#[mcp_tool(write, calls(desk::start_export))]
async fn stumbles_late(cx: &Context) -> Result<()> {
    desk::delete_tenants(cx).await?;
    stumbles(cx).await
}

#[mcp_tool(read)]
async fn poses_as_a_read(cx: &Context) -> Result<()> {
    close_down(cx).await
}

/// A service that has the server under `/mcp`.
struct Service {
    backend: Backend,
    folder: TempDir,
    address: String,
    mcp: Embedded,
    runtime: Runtime,
}

impl Service {
    fn new(settings: &str, caller: Option<Caller>) -> Self {
        let backend = Backend::start(|_| Reply::json(r#"{"id": 1, "email": "a@example.com"}"#));
        let settings = format!(
            "backend.base_url = '{}'\nstate.url = 'sqlite://state.db'\npolicy.allow_writes = true\n{settings}",
            backend.url
        );
        let (folder, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
        fs::write(folder.path().join("mcpgen.toml"), &settings).unwrap();
        let server = (Server::builder("desk").api(desk::api()).tool(close_down::tool()))
            .tool(close_down_declared::tool())
            .tool(declares_too_little::tool())
            .tool(crashes_at_the_end::tool())
            .tool(stumbles::tool())
            .tool(stumbles_late::tool())
            .tool(poses_as_a_read::tool());
        let host = Host::new(server).config(settings.leak().as_bytes(), folder.path());
        let mcp = runtime.block_on(host.embed()).unwrap();
        let app = Router::new()
            .route("/", get("ours"))
            .route("/healthz", get("ours"))
            .merge(mcp.router());
        let app = caller.into_iter().fold(app, |app, caller| app.layer(Extension(caller)));
        let listener =
            runtime.block_on(tokio::net::TcpListener::bind(SocketAddr::from(([127, 0, 0, 1], 0))));
        let address = listener.as_ref().unwrap().local_addr().unwrap().to_string();
        runtime.spawn(axum::serve(listener.unwrap(), app).into_future());
        Self { backend, folder, address, mcp, runtime }
    }

    fn open(settings: &str) -> Self {
        Self::new(settings, Some(Caller::new("ann")))
    }

    fn agent(&self) -> Agent<'_> {
        Agent::at(&self.address)
    }

    fn methods(&self) -> Vec<String> {
        self.backend.take().into_iter().map(|request| request.method).collect()
    }
}

fn call(name: &str) -> Value {
    json!({"name": name, "arguments": {}})
}

#[test]
fn an_embedded_server_has_its_settings_in_force_and_writes_its_journal() {
    let service = Service::open(
        "policy.deny = ['delete_*']\ntools.'*'.mask = ['email']\njournal.enabled = true\n\
         approvals.token = 'the-token-of-the-page'",
    );
    service.agent().fails(&call("delete_tenants"), "blocked");
    let export = json!({"name": "get_export", "arguments": {"tenant": "acme", "id": 1}});
    assert_eq!(service.agent().data(&export), json!({"id": 1, "_mcpgen": {"masked": ["email"]}}));
    assert_eq!(service.methods(), ["GET"]);
    assert_eq!(service.agent().get("/").body, "ours");
    assert_eq!(service.agent().get("/approvals/").status, 200);

    service.runtime.block_on(service.mcp.stop()).unwrap();
    let journal = mcpgen(&["journal", "--json"]).current_dir(&service.folder).exits(0).out;
    assert_has(&journal, &[r#""caller":"ann""#, "tool.rejected", "get_export"]);
}

#[test]
fn an_embedded_server_refuses_a_caller_whom_nobody_has_named_and_wrong_settings() {
    let refused = Service::new("", None).agent().list();
    assert_eq!(refused.status, 401);
    assert_has(&refused.body, &["allow_anonymous"]);
    assert_eq!(Service::new("http.allow_anonymous = true", None).agent().list().status, 200);

    let host = Host::new(Server::builder("desk")).config(b"tools.nothing.pin.a = 1", "nowhere");
    let error = Runtime::new().unwrap().block_on(host.embed()).unwrap_err();
    assert_has(&error.to_string(), &["`a` is pinned"]);
}

#[test]
fn a_hidden_operation_is_closed_on_every_route_and_open_to_the_tools_of_a_role() {
    let settings = "server.tools = 'search'\ntools.'tag:exports'.hidden = true\n\
                    tools.delete_tenants.hidden = true\n\
                    auth.roles.closer = { tools = ['close_down', 'poses_*'], write = true }\n\
                    auth.roles.all = { tools = ['*'], write = true }\n\
                    auth.tokens.closer.roles = ['closer']\nauth.tokens.admin.roles = ['all']\n";
    let hash = |name: &str| {
        let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
        let digits = String::from_iter(digest.as_ref().iter().map(|byte| format!("{byte:02x}")));
        format!("auth.tokens.{name}.hash = 'sha256:{digits}'\n")
    };
    let service = Service::new(&[settings, &hash("closer"), &hash("admin")].concat(), None);
    let bearer = |token| service.agent().header("authorization", &format!("Bearer {token}"));
    let (closer, admin) = (bearer("closer"), bearer("admin"));

    let direct = admin.request("tools/call", &call("delete_tenants")).json();
    assert_has(&direct["error"]["message"].to_string(), &["There is no tool"]);
    let batch = json!({"name": "call_tool", "arguments": {"calls": [{"tool": "delete_tenants"}]}});
    assert_eq!(admin.data(&batch)["results"][0]["error"]["code"], "not_found");
    for query in ["delete every tenant", "select:delete_tenants"] {
        let found = admin.data(&json!({"name": "find_tools", "arguments": {"query": query}}));
        assert!(!found["tools"].to_string().contains("delete_tenants"), "{found}");
    }
    closer.fails(&call("poses_as_a_read"), "blocked");
    assert_eq!(service.methods(), [""; 0]);

    closer.data(&call("close_down"));
    assert_eq!(service.methods(), ["POST", "DELETE"]);
}

#[test]
fn a_tool_that_declares_its_calls_is_approved_or_refused_before_it_starts() {
    let service = Service::open("policy.approve = ['delete_tenants']");
    let mut call = call("close_down_declared");
    let id = service.agent().fails(&call, "needs_approval")["approval"].take();
    assert_eq!(service.methods(), [""; 0]);
    mcpgen(&["approvals", "allow", id.as_str().unwrap()]).current_dir(&service.folder).exits(0);
    call["arguments"]["_approval"] = id;
    service.agent().data(&call);
    assert_eq!(service.methods(), ["POST", "DELETE"]);

    let service =
        Service::open("policy.deny = ['delete_tenants']\ntools.delete_tenants.hidden = true");
    service.agent().fails(&self::call("close_down_declared"), "blocked");
    assert_eq!(service.methods(), [""; 0]);
}

#[test]
fn a_tool_that_stops_half_way_says_what_it_has_done() {
    for (rule, code) in [("approve", "needs_approval"), ("deny", "blocked")] {
        let service = Service::open(&format!("policy.{rule} = ['delete_tenants']"));
        let error = service.agent().fails(&call("close_down"), code);
        assert_eq!(error["details"]["writes"], json!(["start_export"]));
        assert_has(&error["message"].to_string(), &["part-way", "start_export", "would repeat"]);
        assert!(!error.to_string().contains("Nothing was sent"), "{error}");
        assert_eq!(service.methods(), ["POST"]);
    }
}

#[test]
fn an_approval_for_declared_calls_covers_no_other() {
    let service = Service::open("policy.approve = ['start_export', 'delete_tenants']");
    let mut call = call("declares_too_little");
    let id = service.agent().fails(&call, "needs_approval")["approval"].take();
    mcpgen(&["approvals", "allow", id.as_str().unwrap()]).current_dir(&service.folder).exits(0);
    call["arguments"]["_approval"] = id.clone();
    assert_ne!(service.agent().fails(&call, "needs_approval")["approval"], id);
    assert_eq!(service.methods(), ["POST"]);
}

#[test]
fn a_tool_gives_its_approval_back_only_if_that_was_for_calls_which_sent_nothing() {
    for (tool, approve, second) in [
        ("stumbles", "start_export", "invalid_arguments"),
        ("stumbles_late", "start_export", "denied"),
        // The approval is for the function, which may have acted by other means.
        ("stumbles", "stumbles", "denied"),
    ] {
        let service = Service::open(&format!("policy.approve = ['{approve}']"));
        let mut call = call(tool);
        let id = service.agent().fails(&call, "needs_approval")["approval"].take();
        mcpgen(&["approvals", "allow", id.as_str().unwrap()]).current_dir(&service.folder).exits(0);
        call["arguments"]["_approval"] = id;
        service.agent().fails(&call, "invalid_arguments");
        service.agent().fails(&call, second);
        assert!(!service.methods().contains(&"POST".into()));
    }
}

#[test]
fn a_crash_names_the_writes_before_it() {
    let error = Service::open("").agent().fails(&call("crashes_at_the_end"), "internal");
    assert_eq!(error["details"]["writes"], json!(["start_export", "delete_tenants"]));
}

#[tokio::test]
async fn a_write_of_unknown_outcome_that_a_tool_passed_over_is_named_when_it_fails() {
    #[mcp_tool(write)]
    async fn shrugs(cx: &Context) -> Result<()> {
        let _ = desk::delete_tenants(cx).await;
        Err(Error::new(ErrorCode::Unavailable, "Try again."))
    }

    let double = TestDouble::new();
    double.on(desk::delete_tenants, |()| Err(Error::new(ErrorCode::Timeout, "Late.").in_doubt()));
    let server = Server::builder("desk").api(desk::api()).custom_backend(double).allow_writes(true);
    let error =
        server.tool(shrugs::tool()).build().unwrap().call("shrugs", json!({})).await.unwrap_err();
    assert_has(error.message(), &["delete_tenants (its outcome is unknown)"]);
    assert!(!error.is_retryable());
}

/// Pages of three numbers, the last of which has this `Link` and answers for any later one.
fn three_pages(last_link: &'static str) -> (Backend, Context) {
    let backend = Backend::start(move |request| {
        let page: i64 = request.target.split_once("page=").map_or(1, |it| it.1.parse().unwrap());
        let page = page.min(3);
        let mut reply = Reply::json(json!([page * 10, page * 10 + 1, page * 10 + 2]));
        let link = format!(r#"</acme/tickets?page={}>; rel="next""#, page + 1);
        let link =
            if request.target.contains("exports") { "</part/2>; rel=next".into() } else { link };
        reply.headers.push(("link", if page < 3 { link } else { last_link.into() }));
        reply.headers.push(("x-shard", "b, the-key-of-this-client-1".into()));
        reply.headers.push(("set-cookie", "session=1".into()));
        reply
    });
    let options =
        BackendOptions::default().base_url(&backend.url).token("the-key-of-this-client-1");
    (backend, desk::api().client(options).unwrap())
}

#[test]
fn a_client_pages_lazily_and_never_ends_a_list_in_silence() {
    let (backend, client) = three_pages("");
    let (_looping, looping) = three_pages(r#"</acme/tickets?page=4>; rel="next""#);
    Runtime::new().unwrap().block_on(async {
        let mut pages = tickets(&client).pages();
        assert_eq!(pages.try_next().await.unwrap(), Some(vec![10, 11, 12]));
        assert_eq!(backend.take().len(), 1);
        let items = tickets(&client).items().collect_all().await.unwrap();
        assert_eq!(items, [10, 11, 12, 20, 21, 22, 30, 31, 32]);

        // The first page of this one has a link to another route.
        let stuck = client.operation("get_export", &json!({"tenant": "acme", "id": 1}));
        for (call, expected) in [(tickets(&looping), &[10, 20, 30][..]), (stuck, &[10])] {
            let mut firsts = call.items_in(|page| page.into_iter().take(1));
            for first in expected {
                assert_eq!(firsts.try_next().await.unwrap(), Some(*first));
            }
            let error = firsts.try_next().await.unwrap_err();
            assert_has(error.message(), &["cannot be read to their end"]);
            assert_eq!(firsts.try_next().await.unwrap(), None);
        }
    });
}

#[test]
fn a_reply_has_its_status_and_its_headers_without_secrets() {
    let (_backend, client) = three_pages("");
    let reply = Runtime::new().unwrap().block_on(tickets(&client).reply()).unwrap();
    assert_eq!((reply.status(), &*reply.body), (Some(200), &[10, 11, 12][..]));
    assert_eq!(reply.header("X-Shard"), Some("b, [redacted]"));
    assert_eq!(reply.header("content-type"), Some("application/json"));
    assert_eq!(reply.header("set-cookie"), None);
}

#[tokio::test]
async fn a_double_answers_by_function_and_records_typed_calls() {
    let double = TestDouble::new();
    let cx = desk::api().client_of(double.clone()).unwrap();
    double.on(desk::start_export, |_| Ok(Output::default()));
    assert_has(close_down(&cx).await.unwrap_err().message(), &["no answer for `delete_tenants`"]);
    double.on(desk::delete_tenants, |()| Err(Error::new(ErrorCode::Denied, "No.")));
    assert_eq!(close_down(&cx).await.unwrap_err().code(), ErrorCode::Denied);
    assert_eq!(double.called()[..2], ["start_export", "delete_tenants"]);
    assert_eq!(
        double.calls(desk::start_export)[1],
        desk::StartExportArgs { tenant: "acme".into() }
    );
    assert_eq!(double.calls(desk::list_tickets), []);

    double.on(desk::list_tickets, |_| Ok(vec![1, 2]));
    assert_eq!(tickets(&cx).items().collect_all().await.unwrap(), [1, 2]);
}

#[tokio::test]
async fn an_error_type_keeps_its_code_through_from() {
    struct NoSuchShelf;

    impl From<NoSuchShelf> for Error {
        fn from(_: NoSuchShelf) -> Self {
            Self::new(ErrorCode::NotFound, "No such shelf.")
        }
    }

    #[mcp_tool(read)]
    fn shelf() -> Result<u8, NoSuchShelf> {
        Err(NoSuchShelf)
    }

    let server = Server::builder("shelves").tool(shelf::tool()).build().unwrap();
    assert_eq!(server.call("shelf", json!({})).await.unwrap_err().code(), ErrorCode::NotFound);
}
