//! An entry in Codex's `config.toml`.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::entry::{Edited, Entry, Present, Server};
use super::remote::Remote;

/// Adds the entry. One that exists gets the new command, and keeps whatever the user added to it.
pub(super) fn with_entry(text: &str, entry: &Entry) -> Result<Edited, String> {
    // The parser's own account quotes the line, which may hold a secret.
    let mut document: DocumentMut = text.parse().map_err(|cause: toml_edit::TomlError| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let (line, cause) = (before.matches('\n').count() + 1, cause.message().trim());
        format!("not valid TOML on line {line}: {cause}; correct it, or use --print")
    })?;
    let servers = table(document.as_table_mut(), "mcp_servers")?;
    let mut lost_flags = BTreeSet::new();
    if let Some(present) = servers.get(&entry.name).map(present) {
        lost_flags = entry.flags_lost_from(&present);
        if entry.replaces(&present)? {
            servers.remove(&entry.name);
        }
    }

    let own = table(servers, &entry.name)?;
    match &entry.server {
        Server::Local(launch) => {
            set(own, "command", launch.command.as_str().into());
            set(own, "args", Array::from_iter(&launch.arguments).into());
            let listed = own.entry("env_vars").or_insert(toml_edit::value(Array::new()));
            let listed = listed.as_array_mut().ok_or("`env_vars` is not an array; correct it")?;
            for name in launch.variables.named_for(entry.client) {
                if !listed.iter().any(|present| present.as_str() == Some(name)) {
                    listed.push(name);
                }
            }
        }
        Server::Remote(Remote { url, token_variable }) => {
            set(own, "url", url.as_str().into());
            if entry.drops_token() {
                remove_authorization(own);
                match token_variable {
                    Some(name) => set(own, "bearer_token_env_var", name.into()),
                    None => drop(own.remove("bearer_token_env_var")),
                }
            }
        }
    }
    Ok(Edited { text: document.to_string(), lost_flags })
}

/// Removes each other way of giving a token.
fn remove_authorization(entry: &mut dyn TableLike) {
    entry.remove("bearer_token");
    for key in ["http_headers", "env_http_headers"] {
        let Some(headers) = entry.get_mut(key).and_then(Item::as_table_like_mut) else { continue };
        let names = Vec::from_iter(headers.iter().map(|(name, _)| name.to_owned()));
        for name in names.iter().filter(|name| name.eq_ignore_ascii_case("authorization")) {
            headers.remove(name);
        }
        if headers.is_empty() {
            entry.remove(key);
        }
    }
}

/// Whether the entry's name stands for another server in this text.
pub(super) fn has_other_server(text: &str, entry: &Entry) -> bool {
    let document = text.parse::<DocumentMut>().unwrap_or_default();
    let item = document.get("mcp_servers").and_then(|servers| servers.get(&entry.name));
    // An entry that names no server only adjusts the one in the other file.
    let present = item.map(present).filter(|it| it.command.or(it.url).is_some());
    present.is_some_and(|present| !entry.is_same_server(&present))
}

fn present(item: &Item) -> Present<'_> {
    let text = |key| item.get(key).and_then(Item::as_str);
    let words = item.get("args").and_then(Item::as_array).into_iter().flatten();
    let arguments = words.filter_map(Value::as_str).collect();
    Present { command: text("command"), arguments, url: text("url") }
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    (parent.get_mut(key).and_then(Item::as_table_like_mut))
        .ok_or_else(|| format!("`{key}` is not a table; correct it, or use --print"))
}

/// Keeps the comments around a value that is replaced.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(present) => {
            value.decor_mut().clone_from(present.decor());
            *present = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}
