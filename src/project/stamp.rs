//! The `.gitattributes` of a folder that mcpgen writes. It tells code hosts that nobody wrote the
//! folder by hand, and its first line records which version did.

use std::fs;
use std::path::Path;

use mcpgen_host::internal::Failure;

use super::MARK;

const FILE: &str = ".gitattributes";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn file(attributes: &str) -> (String, String) {
    (FILE.to_owned(), format!("# {MARK} {VERSION}\n* {attributes}\n"))
}

pub(super) fn is_in(folder: &Path) -> bool {
    fs::read_to_string(folder.join(FILE)).is_ok_and(|text| text.contains(MARK))
}

/// Hand-written code may use what a newer version put there.
pub(super) fn refuse_newer(folder: &Path) -> Result<(), Failure> {
    let text = fs::read_to_string(folder.join(FILE)).unwrap_or_default();
    let recorded = text.split_once(MARK).and_then(|(_, rest)| rest.split_whitespace().next());
    match recorded {
        Some(recorded) if numbers(recorded) > numbers(VERSION) => Err(Failure::failed(format!(
            "{} was written by mcpgen {recorded}, and this is {VERSION}; \
             upgrade mcpgen, or delete that folder to go back to this version",
            folder.display(),
        ))),
        _ => Ok(()),
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}
