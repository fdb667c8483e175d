//! Secrets that turn up while a request is served, such as a caller's session cookie.

use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock, PoisonError};

use mcpgen_core::secrets::Secrets;

/// Several times what a cookie jar holds. A program may use one context for months.
#[cfg(feature = "backend")]
const MAX_SECRETS: usize = 512;

/// They are hidden for this request alone, so no caller's secrets slow or change another's results.
#[derive(Default)]
pub(crate) struct MetSecrets(OnceLock<Box<Mutex<VecDeque<String>>>>);

impl MetSecrets {
    #[cfg(feature = "backend")]
    pub(crate) fn add(&self, secret: &str) {
        let met = self.0.get_or_init(Box::default);
        let mut met = met.lock().unwrap_or_else(PoisonError::into_inner);
        met.retain(|known| known != secret);
        if met.len() == MAX_SECRETS {
            met.pop_front();
        }
        met.push_back(secret.to_owned());
    }

    pub(crate) fn add_to(&self, secrets: &Secrets) {
        let Some(met) = self.0.get() else { return };
        met.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|it| secrets.add(it));
    }
}
