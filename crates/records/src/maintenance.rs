//! What a server does for its records between calls.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_runtime::Server;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::approvals::{self, Webhook};
use crate::journal;
use crate::recorder::Recorder;
use crate::store::Time;

const NOTIFY_EVERY: Duration = Duration::from_millis(250);
const EXPIRE_EVERY: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(60 * 60);

/// Expires approvals, prunes the journal and sends webhooks.
///
/// None of it is needed for safety: an approval's time is checked whenever it is used.
#[derive(Clone)]
pub struct Maintenance {
    /// The records that it maintains.
    pub recorder: Arc<Recorder>,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) keep: Option<Duration>,
}

/// The store logs its own errors, and each of these loops tries again.
impl Maintenance {
    /// Starts it. Once `end` is cancelled, each loop finishes the step that it is at.
    pub fn start(&self, server: &Server, end: &CancellationToken) {
        let store = self.recorder.store.clone();
        repeat(EXPIRE_EVERY, end, move || {
            let store = store.clone();
            async move { approvals::catch_up(&store).await }
        });
        if let Some(keep) = self.keep {
            let (store, name) = (self.recorder.store.clone(), self.recorder.name(server));
            repeat(PRUNE_EVERY, end, move || {
                let (store, name) = (store.clone(), name.clone());
                async move { drop(journal::prune(&store, Time::now() - keep, Some(&name)).await) }
            });
        }
        if self.webhook.is_some() {
            let (maintenance, server) = (self.clone(), server.clone());
            repeat(NOTIFY_EVERY, end, move || {
                let (maintenance, server) = (maintenance.clone(), server.clone());
                async move { maintenance.notify(&server).await }
            });
        }
    }

    /// Sends the webhooks that are due.
    pub async fn notify(&self, server: &Server) {
        if let Some(webhook) = &self.webhook {
            let _ = webhook.deliver(&self.recorder.store, &self.recorder.name(server)).await;
        }
    }
}

fn repeat<Step: Future<Output = ()> + Send>(
    pause: Duration,
    end: &CancellationToken,
    step: impl Fn() -> Step + Send + 'static,
) {
    let end = end.clone();
    tokio::spawn(async move {
        while !end.is_cancelled() {
            step().await;
            end.run_until_cancelled(sleep(pause)).await;
        }
    });
}
