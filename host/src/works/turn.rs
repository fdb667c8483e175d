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
use crate::journal::About;
use crate::state::{Db, Stop, Store, Time, ids};

/// How long a work stays held after its process has died.
const LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const ASK_EVERY: Duration = Duration::from_millis(50);
const MAX_WAIT: Duration = Duration::from_secs(5 * 60);

/// Fair, so that calls run in the order that they came.
type Queue = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<String, Weak<Queue>>>);

/// The right to act in a work, until it is dropped.
pub(super) struct Turn {
    store: Store,
    about: About,
    token: String,
    renewal: Option<JoinHandle<()>>,
    _first_in_line: OwnedMutexGuard<()>,
}

impl Queues {
    /// Waits for the earlier calls of a work, which must be the caller's and unfinished.
    pub(super) async fn turn(&self, store: &Store, about: &About) -> Result<Turn> {
        let queue = self.queue(about);
        let wait = async {
            let mut turn = Turn {
                store: store.clone(),
                about: about.clone(),
                token: ids::unique("turn")?,
                renewal: None,
                _first_in_line: queue.lock_owned().await,
            };
            turn.take().await?;
            Ok(turn)
        };
        timeout(MAX_WAIT, wait).await.unwrap_or_else(|_| {
            let message = "Nothing was sent: an earlier call of this work is still running.";
            Err(Error::new(ErrorCode::Unavailable, message))
        })
    }

    fn queue(&self, about: &About) -> Arc<Queue> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|_, queue| queue.strong_count() > 0);
        // By owner too, so that nobody can stand in the line of another caller's work.
        let key = owner(about) + about.work_id.as_deref().unwrap_or_default();
        let slot = queues.entry(key).or_default();
        let queue = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&queue);
        queue
    }
}

impl Turn {
    async fn take(&mut self) -> Result<()> {
        loop {
            let (about, token) = (self.about.clone(), self.token.clone());
            if self.store.try_write(move |db| lease(db, &about, &token)).await? {
                break;
            }
            sleep(ASK_EVERY).await;
        }
        let (store, work, token) =
            (self.store.clone(), self.about.work_id.clone(), self.token.clone());
        self.renewal = Some(tokio::spawn(async move {
            loop {
                sleep(RENEW_EVERY).await;
                hold_until(&store, &work, &token, Time::now() + LEASE);
            }
        }));
        Ok(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.renewal.iter().for_each(JoinHandle::abort);
        hold_until(&self.store, &self.about.work_id, &self.token, Time::default());
    }
}

fn lease(db: &mut Db<'_>, about: &About, token: &str) -> Result<bool, Stop> {
    let (work, now) = (Work::open(db, about)?, Time::now());
    let sql = "UPDATE mcpgen_works SET held_by = $2, held_until = $3 \
               WHERE id = $1 AND held_until <= $4 RETURNING 1";
    Ok(db.number(sql, json!([work.id, token, now + LEASE, now]))? == 1)
}

fn hold_until(store: &Store, work: &Option<String>, token: &str, until: Time) {
    let sql = "UPDATE mcpgen_works SET held_until = $3 WHERE id = $1 AND held_by = $2";
    let parameters = json!([work, token, until]);
    store.write_behind(move |db| db.execute(sql, parameters));
}
