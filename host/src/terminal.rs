//! Writing foreign text where a person reads it.

use std::borrow::Cow;
use std::io::{ErrorKind, Write};

use crate::failure::Failure;

/// The text with whatever could steer a terminal spelled out, in a form that keeps JSON valid.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        reorders || (c.is_control() && !matches!(c, '\n' | '\t'))
    };
    if !text.contains(steers) {
        return text.into();
    }
    let text = text.replace("\r\n", "\n");
    text.chars()
        .map(|c| if steers(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
        .collect()
}

/// Prints a line. A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{}", printable(text)) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_reordering_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{202e}\r\n\tb\r"), "a\\u001b[2J\\u202e\n\tb\\u000d");
    }
}
