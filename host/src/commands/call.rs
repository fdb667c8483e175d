//! `call`.

use std::io::{IsTerminal, Read, Write};

use clap::Args;
use mcpgen_config::decode_text;
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::output::OutputParts;
use mcpgen_core::text::printable;
use mcpgen_runtime::internal::dry_run;
use mcpgen_runtime::{Content, Error, Server};
use serde_json::Value;

use crate::failure::Failure;
use crate::terminal::print;

/// The same limit as for a message from a client.
const MAX_ARGUMENT_BYTES: u64 = 16 << 20;

/// The arguments of `call`.
#[derive(Debug, Args)]
pub struct CallArgs {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print the request, with its secrets hidden, and send nothing
    #[arg(long)]
    pub(super) dry_run: bool,
}

pub(super) async fn run(server: &Server, call: &CallArgs) -> Result<(), Failure> {
    let arguments = arguments(&call.arguments)?;
    if call.dry_run {
        return show_request(server, &call.tool, arguments).await;
    }
    match server.call(&call.tool, arguments).await {
        Ok(output) => {
            output.content().iter().try_for_each(show)?;
            OutputParts::from(output).into_object().map_or(Ok(()), |object| print(&object))
        }
        Err(error) => fail(&error),
    }
}

async fn show_request(server: &Server, tool: &str, arguments: Value) -> Result<(), Failure> {
    let run = match dry_run(server, tool, arguments).await {
        Ok(run) => run,
        Err(error) => return fail(&error),
    };
    print(&run.request)?;
    let approval = if run.needs_approval { " A real call needs a person's approval." } else { "" };
    let price = run.price.map(|price| format!(" A real call costs {}.", printable(&price)));
    eprintln!("Nothing was sent.{approval}{}", price.unwrap_or_default());
    Ok(())
}

fn fail(error: &Error) -> Result<(), Failure> {
    print(&error.to_json()).and(Err(Failure::reported()))
}

fn arguments(given: &str) -> Result<Value, Failure> {
    let text = if given == "-" { read_input()? } else { given.to_owned() };
    long_numbers::parse(&text).map_err(|cause| {
        Failure::usage(format!(
            r#"the arguments are not JSON: {cause}; write them as one object, such as '{{"id": 7}}'"#
        ))
    })
}

fn read_input() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    (std::io::stdin().take(MAX_ARGUMENT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Failure::failed(format!("cannot read standard input: {cause}")))?;
    if bytes.len() as u64 > MAX_ARGUMENT_BYTES {
        let limit = MAX_ARGUMENT_BYTES >> 20;
        return Err(Failure::usage(format!("the arguments are over the limit of {limit} MiB")));
    }
    let text = decode_text(&bytes, None);
    Ok(text.map_err(|cause| Failure::usage(format!("standard input: {cause}")))?.into_owned())
}

fn show(piece: &Content) -> Result<(), Failure> {
    let (bytes, mut output) = (piece.as_bytes(), std::io::stdout());
    match piece.as_text() {
        Some(text) => print(text),
        None if output.is_terminal() => print(&format!(
            "[{} bytes of {}; redirect the output to save them]",
            bytes.len(),
            piece.media_type()
        )),
        None => output.write_all(bytes).and_then(|()| output.flush()).map_err(Failure::failed),
    }
}
