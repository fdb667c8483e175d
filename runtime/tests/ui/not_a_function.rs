use mcpgen_runtime::mcp_tool;

#[mcp_tool]
struct Act;

fn main() {
    let _ = Act;
}
