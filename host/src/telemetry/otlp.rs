//! Sends a span for each call to an OpenTelemetry collector, as JSON over HTTP.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use mcpgen_config::{Config, ConfigError};
use mcpgen_runtime::internal::{Finished, Span, Traced};
use mcpgen_runtime::{Caller, Server, ServerBuilder};
use reqwest::Client;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::failure::Failure;
use crate::outbound;

const INTERVAL: Duration = Duration::from_secs(1);
const SPANS_PER_REQUEST: usize = 512;

/// A collector that is slow or down costs spans, and never calls or memory.
const MAX_WAITING: usize = 32_768;

/// How long the exit waits for the last spans.
const LAST_EXPORT: Duration = Duration::from_secs(5);

pub(super) struct Exporter {
    client: Client,
    url: Url,
    headers: HeaderMap,
    secrets: Vec<String>,
    service: Option<String>,
    waiting: Arc<Mutex<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    calls: Vec<Call>,
    dropped: usize,
}

struct Call {
    span: Span,
    tool: String,
    caller: Caller,
    outcome: &'static str,
    ended: Duration,
    duration: Duration,
}

impl Exporter {
    pub(super) fn attach(
        server: ServerBuilder,
        config: &Config,
    ) -> Result<(ServerBuilder, Option<Self>), Failure> {
        let Some(exporter) = Self::new(config)? else { return Ok((server, None)) };
        let waiting = exporter.waiting.clone();
        let server = server.state(Traced).observer(move |call| {
            waiting.lock().unwrap_or_else(PoisonError::into_inner).push(call);
        });
        Ok((server, Some(exporter)))
    }

    fn new(config: &Config) -> Result<Option<Self>, ConfigError> {
        let Some(text) = &config.telemetry.otlp_url else { return Ok(None) };
        let url = Url::parse(&config.text(text)?).ok();
        let mut url = (url.filter(|url| matches!(url.scheme(), "http" | "https")))
            .ok_or_else(|| config.error_at(text, "expected a URL such as http://localhost:4318"))?;
        if !url.path().ends_with("/v1/traces") {
            url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        }
        let (mut headers, mut secrets) = (HeaderMap::new(), Vec::new());
        for (name, text) in &config.telemetry.otlp_headers {
            let value = config.resolve(text)?;
            let header = HeaderName::try_from(name).ok().zip(value.text.parse().ok());
            let (name, header): (_, HeaderValue) =
                header.ok_or_else(|| config.error_at(text, "this is not a valid header"))?;
            headers.insert(name, header);
            secrets.extend(value.from_variables);
        }
        if !secrets.is_empty() && outbound::private_url(url.as_str()).is_none() {
            return Err(
                config.error_at(text, "`otlp_headers` hold a secret, so this must be https")
            );
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let client = outbound::client(&url).map_err(|fault| config.error_at(text, fault))?;
        let service = config.optional(&config.telemetry.service_name)?;
        Ok(Some(Self { client, url, headers, secrets, service, waiting: Arc::default() }))
    }

    pub(super) async fn export_during<T>(
        self,
        server: &Server,
        serving: impl Future<Output = T>,
    ) -> T {
        self.secrets.iter().for_each(|secret| server.add_secret(secret));
        let (ended, mut has_ended) = tokio::sync::oneshot::channel();
        let mut exporting = pin!(async {
            let mut is_last = false;
            while !is_last {
                is_last = tokio::select! {
                    () = sleep(INTERVAL) => false,
                    _ = &mut has_ended => true,
                };
                self.export(server).await;
            }
        });
        let mut serving = pin!(serving);
        let outcome = tokio::select! {
            outcome = &mut serving => outcome,
            () = &mut exporting => return serving.await,
        };
        let _ = ended.send(());
        if timeout(LAST_EXPORT, exporting).await.is_err() {
            tracing::warn!("the collector did not take the last spans in time");
        }
        outcome
    }

    async fn export(&self, server: &Server) {
        let Waiting { calls, dropped } =
            std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
        if dropped > 0 {
            tracing::warn!(spans = dropped, "spans were dropped: the collector cannot keep up");
        }
        for (sent, batch) in calls.chunks(SPANS_PER_REQUEST).enumerate() {
            let request = self.client.post(self.url.clone()).headers(self.headers.clone());
            let fault = match request.body(self.document(server, batch).to_string()).send().await {
                Ok(response) if response.status().is_success() => continue,
                Ok(response) => format!("the collector answers {}", response.status()),
                Err(cause) => outbound::fault(cause),
            };
            let spans = calls.len() - sent * SPANS_PER_REQUEST;
            return tracing::warn!(spans, "spans were dropped: {fault}");
        }
    }

    fn document(&self, server: &Server, calls: &[Call]) -> Value {
        let (name, version) = server.identity();
        let service = [
            attribute("service.name", self.service.as_deref().unwrap_or(name)),
            attribute("service.version", version),
        ];
        let spans: Vec<_> = calls.iter().map(Call::to_json).collect();
        json!({"resourceSpans": [{
            "resource": {"attributes": service},
            "scopeSpans": [{"scope": {"name": "mcpgen"}, "spans": spans}],
        }]})
    }
}

impl Waiting {
    fn push(&mut self, &Finished { cx, tool, outcome, duration }: &Finished<'_>) {
        let Some(span) = cx.span() else { return };
        if self.calls.len() >= MAX_WAITING {
            self.dropped += 1;
            return;
        }
        let ended = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (tool, caller) = (tool.to_owned(), cx.caller().clone());
        self.calls.push(Call { span, tool, caller, outcome, ended, duration });
    }
}

impl Call {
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
