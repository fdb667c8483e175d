//! The jars of all the callers of one backend.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::jar::Jar;
use crate::jobs::fingerprint;
use crate::protocol::SessionOwner;

const MAX_JARS: usize = 4096;
const MAX_IDLE: Duration = Duration::from_secs(12 * 60 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Jars(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By fingerprints of the caller and of what it acts as, which may hold a credential.
    entries: HashMap<(String, String), Entry>,
    swept: Option<Instant>,
}

struct Entry {
    jar: Arc<Jar>,
    used: Instant,
}

impl Jars {
    pub(super) fn of(&self, owner: &SessionOwner<'_>) -> Arc<Jar> {
        let (key, now) = ((fingerprint(owner.id), fingerprint(&owner.acts_as)), Instant::now());
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if table.swept.is_none_or(|swept| now - swept >= SWEEP_EVERY) {
            table.entries.retain(|_, entry| now - entry.used < MAX_IDLE);
            table.swept = Some(now);
        }
        if table.entries.len() >= MAX_JARS && !table.entries.contains_key(&key) {
            table.make_room(&key.0);
        }
        let entry = table.entries.entry(key).or_insert(Entry { jar: Arc::default(), used: now });
        entry.used = now;
        entry.jar.clone()
    }
}

impl Table {
    /// Drops a jar that holds nothing, or else the oldest of this caller, or else the oldest of all.
    /// So one caller who keeps changing a header ends only its own sessions.
    fn make_room(&mut self, caller: &str) {
        let is_needed = |entry: &Entry| Arc::strong_count(&entry.jar) > 1 || !entry.jar.is_empty();
        let least = (self.entries.iter())
            .min_by_key(|((owner, _), entry)| (is_needed(entry), owner != caller, entry.used));
        let Some((key, was_needed)) = least.map(|(key, entry)| (key.clone(), is_needed(entry)))
        else {
            return;
        };
        if was_needed {
            tracing::warn!("{MAX_JARS} callers have cookies, so the jar of an idle one is dropped");
        }
        self.entries.remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jar(jars: &Jars, id: &str, acts_as: usize) -> Arc<Jar> {
        jars.of(&SessionOwner { id, acts_as: acts_as.to_string() })
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_jar_is_dropped_and_one_in_use_is_not() {
        let jars = Jars::default();
        ["idle", "busy"].iter().for_each(|id| jar(&jars, id, 0).set_token("t".into()));
        for _ in 0..2 {
            tokio::time::advance(MAX_IDLE / 2).await;
            assert!(!jar(&jars, "busy", 0).is_empty());
        }
        assert!(jar(&jars, "idle", 0).is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_caller_with_many_jars_loses_its_own_first() {
        let jars = Jars::default();
        jar(&jars, "quiet", 0).set_token("t".into());
        for n in 0..MAX_JARS + 5 {
            tokio::time::advance(Duration::from_millis(1)).await;
            jar(&jars, "many", n).set_token("t".into());
        }
        assert_eq!(jars.0.lock().unwrap().entries.len(), MAX_JARS);
        assert!(!jar(&jars, "many", MAX_JARS).is_empty() && jar(&jars, "many", 0).is_empty());
        assert!(!jar(&jars, "quiet", 0).is_empty());
    }
}
