use mcpgen_runtime::mcp_tool;

#[mcp_tool(name = "Get User")]
fn act() {}

fn main() {
    let _ = act::tool();
}
