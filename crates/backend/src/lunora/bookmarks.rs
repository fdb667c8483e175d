//! What makes a read see the writes before it, on a deployment that reads from replicas.
//!
//! A write is answered with the positions at which it was committed, and a replica that is sent a
//! position does not answer from an older state. All callers share one set: a later position asks
//! for all that an earlier one does, and none is ever shown to a caller.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use tokio::time::Instant;

/// The position in the database of the global tables. Later ones sort after earlier ones.
const GLOBAL: &str = "x-d1-bookmark";
/// The position in one shard's log, which a write gives as `commitCursor`.
const IN_SHARD: &str = "x-lunora-min-seq";
/// The shard that answered. This is the only way to learn what the default one is called.
const SHARD_NAME: &str = "x-lunora-shard-key";

/// Replicas catch up in seconds, and a database that was replaced never reaches the old position.
const KEPT_FOR: Duration = Duration::from_secs(10 * 60);
const MAX_SHARDS: usize = 1024;
const MAX_BOOKMARK_BYTES: usize = 1024;

/// The latest positions that one deployment has given.
#[derive(Default)]
pub(crate) struct Bookmarks(Mutex<Positions>);

#[derive(Default)]
struct Positions {
    global: Option<Latest<HeaderValue>>,
    /// By the hash of the shard's name, which a caller chooses and could make long.
    shards: HashMap<u64, Latest<u64>>,
    default_shard: Option<u64>,
}

struct Latest<T> {
    position: T,
    given: Instant,
}

impl Bookmarks {
    /// Adds the positions to a request for this shard, or for the default one.
    pub(super) fn present(&self, shard: Option<&str>, request: &mut HeaderMap) {
        let positions = self.lock();
        if let Some(bookmark) = positions.global.as_ref().and_then(Latest::fresh) {
            request.insert(GLOBAL, bookmark.clone());
        }
        if let Some(&cursor) = positions.shards.get(&positions.key(shard)).and_then(Latest::fresh) {
            request.insert(IN_SHARD, cursor.into());
        }
    }

    /// Learns the name of the default shard, from the reply to a call that named none.
    pub(super) fn name_default_shard(&self, reply: &HeaderMap) {
        if let Some(name) = reply.get(SHARD_NAME).and_then(|name| name.to_str().ok()) {
            let mut positions = self.lock();
            positions.default_shard = Some(positions.key(Some(name)));
        }
    }

    /// Keeps the positions that a write to this shard was answered with.
    pub(super) fn remember(&self, shard: Option<&str>, reply: &HeaderMap, cursor: Option<u64>) {
        let mut positions = self.lock();
        let is_usable = |it: &&HeaderValue| (1..=MAX_BOOKMARK_BYTES).contains(&it.len());
        // Copied, since a header's value keeps the whole buffer of its reply alive.
        let bookmark = reply.get(GLOBAL).filter(is_usable).map(|it| it.as_bytes().try_into());
        if let Some(Ok(bookmark)) = bookmark {
            positions.global = Some(Latest::of(positions.global.take(), bookmark));
        }
        let Some(cursor) = cursor else { return };
        let key = positions.key(shard);
        let latest = Latest::of(positions.shards.remove(&key), cursor);
        if positions.shards.len() >= MAX_SHARDS
            && let Some((&oldest, _)) = positions.shards.iter().min_by_key(|(_, it)| it.given)
        {
            positions.shards.remove(&oldest);
        }
        positions.shards.insert(key, latest);
    }

    fn lock(&self) -> MutexGuard<'_, Positions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Positions {
    fn key(&self, shard: Option<&str>) -> u64 {
        let default = self.default_shard.filter(|_| shard.is_none());
        default.unwrap_or_else(|| self.shards.hasher().hash_one(shard))
    }
}

impl<T: Ord> Latest<T> {
    /// Replies may come in any order, so a position never moves back while it is fresh.
    fn of(known: Option<Self>, position: T) -> Self {
        let is_later = |known: &Self| known.fresh().is_some_and(|known| *known > position);
        known.filter(is_later).unwrap_or(Self { position, given: Instant::now() })
    }

    fn fresh(&self) -> Option<&T> {
        (self.given.elapsed() < KEPT_FOR).then_some(&self.position)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn reply(name: &'static str, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name.try_into().unwrap(), value.try_into().unwrap())])
    }

    fn sent(bookmarks: &Bookmarks, shard: Option<&str>) -> [String; 2] {
        let mut request = HeaderMap::new();
        bookmarks.present(shard, &mut request);
        [GLOBAL, IN_SHARD].map(|it| request.get(it).map_or("", |it| it.to_str().unwrap()).into())
    }

    #[tokio::test(start_paused = true)]
    async fn a_position_moves_back_only_once_it_is_old() {
        let bookmarks = Bookmarks::default();
        bookmarks.remember(None, &reply(GLOBAL, "0b"), Some(30));
        for late in ["0a", "", &"z".repeat(MAX_BOOKMARK_BYTES + 1)] {
            bookmarks.remember(None, &reply(GLOBAL, late), Some(4));
            assert_eq!(sent(&bookmarks, None), ["0b", "30"]);
        }
        advance(KEPT_FOR).await;
        assert_eq!(sent(&bookmarks, None), ["", ""]);
        bookmarks.remember(None, &reply(GLOBAL, "0a"), Some(4));
        assert_eq!(sent(&bookmarks, None), ["0a", "4"]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_shards_written_last_are_remembered() {
        let bookmarks = Bookmarks::default();
        for shard in 0..=MAX_SHARDS {
            bookmarks.remember(Some(&shard.to_string()), &HeaderMap::new(), Some(7));
            advance(Duration::from_millis(1)).await;
        }
        assert_eq!(bookmarks.lock().shards.len(), MAX_SHARDS);
        assert_eq!(
            [sent(&bookmarks, Some("0")), sent(&bookmarks, Some("1"))],
            [["", ""], ["", "7"]]
        );
    }
}
