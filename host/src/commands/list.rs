//! `list`.

use clap::Args;
use mcpgen_runtime::{Caller, Listing, Server};

use crate::failure::Failure;
use crate::terminal::print;

const MAX_SUMMARY_CHARS: usize = 100;

/// The arguments of `list`.
#[derive(Debug, Args)]
pub struct ListArgs {
    /// Print the list as a client gets it, with schemas
    #[arg(long)]
    json: bool,
}

pub(super) fn run(server: &Server, arguments: &ListArgs) -> Result<(), Failure> {
    if arguments.json {
        let tools = serde_json::to_string(&server.tools()).map_err(Failure::failed)?;
        return print(&format!(r#"{{"tools":{tools}}}"#));
    }
    let tools = server.callable_tools();
    let width = tools.iter().map(|tool| tool.name().len()).max().unwrap_or_default();
    for tool in &tools {
        print(&format!(
            "{:width$}  {:11}  {}",
            tool.name(),
            tool.effect().as_str(),
            summary(tool)
        ))?;
    }
    if let Some(note) = server.hidden_writes_note(&Caller::default()) {
        eprintln!("{note}");
    }
    Ok(())
}

fn summary(tool: &Listing) -> String {
    tool.description().lines().next().unwrap_or_default().chars().take(MAX_SUMMARY_CHARS).collect()
}
