use mcpgen_runtime::mcp_tool;

#[mcp_tool]
fn act(_: mcpgen_runtime::Context) {}

fn main() {
    let _ = act::tool();
}
