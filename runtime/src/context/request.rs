//! One request from a client, as all the calls that it causes share it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use mcpgen_core::timing::Timing;
use mcpgen_core::trace::Span;
use serde_json::{Map, Value};

use super::Context;
use super::conversation::Conversation;
use super::met_secrets::MetSecrets;

/// One request from a client. A tool that calls other tools makes several calls of it.
#[derive(Default)]
pub struct ClientRequest {
    /// The W3C trace headers to pass on.
    pub(crate) trace: Vec<(&'static str, String)>,
    /// Present if the request is recorded in a trace.
    pub(crate) span: Option<Span>,
    pub(crate) timing: Timing,
    /// The request's `_meta`.
    pub meta: Map<String, Value>,
    pub(crate) result_meta: Mutex<Map<String, Value>>,
    /// Present if the client can ask its user, and the tool may want to.
    pub(crate) conversation: Option<Box<Conversation>>,
    /// Whether it is a legacy client over HTTP, whose answer could not find its way back.
    pub(crate) lacks_session: bool,
    pub(crate) met_secrets: MetSecrets,
}

/// What came of asking the person at the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confirmation {
    /// They allow it.
    Yes,
    /// They refuse it.
    No,
    /// They cannot be asked, dismissed the question, or will answer with a repeat of the request.
    Unanswered,
}

impl ClientRequest {
    /// The request that caused a call.
    pub fn of(cx: &Context) -> &Self {
        &cx.request
    }

    /// The span to record for a call. A call that a tool makes is a child of the request's span.
    pub fn span(cx: &Context) -> Option<Span> {
        cx.request.span.map(|request| if cx.depth == 0 { request } else { request.child() })
    }

    /// The `_meta` of the result, as it has been set so far.
    pub fn result_meta(&self) -> MutexGuard<'_, Map<String, Value>> {
        self.result_meta.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
