//! `list`.

use clap::Args;
use mcpgen_core::text::{Length, head};
use mcpgen_runtime::internal::Directory;
use mcpgen_runtime::{Caller, Listing, Server};

use super::outline::outline;
use crate::failure::Failure;
use crate::terminal::print;

const MAX_SUMMARY: Length = Length::Chars(100);

/// The arguments of `list`.
#[derive(Debug, Args)]
pub struct ListArgs {
    /// Print only this tool, with its arguments
    tool: Option<String>,
    /// Print the list as a client gets it, with schemas
    #[arg(long)]
    json: bool,
}

pub(super) fn run(server: &Server, arguments: &ListArgs) -> Result<(), Failure> {
    let anyone = Caller::default();
    let view = Directory::of(server).view(&anyone);
    let effect = |tool: &Listing| match view.is_likely_read(tool.name()) {
        true => "likely-read",
        false => tool.effect().as_str(),
    };
    if let Some(name) = &arguments.tool {
        let tool = view.describe(name).map_err(Failure::failed)?;
        if arguments.json {
            return print(&serde_json::to_string(&tool).map_err(Failure::failed)?);
        }
        let (heading, schema) = (format!("{name} ({})", effect(&tool)), tool.input_schema());
        return print(&[&heading, tool.description().trim(), &outline(schema)].join("\n\n"));
    }
    if arguments.json {
        let tools = serde_json::to_string(&server.tools()).map_err(Failure::failed)?;
        return print(&format!(r#"{{"tools":{tools}}}"#));
    }
    let tools = view.callable();
    let width = tools.iter().map(|tool| tool.name().len()).max().unwrap_or_default();
    for tool in &tools {
        let summary = head(tool.description().lines().next().unwrap_or_default(), MAX_SUMMARY);
        print(&format!("{:width$}  {:11}  {summary}", tool.name(), effect(tool)))?;
    }
    if let Some(note) = view.hidden_writes_note() {
        eprintln!("{note}");
    }
    Ok(())
}
