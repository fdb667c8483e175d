//! Other backends, whose tools join a server while it runs.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Directory;
use crate::context::call::Target;
use crate::context::caller::Caller;

/// How long after the start a client's list waits for the mounts.
const GRACE: Duration = Duration::from_secs(3);

/// The time in which mounts make their first attempt to start.
pub(crate) struct Startup {
    grace_end: Instant,
    settled: CancellationToken,
}

impl Startup {
    pub(crate) fn new() -> Self {
        Self { grace_end: Instant::now() + GRACE, settled: CancellationToken::new() }
    }
}

impl Directory {
    /// Says that every mount has started or failed, so that no request waits for one any more.
    pub fn mounts_settled(&self) {
        self.startup.iter().for_each(|startup| startup.settled.cancel());
    }

    /// Gives mounts that start promptly the time to be in a client's first list.
    pub(crate) async fn await_list(&self) {
        if let Some(Startup { grace_end, settled }) = &self.startup {
            let _ = timeout_at(*grace_end, settled.cancelled()).await;
        }
    }

    /// While mounts start, holds a call until its target is there and every pin is known to work.
    pub(crate) async fn await_target(&self, target: &Target) {
        let Some(startup) = self.startup.as_ref().filter(|it| !it.settled.is_cancelled()) else {
            return;
        };
        let mut changes = self.registry.subscribe();
        let tool = || self.view(&Caller::default()).find(target, 0);
        if tool().is_some_and(|entry| entry.kind().is_built_in()) {
            self.await_list().await;
        }
        let ready = async {
            while tool().is_none() || !self.rules_work_so_far() {
                // This cannot fail, since `self` holds the sender.
                let _ = changes.changed().await;
            }
        };
        startup.settled.run_until_cancelled(ready).await;
    }
}
