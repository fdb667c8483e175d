//! What a server does for its records between calls.

use std::sync::Arc;
use std::time::Duration;

use mcpgen_runtime::Server;
use tokio::time::sleep;

use super::Recorder;
use crate::approvals::{self, Webhook};
use crate::journal;
use crate::state::Time;

const NOTIFY_EVERY: Duration = Duration::from_millis(250);
const EXPIRE_EVERY: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(60 * 60);

/// None of it is needed for safety: an approval's time is checked whenever it is used.
#[derive(Clone)]
pub(crate) struct Upkeep {
    pub recorder: Arc<Recorder>,
    pub(super) webhook: Option<Webhook>,
    pub(super) keep: Option<Duration>,
}

/// The store logs its own faults, and each of these loops tries again.
impl Upkeep {
    /// Starts it, for as long as the process runs.
    pub(crate) fn start(&self, server: &Server) {
        let store = self.recorder.store.clone();
        tokio::spawn(async move {
            loop {
                if store.read(approvals::has_lapsed).await == Ok(true) {
                    let _ = store.write(approvals::expire).await;
                }
                sleep(EXPIRE_EVERY).await;
            }
        });
        if let Some(keep) = self.keep {
            let (store, name) = (self.recorder.store.clone(), self.recorder.name(server));
            tokio::spawn(async move {
                loop {
                    let _ = journal::prune(&store, Time::now() - keep, Some(&name)).await;
                    sleep(PRUNE_EVERY).await;
                }
            });
        }
        if self.webhook.is_some() {
            let (upkeep, server) = (self.clone(), server.clone());
            tokio::spawn(async move {
                loop {
                    upkeep.notify(&server).await;
                    sleep(NOTIFY_EVERY).await;
                }
            });
        }
    }

    /// Sends the webhooks that are due.
    pub(crate) async fn notify(&self, server: &Server) {
        if let Some(webhook) = &self.webhook {
            let _ = webhook.deliver(&self.recorder.store, &self.recorder.name(server)).await;
        }
    }
}
