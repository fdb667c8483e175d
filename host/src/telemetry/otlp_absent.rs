//! Stands in for the export of traces in a build without it.

use mcpgen_config::Config;
use mcpgen_runtime::{Server, ServerBuilder};

use crate::failure::Failure;

pub(super) enum Exporter {}

impl Exporter {
    pub(super) fn attach(
        server: ServerBuilder,
        config: &Config,
    ) -> Result<(ServerBuilder, Option<Self>), Failure> {
        let message = "traces need mcpgen-host's feature `otlp`, which this build lacks";
        match &config.telemetry.otlp_url {
            Some(url) => Err(config.error_at(url, message).into()),
            None => Ok((server, None)),
        }
    }

    pub(super) async fn export_during<T>(self, _: &Server, _: impl Future<Output = T>) -> T {
        match self {}
    }
}
