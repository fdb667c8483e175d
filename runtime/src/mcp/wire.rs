//! Writing a message, on any transport.
//!
//! rmcp's messages hold JSON as trees. Large JSON that we have as text is carried past them and
//! spliced in here, so that no tree is built and numbers keep their digits.

use rmcp::ErrorData;
use rmcp::model::{
    ContentBlock, JsonRpcMessage, ListToolsResult, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::results::is_placeholder;

/// Where in `_meta` a list's tools travel, as text.
const CARRIED_TOOLS: &str = "mcpgen/tools";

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
        splice(line, &response.id, &rest, ("tools", ""))?;
        // A list can take megabytes, so the rest is put around it where it lies.
        let (start, end) = line.split_at(line.len() - "}}".len());
        let mut whole = tools.into_bytes();
        whole.splice(..0, start.iter().copied());
        whole.extend(end);
        *line = whole;
        return Ok(());
    }
    serde_json::to_writer(line, &message)
}

/// An error in answer to an id as the client wrote it, which may be one that rmcp cannot hold.
pub(super) fn refusal(id: Option<&str>, error: &ErrorData) -> Vec<u8> {
    let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
    format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, json!(error)).into_bytes()
}

/// The answer to a batch.
pub(super) fn array_of(answers: &[Vec<u8>]) -> Vec<u8> {
    [b"[", answers.join(&b',').as_slice(), b"]"].concat()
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
