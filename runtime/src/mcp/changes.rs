//! Which of a server's lists a mount or a reload has changed.

use std::sync::Arc;

use tokio::sync::watch;

use crate::directory::RegistryWatch;
use crate::directory::registry::Registry;
use crate::server::Server;

pub(super) struct Changes {
    registry: RegistryWatch,
    known: Arc<Registry>,
    in_force: Option<watch::Receiver<RegistryWatch>>,
}

pub(super) struct Changed {
    pub tools: bool,
    /// The prompts and the resources.
    pub library: bool,
}

impl Changes {
    /// Nothing, for a server whose lists never change.
    pub(super) fn of(server: &Server) -> Option<Self> {
        let registry = server.directory().changes()?;
        let known = registry.borrow().clone();
        let in_force = server.directory().in_force.as_ref().map(watch::Sender::subscribe);
        Some(Self { registry, known, in_force })
    }

    pub(super) async fn next(&mut self) -> Option<Changed> {
        let (in_force, present) = (&mut self.in_force, self.registry.clone());
        let replaced = async {
            let successor = in_force.as_mut()?.wait_for(|it| !it.same_channel(&present)).await;
            successor.ok().map(|it| it.clone())
        };
        let is_replaced = tokio::select! {
            Some(successor) = replaced => {
                self.registry = successor;
                true
            }
            Ok(()) = self.registry.changed() => false,
            else => return None,
        };
        let old = std::mem::replace(&mut self.known, self.registry.borrow_and_update().clone());
        // A mount's tools come with a new backend, which is put last.
        let [was, is] = [&old, &self.known].map(|it| it.remotes.last().map(Arc::as_ptr));
        let library = !Arc::ptr_eq(&old.library, &self.known.library);
        Some(Changed { tools: is_replaced || was != is, library })
    }
}
