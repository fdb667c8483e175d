//! One call at a time in a work: a queue within this process, and a lease among processes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use mcpgen_runtime::{Error, ErrorCode, Result};
use serde_json::json;
use tokio::sync::OwnedMutexGuard;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::work::{Work, owner};
use crate::journal::EventScope;
use crate::store::{Db, JobError, Store, Time, ids};

/// How long a work stays held after its process has died.
const LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_millis(50);
const MAX_WAIT: Duration = Duration::from_secs(5 * 60);

/// Fair, so that calls run in the order that they came.
type Queue = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(super) struct LeaseQueues(Mutex<HashMap<String, Weak<Queue>>>);

/// The right to act in a work, until it is dropped.
pub(super) struct WorkLease {
    store: Store,
    scope: EventScope,
    token: String,
    renewal: Option<JoinHandle<()>>,
    _first_in_line: OwnedMutexGuard<()>,
}

impl LeaseQueues {
    /// Waits for the earlier calls of a work, which must be the caller's and unfinished.
    pub(super) async fn lease(&self, store: &Store, scope: &EventScope) -> Result<WorkLease> {
        let queue = self.queue(scope);
        let wait = async {
            let mut lease = WorkLease {
                store: store.clone(),
                scope: scope.clone(),
                token: ids::unique("turn")?,
                renewal: None,
                _first_in_line: queue.lock_owned().await,
            };
            lease.take().await?;
            Ok(lease)
        };
        timeout(MAX_WAIT, wait).await.unwrap_or_else(|_| {
            let message = "Nothing was sent: an earlier call of this work is still running.";
            Err(Error::new(ErrorCode::Unavailable, message))
        })
    }

    fn queue(&self, scope: &EventScope) -> Arc<Queue> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|_, queue| queue.strong_count() > 0);
        // The owner is part of the key, so that nobody can hold up another caller's work.
        let key = owner(scope) + scope.work_id.as_deref().unwrap_or_default();
        let slot = queues.entry(key).or_default();
        let queue = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&queue);
        queue
    }
}

impl WorkLease {
    async fn take(&mut self) -> Result<()> {
        loop {
            let (scope, token) = (self.scope.clone(), self.token.clone());
            if self.store.try_write(move |db| try_lease(db, &scope, &token)).await? {
                break;
            }
            sleep(ASK_EVERY).await;
        }
        let (store, work, token) =
            (self.store.clone(), self.scope.work_id.clone(), self.token.clone());
        self.renewal = Some(tokio::spawn(async move {
            loop {
                sleep(RENEW_EVERY).await;
                hold_until(&store, &work, &token, Time::now() + LEASE);
            }
        }));
        Ok(())
    }
}

impl Drop for WorkLease {
    fn drop(&mut self) {
        self.renewal.iter().for_each(JoinHandle::abort);
        hold_until(&self.store, &self.scope.work_id, &self.token, Time::default());
    }
}

fn try_lease(db: &mut Db<'_>, scope: &EventScope, token: &str) -> Result<bool, JobError> {
    let (work, now) = (Work::open(db, scope)?, Time::now());
    let sql = "UPDATE mcpgen_works SET held_by = $2, held_until = $3 \
               WHERE id = $1 AND held_until <= $4 RETURNING 1";
    Ok(db.number(sql, json!([work.id, token, now + LEASE, now]))? == 1)
}

fn hold_until(store: &Store, work: &Option<String>, token: &str, until: Time) {
    let sql = "UPDATE mcpgen_works SET held_until = $3 WHERE id = $1 AND held_by = $2";
    let parameters = json!([work, token, until]);
    // The job is queued at once, and the store logs any error.
    drop(store.write(move |db| db.execute(sql, parameters)));
}
