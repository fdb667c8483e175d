//! What a token endpoint gives, or why it gave nothing.

use std::time::Duration;

use mcpgen_core::{Error, ErrorCode};

use super::connection::Answer;

/// The errors by which providers say that a grant is spent, expired or revoked. The second is
/// Gitea's word for it, the third GitHub's, and the fourth Slack's.
const DEAD: [&str; 7] = [
    "invalid_grant",
    "unauthorized_client",
    "bad_refresh_token",
    "invalid_refresh_token",
    "invalid_token",
    "expired_token",
    "access_denied",
];

const CHECK_SETTINGS: &str = "Ask the user to check the OAuth client's settings.";

/// A provider's tokens. It is not `Debug`.
#[derive(Clone)]
pub struct Tokens {
    /// For the API.
    pub access_token: String,
    /// After a renewal, none means that the old one stays good.
    pub refresh_token: Option<String>,
    /// How long the access token is valid, if the provider says.
    pub life: Option<Duration>,
    /// Not verified.
    pub id_token: Option<String>,
}

/// Why no token came.
#[derive(Debug, Clone)]
pub struct TokenError {
    /// Whose fault it is.
    pub fault: Fault,
    /// The provider's `error`, such as `invalid_grant`. It is not fit to be printed.
    pub code: Option<String>,
    /// Fit to be shown.
    pub error: Error,
}

/// What a failure says about the grant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// It will never work again, so the person must sign in anew.
    DeadGrant,
    /// The provider is unreachable or unwell. Keep the grant, and try later.
    Provider,
    /// The provider refuses the client or the request. Keep the grant; the settings are wrong.
    Settings,
}

impl Tokens {
    /// `token_type` is not asked for, since many providers leave it out.
    pub(super) fn read(answer: &Answer) -> Option<Self> {
        Some(Self {
            access_token: answer.text("access_token").filter(|_| answer.is_success())?.into(),
            refresh_token: answer.text("refresh_token").map(Into::into),
            life: answer.seconds("expires_in"),
            id_token: answer.text("id_token").map(Into::into),
        })
    }
}

impl TokenError {
    /// `what` is a sentence without its full stop.
    pub(super) fn refused(answer: &Answer, what: &str) -> Self {
        let code = answer.text("error");
        let fault = match code {
            _ if answer.is_passing_trouble() => Fault::Provider,
            Some("temporarily_unavailable" | "server_error") => Fault::Provider,
            Some(code) if DEAD.contains(&code) => Fault::DeadGrant,
            _ => Fault::Settings,
        };
        let (error_code, advice) = match fault {
            Fault::Provider => (ErrorCode::Unavailable, "Try again later."),
            _ => (ErrorCode::Unauthenticated, CHECK_SETTINGS),
        };
        let error = Error::new(error_code, format!("{what}. {advice}"));
        Self { fault, code: code.map(Into::into), error }
    }

    /// The error, with more exact advice if the provider has refused the request.
    pub(crate) fn advising(self, advice: &str) -> Error {
        match self.error.message().strip_suffix(CHECK_SETTINGS) {
            Some(cause) => Error::new(self.error.code(), [cause, advice].concat()),
            None => self.error,
        }
    }
}

impl From<Error> for TokenError {
    fn from(error: Error) -> Self {
        let fault = match error.code() {
            ErrorCode::Unavailable | ErrorCode::Timeout => Fault::Provider,
            _ => Fault::Settings,
        };
        Self { fault, code: None, error }
    }
}

impl From<TokenError> for Error {
    fn from(failure: TokenError) -> Self {
        failure.error
    }
}
