use mcpgen_runtime::mcp_tool;

#[mcp_tool]
fn act(_left: i64, _right: i64) {}

fn main() {
    let _ = act::tool();
}
