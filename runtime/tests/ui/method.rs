use mcpgen_runtime::mcp_tool;

struct Shop;

impl Shop {
    #[mcp_tool]
    fn act(&self) {}
}

fn main() {
    let _ = Shop.act();
}
