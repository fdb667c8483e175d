//! `operation_wait`, with which a model goes on waiting for a long operation.

use mcpgen_catalog::Effect;
use serde_json::{Value, json};

use crate::directory::Directory;
use crate::pipeline::waiting::{OPERATION_WAIT, resume};
use crate::tool::ToolKind;

pub(super) fn add_to(mut directory: Directory) -> Directory {
    let id = json!({"type": "string", "maxLength": 262_144});
    let tool = (ToolKind::BuiltIn { is_recorded: true }.builder(OPERATION_WAIT))
        .description(
            "Goes on waiting for an operation that answered with an operation_id. \
             It gives the operation's result, or an operation_id again.",
        )
        .effect(Effect::Read)
        .input_schema(json!({
            "type": "object", "required": ["operation_id"], "properties": {"operation_id": id},
        }))
        .handler(|cx, arguments| async move {
            let id = arguments.get("operation_id").and_then(Value::as_str).unwrap_or_default();
            resume(&cx.server()?.0.pipeline, id, &cx).await
        });
    directory.wait_tool = directory.policy.built_in(tool);
    directory
}
