//! What differs between the kinds of backend, and what each is told of a call.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Effect, Operation};
use mcpgen_core::capacity::Share;
use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_core::pins::{LooseName, Pin};
use mcpgen_core::progress::Progress;
use mcpgen_core::timing::Timing;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_net::Placement;
use mcpgen_schema::Definitions;
use reqwest::StatusCode;
use serde_json::{Map, Value};
use tokio::time::Instant;
use url::Url;

use crate::downloads::DownloadFolder;
use crate::files::UploadFolder;
use crate::transport::headers::ShownHeaders;
use crate::transport::{HttpReply, HttpRequest};

/// How one operation is called. A protocol sends nothing itself, so its tests need no socket.
pub(crate) trait Protocol: Send + Sync {
    /// The request for these arguments, without credentials.
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest>;

    /// The result in a reply whose status is a success. Some protocols report failures there too.
    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output>;

    /// Improves an error that was made from the status alone. The body is in its `details`.
    fn decode_error(&self, error: Error, _call: OperationCall<'_>) -> Error {
        error
    }

    /// Whether a reply with a failing status holds a result all the same, for `decode` to read.
    fn has_result(&self, _reply: &HttpReply) -> bool {
        false
    }

    /// The pause before a retry that a failed reply asks for, if it has no `Retry-After`.
    fn retry_hint(&self, _reply: &HttpReply) -> Option<Duration> {
        None
    }

    /// Whether a failed reply says that the backend undid the write, which may then be sent again.
    fn is_rolled_back(&self, _reply: &HttpReply) -> bool {
        false
    }

    /// Whether `encode` adds a key by which the backend recognises a repeated write.
    fn has_idempotency_key(&self) -> bool {
        false
    }

    /// How this token is presented if the catalog has no security schemes, unless as `Bearer`.
    fn token_placement(&self, _token: &str) -> Option<&'static Placement> {
        None
    }
}

/// What a request is made from.
pub(crate) struct RequestInput<'a> {
    pub operation: &'a Operation,
    /// These have passed validation.
    pub arguments: &'a Map<String, Value>,
    pub pins: &'a [Pin],
    pub base_url: Url,
    /// What `$ref` in the operation's schema refers to. Empty in a catalog of HTTP routes.
    pub definitions: &'a Arc<Definitions>,
    pub uploads: Option<&'a UploadFolder>,
}

/// What one call brings besides its arguments.
#[derive(Clone, Copy)]
pub struct CallScope<'a> {
    /// Covers fetching tokens, redirects and retries.
    pub deadline: Instant,
    /// Where a long download reports.
    pub progress: &'a Progress,
    /// This caller's own backend credential, which replaces the configured ones.
    pub token: Option<&'a str>,
    /// Absent for a request that no caller made, such as one for a description.
    pub caller: Option<&'a dyn CallerDetails>,
    /// Present if the server keeps that credential for the caller, and can renew it.
    pub kept: Option<&'a KeptCredential>,
    /// The arguments that the operator has fixed, whose names nothing else may send.
    pub pins: &'a [Pin],
    /// The `traceparent` and `tracestate` headers to pass on.
    pub trace: &'a [(&'static str, String)],
    /// Adds up the time and the retries.
    pub timing: &'a Timing,
    /// The caller's part of the server's memory and cores, for a large reply.
    pub share: Share<'a>,
    /// Whether a program asked for every header of the reply, and not only those that matter.
    pub wants_all_headers: bool,
}

/// What only some backends need to know of a caller.
pub trait CallerDetails: Sync {
    /// A header of its own request that is to be forwarded, by its name in lower case.
    fn header(&self, name: &str) -> Option<&str>;

    /// Whose cookies it shares. Nothing, if it cannot be told from other callers.
    fn session_owner(&self) -> Option<SessionOwner<'_>>;

    /// Keeps a value out of whatever its request gives back or records.
    fn hide(&self, secret: &str);

    /// The text without the secrets that are known of its request.
    fn redact(&self, text: &str) -> String;
}

/// Whom a cookie jar belongs to.
pub struct SessionOwner<'a> {
    /// The caller's id.
    pub id: &'a str,
    /// Tells apart the parties that one caller acts as. It may hold a credential.
    pub acts_as: String,
}

/// One call of one operation.
#[derive(Clone, Copy)]
pub(crate) struct OperationCall<'a> {
    pub operation: &'a Operation,
    pub scope: CallScope<'a>,
    pub replies: &'a ReplySettings,
}

/// What is done with a backend's replies, besides reading them.
pub(crate) struct ReplySettings {
    pub headers: ShownHeaders,
    pub downloads: Option<DownloadFolder>,
}

impl OperationCall<'_> {
    /// The failure of a reply that stops in the middle of its JSON. None of it is quoted, since no
    /// mask could be applied to it.
    pub(crate) fn cut_short(&self) -> Error {
        let error = |advice| {
            let message = format!("The backend's reply stops in the middle of its JSON. {advice}");
            Error::new(ErrorCode::BackendError, message)
        };
        match self.operation.effect {
            Effect::Read => error("Try again, or ask for less.").with_retryable(true),
            _ => error("The call may have been carried out: check before repeating it.").in_doubt(),
        }
    }

    /// Completes the failure of a success whose body cannot be had.
    pub(crate) fn unusable_reply(&self, error: Error, status: StatusCode) -> Error {
        let error = error.with_status(status.as_u16());
        if !self.is_write() {
            return error;
        }
        error
            .with_advice("The backend has carried out the request, so do not repeat it.")
            .in_doubt()
    }

    /// Fails if the body is in an encoding that has not been undone.
    pub(crate) fn check_encoding(&self, reply: &HttpReply) -> Result<()> {
        let encoding = reply.unknown_encoding().filter(|_| !reply.body.is_empty());
        let Some(encoding) = encoding else { return Ok(()) };
        let error = Error::quoting(
            ErrorCode::BackendError,
            "The reply is in an encoding that cannot be decoded",
            Quote::set_off(&encoding, 40),
            ". Ask the operator to have the backend send gzip, br or no encoding.",
        );
        Err(self.unusable_reply(error, reply.status))
    }

    /// Whether a backend could take a header or a cookie of this name for a pinned argument.
    pub(crate) fn is_pinned(&self, name: &str) -> bool {
        self.scope.pins.iter().any(|pin| {
            let mut parameters = self.operation.binding.parameters().iter();
            let parameter = parameters.find(|it| it.argument() == pin.path[0]);
            // The members of an object may be sent under their own names.
            let member = pin.path[1..].last();
            (parameter.map(|it| &it.name).into_iter().chain(member))
                .any(|pinned| LooseName::new([pinned]).overlaps(&LooseName::new([name])))
        })
    }

    pub(crate) fn hide(&self, secret: &str) {
        self.scope.caller.inspect(|caller| caller.hide(secret));
    }

    pub(crate) fn is_write(&self) -> bool {
        self.operation.effect != Effect::Read
    }

    pub(crate) fn is_idempotent(&self) -> bool {
        self.operation.idempotent || !self.is_write()
    }
}
