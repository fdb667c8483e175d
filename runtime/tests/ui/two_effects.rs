use mcpgen_runtime::mcp_tool;

#[mcp_tool(read, destructive)]
fn act() {}

fn main() {
    let _ = act::tool();
}
