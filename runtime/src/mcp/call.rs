//! `tools/call`, on any transport.

use std::sync::PoisonError;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, JsonRpcMessage, MetaObject, ProgressNotificationParam,
    ProgressToken, ProtocolVersion, RequestId, RequestMetaObject, ServerJsonRpcMessage,
};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::results::to_result;
use super::trace::Trace;
use super::user::{Era, user};
use crate::Context;
use crate::exchange::Exchange;
use crate::progress::{Progress, Report};
use crate::server::delivery::Audience;
use crate::server::pipeline;

/// What the transport knows about a call.
pub(super) struct Circumstances {
    pub meta: RequestMetaObject,
    pub era: Era,
    /// Present if the client wants progress and can be sent it.
    pub progress_token: Option<ProgressToken>,
    pub trace: Option<Trace>,
    pub cancellation: CancellationToken,
}

impl Handler {
    /// `notify` sends a progress report, and says whether the client is still there.
    pub(super) async fn call<Sent: Future<Output = bool>>(
        &self,
        mut request: CallToolRequestParams,
        Circumstances { meta, era, progress_token, trace, cancellation }: Circumstances,
        notify: impl Fn(ProgressNotificationParam) -> Sent,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, started) = (&self.server, Instant::now());
        server.await_tool(&request.name).await;
        let Some(entry) = server.tool(&request.name) else {
            let cx = server.context().with_caller(self.caller.clone());
            let error = Box::pin(pipeline::refuse_unknown(server, &request.name, &cx)).await;
            return Err(ErrorData::invalid_params(error.to_string(), None));
        };
        let is_modern = matches!(era, Era::Modern);
        let (user, pending) =
            server.may_ask().then(|| user(&mut request, &meta, era)).flatten().unzip();
        let (trace, span) = Trace::continued(trace, server.is_traced());
        let exchange =
            Exchange { trace, span, request_meta: meta.0.0, user, ..Exchange::default() };
        let mut cx = server.context_of(self.caller.clone(), cancellation, exchange);

        let arguments = request.arguments.unwrap_or_default();
        let reports = progress_token.map(|token| {
            let (progress, reports) = Progress::channel();
            cx.progress = progress;
            (reports, token)
        });
        let call = pipeline::run(server, &entry, arguments, &cx, Audience::MODEL);
        let outcome = match reports {
            Some((reports, token)) => with_progress(call, reports, token, notify).await,
            None => call.await,
        };
        if let (Err(_), Some(question)) = (&outcome, pending.as_deref().and_then(|it| it.get())) {
            return Ok(question.clone().into());
        }
        let mut result = to_result(outcome, entry.output_shape());
        let meta = result.meta.insert(result_meta(&cx, started));
        if is_modern {
            self.sign(meta);
        } else {
            result.result_type = None;
        }
        Ok(result.into())
    }

    /// Without a handshake, each result says which server it comes from.
    pub(super) fn sign(&self, meta: &mut MetaObject) {
        let (name, version) = self.server.identity();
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

/// Whether a version has no handshake. Versions are dates, which sort as text.
pub(super) fn is_modern(version: &str) -> bool {
    version >= ProtocolVersion::V_2026_07_28.as_str()
}

fn result_meta(cx: &Context, started: Instant) -> MetaObject {
    let Exchange { timing, result_meta, .. } = &*cx.exchange;
    let mut meta = std::mem::take(&mut *result_meta.lock().unwrap_or_else(PoisonError::into_inner));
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
