//! Sending a call, a get or a read to an MCP server. Each is sent once, whatever becomes of it.

use std::sync::Arc;

use mcpgen_catalog::Effect;
use mcpgen_core::error::{ErrorExt, Quote};
use mcpgen_runtime::internal::{deadline_of, trace_headers_of};
use mcpgen_runtime::{Backend, BackendCall, Context, Error, ErrorCode, Output, Result};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, RequestMetaObject,
    ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{RoleClient, ServiceError};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::access::Access;
use super::connection::Session;
use super::link::LinkState;
use super::relay::{QUOTE_BYTES, relay};
use super::{MountState, errors};

/// Sends calls over whichever connection a link has at the time.
pub(super) struct McpBackend {
    pub mount: String,
    /// Whether its prompts and resources are served.
    pub passes_library: bool,
    pub state: watch::Receiver<LinkState>,
    pub access: Option<Arc<Access>>,
}

impl Backend for McpBackend {
    const TAKES_LONG_NUMBERS: bool = true;

    async fn call(&self, call: BackendCall<'_>) -> Result<Output> {
        // One connection serves all callers, so it would act with the operator's rights.
        if call.caller_token().is_some() {
            let message =
                "A caller's own credential cannot be passed to an MCP server. Call without one.";
            return Err(Error::new(ErrorCode::Blocked, message).unsent());
        }
        let params = CallToolRequestParams::new(call.path().to_owned());
        let request = CallToolRequest::new(params.with_arguments(call.arguments().clone()));
        match self.send(request.into(), call.context(), call.deadline(), call.effect()).await? {
            ServerResult::CallToolResult(mut result) => {
                result.content.iter_mut().for_each(|block| self.readdress(block));
                relay(result)
            }
            ServerResult::EmptyResult(_) => relay(CallToolResult::success(Vec::new())),
            other => Err(note_doubt(self.unusable(&other, "tool"), call.effect())),
        }
    }

    async fn check_is_up(&self, deadline: Instant) -> Result<()> {
        self.session(deadline).await.map(drop)
    }
}

impl McpBackend {
    /// Gets a prompt or reads a resource, within the time of the function that asks.
    pub(super) async fn fetch(&self, request: ClientRequest, cx: &Context) -> Result<ServerResult> {
        self.send(request, cx, deadline_of(cx), Effect::Read).await
    }

