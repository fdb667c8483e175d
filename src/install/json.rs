//! An entry in a client's JSON, which may have comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use mcpgen_host::internal::Client;
use serde_json::json;

use super::launch::Launch;
use super::name_is_taken;

/// Adds the entry. One that exists gets the new command, and keeps whatever the user added to it.
pub(super) fn with_entry(
    text: &str,
    client: Client,
    launch: &Launch,
    force: bool,
) -> Result<String, String> {
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|cause| format!("not valid JSON: {cause}; correct it, or use --print"))?;
    let top =
        root.object_value_or_create().ok_or("it is not an object; correct it, or use --print")?;
    let servers = object(&top, if client == Client::Vscode { "servers" } else { "mcpServers" })?;
    if let Some(present) = servers.get(&launch.name) {
        let entry = present.value().and_then(|entry| entry.to_serde_value()).unwrap_or_default();
        let words = entry["args"].as_array().into_iter().flatten();
        let words: Vec<_> = words.filter_map(|word| word.as_str()).collect();
        match (launch.is_started_by(entry["command"].as_str(), &words), force) {
            (true, _) => {}
            (false, true) => present.set_value(CstInputValue::Object(Vec::new())),
            (false, false) => return Err(name_is_taken(&launch.name)),
        }
    }

    let entry = object(&servers, &launch.name)?;
    let set = |key, plain, value| match entry.get(key) {
        Some(present) if present.value().and_then(|it| it.to_serde_value()) == Some(plain) => {}
        Some(present) => present.set_value(value),
        None => drop(entry.append(key, value)),
    };
    if matches!(client, Client::ClaudeCode | Client::Cursor | Client::Vscode) {
        set("type", json!("stdio"), "stdio".into());
    }
    set("command", json!(launch.command), launch.command.clone().into());
    set("args", json!(launch.arguments), launch.arguments.clone().into());
    for name in &launch.variables {
        let Some(reference) = reference(client, name) else { break };
        let variables = object(&entry, "env")?;
        if variables.get(name).is_none() {
            variables.append(name, reference.into());
        }
    }
    Ok(root.to_string())
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    (parent.object_value_or_create(key))
        .ok_or_else(|| format!("`{key}` is not an object; correct it, or use --print"))
}

/// How the client is told to pass on a variable of its own, if it can be.
fn reference(client: Client, name: &str) -> Option<String> {
    match client {
        // Without a default, an unset variable is an error in the whole file.
        Client::ClaudeCode => Some(format!("${{{name}:-}}")),
        Client::Cursor | Client::Vscode => Some(format!("${{env:{name}}}")),
        Client::Gemini => Some(format!("${{{name}}}")),
        Client::ClaudeDesktop | Client::Codex => None,
    }
}
