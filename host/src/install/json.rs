//! An entry in a client's JSON, which may have comments.

use std::collections::BTreeSet;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::entry::{Edited, Entry, Present, Server};
use super::launch::Launch;
use super::remote::Remote;
use super::variables::CERTIFICATES;
use crate::commands::Client;
use crate::flags::variable;

/// Gemini CLI's older name for `url`, which it prefers if an entry has both.
const OLD_URL: &str = "httpUrl";

/// Adds the entry. One that exists gets the new command, and keeps whatever the user added to it.
pub(super) fn with_entry(text: &str, entry: &Entry) -> Result<Edited, String> {
    let Entry { client, ref name, .. } = *entry;
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|cause| format!("not valid JSON: {cause}; correct it, or use --print"))?;
    let top =
        root.object_value_or_create().ok_or("it is not an object; correct it, or use --print")?;
    let servers = object(&top, if client == Client::Vscode { "servers" } else { "mcpServers" })?;
    let mut lost_flags = BTreeSet::new();
    if let Some(property) = servers.get(name) {
        let present = property.value().and_then(|it| it.to_serde_value()).unwrap_or_default();
        let words = present["args"].as_array().into_iter().flatten();
        let arguments = words.filter_map(Value::as_str).collect();
        let url = present[OLD_URL].as_str().or(present["url"].as_str());
        let command = present["command"].as_str();
        let present = Present { command, arguments, url };
        lost_flags = entry.flags_lost_from(&present);
        if entry.replaces(&present)? {
            property.set_value(CstInputValue::Object(Vec::new()));
        }
    }

    let own = object(&servers, name)?;
    match &entry.server {
        Server::Local(launch) => write_launch(&own, client, launch)?,
        Server::Remote(remote) => {
            if entry.drops_token() && remote.token_variable.is_none() {
                remove_authorization(&own);
            }
            write_remote(&top, &own, client, remote)?;
        }
    }
    Ok(Edited { text: root.to_string(), lost_flags })
}

fn write_launch(entry: &CstObject, client: Client, launch: &Launch) -> Result<(), String> {
    if matches!(client, Client::ClaudeCode | Client::Cursor | Client::Vscode) {
        set(entry, "type", "stdio")?;
    }
    set(entry, "command", launch.command.as_str())?;
    set(entry, "args", launch.arguments.clone())?;
    for name in launch.variables.named_for(client) {
        let Some(reference) = reference(client, name) else { break };
        let variables = object(entry, "env")?;
        if variables.get(name).is_none() {
            variables.append(name, reference.into());
        }
    }
    Ok(())
}

fn write_remote(
    top: &CstObject,
    entry: &CstObject,
    client: Client,
    remote: &Remote,
) -> Result<(), String> {
    if client != Client::Cursor {
        set(entry, "type", "http")?;
    }
    set(entry, "url", remote.url.as_str())?;
    if let Some(old) = entry.get(OLD_URL) {
        old.remove();
    }
    let token = match &remote.token_variable {
        Some(name) if client == Client::Vscode => Some(declare_input(top, name)?),
        name => name.as_ref().and_then(|name| reference(client, name)),
    };
    if let Some(token) = token {
        let headers = object(entry, "headers")?;
        let spelt = keys(&headers).find(|name| name.eq_ignore_ascii_case("authorization"));
        set(&headers, spelt.as_deref().unwrap_or("Authorization"), format!("Bearer {token}"))?;
    }
    Ok(())
}

fn remove_authorization(entry: &CstObject) {
    let Some(headers) = entry.object_value("headers") else { return };
    for header in headers.properties() {
        let name = header.name().and_then(|name| name.decoded_value().ok());
        if name.is_some_and(|name| name.eq_ignore_ascii_case("authorization")) {
            header.remove();
        }
    }
    if let Some(empty) = entry.get("headers").filter(|_| headers.properties().is_empty()) {
        empty.remove();
    }
}

/// VS Code does not reliably fill a variable into a header. It asks for an input, and stores it safely.
fn declare_input(top: &CstObject, id: &str) -> Result<String, String> {
    refuse_repeated(top, "inputs")?;
    let inputs = (top.array_value_or_create("inputs"))
        .ok_or("`inputs` is not an array; correct it, or use --print")?;
    if !inputs.elements().iter().filter_map(|it| it.to_serde_value()).any(|it| it["id"] == id) {
        let input: [(&str, CstInputValue); 4] = [
            ("type", "promptString".into()),
            ("id", id.into()),
            ("description", format!("The token {id}").into()),
            ("password", true.into()),
        ];
        inputs.append(CstInputValue::Object(input.map(|(key, it)| (key.to_owned(), it)).into()));
    }
    Ok(format!("${{input:{id}}}"))
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    refuse_repeated(parent, key)?;
    (parent.object_value_or_create(key))
        .ok_or_else(|| format!("`{key}` is not an object; correct it, or use --print"))
}

/// We would change the first of them, and most clients read the last.
fn refuse_repeated(object: &CstObject, key: &str) -> Result<(), String> {
    match keys(object).filter(|name| name == key).count() {
        0 | 1 => Ok(()),
        _ => Err(format!("`{key}` stands twice in one object; keep only one, or use --print")),
    }
}

fn keys(object: &CstObject) -> impl Iterator<Item = String> {
    object.properties().into_iter().filter_map(|it| it.name()?.decoded_value().ok())
}

/// A value that is already right keeps its layout.
fn set(
    object: &CstObject,
    key: &str,
    value: impl Clone + Into<Value> + Into<CstInputValue>,
) -> Result<(), String> {
    refuse_repeated(object, key)?;
    let wanted: Value = value.clone().into();
    match object.get(key) {
        Some(present) if present.value().and_then(|it| it.to_serde_value()) == Some(wanted) => {}
        Some(present) => present.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
    Ok(())
}

/// How the client is told to pass on a variable of its own, if it can be.
fn reference(client: Client, name: &str) -> Option<String> {
    match client {
        // Without a default, an unset variable is an error in the whole file.
        Client::ClaudeCode => Some(format!("${{{name}:-}}")),
        Client::Cursor | Client::Vscode => Some(format!("${{env:{name}}}")),
        // An unset variable arrives empty, and this one would then leave no certificate trusted.
        Client::Gemini if name == CERTIFICATES => {
            Some(format!("${{{name}:-{}}}", variable(name).unwrap_or_default()))
        }
        Client::Gemini => Some(format!("${{{name}}}")),
        Client::ClaudeDesktop | Client::Codex => None,
    }
}
