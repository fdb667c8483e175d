//! An MCP server's tools, as `{serverInfo, instructions, tools}`. The `mcpgen` command asks the
//! server, and a saved answer to `tools/list` reads the same.

use mcpgen_catalog::names::Naming;
use mcpgen_catalog::{Catalog, Operation};
use serde_json::{Value, json};

use crate::source::documents::Documents;
use crate::source::error::Problem;
use crate::source::node::Node;
use crate::source::operations;
use crate::source::prose::{one_line, prose};
use crate::source::schema::{Normalizer, Siblings};

pub(super) fn recognizes(document: &Value) -> bool {
    let tools = document["tools"].as_array();
    tools.is_some_and(|tools| {
        tools.is_empty() || tools.iter().any(|it| it["inputSchema"].is_object())
    })
}

/// Each schema is a document of its own, so its `#` is made to point at its place in the list.
pub(super) fn anchor_references(document: &mut Value) {
    for (index, tool) in document["tools"].as_array_mut().into_iter().flatten().enumerate() {
        for key in ["inputSchema", "outputSchema"] {
            let mut open = Vec::from_iter(tool.get_mut(key));
            while let Some(value) = open.pop() {
                if let Some(Value::String(target)) = value.get_mut("$ref")
                    && (target == "#" || target.starts_with("#/"))
                {
                    target.insert_str(1, &format!("/tools/{index}/{key}"));
                }
                match value {
                    Value::Array(items) => open.extend(items),
                    Value::Object(members) => open.extend(members.values_mut()),
                    _ => {}
                }
            }
        }
    }
}

pub(super) fn lower(documents: &Documents<'_>, naming: &Naming) -> Result<Catalog, Problem> {
    let root = documents.root();
    let tools = operations::by_name(documents, root.list("tools"), naming)?;
    let mut schemas = Normalizer::new(documents, Siblings::Apply, None);
    let operations =
        operations::lower_each(documents, tools, |tool, name| operation(&mut schemas, tool, name));
    let title = root.get("serverInfo").map(|info| one_line(&prose(documents, info, "name")));
    Ok(Catalog {
        title: title.unwrap_or_default(),
        description: prose(documents, root, "instructions"),
        operations,
        definitions: schemas.finish(),
        ..Catalog::default()
    })
}

fn operation<'d>(
    schemas: &mut Normalizer<'_, 'd>,
    tool: Node<'d>,
    name: String,
) -> Option<Operation> {
    let mut lower = |key| {
        let schema = schemas.lower(tool.get(key).filter(|it| it.value.is_object())?, &name);
        Some(schemas.inline(&schema))
    };
    let (mut input, result) = (lower("inputSchema").unwrap_or(json!({})), lower("outputSchema"));
    input["type"] = "object".into();
    if !input["properties"].is_object() {
        input["properties"] = json!({});
    }
    Some(Operation {
        input: schemas.keep(&input),
        result: result.map(|result| schemas.keep(&result)),
        ..Operation::from_mcp_tool(tool.value, name)?
    })
}
