//! `serve`.

use std::io::IsTerminal;

use mcpgen_runtime::{Caller, Server};

use crate::failure::Failure;

pub(super) async fn run(server: &Server) -> Result<(), Failure> {
    let stop = interrupted();
    if let Some(note) = server.search_note(&Caller::default()) {
        tracing::info!("{note} --tools all lists them.");
    }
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
