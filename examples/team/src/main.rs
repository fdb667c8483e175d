//! The team's portal, with the MCP server as a part of it.

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::signal::ctrl_c;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mcp = team::host().embed().await?;
    let app = Router::new().route("/", get("The team's portal")).merge(mcp.router());

    let port = std::env::var("PORT").map_or(Ok(8080), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("Listening on http://{}", listener.local_addr()?);
    axum::serve(listener, app).with_graceful_shutdown(mcp.drain_after(ctrl_c())).await?;
    Ok(mcp.stop().await?)
}
