//! Routes that have an address of their own, such as the approvals page.

use std::sync::Arc;

use axum::Router;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::listener;
use super::routes::Routes;
use crate::failure::Failure;

#[derive(Clone)]
pub(crate) struct Beside {
    /// What the log calls it.
    pub name: &'static str,
    /// A bare port is on loopback, and port 0 is any free one.
    pub address: String,
    /// Where to begin, for the log.
    pub path: &'static str,
    pub routes: Router,
}

/// A listener whose routes a reload replaces. It stops when it is dropped.
pub(crate) struct BesideListener {
    name: &'static str,
    address: String,
    routes: watch::Sender<Arc<Routes>>,
    _stop: DropGuard,
}

impl Beside {
    /// Binds the address now, and serves in a task of its own until `stop` is cancelled.
    pub(crate) fn listen(&self, stop: CancellationToken) -> Result<(), Failure> {
        self.listen_with(self.routes.clone(), stop).map(drop)
    }

    /// The one of `open` that has this address, or else a new one that serves nothing yet.
    pub(crate) fn listener(
        &self,
        open: &[Arc<BesideListener>],
    ) -> Result<Arc<BesideListener>, Failure> {
        let (name, address) = (self.name, self.address.clone());
        if let Some(open) = open.iter().find(|it| it.name == name && it.address == address) {
            return Ok(open.clone());
        }
        let stop = CancellationToken::new();
        let routes = self.listen_with(Router::new(), stop.clone())?;
        Ok(Arc::new(BesideListener { name, address, routes, _stop: stop.drop_guard() }))
    }

    fn listen_with(
        &self,
        routes: Router,
        stop: CancellationToken,
    ) -> Result<watch::Sender<Arc<Routes>>, Failure> {
        let (address, socket) = listener::bind(listener::resolve(&self.address)?)?;
        let (sender, routes) = watch::channel(Routes::without_mcp(routes));
        tokio::spawn(listener::serve(socket, routes, stop.cancelled_owned()));
        tracing::info!(url = format!("http://{address}{}", self.path), "serving {}", self.name);
        Ok(sender)
    }
}

impl BesideListener {
    pub(crate) fn serve(&self, routes: Router) {
        self.routes.send_replace(Routes::without_mcp(routes));
    }
}
