//! Accepting connections, and draining them.

use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::connection;
use super::routes::RoutesInForce;
use crate::failure::Failure;

const BACKLOG: u32 = 4096;

/// Accepting fails mostly for want of file descriptors, and trying again at once would only spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);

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

/// Gives the address too, which for port 0 is not known before.
pub(crate) fn bind(address: SocketAddr) -> Result<(SocketAddr, TcpListener), Failure> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok((socket.local_addr()?, socket.listen(BACKLOG)?))
    };
    bind().map_err(|cause: std::io::Error| {
        Failure::usage(format!("cannot listen on {address}: {cause}; choose another address"))
    })
}

pub(crate) async fn serve(
    socket: TcpListener,
    mut routes: RoutesInForce,
    stop: impl Future<Output = ()>,
) {
    let (mut stop, stopping) = (pin!(stop), CancellationToken::new());
    let mut open = JoinSet::new();
    loop {
        let connections = routes.borrow_and_update().max_connections;
        tokio::select! {
            () = &mut stop => break,
            Ok(()) = routes.changed() => {}
            Some(_) = open.join_next() => {}
            accepted = socket.accept(), if open.len() < connections => match accepted {
                Ok((stream, peer)) => {
                    let (routes, stopping) = (routes.clone(), stopping.child_token());
                    open.spawn(connection::serve(stream, peer, routes, stopping));
                }
                Err(cause) if cause.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            },
        }
    }
    drop(socket);
    stopping.cancel();
    while open.join_next().await.is_some() {}
}
