//! A message as bytes, on any transport.
//!
//! rmcp's messages hold JSON as trees. Large JSON that we have as text is carried past them and
//! spliced in here, so that no tree is built and numbers keep their digits.

use rmcp::model::{
    CallToolRequestParams, ContentBlock, JsonRpcMessage, ListToolsResult, RequestId,
    RequestMetaObject, ServerJsonRpcMessage, ServerResult,
};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::results::is_placeholder;

/// Where in `_meta` a list's tools travel, as text.
const CARRIED_TOOLS: &str = "mcpgen/tools";

/// A request or a notification, whose parameters are still text.
#[derive(Deserialize)]
pub(super) struct Envelope<'a> {
    pub jsonrpc: String,
    #[serde(default, deserialize_with = "present")]
    pub id: Option<RequestId>,
    pub method: String,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
}

/// An id of `null` is an error, and not a notification.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RequestId>, D::Error> {
    RequestId::deserialize(deserializer).map(Some)
}

/// Reads the parameters of `tools/call`.
pub(super) fn call_of(
    params: Option<&RawValue>,
) -> serde_json::Result<(CallToolRequestParams, RequestMetaObject)> {
    let mut call: CallToolRequestParams = serde_json::from_str(params.map_or("{}", RawValue::get))?;
    let meta = call.meta.take().unwrap_or_default();
    Ok((call, meta))
}

/// A result that is encoded with this JSON array as its `tools`.
pub(super) fn list_of(tools: String) -> ListToolsResult {
    let mut result = ListToolsResult::with_all_items(Vec::new());
    result.meta.get_or_insert_default().insert(CARRIED_TOOLS.to_owned(), tools.into());
    result
}

/// Appends the message, which takes one line.
pub(super) fn encode(
    line: &mut Vec<u8>,
    mut message: ServerJsonRpcMessage,
) -> serde_json::Result<()> {
    let JsonRpcMessage::Response(response) = &mut message else {
        return serde_json::to_writer(line, &message);
    };
    if let ServerResult::CallToolResult(result) = &mut response.result
        && result.structured_content.take_if(|value| is_placeholder(value)).is_some()
    {
        let json = match result.content.first() {
            Some(ContentBlock::Text(block)) => block.text.as_str(),
            _ => "{}",
        };
        // It is there as text too, with its quotes escaped.
        line.reserve(json.len() * 9 / 4 + 384);
        return splice(line, &response.id, result, ("structuredContent", json));
    }
    if let ServerResult::ListToolsResult(result) = &mut response.result
        && let Some(Value::String(tools)) =
            result.meta.as_mut().and_then(|meta| meta.shift_remove(CARRIED_TOOLS))
    {
        result.meta.take_if(|meta| meta.is_empty());
        let mut rest = serde_json::to_value(result)?;
        rest.as_object_mut().map(|rest| rest.shift_remove("tools"));
        line.reserve(tools.len() + 384);
        return splice(line, &response.id, &rest, ("tools", &tools));
    }
    serde_json::to_writer(line, &message)
}

/// Writes a response whose result gets one more member.
fn splice(
    line: &mut Vec<u8>,
    id: &RequestId,
    result: &impl Serialize,
    (key, json): (&str, &str),
) -> serde_json::Result<()> {
    line.extend(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut *line, id)?;
    line.extend(br#","result":"#);
    serde_json::to_writer(&mut *line, result)?;
    line.pop();
    let comma = if line.ends_with(b"{") { "" } else { "," };
    [comma, "\"", key, r#"":"#, json, "}}"].iter().for_each(|piece| line.extend(piece.as_bytes()));
    Ok(())
}
