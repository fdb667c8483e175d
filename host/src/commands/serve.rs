//! `serve`.

use std::io::IsTerminal;

use mcpgen_config::Config;
use mcpgen_runtime::{Caller, Server};
use tokio_util::sync::CancellationToken;

use crate::console;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::http::{self, Additions};
use crate::mounts::Mounts;
use crate::oversight::Upkeep;
use crate::signals::signalled;
use crate::telemetry::Telemetry;

/// What runs beside the tools.
pub(super) struct Parts<'a> {
    pub telemetry: Telemetry,
    /// Present if the server keeps records.
    pub upkeep: Option<Upkeep>,
    pub mounts: &'a Mounts,
}

pub(super) async fn run(
    server: &Server,
    flags: &ServerFlags,
    config: &Config,
    Parts { telemetry, upkeep, mounts }: Parts<'_>,
) -> Result<(), Failure> {
    let address = flags.http_address(config)?;
    let is_detached = address.is_some() && !std::io::stderr().is_terminal();
    let (signal, stopping) = (signalled(!is_detached), CancellationToken::new());
    let stop = async {
        signal.await;
        stopping.cancel();
    };
    if let Some(note) = server.search_note(&Caller::default()) {
        tracing::info!("{note} --tools all lists them.");
    }
    let mut additions = Additions::new(mounts, telemetry.metrics.clone());
    if let Some(upkeep) = upkeep {
        let beside_mcp = address.is_some().then_some(&mut additions);
        console::set_up(server, &upkeep.recorder, config, &stopping, beside_mcp)?;
        upkeep.start(server);
    }
    let serving = async {
        match address {
            Some(at) => http::serve(&at, server, (flags, config), additions, stop).await,
            None => over_stdio(server, stop).await,
        }
    };
    telemetry.publish_during(server, config, serving).await
}

async fn over_stdio(server: &Server, stop: impl Future<Output = ()>) -> Result<(), Failure> {
    if std::io::stdin().is_terminal() {
        tracing::info!(
            "waiting for an MCP client on standard input; `list` and `call` are for people"
        );
    }
    server.serve_stdio_until(stop).await.map_err(Failure::failed)
}
