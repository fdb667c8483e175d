#[mcpgen_runtime::mcp_prompt(write)]
fn triage() -> String {
    String::new()
}

fn main() {
    let _ = triage::prompt();
}