    async fn send(
        &self,
        request: ClientRequest,
        cx: &Context,
        deadline: Instant,
        effect: Effect,
    ) -> Result<ServerResult> {
        let is_read = matches!(request, ClientRequest::ReadResourceRequest(_));
        let session = self.session(deadline).await.map_err(Error::unsent)?;
        let answer = timeout_at(deadline, ask(&session, request, cx)).await;
        let may_have_run = !matches!(&answer, Ok(Err(cause)) if errors::was_turned_away(cause));
        let mut data = None;
        let (code, words) = match answer {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(cause)) => {
                // Listing again shows whether the tool, or the whole server, is gone.
                session.events.relist.notify_one();
                if let ServiceError::TransportSend(error) = &cause
                    && let Some(lack) = errors::of_credential(error)
                {
                    return Err(lack.clone());
                }
                match &cause {
                    ServiceError::TransportSend(error) if errors::was_not_sent(error) => {
                        return Err(is_down(&self.mount, &self.state.borrow()).unsent());
                    }
                    ServiceError::McpError(refusal) => {
                        data = refusal.data.clone();
                        let (code, words) = errors::of_request(&cause);
                        let is_missing = is_read && errors::NO_RESOURCE.contains(&refusal.code);
                        (if is_missing { ErrorCode::NotFound } else { code }, words)
                    }
                    cause => errors::of_request(cause),
                }
            }
            Err(_) => (ErrorCode::Timeout, "it did not answer in time".to_owned()),
        };
        let mut error = self.failure(code, &words, effect);
        if let Some(data) = data {
            error = error.with_details(serde_json::json!({ "data": data }));
        }
        Err(if may_have_run { note_doubt(error, effect) } else { error })
    }

    /// Waits for a server that is starting, and not for one that has failed.
    async fn session(&self, deadline: Instant) -> Result<Session> {
        let mut state = self.state.clone();
        let _ = timeout_at(deadline, state.wait_for(|it| it.status.state != MountState::Starting))
            .await;
        let state = state.borrow();
        let lack = || self.access.as_ref()?.lack();
        state.session.clone().ok_or_else(|| lack().unwrap_or_else(|| is_down(&self.mount, &state)))
    }

    /// The error for an answer that is not the result of a `noun`, such as a tool.
    pub(super) fn unusable(&self, answer: &ServerResult, noun: &str) -> Error {
        let words = match answer {
            ServerResult::InputRequiredResult(_) => "asks the user for input, which is not relayed",
            _ => &format!("sent an answer that is not a {noun}'s result"),
        };
        let message = format!("The MCP server `{}` {words}. Do without this {noun}.", self.mount);
        Error::new(ErrorCode::BackendError, message)
    }

    fn failure(&self, code: ErrorCode, words: &str, effect: Effect) -> Error {
        let before = format!("The call to the MCP server `{}` failed: ", self.mount);
        let error = Error::quoting(
            code,
            &before,
            Quote::plain(words.trim_end_matches('.'), QUOTE_BYTES),
            ".",
        );
        match (code, effect) {
            (ErrorCode::Timeout | ErrorCode::Unavailable, Effect::Read) => {
                error.with_advice("Try again shortly.")
            }
            _ => error,
        }
    }
}

/// Marks the failure of a call that the server may have run, if it is a write.
fn note_doubt(error: Error, effect: Effect) -> Error {
    match effect {
        Effect::Read => error,
        _ => error.with_advice("The outcome is unknown: check before calling again.").in_doubt(),
    }
}

/// The cause stays in the log, since it quotes the server's own output.
pub(super) fn is_down(mount: &str, state: &LinkState) -> Error {
    let is_final = matches!(state.status.state, MountState::Failed | MountState::Stopped);
    let advice = if is_final { "Ask the operator to start it." } else { "Try again shortly." };
    let message = format!("The MCP server `{mount}` is down, and nothing was sent. {advice}");
    let error = Error::new(ErrorCode::Unavailable, message).with_retryable(!is_final);
    match state.next_attempt {
        Some(at) => error.with_retry_after(at.saturating_duration_since(Instant::now())),
        None => error,
    }
}

async fn ask(
    session: &Session,
    request: ClientRequest,
    cx: &Context,
) -> Result<ServerResult, ServiceError> {
    let mut meta = RequestMetaObject::default();
    for (name, value) in trace_headers_of(cx) {
        meta.insert(name.to_owned(), value.into());
    }
    let options = PeerRequestOptions::no_options().with_meta(meta);
    let sending = session.events.sending.read().await;
    let handle = session.peer.send_cancellable_request(request, options).await?;
    session.events.calls().insert(handle.progress_token.clone(), cx.clone());
    drop(sending);
    InFlight { session, handle: Some(handle), is_answered: false }.answer().await
}

/// Dropped before its answer, it tells the server that the call is cancelled.
struct InFlight<'a> {
    session: &'a Session,
    handle: Option<RequestHandle<RoleClient>>,
    is_answered: bool,
}

impl InFlight<'_> {
    async fn answer(mut self) -> Result<ServerResult, ServiceError> {
        let handle = self.handle.as_mut().ok_or(ServiceError::TransportClosed)?;
        let answer = tokio::select! {
            biased;
            answer = &mut handle.rx => answer.ok(),
            () = self.session.events.lost.cancelled() => None,
        };
        self.is_answered = true;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        self.session.events.calls().remove(&handle.progress_token);
        if !self.is_answered {
            tokio::spawn(handle.cancel(None));
        }
    }
}
