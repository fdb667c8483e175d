//! Accepting connections, and draining them.

use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::connection::{self, Routes};
use super::gate::Gate;
use crate::failure::Failure;

const BACKLOG: u32 = 4096;

/// Accepting fails mostly for want of file descriptors, which trying at once would not mend.
const PAUSE_AFTER_FAULT: Duration = Duration::from_millis(250);

/// Binds `address` now. The future serves until `stop` completes and the requests in flight are
/// answered. A bare port is on loopback, and port 0 is any free one.
pub(crate) fn listen<Stop: Future<Output = ()>>(
    address: &str,
    router: Router,
    stop: Stop,
) -> Result<(SocketAddr, impl Future<Output = ()> + use<Stop>), Failure> {
    let listener = Listener::bind(resolve(address)?, Limits::new(&Default::default()))?;
    Ok((listener.address, listener.serve(None, router, stop)))
}

pub(crate) fn resolve(address: &str) -> Result<SocketAddr, Failure> {
    let address = address.trim();
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Ok(SocketAddr::from(([127, 0, 0, 1], port)));
    }
    let found = address.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        Failure::usage(format!(
            "cannot listen on `{address}`; give a port, or an address such as 127.0.0.1:8080"
        ))
    })
}

pub(super) struct Limits {
    connections: usize,
    patience: Duration,
}

impl Limits {
    pub(super) fn new(http: &mcpgen_config::Http) -> Self {
        Self {
            connections: http.max_connections.map_or(10_000, usize::from),
            patience: http.client_timeout.map_or(Duration::from_secs(30), |seconds| seconds.0),
        }
    }
}

pub(super) struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
    limits: Limits,
}

impl Listener {
    pub(super) fn bind(address: SocketAddr, limits: Limits) -> Result<Self, Failure> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let another program take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)?, limits })
        };
        bind().map_err(|cause: std::io::Error| {
            Failure::usage(format!("cannot listen on {address}: {cause}; choose another address"))
        })
    }

    pub(super) async fn serve(
        self,
        mcp: Option<Arc<Gate>>,
        router: Router,
        stop: impl Future<Output = ()>,
    ) {
        let Self { socket, limits: Limits { connections, patience }, .. } = self;
        // This builds the routes once, and not for each request.
        let routes = Routes { mcp, others: router.with_state(()) };
        let (mut stop, stopping) = (pin!(stop), CancellationToken::new());
        let mut open = JoinSet::new();
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(_) = open.join_next() => {}
                accepted = socket.accept(), if open.len() < connections => match accepted {
                    Ok((stream, peer)) => {
                        let (routes, stopping) = (routes.clone(), stopping.child_token());
                        open.spawn(connection::serve(stream, peer, routes, patience, stopping));
                    }
                    Err(cause) if cause.kind() == std::io::ErrorKind::ConnectionAborted => {}
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        tokio::time::sleep(PAUSE_AFTER_FAULT).await;
                    }
                },
            }
        }
        drop(socket);
        stopping.cancel();
        while open.join_next().await.is_some() {}
    }
}
