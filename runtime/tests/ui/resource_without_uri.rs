#[mcpgen_runtime::mcp_resource]
fn readme() -> String {
    String::new()
}

fn main() {
    let _ = readme::resource();
}
