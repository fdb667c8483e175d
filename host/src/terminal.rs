//! Writing foreign text where a person reads it.

use std::io::{ErrorKind, Write};

use mcpgen_core::text::printable;

use crate::failure::Failure;

/// Prints a line. A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{}", printable(text)) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}
