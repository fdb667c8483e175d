//! `call`.

use std::io::{IsTerminal, Read, Write};

use clap::Args;
use mcpgen_config::decode_text;
use mcpgen_runtime::{Content, Server};
use serde_json::Value;

use crate::failure::Failure;
use crate::terminal::print;

/// The same as for a message from a client.
const MAX_ARGUMENT_BYTES: u64 = 16 << 20;

/// The arguments of `call`.
#[derive(Debug, Args)]
pub struct CallArgs {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub(super) async fn run(server: &Server, call: &CallArgs) -> Result<(), Failure> {
    match server.call(&call.tool, arguments(&call.arguments)?).await {
        Ok(output) => {
            output.content().iter().try_for_each(show)?;
            output.into_object().map_or(Ok(()), |object| print(&object))
        }
        Err(error) => print(&error.to_json()).and(Err(Failure::reported())),
    }
}

fn arguments(given: &str) -> Result<Value, Failure> {
    let text = if given == "-" { read_input()? } else { given.to_owned() };
    serde_json::from_str(&text).map_err(|cause| {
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
    Ok(decode_text(bytes))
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
