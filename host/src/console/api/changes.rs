//! Long polls. They watch the database, since other processes change it too.

use std::time::Duration;

use mcpgen_records::Callers;
use mcpgen_records::approvals::{Sight, revision};
use mcpgen_records::store::DbError;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::Console;

/// Under the 30 seconds after which many proxies give up.
const LONG_POLL: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The last look at the whole server's revision. All polls share it, so that many idle pages cost
/// the database no more than one.
#[derive(Default)]
pub(super) struct Changes(Mutex<Option<(Instant, String)>>);

impl Changes {
    /// Waits, for at most so many `seconds`, while what is in sight has the revision that was `seen`.
    pub(super) async fn wait(
        &self,
        console: &Console,
        sight: &Sight,
        seen: Option<String>,
        seconds: Option<u64>,
    ) -> Result<(), DbError> {
        let Some(seen) = seen else { return Ok(()) };
        let until = Instant::now() + seconds.map_or(LONG_POLL, Duration::from_secs).min(LONG_POLL);
        let mut looked_at = None;
        while Instant::now() < until && !console.stopping.is_cancelled() {
            let overall = Some(self.overall(console).await?);
            if overall != looked_at && look(console, sight.clone()).await? != seen {
                break;
            }
            looked_at = overall;
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    async fn overall(&self, console: &Console) -> Result<String, DbError> {
        let mut last = self.0.lock().await;
        if let Some((_, revision)) = last.as_ref().filter(|(at, _)| at.elapsed() < LOOK_EVERY / 2) {
            return Ok(revision.clone());
        }
        let all = Sight { server: Some(console.name.clone()), callers: Callers::all() };
        let revision = look(console, all).await?;
        *last = Some((Instant::now(), revision.clone()));
        Ok(revision)
    }
}

async fn look(console: &Console, sight: Sight) -> Result<String, DbError> {
    console.store.read(move |db| revision(db, &sight)).await
}
