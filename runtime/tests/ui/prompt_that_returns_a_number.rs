#[mcpgen_runtime::mcp_prompt]
fn triage() -> u32 {
    7
}

fn main() {
    let _ = triage::prompt();
}
