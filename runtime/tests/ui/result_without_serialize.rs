use mcpgen_runtime::mcp_tool;

struct Report;

#[mcp_tool]
async fn act() -> mcpgen_runtime::Result<Report> {
    Ok(Report)
}

fn main() {
    let _ = act::tool();
}
