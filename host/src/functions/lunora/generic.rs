//! The tools of `@lunora/mcp`, which reach any public function by its path.

use std::sync::Arc;

use mcpgen_catalog::lunora::{Function, shard_schema};
use mcpgen_catalog::names::Naming;
use mcpgen_catalog::{Binding, Effect, FunctionKind, Operation};
use mcpgen_runtime::internal::{LiveOperation, ToolKind};
use mcpgen_runtime::{Context, Error, ErrorCode, Output, Result, Tool, ToolBuilder};
use serde_json::{Map, Value, json};

use super::function_list::{self, Cache, Listed};
use crate::functions::deployment::{Deployment, malformed};

type Arguments = Map<String, Value>;

const TABLES_ROUTE: &str = "_lunora/admin/global/tables";
const MAX_PATH_CHARS: usize = 1000;

struct Lunora {
    admin_token: Option<String>,
    naming: Naming,
    functions: Cache,
}

/// The `lunora_*` tools. Without an admin token, the backend's credential reads the lists.
pub(super) fn tools(admin_token: Option<String>, naming: Naming) -> Vec<Tool> {
    let lunora = Arc::new(Lunora { admin_token, naming, functions: Cache::default() });
    let nothing = json!({ "type": "object", "properties": {} });
    let by_path = json!({"type": "object", "required": ["functionPath"], "properties": {
        "functionPath": {
            "type": "string", "minLength": 1, "maxLength": MAX_PATH_CHARS,
            "description": "As lunora_list_functions gives it, such as messages:list.",
        },
    }});
    let read = |name: &str, description: &str, input: &Value| {
        Tool::builder(name)
            .description(description)
            .effect(Effect::Read)
            .input_schema(input.clone())
    };
    let functions = "Lists the deployment's public functions, each with its path and its kind.";
    let tables = "Lists the deployment's global tables, with their row counts.";
    let schema = "Gives the kind of one function and the descriptors of its arguments.";
    let mut tools = vec![
        lunora.tool(read("lunora_list_functions", functions, &nothing), Lunora::list_functions),
        lunora.tool(read("lunora_list_tables", tables, &nothing), Lunora::list_tables),
        lunora.tool(read("lunora_get_function_schema", schema, &by_path), Lunora::get_schema),
    ];

    let mut input = by_path;
    input["properties"]["args"] =
        json!({ "type": "object", "description": "The function's arguments, by name." });
    input["properties"]["shardKey"] = shard_schema();
    tools.extend(FunctionKind::ALL.map(|kind| {
        let description = format!("Runs any public {} by its path.", kind.as_str());
        let tool = ToolKind::Forwarder.builder(runner(kind)).description(description);
        let tool = tool.effect(kind.effect()).input_schema(input.clone());
        lunora.tool(tool, move |lunora, cx, arguments| lunora.run(kind, cx, arguments))
    }));
    tools
}

fn runner(kind: FunctionKind) -> String {
    format!("lunora_run_{}", kind.as_str())
}

impl Lunora {
    fn tool<F: Future<Output = Result<Output>> + Send + 'static>(
        self: &Arc<Self>,
        tool: ToolBuilder,
        handler: impl Fn(Arc<Self>, Context, Arguments) -> F + Send + Sync + 'static,
    ) -> Tool {
        let lunora = self.clone();
        tool.handler(move |cx, arguments| handler(lunora.clone(), cx, arguments))
    }

    /// Functions that write are named on a read-only server too, as the original does.
    async fn list_functions(self: Arc<Self>, cx: Context, _: Arguments) -> Result<Output> {
        let functions = self.functions(&cx).await?;
        let shown = functions
            .iter()
            .filter(|listed| LiveOperation::find(&cx, &listed.operation, Operation::clone).is_ok());
        Output::json(&Value::from_iter(shown.map(|listed| described(&listed.function))))
    }

    async fn list_tables(self: Arc<Self>, cx: Context, _: Arguments) -> Result<Output> {
        let deployment = Deployment::as_admin(&cx, self.admin_token.as_deref())?;
        match deployment.backend.lunora_admin(TABLES_ROUTE, deployment.scope).await? {
            tables @ Value::Array(_) => Output::json(&tables),
            _ => Err(malformed("table list")),
        }
    }

    async fn get_schema(self: Arc<Self>, cx: Context, arguments: Arguments) -> Result<Output> {
        let functions = self.functions(&cx).await?;
        let listed = find(&functions, &arguments)?;
        LiveOperation::find(&cx, &listed.operation, Operation::clone)?;
        Output::json(&described(&listed.function))
    }

    async fn run(
        self: Arc<Self>,
        kind: FunctionKind,
        cx: Context,
        mut arguments: Arguments,
    ) -> Result<Output> {
        let functions = self.functions(&cx).await?;
        let listed = find(&functions, &arguments)?;
        let live = LiveOperation::find(&cx, &listed.operation, |pulled| listed.typed_by(pulled))?;
        // The request does not state the kind, so nothing else stops a write that poses as a read.
        if listed.function.kind != kind {
            let (actual, tool) = (listed.function.kind.as_str(), runner(listed.function.kind));
            let reason = format!("the kind of this function is {actual}, which only {tool} runs");
            return Err(Error::invalid_argument("functionPath", reason));
        }
        let mut args = arguments.shift_remove("args").unwrap_or_else(|| json!({}));
        if let Some(shard) = arguments.shift_remove("shardKey")
            && let Binding::Lunora(function) = &live.operation().binding
            && let Some(name) = &function.shard_argument
        {
            args[name] = shard;
        }
        live.call(&cx, args).await
    }

    async fn functions(&self, cx: &Context) -> Result<Arc<[Listed]>> {
        let deployment = Deployment::as_admin(cx, self.admin_token.as_deref())?;
        self.functions.get(function_list::fetch(&deployment, &self.naming)).await
    }
}

fn find<'a>(functions: &'a [Listed], arguments: &Arguments) -> Result<&'a Listed> {
    let path = arguments.get("functionPath").and_then(Value::as_str).unwrap_or_default();
    functions.iter().find(|listed| listed.function.path == path).ok_or_else(|| {
        let message =
            format!("There is no public function {path:?}. lunora_list_functions names them.");
        Error::new(ErrorCode::NotFound, message)
    })
}

fn described(Function { path, kind, args }: &Function) -> Value {
    json!({ "path": path, "kind": kind, "args": args.as_deref().unwrap_or_default() })
}
