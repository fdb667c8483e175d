//! Stands in for payments in a build without them.

use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;

use crate::failure::Failure;
use crate::state::State;

pub(crate) fn set_up(
    server: ServerBuilder,
    _: &mut State<'_>,
    config: &Config,
) -> Result<ServerBuilder, Failure> {
    match config.payments {
        Some(_) => Err(Failure::without_feature("[payments]", "payments")),
        None => Ok(server),
    }
}
