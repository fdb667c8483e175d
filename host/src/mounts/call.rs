//! Calling a tool of an MCP server. A call is sent once, whatever becomes of it.

use mcpgen_catalog::{Effect, Operation};
use mcpgen_runtime::internal::{BoxFuture, Connector, quote, relay};
use mcpgen_runtime::{Context, Error, ErrorCode, Output, Result};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, RequestMetaObject, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::connection::Session;
use super::link::State;
use super::{MountState, fault};

/// Sends calls over whichever connection a link has at the time.
pub(super) struct Line {
    pub mount: String,
    pub state: watch::Receiver<State>,
}

impl Connector for Line {
    fn call<'a>(
        &'a self,
        operation: &'a Operation,
        arguments: &'a Map<String, Value>,
        deadline: Instant,
        cx: &'a Context,
    ) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            let session = self.session(deadline).await?;
            let answer = timeout_at(deadline, ask(&session, operation, arguments, cx)).await;
            let (code, words) = match answer {
                Ok(Ok(answer)) => return self.read(answer, cx),
                Ok(Err(cause)) => {
                    // Listing again shows whether the tool, or the whole server, is gone.
                    session.events.doubt.notify_one();
                    match &cause {
                        ServiceError::TransportSend(error) if fault::was_not_sent(error) => {
                            return Err(is_down(&self.mount, &self.state.borrow()));
                        }
                        cause => fault::of_request(cause),
                    }
                }
                Err(_) => (ErrorCode::Timeout, "it did not answer in time".to_owned()),
            };
            Err(self.failure(code, &quote(&words, cx), operation.effect))
        })
    }
}

impl Line {
    /// Waits for a server that is starting, and not for one that has failed.
    async fn session(&self, deadline: Instant) -> Result<Session> {
        let mut state = self.state.clone();
        let _ = timeout_at(deadline, state.wait_for(|it| it.phase != MountState::Starting)).await;
        let state = state.borrow();
        state.session.clone().ok_or_else(|| is_down(&self.mount, &state))
    }

    fn read(&self, answer: ServerResult, cx: &Context) -> Result<Output> {
        let words = match answer {
            ServerResult::CallToolResult(result) => return relay(result, cx),
            ServerResult::EmptyResult(_) => return relay(CallToolResult::success(Vec::new()), cx),
            ServerResult::InputRequiredResult(_) => "asks the user for input, which is not relayed",
            _ => "sent an answer that is not a tool's result",
        };
        let message = format!("The MCP server `{}` {words}. Do without this tool.", self.mount);
        Err(Error::new(ErrorCode::BackendError, message))
    }

    fn failure(&self, code: ErrorCode, words: &str, effect: Effect) -> Error {
        let (mount, words) = (&self.mount, words.trim_end_matches('.'));
        let error = |advice| {
            Error::new(
                code,
                format!("The call to the MCP server `{mount}` failed: {words}.{advice}"),
            )
        };
        match (matches!(code, ErrorCode::Timeout | ErrorCode::Unavailable), effect) {
            (true, Effect::Read) => error(" Try again shortly."),
            (true, _) => error(" The outcome is unknown: check before calling again.").in_doubt(),
            (false, _) => error(""),
        }
    }
}

/// The cause stays in the log, since it quotes the server's own output.
pub(super) fn is_down(mount: &str, state: &State) -> Error {
    let is_final = matches!(state.phase, MountState::Failed | MountState::Stopped);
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
    operation: &Operation,
    arguments: &Map<String, Value>,
    cx: &Context,
) -> Result<ServerResult, ServiceError> {
    let tool = operation.binding.route().1.to_owned();
    let request =
        CallToolRequest::new(CallToolRequestParams::new(tool).with_arguments(arguments.clone()));
    let mut meta = RequestMetaObject::default();
    for (name, value) in cx.trace() {
        meta.insert((*name).to_owned(), value.as_str().into());
    }
    let options = PeerRequestOptions::no_options().with_meta(meta);
    let handle = session.peer.send_cancellable_request(request.into(), options).await?;
    session.events.calls().insert(handle.progress_token.clone(), cx.clone());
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
