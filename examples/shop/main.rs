//! The whole job: start a service, pull it, add a tool, build the crate, and use it through MCP.

mod cargo;
mod service;

use std::error::Error;
use std::process::Stdio;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::json;
use tokio::process::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    // Returning on Ctrl-C lets the build clean up after itself.
    tokio::select! {
        outcome = demonstrate() => outcome,
        _ = tokio::signal::ctrl_c() => Err("interrupted".into()),
    }
}

async fn demonstrate() -> Result {
    let example = std::env::current_exe()?;
    let target = example.ancestors().nth(3).ok_or("run this with `cargo run --example shop`")?;
    let shop = target.join("shop");

    let url = service::start().await?;
    println!("1. The sample service listens on {url}");

    println!("\n2. mcpgen pull --url {url} --out {}", shop.display());
    cargo::build("mcpgen", target).await?;
    if shop.exists() {
        std::fs::remove_dir_all(&shop)?;
    }
    let mut pull = Command::new(target.join("debug/mcpgen"));
    run(pull.args(["pull", "--url", &url, "--runtime-path", CHECKOUT, "--out"]).arg(&shop)).await?;

    println!("\n3. Adding one hand-written tool, and building the crate");
    std::fs::write(shop.join("src/tools.rs"), include_str!("tools.rs"))?;
    cargo::build_generated(&shop, "shop", target).await?;

    println!("\n4. Using its binary through MCP");
    let mut server = Command::new(target.join("debug/shop"));
    server.args(["serve", "--allow-writes", "--log", "warn"]).current_dir(&shop);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
    let client = ().serve(pipes).await?;
    let tools = client.list_all_tools().await?;
    println!("tools: {}", tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", "));

    let chess =
        json!({"name": "Chess set", "category": "games", "price_cents": 2900, "in_stock": 2});
    for (tool, arguments) in [
        ("create_product", json!({ "body": chess })),
        ("get_product", json!({ "id": 1 })),
        ("running_low", json!({ "below": 5 })),
    ] {
        println!("\n> {tool} {arguments}");
        let call =
            CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let result = client.call_tool(call).await?;
        let answer = result.structured_content.ok_or_else(|| format!("{:?}", result.content))?;
        println!("< {answer}");
    }
    client.cancel().await?;
    server.wait().await?;
    println!("\nThe generated crate is in {}", shop.display());
    Ok(())
}

async fn run(command: &mut Command) -> Result {
    match command.kill_on_drop(true).status().await? {
        status if status.success() => Ok(()),
        status => Err(format!("{:?} ended with {status}", command.as_std().get_program()).into()),
    }
}
