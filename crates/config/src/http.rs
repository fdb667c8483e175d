use std::collections::BTreeMap;
use std::num::NonZero;

use serde::Deserialize;

use crate::{Seconds, Size, Text};

/// `[http]`: serving over Streamable HTTP.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Where to listen. Without it, the server speaks over standard input and output.
    pub listen: Option<Text>,
    /// The URL that clients are given.
    pub public_url: Option<Text>,
    /// Further names by which the server is reached.
    pub allowed_hosts: Vec<Text>,
    /// The web pages that may call it.
    pub allowed_origins: Vec<Text>,
    /// Whether it may be reached from other machines without authentication.
    pub allow_anonymous: Option<bool>,
    /// The headers of a caller's request that go on to the server's own backend.
    pub forward_headers: Vec<String>,
    /// The largest request.
    pub max_request_size: Option<Size>,
    /// Connections that are open at once; further ones wait.
    pub max_connections: Option<NonZero<usize>>,
    /// How long a client may keep the server waiting.
    pub client_timeout: Option<Seconds>,
    /// Threads that serve; one for each core unless set.
    pub threads: Option<NonZero<u8>>,
}

/// `[telemetry]`: metrics and traces.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    /// An address that serves only `/metrics`, to anyone.
    pub metrics_listen: Option<Text>,
    /// The OpenTelemetry collector that traces are sent to.
    pub otlp_url: Option<Text>,
    /// Sent with each request to the collector.
    pub otlp_headers: BTreeMap<String, Text>,
    /// The name of this service in traces.
    pub service_name: Option<Text>,
}
