//! The tables of a Convex deployment.

use mcpgen_catalog::{Binding, Effect, FunctionKind};
use serde_json::{Value, json};

use super::Deployment;
use crate::backend::internal_function;
use crate::tool::Dynamic;
use crate::{Context, Output, Result, Tool};

/// As many as a deployment can have.
const MAX_TABLES: usize = 10_000;

/// `convex_list_tables`. The system query behind it takes only a deploy key.
pub fn convex_tables_tool(deploy_key: &str) -> Tool {
    let authorization = format!("Convex {}", deploy_key.trim().trim_start_matches("Convex "));
    let input = json!({ "type": "object", "properties": {} });
    Dynamic::new("convex_list_tables", Effect::Read, "Lists the deployment's tables.", input)
        .handle(move |cx, _| list_tables(cx, authorization.clone()))
}

async fn list_tables(cx: Context, authorization: String) -> Result<Output> {
    let deployment = Deployment::of(&cx)?;
    let query = internal_function(Binding::Convex, FunctionKind::Query, "_system/cli/tables");
    let page = json!({ "cursor": null, "numItems": MAX_TABLES });
    let arguments = [("paginationOpts".to_owned(), page)].into_iter().collect();
    let scope = deployment.as_admin(Some(&authorization));
    let output = deployment.backend().call(&query, &arguments, scope).await?;
    let listed: Value = serde_json::from_str(output.as_json().unwrap_or("null"))?;
    let tables = listed["page"].as_array().ok_or_else(|| super::malformed("table list"))?;
    Output::json(&Value::from_iter(tables.iter().map(|table| json!({ "name": table["name"] }))))
}
