//! A tool that has its price in the attribute, and one that tries to give it away.

use std::process::ExitCode;

use mcpgen_host::Host;
use mcpgen_runtime::serde_json::json;
use mcpgen_runtime::{Context, Output, Result, Server, mcp_tool};

fn main() -> ExitCode {
    Host::new(Server::builder("seller").tool(report::tool()).tool(summary::tool())).run()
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
