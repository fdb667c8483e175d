use mcpgen_runtime::mcp_tool;

#[mcp_tool(readonly)]
fn act() {}

fn main() {
    let _ = act::tool();
}
