//! Fails a test whose server warns that valid arguments did not fit their generated type.
//!
//! The server still sends the right request, so nothing but its log shows a type that loses data.

use std::path::Path;
use std::process::Command;

use super::builds;

const WARNING: &str = "valid arguments did not fit their generated type";

/// Has a generated binary log warnings, whatever its `mcpgen.toml` says.
#[track_caller]
pub(super) fn keep_visible(command: &mut Command) -> &mut Command {
    if !Path::new(command.get_program()).starts_with(builds()) {
        return command;
    }
    let variable = command.get_envs().find(|(name, _)| *name == "MCPGEN_LOG");
    let variable = variable.and_then(|(_, level)| level?.to_str()).unwrap_or("info").to_owned();
    let words = command.get_args().flat_map(|word| word.to_str().unwrap().split('='));
    let level = words.skip_while(|word| *word != "--log").nth(1).unwrap_or(&variable);
    assert!(
        matches!(level, "warn" | "info" | "debug"),
        "the log level `{level}` would hide the warning of a type that does not fit"
    );
    command.env("MCPGEN_LOG", variable)
}

#[track_caller]
pub(super) fn assert_absent(log: &str) {
    assert!(!log.contains(WARNING), "a generated type loses data:\n{log}");
}
