//! Stands in for the approvals page in a build without HTTP.

use mcpgen_config::Config;
use mcpgen_runtime::Server;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;
use crate::http::Additions;
use crate::oversight::Recorder;

pub(crate) fn set_up(
    _: &Server,
    _: &Recorder,
    config: &Config,
    _: &CancellationToken,
    _: Option<&mut Additions>,
) -> Result<(), Failure> {
    match config.approvals.token {
        Some(_) => Err(Failure::without_feature("the approvals page", "http")),
        None => Ok(()),
    }
}
