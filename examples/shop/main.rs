//! The whole job: start a service, pull it, add a tool, build the crate, and use it through MCP.

mod service;

use std::error::Error;
use std::path::Path;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::json;
use tokio::process::Command;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let example = std::env::current_exe()?;
    let profile = example.ancestors().nth(2).ok_or("run this with `cargo run --example shop`")?;
    let target = profile.parent().ok_or("run this with `cargo run --example shop`")?;
    let (shop, builds) = (target.join("shop"), target.join("checks"));

    let url = service::start().await?;
    println!("1. The sample service listens on {url}");

    println!("\n2. mcpgen pull --url {url} --out {}", shop.display());
    // Naming this example too keeps the features that its dependencies were just built with.
    run(cargo(checkout).args(["--quiet", "--bin", "mcpgen", "--example", "shop"])).await?;
    if shop.exists() {
        std::fs::remove_dir_all(&shop)?;
    }
    let mut pull = Command::new(target.join("debug/mcpgen"));
    run(pull.args(["pull", "--url", &url, "--out"]).arg(&shop).arg("--runtime-path").arg(checkout))
        .await?;

    println!("\n3. Adding one hand-written tool, and building the crate");
    std::fs::write(shop.join("src/tools.rs"), include_str!("tools.rs"))?;
    run(cargo(&shop).env("CARGO_TARGET_DIR", &builds)).await?;

    println!("\n4. Using its binary through MCP");
    let mut server = Command::new(builds.join("debug/shop"));
    server.args(["serve", "--allow-writes", "--log", "warn"]).current_dir(&shop);
    let client = ().serve(TokioChildProcess::new(server)?).await?;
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
    println!("\nThe generated crate is in {}", shop.display());
    Ok(())
}

fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.arg("build").current_dir(folder);
    // What Cargo says of this package would make some dependencies' build scripts run again.
    for (name, _) in std::env::vars() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command
}

async fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    match command.status().await? {
        status if status.success() => Ok(()),
        status => Err(format!("{:?} ended with {status}", command.as_std()).into()),
    }
}
