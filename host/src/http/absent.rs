//! Stands in for the HTTP transport in a build without it.

use std::sync::Arc;

use mcpgen_config::Config;
use mcpgen_runtime::Server;

use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::mounts::Mounts;
use crate::telemetry::Metrics;

pub(crate) struct Additions;

impl Additions {
    pub(crate) fn new(_: &Mounts, _: Arc<Metrics>) -> Self {
        Self
    }
}

pub(crate) async fn serve(
    _: &str,
    _: &Server,
    _: (&ServerFlags, &Config),
    _: Additions,
    _: impl Future<Output = ()>,
) -> Result<(), Failure> {
    Err(Failure::without_feature("--http", "http"))
}

pub(crate) fn serve_metrics(_: &str, _: Arc<Metrics>) -> Result<(), Failure> {
    Err(Failure::without_feature("`metrics_listen`", "http"))
}
