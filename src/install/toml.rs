//! An entry in Codex's `config.toml`.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::launch::Launch;
use super::name_is_taken;

/// Adds the entry. One that exists gets the new command, and keeps whatever the user added to it.
pub(super) fn with_entry(text: &str, launch: &Launch, force: bool) -> Result<String, String> {
    // The parser's own account quotes the line, which may hold a secret.
    let mut document: DocumentMut = text.parse().map_err(|cause: toml_edit::TomlError| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let (line, cause) = (before.matches('\n').count() + 1, cause.message().trim());
        format!("not valid TOML on line {line}: {cause}; correct it, or use --print")
    })?;
    let servers = table(document.as_table_mut(), "mcp_servers")?;
    if let Some(present) = servers.get(&launch.name)
        && let words = present.get("args").and_then(Item::as_array).into_iter().flatten()
        && let words = Vec::from_iter(words.filter_map(Value::as_str))
        && !launch.is_started_by(present.get("command").and_then(Item::as_str), &words)
    {
        force.then(|| servers.remove(&launch.name)).ok_or_else(|| name_is_taken(&launch.name))?;
    }

    let entry = table(servers, &launch.name)?;
    set(entry, "command", launch.command.as_str().into());
    set(entry, "args", Array::from_iter(&launch.arguments).into());
    let variables = entry.entry("env_vars").or_insert(toml_edit::value(Array::new()));
    let variables = variables.as_array_mut().ok_or("`env_vars` is not an array; correct it")?;
    for name in &launch.variables {
        if !variables.iter().any(|present| present.as_str() == Some(name)) {
            variables.push(name);
        }
    }
    Ok(document.to_string())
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
