//! The `mcpgen` command.

fn main() {}
