//! `serve`.

use std::io::IsTerminal;

use mcpgen_config::Config;
use mcpgen_runtime::{Caller, Server};

use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::http::{self, Additions};
use crate::telemetry::Telemetry;

pub(super) async fn run(
    server: &Server,
    flags: &ServerFlags,
    config: &Config,
    telemetry: Telemetry,
    additions: Additions,
) -> Result<(), Failure> {
    let stop = interrupted();
    if let Some(note) = server.search_note(&Caller::default()) {
        tracing::info!("{note} --tools all lists them.");
    }
    let metrics = telemetry.metrics.clone();
    let serving = async {
        match flags.http_address(config)? {
            Some(at) => http::serve(&at, server, (flags, config), metrics, additions, stop).await,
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

/// Completes on SIGINT or SIGTERM. They are caught from this call on, not from the first poll.
#[cfg(unix)]
fn interrupted() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};

    let signals = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()));
    async {
        let (Ok(mut interrupt), Ok(mut terminate)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(not(unix))]
async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
