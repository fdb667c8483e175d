//! One request from a client, as all the calls that it causes share it.

use std::sync::{Mutex, PoisonError};

use serde_json::{Map, Value};

use crate::Context;
use crate::backend::Timing;
use crate::mcp::trace::Span;
use crate::secrets::Secrets;
use crate::tool::BoxFuture;

#[derive(Default)]
pub(crate) struct Exchange {
    /// The W3C trace headers to pass on.
    pub trace: Vec<(&'static str, String)>,
    /// Present if the request is recorded in a trace.
    pub span: Option<Span>,
    pub timing: Timing,
    pub request_meta: Map<String, Value>,
    pub result_meta: Mutex<Map<String, Value>>,
    /// Present if the client can ask its user.
    pub user: Option<Box<dyn User>>,
}

/// The person at the client.
pub(crate) trait User: Send + Sync {
    fn confirm<'a>(
        &'a self,
        question: &'a str,
        key: &'a str,
        is_nested: bool,
    ) -> BoxFuture<'a, Confirmation>;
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

#[doc(hidden)]
impl Context {
    /// A key of the request's `_meta`.
    pub fn request_meta(&self, key: &str) -> Option<&Value> {
        self.exchange.request_meta.get(key)
    }

    /// Sets a key of the result's `_meta`.
    pub fn set_result_meta(&self, key: &str, value: Value) {
        let mut meta = self.exchange.result_meta.lock().unwrap_or_else(PoisonError::into_inner);
        meta.insert(key.to_owned(), value);
    }

    /// A key of the result's `_meta`, as it has been set so far.
    pub fn result_meta(&self, key: &str) -> Option<Value> {
        self.exchange.result_meta.lock().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    /// Inside a tool, the work that its own call is part of.
    pub fn work(&self) -> Option<&str> {
        self.enclosing.as_ref()?.work.as_deref()
    }

    /// The text without the server's secrets, or the caller's own credential.
    pub fn redact(&self, text: &str) -> String {
        let text = self.server.as_ref().map_or(text.into(), |server| server.redact(text));
        let Some(token) = self.caller.backend_token() else { return text.into_owned() };
        let own = Secrets::default();
        own.add(token);
        own.redact_text(&text).into_owned()
    }

    /// The `traceparent` and `tracestate` to pass on.
    pub fn trace(&self) -> &[(&'static str, String)] {
        &self.exchange.trace
    }

    /// Asks the person at the client. In the modern era the question goes out in place of this
    /// call's error, and its answer comes with a repeat of the call that asks with the same `key`.
    pub async fn confirm(&self, question: &str, key: &str) -> Confirmation {
        match &self.exchange.user {
            Some(user) => user.confirm(question, key, self.depth > 0).await,
            None => Confirmation::Unanswered,
        }
    }
}
