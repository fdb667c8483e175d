use mcpgen_runtime::mcp_tool;

struct Args;

#[mcp_tool]
fn act(_: Args, _: &mcpgen_runtime::Context) {}

fn main() {
    let _ = act::tool();
}
