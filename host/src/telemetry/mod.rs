//! Metrics and traces of calls.

mod metrics;
#[cfg_attr(not(feature = "otlp"), path = "otlp_absent.rs")]
mod otlp;

use std::sync::Arc;

use mcpgen_config::Config;
use mcpgen_runtime::{Server, ServerBuilder};

pub(crate) use self::metrics::Metrics;
use self::otlp::Exporter;
use crate::failure::Failure;
use crate::http;

#[derive(Default)]
pub(crate) struct Telemetry {
    pub metrics: Arc<Metrics>,
    exporter: Option<Exporter>,
}

impl Telemetry {
    /// Makes a server report its calls.
    pub(crate) fn attach(
        server: ServerBuilder,
        config: &Config,
    ) -> Result<(ServerBuilder, Self), Failure> {
        let metrics = Arc::<Metrics>::default();
        let counted = metrics.clone();
        let server = server.observer(move |call| counted.called(call));
        let (server, exporter) = Exporter::attach(server, config)?;
        Ok((server, Self { metrics, exporter }))
    }

    /// Publishes what is reported while `serving` runs, and at its end what is left.
    pub(crate) async fn publish_during(
        self,
        server: &Server,
        config: &Config,
        serving: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        if let Some(address) = config.optional(&config.telemetry.metrics_listen)? {
            http::serve_metrics(&address, self.metrics)?;
        }
        match self.exporter {
            Some(exporter) => exporter.export_during(server, serving).await,
            None => serving.await,
        }
    }
}
