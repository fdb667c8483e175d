//! What the head of a reply adds to a result: headers, totals, next pages and files; and long texts.

mod downloads;
mod headers;
mod pages;
mod texts;

use serde_json::{Value, json};

use crate::guards::{Site, operation};
use crate::support::{Backend, Client, Reply, error_of};

fn serve(site: &Site) -> Client {
    Client::start(&mut site.mcpgen(&["serve"]))
}

fn with_headers(mut reply: Reply, headers: &[(&'static str, &str)]) -> Reply {
    reply.headers.extend(headers.iter().map(|&(name, value)| (name, value.to_owned())));
    reply
}

/// The notes of a result, which stand in its first text block whatever else it has.
#[track_caller]
fn notes(result: &Value) -> Value {
    assert_ne!(result["isError"], true, "{result}");
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    text.parse::<Value>().unwrap_or_default().get("_mcpgen").cloned().unwrap_or_default()
}

/// The results of a call, and of each `next` after it.
fn follow(client: &mut Client, tool: &str, arguments: Value) -> Vec<Value> {
    let (mut call, mut results) = (json!({"tool": tool, "arguments": arguments}), Vec::new());
    while let Some(tool) = call["tool"].as_str() {
        let result = client.call(tool, call["arguments"].clone());
        call = notes(&result)["next"].take();
        results.push(result);
        assert!(results.len() < 100);
    }
    results
}

/// The settings that mount this site's server as `m`.
fn mount(site: &Site) -> String {
    let (command, folder) = (env!("CARGO_BIN_EXE_mcpgen"), site.0.path().display());
    format!(
        "[mounts.m]\ncommand = '{command}'\nargs = ['serve']\ncwd = '{folder}'\nconnect_timeout = '1m'"
    )
}
