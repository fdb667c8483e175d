//! A message as bytes, on any transport.

use rmcp::model::{
    CallToolResult, ContentBlock, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult,
};

use super::results::is_placeholder;

/// Appends the message, which takes one line.
pub(super) fn encode(
    line: &mut Vec<u8>,
    mut message: ServerJsonRpcMessage,
) -> serde_json::Result<()> {
    if let JsonRpcMessage::Response(response) = &mut message
        && let ServerResult::CallToolResult(result) = &mut response.result
        && result.structured_content.take_if(|value| is_placeholder(value)).is_some()
    {
        splice(line, &response.id, result)
    } else {
        serde_json::to_writer(line, &message)
    }
}

/// Writes a result whose `structuredContent` is the JSON in its first text block. No tree is built,
/// and numbers keep their digits.
fn splice(line: &mut Vec<u8>, id: &RequestId, result: &CallToolResult) -> serde_json::Result<()> {
    let json = match result.content.first() {
        Some(ContentBlock::Text(block)) => block.text.as_str(),
        _ => "{}",
    };
    line.reserve(json.len() * 9 / 4 + 384);
    line.extend(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut *line, id)?;
    line.extend(br#","result":"#);
    serde_json::to_writer(&mut *line, result)?;
    line.pop();
    line.extend(br#","structuredContent":"#);
    line.extend(json.as_bytes());
    line.extend(b"}}");
    Ok(())
}
