//! Work that concurrent requests share, and that goes on when they are cancelled.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

/// Each flight of this process holds a receiver, whichever reload it began under.
static IN_THE_AIR: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

const TIME_AT_EXIT: Duration = Duration::from_secs(10);

/// Lets flights end before the process does, since one may have spent a refresh token.
pub(crate) async fn finish() {
    let _ = tokio::time::timeout(TIME_AT_EXIT, IN_THE_AIR.closed()).await;
}

type Running<K, T> = Mutex<HashMap<K, watch::Receiver<Option<T>>>>;

/// The work that is under way, by what it is for.
pub(crate) struct Flights<K, T>(Arc<Running<K, T>>);

/// Takes a flight off the list, also if its task panics.
struct Listed<K: Hash + Eq, T>(Arc<Running<K, T>>, K);

impl<K, T> Flights<K, T>
where
    K: Hash + Eq + Clone + Send + 'static,
    T: Clone + Send + Sync + 'static,
{
    /// The outcome of the flight with this key. If there is none, `work` becomes it.
    pub(crate) async fn join(
        &self,
        key: K,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let (sender, mut outcome) = watch::channel(None);
        let earlier = {
            let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let flight = running.entry(key.clone()).or_insert_with(|| outcome.clone());
            (!flight.same_channel(&outcome)).then(|| flight.clone())
        };
        match earlier {
            Some(earlier) => outcome = earlier,
            None => {
                let listed = (Listed(self.0.clone(), key), IN_THE_AIR.subscribe());
                tokio::spawn(async move {
                    let outcome = work.await;
                    drop(listed);
                    sender.send_replace(Some(outcome));
                });
            }
        }
        outcome.wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl<K, T> Default for Flights<K, T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Hash + Eq, T> Drop for Listed<K, T> {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.1);
    }
}
