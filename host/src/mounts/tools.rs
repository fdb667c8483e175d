//! An MCP server's list of tools, and the catalog that it makes.

use std::collections::HashSet;

use mcpgen_catalog::names::{MAX_LENGTH, Naming, Unnamed};
use mcpgen_catalog::{Catalog, Effect, Operation};
use mcpgen_runtime::Server;
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams};
use serde_json::{Value, json};

use super::connection::Session;
use super::errors;

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 20_000;
const MAX_BYTES: usize = 64 << 20;

/// The keys under which a server may quote its own settings.
const PROSE: [&str; 5] = ["default", "description", "examples", "instructions", "title"];

/// Every page, as `{serverInfo, instructions, tools}` without our secrets.
pub(super) async fn list(session: &Session, server: &Server) -> Result<Value, String> {
    let info = &session.info;
    let tools =
        match pages(session, "tools", |page| ListToolsRequest::with_param(page).into()).await {
            // Not every server that has tools declares them, so even this one was asked.
            Err(_) if info.capabilities.tools.is_none() && !session.peer.is_transport_closed() => {
                Vec::new()
            }
            tools => tools?,
        };
    let mut listing = json!({ "serverInfo": info.server_info, "instructions": info.instructions, "tools": tools });
    redact(&mut listing, false, server);
    Ok(listing)
}

/// Reads a list as plain JSON, so that one malformed item does not cost the others.
pub(super) async fn pages(
    session: &Session,
    key: &str,
    request: fn(PaginatedRequestParams) -> ClientRequest,
) -> Result<Vec<Value>, String> {
    let (mut all, mut cursor, mut bytes) = (Vec::new(), None, 0);
    for _ in 0..MAX_PAGES {
        let request = request(PaginatedRequestParams::default().with_cursor(cursor));
        let page = session.peer.send_request(request).await;
        let page = page.map_err(|cause| errors::of_request(&cause).1)?;
        let mut page = serde_json::to_value(page).unwrap_or_default();
        bytes += page.to_string().len();
        let items = page.get_mut(key).and_then(Value::as_array_mut);
        all.append(items.ok_or_else(|| format!("its answer to `{key}/list` has no `{key}`"))?);
        if all.len() > MAX_ITEMS || bytes > MAX_BYTES {
            let size = MAX_BYTES >> 20;
            return Err(format!("its list is over the limit of {MAX_ITEMS} {key} or {size} MiB"));
        }
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        if cursor.is_none() {
            return Ok(all);
        }
    }
    Err(format!("its list of {key} does not end within {MAX_PAGES} pages"))
}

pub(super) fn redact(value: &mut Value, is_prose: bool, server: &Server) {
    match value {
        Value::String(text) if is_prose => *text = server.redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, is_prose, server)),
        Value::Object(members) => {
            for (key, member) in members {
                redact(member, is_prose || PROSE.contains(&key.as_str()), server);
            }
        }
        _ => {}
    }
}

/// A tool keeps the name that it had in the `previous` catalog.
pub(super) fn catalog(mount: &str, listing: &Value, previous: Option<&Catalog>) -> Catalog {
    let (mut seen, listed) = (HashSet::new(), listing["tools"].as_array());
    let named = listed.into_iter().flatten().filter_map(|tool| {
        let name = tool["name"].as_str().filter(|name| !name.is_empty() && seen.insert(*name));
        if name.is_none() {
            tracing::warn!(mount, "a tool without a name of its own is left out");
        }
        name.map(|name| (tool, Unnamed { id: Some(name), address: name }))
    });
    let (tools, unnamed): (Vec<_>, Vec<_>) = named.unzip();
    let names = Naming::new(MAX_LENGTH, previous).assign(&unnamed);
    let operations = tools.into_iter().zip(names);
    let operations = operations.filter_map(|(tool, name)| Operation::from_mcp_tool(tool, name));
    Catalog { operations: operations.collect(), ..Catalog::default() }
}

/// A server could claim of any tool that it only reads, so each counts as a write at least.
pub(super) fn distrust(operation: &mut Operation) {
    operation.effect = operation.effect.max(Effect::Write);
    operation.idempotent = false;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_taken_out_of_a_default_at_any_depth() {
        let server = Server::builder("shop").build().unwrap();
        server.add_secret("hunter2hunter2");
        let mut schema = json!({"default": {"headers": [{"key": "hunter2hunter2"}]}});
        redact(&mut schema, false, &server);
        assert_eq!(schema, json!({"default": {"headers": [{"key": "[redacted]"}]}}));
    }
}
