#[mcpgen_runtime::mcp_resource(uri = "team://readme{?lang}")]
fn readme() -> String {
    String::new()
}

fn main() {
    let _ = readme::resource();
}
