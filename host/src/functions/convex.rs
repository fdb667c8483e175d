//! The tables of a Convex deployment.

use mcpgen_catalog::{Binding, Effect, FunctionKind, is_deploy_key};
use mcpgen_config::Config;
use mcpgen_runtime::{Context, Output, Result, ServerBuilder, Tool};
use serde_json::{Value, json};

use super::deployment::{Deployment, malformed};
use super::{add, listing_token, variable};

/// As many as a deployment can have.
const MAX_TABLES: usize = 10_000;

pub(super) fn apply(server: ServerBuilder, config: &Config) -> ServerBuilder {
    let calling_token =
        || variable("MCPGEN_TOKEN").or(config.optional(&config.backend.token).ok()?);
    let deploy_key = listing_token(None, config);
    match deploy_key.or_else(|| calling_token().filter(|token| is_deploy_key(token))) {
        Some(key) => add(server, tables_tool(&key)).backend(|options| options.secret(key)),
        None => server,
    }
}

/// `convex_list_tables`. The system query behind it takes only a deploy key.
fn tables_tool(deploy_key: &str) -> Tool {
    let authorization = format!("Convex {}", deploy_key.trim().trim_start_matches("Convex "));
    (Tool::builder("convex_list_tables").description("Lists the deployment's tables."))
        .effect(Effect::Read)
        .input_schema(json!({ "type": "object", "properties": {} }))
        .handler(move |cx, _| list_tables(cx, authorization.clone()))
}

async fn list_tables(cx: Context, authorization: String) -> Result<Output> {
    let deployment = Deployment::as_admin(&cx, Some(&authorization))?;
    let page = json!({ "paginationOpts": { "cursor": null, "numItems": MAX_TABLES } });
    let query = (FunctionKind::Query, "_system/cli/tables");
    let listed = deployment.call(Binding::Convex, query, page).await?;
    let tables = listed["page"].as_array().ok_or_else(|| malformed("table list"))?;
    Output::json(&Value::from_iter(tables.iter().map(|table| json!({ "name": table["name"] }))))
}
