//! The tools of an MCP server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Binding, Effect, Operation, Schema};

/// A tool of an MCP server. Where the server is stands in `mcpgen.toml`, since a command or an
/// address may hold a secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpBinding {
    /// The server's own name for it.
    pub tool: String,
}

impl Operation {
    /// An item of `tools/list` under another name, with its hints believed and its schemas as the
    /// server wrote them. An item without a name gives nothing.
    pub fn from_mcp_tool(tool: &Value, name: String) -> Option<Self> {
        let hints = &tool["annotations"];
        let text = |value: &Value| value.as_str().map(|text| text.trim().replace("\r\n", "\n"));
        let title = text(&tool["title"]).or_else(|| text(&hints["title"])).unwrap_or_default();
        let effect = if hints["readOnlyHint"] == true {
            Effect::Read
        } else if hints["destructiveHint"] == true {
            Effect::Destructive
        } else {
            Effect::Write
        };
        let mut input = tool["inputSchema"].as_object().cloned().unwrap_or_default();
        input.insert("type".into(), "object".into());
        if !input.get("properties").is_some_and(Value::is_object) {
            input.insert("properties".into(), json!({}));
        }
        Some(Self {
            name,
            title: title.split_whitespace().collect::<Vec<_>>().join(" "),
            description: text(&tool["description"]).unwrap_or_default(),
            tags: Vec::new(),
            effect,
            idempotent: effect == Effect::Read || hints["idempotentHint"] == true,
            deprecated: false,
            binding: Binding::Mcp(McpBinding { tool: tool["name"].as_str()?.to_owned() }),
            input: Schema::new(&input.into()),
            result: Some(&tool["outputSchema"]).filter(|it| it.is_object()).map(Schema::new),
        })
    }
}
