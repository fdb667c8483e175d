//! A tool that has its price in the attribute, one that tries to give it away, one that sells it on,
//! and two that ask the user.

use std::process::ExitCode;

use mcpgen_host::Host;
use mcpgen_runtime::serde_json::json;
use mcpgen_runtime::{Context, Output, Result, Server, ServerBuilder, mcp_tool};

fn main() -> ExitCode {
    let tools = [report::tool(), summary::tool(), order::tool(), quote::tool(), engrave::tool()];
    Host::new(tools.into_iter().fold(Server::builder("seller"), ServerBuilder::tool)).run()
}

/// Gives the report.
#[mcp_tool(read, price = "$0.01")]
fn report() -> &'static str {
    "All is well."
}

/// Gives the report too.
#[mcp_tool(read)]
async fn summary(cx: &Context) -> Result<Output> {
    cx.call("report", json!({})).await
}

/// Gives the report at a price of its own.
#[mcp_tool(read, price = "$0.02")]
async fn order(cx: &Context) -> Result<Output> {
    cx.call("report", json!({})).await
}

/// Repeats the user's words.
#[mcp_tool(read, price = "$0.01")]
async fn quote(cx: &Context) -> Result<String> {
    Ok(cx.ask("Which words?").await?)
}

/// Does so as a write, which is paid for before it starts.
#[mcp_tool(write, price = "$0.01")]
async fn engrave(cx: &Context) -> Result<String> {
    quote(cx).await
}
