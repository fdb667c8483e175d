//! Stands in for the HTTP transport in a build without it.

use std::sync::Arc;

use mcpgen_config::Config;
use mcpgen_runtime::Server;

use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::telemetry::Metrics;

#[derive(Default)]
pub(crate) struct Additions {}

pub(crate) async fn serve(
    _: &str,
    _: &Server,
    _: (&ServerFlags, &Config),
    _: Arc<Metrics>,
    _: Additions,
    _: impl Future<Output = ()>,
) -> Result<(), Failure> {
    Err(absent("--http"))
}

pub(crate) fn serve_metrics(_: &str, _: Arc<Metrics>) -> Result<(), Failure> {
    Err(absent("`metrics_listen`"))
}

fn absent(setting: &str) -> Failure {
    Failure::usage(format!("{setting} needs mcpgen-host's feature `http`, which this build lacks"))
}
