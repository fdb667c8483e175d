//! Why a command ends without success.

use std::fmt::Display;

use mcpgen_config::ConfigError;
use mcpgen_runtime::SetupError;

/// An exit status and what to tell the user.
#[derive(Debug)]
pub struct Failure {
    pub(crate) status: u8,
    pub(crate) message: String,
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

    /// The command has printed its own account of the failure.
    pub fn reported() -> Self {
        Self::failed("")
    }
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

impl From<Failure> for SetupError {
    fn from(failure: Failure) -> Self {
        Self::new(failure.message)
    }
}
