//! Sends a span for each call to an OpenTelemetry collector, as JSON over HTTP.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use mcpgen_backend::pauses::{backoff, retry_after};
use mcpgen_config::{Config, ConfigError};
use mcpgen_core::trace::Span;
use mcpgen_runtime::internal::{ClientRequest, Settings};
use mcpgen_runtime::{Caller, FinishedCall, Server, ServerBuilder};
use reqwest::Client;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::outbound;

const INTERVAL: Duration = Duration::from_secs(1);
const SPANS_PER_REQUEST: usize = 512;

/// A collector that is slow or down costs spans, and never calls or memory.
const MAX_WAITING: usize = 32_768;

/// How long one request is tried again before its spans are given up.
const RETRY_TIME: Duration = Duration::from_secs(60);

/// How long the exit waits for the last spans.
const LAST_EXPORT: Duration = Duration::from_secs(5);

pub(crate) struct Exporter {
    client: Client,
    url: Url,
    headers: HeaderMap,
    secrets: Vec<String>,
    service: Option<String>,
    waiting: Arc<Mutex<Backlog>>,
}

#[derive(Default)]
struct Backlog {
    calls: Vec<EndedCall>,
    dropped: usize,
}

struct EndedCall {
    span: Span,
    tool: String,
    caller: Caller,
    outcome: &'static str,
    ended: Duration,
    duration: Duration,
}

