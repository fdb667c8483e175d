//! Why a command ends without success.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use mcpgen_config::ConfigError;
use mcpgen_runtime::SetupError;

use crate::terminal::printable;

/// An exit status and what to tell the user.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// The command was right and did not succeed.
    pub fn failed(message: impl Display) -> Self {
        Self { status: 1, message: message.to_string() }
    }

    /// The flags or the configuration are wrong.
    pub fn usage(message: impl Display) -> Self {
        Self { status: 2, message: message.to_string() }
    }

    /// A setting needs a part that was not compiled in.
    #[allow(dead_code, reason = "a build may lack no feature")]
    pub(crate) fn without_feature(setting: &str, feature: &str) -> Self {
        Self::usage(format!("{setting} {}", lacks(feature)))
    }

    /// The command has printed its own account of the failure.
    pub fn reported() -> Self {
        Self::failed("")
    }
}

/// Reports a failure, and gives the status to exit with.
pub fn exit_code(outcome: Result<(), Failure>) -> ExitCode {
    let Err(Failure { status, message }) = outcome else { return ExitCode::SUCCESS };
    if !message.is_empty() {
        let _ = writeln!(std::io::stderr(), "error: {}", printable(&message));
    }
    status.into()
}

impl From<ConfigError> for Failure {
    fn from(cause: ConfigError) -> Self {
        Self::usage(cause)
    }
}

impl From<SetupError> for Failure {
    fn from(cause: SetupError) -> Self {
        Self::usage(cause)
    }
}

pub(crate) fn lacks(feature: &str) -> String {
    format!(
        "needs the feature `{feature}` of mcpgen-host, which this binary was built without; \
         add it in Cargo.toml"
    )
}
