//! What a server's parts hand on to the server that a reload builds in its place.

use std::any::Any;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Entries = Vec<Arc<dyn Any + Send + Sync>>;

/// Values by their type and a key. One that the next server does not ask for ends with this one.
///
/// The server holds them, so a value that holds the server would never be freed.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    offered: Arc<Entries>,
    own: Arc<Mutex<Entries>>,
}

impl Kept {
    /// Empty, for a server that the host has not put together.
    #[cfg(feature = "http")]
    pub(crate) fn of(server: &mcpgen_runtime::Server) -> Self {
        server.context().state::<Self>().cloned().unwrap_or_default()
    }

    pub(crate) fn for_successor(&self) -> Self {
        Self { offered: Arc::new(self.own().clone()), own: Arc::default() }
    }

    /// The last server's value under this key, or else a new one. The key should be the settings
    /// that the value is made from.
    pub(crate) fn value<K, T>(&self, key: K, make: impl FnOnce() -> T) -> T
    where
        K: PartialEq + Send + Sync + 'static,
        T: Clone + Send + Sync + 'static,
    {
        let Ok(value) = self.try_value(key, || Ok::<_, Infallible>(make()));
        value
    }

    pub(crate) fn try_value<K, T, E>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Clone + Send + Sync + 'static,
    {
        let mut offered = self.offered.iter().filter_map(|entry| entry.downcast_ref::<(K, T)>());
        let value = match offered.find(|(known, _)| *known == key) {
            Some((_, value)) => value.clone(),
            None => make()?,
        };
        self.own().push(Arc::new((key, value.clone())));
        Ok(value)
    }

    fn own(&self) -> MutexGuard<'_, Entries> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
