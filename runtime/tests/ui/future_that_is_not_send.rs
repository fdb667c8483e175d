use mcpgen_runtime::mcp_tool;

#[mcp_tool]
async fn act() {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    drop(shared);
}

fn main() {
    let _ = act::tool();
}
