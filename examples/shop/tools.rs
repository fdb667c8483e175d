//! The `src/tools.rs` of the shop's crate.

use mcpgen_runtime::{Context, Result, ServerBuilder, mcp_tool};
use schemars::JsonSchema;
use serde::Deserialize;
use shop_api::products::{ListProductsArgs, list_products};

pub fn register(server: ServerBuilder) -> ServerBuilder {
    server.tool(running_low::tool())
}

#[derive(Deserialize, JsonSchema)]
struct Threshold {
    /// A product runs low when fewer than this are in stock.
    below: u64,
}

/// Names the products that should be ordered again.
#[mcp_tool(read)]
async fn running_low(cx: &Context, threshold: Threshold) -> Result<Vec<String>> {
    let products = list_products(cx, ListProductsArgs::default()).await?;
    let low = products.into_iter().filter(|product| product.in_stock < threshold.below);
    Ok(low.map(|product| product.name).collect())
}
