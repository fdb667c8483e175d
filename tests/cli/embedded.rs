//! MCP as a router inside a user's own service.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use axum::{Extension, Router};
use mcpgen_host::Endpoint;
use mcpgen_runtime::{Caller, Context, Server, mcp_tool};
use serde_json::json;

use crate::support::assert_has;

/// Names the caller.
#[mcp_tool(read)]
fn whoami(cx: &Context) -> String {
    cx.caller().id().to_owned()
}

fn post(address: SocketAddr, host: &str) -> String {
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "whoami"}});
    let (mut stream, body) = (TcpStream::connect(address).unwrap(), call.to_string());
    let head =
        format!("POST /agents/mcp HTTP/1.0\r\nhost: {host}\r\ncontent-type: application/json");
    write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn a_nested_endpoint_takes_the_services_caller_and_checks_the_host() {
    let server = Server::builder("shop").tool(whoami::tool()).build().unwrap();
    let mcp = Endpoint::new(server).allow_host("shop.example.com").into_router();
    let app = Router::new().nest("/agents", mcp).layer(Extension(Caller::new("user-7")));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, app).into_future());

    assert_has(&post(address, "shop.example.com"), &["200 OK", r#""text":"user-7""#]);
    assert_has(&post(address, "other.example.com"), &["403"]);
}