impl Exporter {
    pub(crate) fn attach(
        mut server: ServerBuilder,
        config: &Config,
    ) -> Result<(ServerBuilder, Option<Self>), ConfigError> {
        let Some(text) = &config.telemetry.otlp_url else { return Ok((server, None)) };
        let url = Url::parse(&config.text(text)?).ok();
        let mut url = (url.filter(|url| matches!(url.scheme(), "http" | "https")))
            .ok_or_else(|| config.error_at(text, "expected a URL such as http://localhost:4318"))?;
        if !url.path().ends_with("/v1/traces") {
            url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        }
        let (mut headers, mut secrets) = (HeaderMap::new(), Vec::new());
        for (name, text) in &config.telemetry.otlp_headers {
            let value = config.resolve(text)?;
            let header = mcpgen_net::header(name, &value.text);
            headers.extend([header.map_err(|cause| config.error_at(text, cause))?]);
            secrets.extend(mcpgen_net::secrets_of_setting(
                name,
                &value.text,
                &value.from_variables,
            ));
        }
        if !secrets.is_empty() && !mcpgen_net::is_private(&url) {
            return Err(
                config.error_at(text, "`otlp_headers` hold a secret, so this must be https")
            );
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let client = outbound::client(&url).map_err(|cause| config.error_at(text, cause))?;
        let service = config.optional(&config.telemetry.service_name)?;

        let waiting = Arc::<Mutex<Backlog>>::default();
        let exporter = Self { client, url, headers, secrets, service, waiting: waiting.clone() };
        Settings::of_mut(&mut server).is_traced = true;
        let server = server.observer(move |call| {
            waiting.lock().unwrap_or_else(PoisonError::into_inner).push(call);
        });
        Ok((server, Some(exporter)))
    }

    pub(crate) async fn export_during<T>(
        &self,
        server: &Server,
        serving: impl Future<Output = T>,
    ) -> T {
        self.secrets.iter().for_each(|secret| server.add_secret(secret));
        let exit = CancellationToken::new();
        let mut exporting = pin!(async {
            let mut is_last = false;
            while !is_last {
                is_last = exit.run_until_cancelled(sleep(INTERVAL)).await.is_none();
                self.export(server, &exit).await;
            }
        });
        let mut serving = pin!(serving);
        let outcome = tokio::select! {
            outcome = &mut serving => outcome,
            () = &mut exporting => return serving.await,
        };
        exit.cancel();
        if timeout(LAST_EXPORT, exporting).await.is_err() {
            tracing::warn!("the collector did not take the last spans in time");
        }
        outcome
    }

    async fn export(&self, server: &Server, exit: &CancellationToken) {
        let Backlog { calls, dropped } =
            std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
        if dropped > 0 {
            tracing::warn!(spans = dropped, "spans were dropped: the collector cannot keep up");
        }
        for (sent, batch) in calls.chunks(SPANS_PER_REQUEST).enumerate() {
            if let Err(cause) = self.send(self.document(server, batch).to_string(), exit).await {
                let spans = calls.len() - sent * SPANS_PER_REQUEST;
                return tracing::warn!(spans, "spans were dropped: {cause}");
            }
        }
    }

    /// Tries again where OTLP says to: after one of four statuses, and when no answer came.
    async fn send(&self, document: String, exit: &CancellationToken) -> Result<(), String> {
        let (started, mut retries) = (Instant::now(), 0);
        loop {
            let request = self.client.post(self.url.clone()).headers(self.headers.clone());
            let (cause, response) = match request.body(document.clone()).send().await {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(response) => {
                    (format!("the collector answers {}", response.status()), Some(response))
                }
                Err(cause) => (outbound::explain(cause), None),
            };
            let status = response.as_ref().map(|it| it.status().as_u16());
            let pause = backoff(retries, response.and_then(|it| retry_after(it.headers())));
            if pause > RETRY_TIME.saturating_sub(started.elapsed()) {
                return Err(cause);
            }
            match status {
                Some(429 | 502..=504) => sleep(pause).await,
                // A collector that is not there must not hold up every exit.
                None if !exit.is_cancelled() => drop(exit.run_until_cancelled(sleep(pause)).await),
                _ => return Err(cause),
            }
            retries += 1;
        }
    }

    fn document(&self, server: &Server, calls: &[EndedCall]) -> Value {
        let (name, version) = (server.name(), server.version());
        let service = [
            attribute("service.name", self.service.as_deref().unwrap_or(name)),
            attribute("service.version", version),
        ];
        let spans: Vec<_> = calls.iter().map(EndedCall::to_json).collect();
        json!({"resourceSpans": [{
            "resource": {"attributes": service},
            "scopeSpans": [{"scope": {"name": "mcpgen"}, "spans": spans}],
        }]})
    }
}

impl Backlog {
    fn push(&mut self, call: &FinishedCall<'_>) {
        let &FinishedCall { context: cx, tool, outcome, duration, .. } = call;
        let Some(span) = ClientRequest::span(cx) else { return };
        if self.calls.len() >= MAX_WAITING {
            self.dropped += 1;
            return;
        }
        let ended = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (tool, caller) = (tool.to_owned(), cx.caller().clone());
        self.calls.push(EndedCall { span, tool, caller, outcome, ended, duration });
    }
}

impl EndedCall {
    /// Names follow OpenTelemetry's conventions for MCP.
    fn to_json(&self) -> Value {
        const SERVER_KIND: u8 = 2;
        const ERROR_STATUS: u8 = 2;
        let has_failed = self.outcome != "ok";
        let mut attributes = vec![
            attribute("mcp.method.name", "tools/call"),
            attribute("gen_ai.operation.name", "execute_tool"),
            attribute("gen_ai.tool.name", &self.tool),
            attribute("enduser.id", self.caller.id()),
        ];
        attributes.extend(has_failed.then(|| attribute("error.type", self.outcome)));
        json!({
            "traceId": format!("{:032x}", self.span.trace),
            "spanId": format!("{:016x}", self.span.id),
            "parentSpanId": self.span.parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            "name": format!("tools/call {}", self.tool),
            "kind": SERVER_KIND,
            "startTimeUnixNano": self.ended.saturating_sub(self.duration).as_nanos().to_string(),
            "endTimeUnixNano": self.ended.as_nanos().to_string(),
            "attributes": attributes,
            "status": {"code": if has_failed { ERROR_STATUS } else { 0 }},
        })
    }
}

fn attribute(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}
