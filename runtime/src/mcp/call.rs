//! `tools/call`, on any transport, and what a get or a read shares with it.

use std::sync::Arc;

use mcpgen_core::progress::{Progress, Report};
use mcpgen_core::trace::Trace;
use mcpgen_core::{Error, ErrorCode, Output};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequiredResult, JsonRpcMessage, MetaObject,
    ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestId, RequestMetaObject,
    ServerJsonRpcMessage,
};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::results::to_result;
use super::user::{ProtocolMode, connect};
use crate::context::Context;
use crate::context::call::{Audience, Target};
use crate::context::request::ClientRequest;
use crate::directory::entry::Entry;

/// What the transport knows about a call.
pub(super) struct CallMeta {
    pub meta: RequestMetaObject,
    pub protocol: ProtocolMode,
    /// Present if the client wants progress and can be sent it.
    pub progress_token: Option<ProgressToken>,
    pub trace: Option<Trace>,
    pub cancellation: CancellationToken,
}

impl CallMeta {
    pub(super) fn new(
        meta: RequestMetaObject,
        protocol: ProtocolMode,
        cancellation: CancellationToken,
    ) -> Self {
        let (progress_token, trace) = (meta.get_progress_token(), trace_in(&meta));
        Self { meta, protocol, progress_token, trace, cancellation }
    }
}

/// How a request for a tool, a prompt or a resource ended.
pub(super) enum Ended {
    /// There is no such thing, or the state that it brings cannot be used.
    Invalid(Error),
    /// The client is to repeat it with the user's answer.
    Asks(InputRequiredResult),
    Ran {
        outcome: Result<Output, Error>,
        entry: Option<Arc<Entry>>,
        meta: MetaObject,
    },
}

impl Handler {
    /// `notify` sends a progress report, and says whether the client is still there.
    pub(super) async fn call<Sent: Future<Output = bool>>(
        &self,
        request: CallToolRequestParams,
        call_meta: CallMeta,
        notify: impl Fn(ProgressNotificationParam) -> Sent,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_modern = matches!(call_meta.protocol, ProtocolMode::Modern);
        match self.run(Target::Tool, request, call_meta, notify).await {
            Ended::Invalid(error) => Err(ErrorData::invalid_params(error.to_string(), None)),
            Ended::Asks(question) => Ok(question.into()),
            Ended::Ran { outcome, entry, meta } => {
                let mut result =
                    to_result(outcome, entry.as_ref().and_then(|it| it.output_shape()));
                result.meta = Some(meta);
                result.result_type.take_if(|_| !is_modern);
                Ok(result.into())
            }
        }
    }

    /// Takes a request through the pipeline. `target` says what its name is the name of.
    pub(super) async fn run<Sent: Future<Output = bool>>(
        &self,
        target: fn(String) -> Target,
        mut request: CallToolRequestParams,
        CallMeta { meta, protocol, progress_token, trace, cancellation }: CallMeta,
        notify: impl Fn(ProgressNotificationParam) -> Sent,
    ) -> Ended {
        let (server, started) = (&self.server, Instant::now());
        let (pipeline, is_modern) = (&server.0.pipeline, matches!(protocol, ProtocolMode::Modern));
        let (trace, span) = Trace::continued(trace, server.0.is_traced);
        let shared = ClientRequest { trace, span, meta: meta.0.0, ..Default::default() };
        let mut cx = server.context_of(self.caller.clone(), cancellation, shared);
        let target = target(request.name.to_string());
        let entry = pipeline.find(&target, &cx, Audience::MODEL).await;
        if let Some(error) = entry.as_ref().err().filter(|it| it.code() == ErrorCode::NotFound) {
            return Ended::Invalid(error.clone());
        }

        // Only approvals and hand-written tools ask the person at the client.
        let asker =
            entry.as_ref().ok().filter(|it| pipeline.hooks.is_some() || it.written().is_some());
        let pending =
            match asker.map(|entry| connect(&mut cx, entry, &mut request, protocol)).transpose() {
                Ok(pending) => pending.flatten(),
                Err(error) => return Ended::Invalid(error),
            };

        let mut arguments = request.arguments.unwrap_or_default();
        if let (Target::Resource(uri), Ok(resource)) = (&target, &entry) {
            arguments.extend(resource.variables_in(uri).unwrap_or_default());
        }
        let reports = progress_token.map(|token| {
            let (progress, reports) = Progress::channel();
            cx.progress = progress;
            (reports, token)
        });
        let call = async {
            let entry = entry.as_ref().map_err(Clone::clone)?;
            pipeline.run(entry, arguments, &cx, Audience::MODEL).await
        };
        let outcome = match reports {
            Some((reports, token)) => with_progress(call, reports, token, notify).await,
            None => call.await,
        };
        if let Some(question) = pending.as_deref().and_then(|it| it.get()) {
            return Ended::Asks(question.clone());
        }
        let mut meta = result_meta(&cx, started);
        if is_modern {
            self.sign(&mut meta);
        }
        Ended::Ran { outcome, entry: entry.ok(), meta }
    }

    /// Without a handshake, each result says which server it comes from.
    pub(super) fn sign(&self, meta: &mut MetaObject) {
        let (name, version) = (self.server.name(), self.server.version());
        let server = json!({"name": name, "version": version});
        meta.insert("io.modelcontextprotocol/serverInfo".to_owned(), server);
    }
}

pub(super) fn answer_to(
    id: RequestId,
    outcome: Result<CallToolResponse, ErrorData>,
) -> ServerJsonRpcMessage {
    match outcome {
        Ok(response) => JsonRpcMessage::response(response.into(), id),
        Err(error) => JsonRpcMessage::error(error, Some(id)),
    }
}

pub(super) fn trace_in(meta: &RequestMetaObject) -> Option<Trace> {
    Trace::parse(meta.get_traceparent()?, meta.get_tracestate())
}

/// Whether a version has no handshake. Versions are dates, which sort as text.
pub(super) fn is_modern(version: &str) -> bool {
    version >= ProtocolVersion::V_2026_07_28.as_str()
}

fn result_meta(cx: &Context, started: Instant) -> MetaObject {
    let (timing, mut meta) = (&cx.request.timing, std::mem::take(&mut *cx.request.result_meta()));
    let [total, backend] =
        [started.elapsed(), timing.backend()].map(|time| time.as_micros() as f64 / 1000.0);
    let timing = json!({"total_ms": total, "backend_ms": backend, "retries": timing.retries()});
    meta.insert("mcpgen/timing".to_owned(), timing);
    MetaObject(meta)
}

/// Sends reports while the call runs, and the last one before its result.
async fn with_progress<T, Sent: Future<Output = bool>>(
    call: impl Future<Output = T>,
    mut reports: watch::Receiver<Option<Report>>,
    token: ProgressToken,
    notify: impl Fn(ProgressNotificationParam) -> Sent,
) -> T {
    let (finished, mut has_finished) = tokio::sync::oneshot::channel();
    let run = async {
        let outcome = call.await;
        let _ = finished.send(());
        outcome
    };
    let relay = async move {
        loop {
            tokio::select! {
                biased;
                Ok(()) = reports.changed() => {}
                _ = &mut has_finished => break,
            }
            let Some(report) = reports.borrow_and_update().clone() else { continue };
            let mut notification = ProgressNotificationParam::new(token.clone(), report.done);
            (notification.total, notification.message) = (report.total, report.message);
            if !notify(notification).await {
                break;
            }
        }
    };
    tokio::join!(run, relay).0
}
