//! A backend credential that the server keeps for a caller, and can renew during a call.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::secrets::Secrets;
use crate::{BoxFuture, Error, ErrorCode, Result};

/// Whoever keeps the credential between requests.
pub trait Keeper: Send + Sync {
    /// Tells one caller's credentials apart, if it may have several. A renewal does not change it.
    fn name(&self) -> &str {
        ""
    }

    /// What follows from the backend's 401 to this token.
    fn replace<'a>(&'a self, refused: &'a str) -> BoxFuture<'a, Replacement>;
}

/// What a [`Keeper`] found.
pub enum Replacement {
    /// The token to send from now on.
    Token(String),
    /// There is no better one, so the 401 is the operation's own answer.
    None,
    /// The credential is revoked, and the caller has to sign in again.
    Revoked,
    /// It cannot be told now.
    Unavailable,
}

/// One request's view of such a credential.
pub struct KeptCredential {
    /// A `Caller` is promised to be unwind safe, and a keeper does its work in tasks of its own.
    keeper: Option<AssertUnwindSafe<Box<dyn Keeper>>>,
    shared_headers: Arc<[String]>,
    /// Every token since the one that the request began with, since a reply may echo any of them.
    renewed: Mutex<Vec<Arc<str>>>,
    is_revoked: AtomicBool,
}

impl KeptCredential {
    /// Of the operator's secret headers, only `shared_headers` go along with it. Without a keeper
    /// it is [on trial](Self::is_on_trial).
    pub fn new(keeper: Option<Box<dyn Keeper>>, shared_headers: Arc<[String]>) -> Self {
        let keeper = keeper.map(AssertUnwindSafe);
        Self { keeper, shared_headers, renewed: Mutex::default(), is_revoked: false.into() }
    }

    /// Whether the call is to find out whose it is, so that nothing else may vouch for the caller.
    pub fn is_on_trial(&self) -> bool {
        self.keeper.is_none()
    }

    /// See [`Keeper::name`].
    pub fn name(&self) -> &str {
        self.keeper.as_ref().map_or("", |keeper| keeper.name())
    }

    /// Whether the operator lets this secret header go along.
    pub fn shares(&self, header: &str) -> bool {
        self.shared_headers.iter().any(|name| name.eq_ignore_ascii_case(header))
    }

    /// The newest token, if it was renewed during this request.
    pub fn renewed(&self) -> Option<Arc<str>> {
        self.tokens().last().cloned()
    }

    /// Whether this request found that it is revoked.
    pub fn is_revoked(&self) -> bool {
        self.is_revoked.load(Ordering::Relaxed)
    }

    /// Adds the tokens that this request has been given.
    pub fn hide_in(&self, secrets: &Secrets) {
        self.tokens().iter().for_each(|token| secrets.add(token));
    }

    /// Looks for another token after a 401, and says whether there is one.
    pub async fn renew(&self, refused: &str) -> Result<bool> {
        let Some(keeper) = &self.keeper else { return Ok(false) };
        match keeper.replace(refused).await {
            Replacement::Token(token) => {
                let mut tokens = self.tokens();
                tokens.retain(|known| **known != token);
                tokens.push(token.into());
                Ok(true)
            }
            Replacement::None => Ok(false),
            Replacement::Revoked => {
                self.is_revoked.store(true, Ordering::Relaxed);
                let message = "The backend no longer accepts your sign-in. Sign in again.";
                Err(Error::new(ErrorCode::Unauthenticated, message))
            }
            Replacement::Unavailable => {
                let message = "The backend refused your credential, which cannot be renewed or \
                               checked right now. You are still signed in. Try again later.";
                Err(Error::new(ErrorCode::Unavailable, message))
            }
        }
    }

    fn tokens(&self) -> MutexGuard<'_, Vec<Arc<str>>> {
        self.renewed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
