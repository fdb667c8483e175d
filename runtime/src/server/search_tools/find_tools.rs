//! `find_tools`, which searches the tools and says how to call them.

use mcpgen_catalog::Effect;
use mcpgen_core::output::OutputParts;
use mcpgen_core::{Error, Output, Result};
use mcpgen_search::answer::{Answer, Form, Found, MATCHES_PER_PLACE};
use serde_json::{Value, json};

use crate::context::{Arguments, Context};
use crate::directory::view::View;
use crate::tool::{Tool, ToolKind};

pub(super) fn tool(has_scripts: bool) -> Tool {
    let mut schema = json!({"type": "object", "required": ["query"], "properties": {
        "query": {"type": "string", "minLength": 1, "maxLength": 500},
        "max_results": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5},
        "path": {
            "type": "string", "maxLength": 500,
            "description": "With select:NAME, gives one part: arguments.body.spec, result.user",
        },
    }});
    if has_scripts {
        let description = "Gives declarations of arguments and results for run_script.";
        schema["properties"]["typescript"] = json!({"type": "boolean", "description": description});
    }
    (ToolKind::BuiltIn { is_recorded: true }.builder("find_tools"))
        .description(
            "Finds this server's tools, and gives their arguments and the fields of their results. \
             Search with a few keywords; +word requires that word in the name. select:a,b fetches \
             exact names in full.",
        )
        .effect(Effect::Read)
        .input_schema(schema)
        .handler(|cx, arguments| async move { find_tools(&cx, &arguments).await })
}

async fn find_tools(cx: &Context, arguments: &Arguments) -> Result<Output> {
    let pipeline = &cx.server()?.0.pipeline;
    pipeline.turn_for_tools(cx.caller()).await?;
    let view = cx.server()?.directory().view(cx.caller());
    let form = Form {
        budget: pipeline.budget(None),
        is_typescript: arguments.get("typescript").is_some_and(|it| it == true),
        boilerplate: view.boilerplate(),
    };
    let text = |name| arguments.get(name).and_then(Value::as_str).unwrap_or_default().trim();
    let (query, path) = (text("query"), text("path"));
    let selected = query.strip_prefix("select:");
    let Answer { body, notes } = if !path.is_empty() {
        let name = selected.unwrap_or(query).trim();
        if name.contains([',', ' ']) {
            return Err(Error::invalid_argument(
                "query",
                "with a path, expected select: and one name",
            ));
        }
        let tool = view.select(name).ok_or_else(|| view.unknown(name))?;
        form.part(&tool, path).map_err(|problem| Error::invalid_argument("path", &problem))?
    } else if let Some(names) = selected {
        select(&view, form, names)
    } else {
        let limit = arguments.get("max_results").and_then(Value::as_u64).unwrap_or(5) as usize;
        form.matches(view.search(query, limit * MATCHES_PER_PLACE), limit)
    };
    let mut output = OutputParts::from(Output::json(&body)?);
    output.notes.extend(notes);
    Ok(output.into())
}

fn select(view: &View, form: Form, names: &str) -> Answer {
    let (mut tools, mut unknown) = (Vec::<Found>::new(), Vec::new());
    for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
        match view.select(name) {
            Some(tool) if tools.iter().any(|known| known.name == tool.name) => {}
            Some(tool) => tools.push(tool),
            None => unknown.push(view.unknown(name).to_string()),
        }
    }
    form.selection(tools, unknown)
}
