use mcpgen_runtime::mcp_tool;

#[mcp_tool]
fn act<T>(_: T) {}

fn main() {
    let _ = act::tool();
}
