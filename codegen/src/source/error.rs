//! Why a pull failed.

use std::{fmt, io};

use mcpgen_catalog::LockError;
use mcpgen_config::EncodingError;
use reqwest::StatusCode;

use super::limits::Limit;
use crate::warning::Printable;

/// A failed pull. Its text names the place, the cause and the next step, and holds no credential.
#[derive(Debug)]
pub struct PullError {
    place: String,
    pub(super) problem: Problem,
    /// The other addresses that were tried.
    pub(super) tried: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot read the file: {0}; check the path")]
    File(io::Error),
    #[error("{0}")]
    Setting(String),
    #[error("cannot be reached: {0}; check the address and that the server is running")]
    Unreachable(String),
    #[error(
        "no secure connection: {0}; for a private CA or a client certificate, set it in mcpgen.toml"
    )]
    Tls(String),
    #[error("the server answered {0}; {advice}", advice = advice(*.0))]
    Status(StatusCode),
    #[error(
        "the server wants a credential, which plain HTTP would not protect; use https, or set \
         `allow_plain_http` under [backend] in mcpgen.toml"
    )]
    PlainHttp,
    /// The server refuses, and this is why the backend's credential could not be had.
    #[error("the server wants a credential. {0}")]
    NoCredential(String),
    #[error("a redirect was not followed, since {0}; give the description's final URL")]
    Redirect(&'static str),
    #[error("{0}")]
    Encoding(EncodingError),
    #[error("not valid {format} at line {line}, column {column}: {cause}; fix it and try again")]
    Syntax { format: &'static str, line: usize, column: usize, cause: String },
    #[error("{0}")]
    Limit(#[from] Limit),
    #[error("it is empty; give an API description, as JSON or YAML")]
    Empty,
    #[error(
        "this is an HTML page, not an API description; give the URL of the JSON or YAML itself, \
         and if that is behind a login, set MCPGEN_PULL_TOKEN"
    )]
    WebPage,
    /// It holds what each source expects.
    #[error("not an API description; give one of these: {}", .0.join("; "))]
    NotADescription(Vec<&'static str>),
    #[error("not a description of the kind `{0}`; correct the kind, or leave it out")]
    NotOfKind(&'static str),
    #[error("the reply is malformed, or not from {0}; check the URL and the kind")]
    NotFrom(&'static str),
    /// The answer shows what kind of backend this is, and that it will not describe itself.
    #[error("{0}")]
    Refused(&'static str),
    /// The backend has no description to give, though one may be found elsewhere on its site.
    #[error("{0}")]
    Undescribed(&'static str),
    #[error("version {found:.20} is not supported; {advice}")]
    Version { found: String, advice: &'static str },
    #[error("{0}")]
    Lock(LockError),
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 | 403 => "set MCPGEN_PULL_TOKEN or MCPGEN_TOKEN to a credential that may read it",
        _ if is_temporary(status) => "try again later",
        _ => "check the description's URL",
    }
}

fn is_temporary(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 429)
}

impl Problem {
    pub(super) fn at(self, place: impl Into<String>) -> PullError {
        PullError { place: place.into(), problem: self, tried: Vec::new() }
    }
}

impl PullError {
    /// Whether the server is down or busy, in which case a build falls back on the lock.
    pub fn is_unreachable(&self) -> bool {
        match self.problem {
            Problem::Unreachable(_) => true,
            Problem::Status(status) => is_temporary(status),
            _ => false,
        }
    }

    pub(super) fn wants_credentials(&self) -> bool {
        matches!(
            self.problem,
            Problem::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
                | Problem::PlainHttp
                | Problem::NoCredential(_)
        )
    }
}

impl fmt::Display for PullError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Printable(&self.place), Printable(&self.problem.to_string()))?;
        if !self.tried.is_empty() {
            write!(f, " (also tried {})", Printable(&self.tried.join(", ")))?;
        }
        Ok(())
    }
}

impl std::error::Error for PullError {}
