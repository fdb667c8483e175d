use mcpgen_runtime::mcp_tool;

struct Args {}

#[mcp_tool]
async fn act(_: Args) {}

fn main() {
    let _ = act::tool();
}
