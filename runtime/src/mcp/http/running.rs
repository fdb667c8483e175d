//! The calls that `notifications/cancelled` can stop. It comes in a POST of its own.
//!
//! Every client counts its requests from 0 or 1, and many clients may be the same caller. So the
//! handshake gives each a random `Mcp-Session-Id`, which it repeats in every request. Nothing is
//! stored under that id and any value is accepted: it only tells clients apart.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::HeaderValue;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use crate::context::caller::{Caller, kept_credential};

/// The calls in flight at one endpoint. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct RunningCalls {
    hasher: RandomState,
    calls: Arc<Mutex<Calls>>,
}

#[derive(Debug, Default)]
struct Calls {
    started: u64,
    /// By their key, which several may share, and then by their number.
    running: BTreeMap<(u64, u64), CancellationToken>,
}

/// Whose request this is, and which.
#[derive(Hash)]
pub(super) struct Key<'a> {
    caller: (&'a str, Option<&'a str>),
    session: Option<&'a HeaderValue>,
    id: &'a RequestId,
}

/// Keeps a call listed until it is dropped.
pub(super) struct Listed(RunningCalls, (u64, u64));

impl<'a> Key<'a> {
    pub(super) fn new(
        caller: &'a Caller,
        session: Option<&'a HeaderValue>,
        id: &'a RequestId,
    ) -> Self {
        // A kept token may be renewed between a call and its cancellation.
        let token = caller.backend_token().filter(|_| kept_credential(caller).is_none());
        Self { caller: (caller.id(), token), session, id }
    }
}

impl RunningCalls {
    pub(super) fn add(&self, key: Key<'_>, cancellation: CancellationToken) -> Listed {
        let (key, mut calls) = (self.hasher.hash_one(key), self.lock());
        calls.started += 1;
        let place = (key, calls.started);
        calls.running.insert(place, cancellation);
        Listed(self.clone(), place)
    }

    /// If several calls have the key, it is not known which is meant, and none is stopped.
    pub(super) fn cancel(&self, key: Key<'_>) {
        let (key, calls) = (self.hasher.hash_one(key), self.lock());
        let mut found = calls.running.range((key, 0)..=(key, u64::MAX));
        if let (Some((_, call)), None) = (found.next(), found.next()) {
            call.cancel();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.lock().running.remove(&self.1);
    }
}
