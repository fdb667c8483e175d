//! The values that must not leave the server.
//!
//! A *strong* secret does not occur by chance, so it is hidden wherever it stands. A *weak* one,
//! such as `admin` or `123456`, is ordinary data too. It is hidden in strings, and keys, numbers
//! and files are left whole.

mod parts;
mod pattern;
mod redact;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::pattern::Pattern;
pub use self::redact::{REDACTED, has_redaction, note_redaction};

/// A secret of this length is strong, whatever it is made of.
const STRONG_LENGTH: usize = 16;

/// A set of secrets. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<Secret>>>);

#[derive(Clone)]
struct Secret {
    /// Names the run of fetched tokens that this one belongs to.
    series: Option<Arc<str>>,
    value: Arc<str>,
    is_strong: bool,
    patterns: Arc<[Pattern]>,
}

impl Secrets {
    /// A separate set with the secrets that these have now. They are hidden in one pass, since
    /// hiding one could leave half of another that overlaps it.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Vec::new();
        sets.into_iter().for_each(|set| all.extend_from_slice(&set.read()));
        Self::holding(all)
    }

    /// Values that are no credentials, and that are to be replaced by `mark` all the same.
    pub fn marked<'a>(mark: &'static str, values: impl IntoIterator<Item = &'a str>) -> Self {
        Self::holding(values.into_iter().map(|value| Secret::new(value, mark)).collect())
    }

    /// A separate set without the weak secrets, for texts that the server wrote itself.
    pub fn only_strong(&self) -> Self {
        Self::holding(self.read().iter().filter(|secret| secret.is_strong).cloned().collect())
    }

    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.read().is_empty()
    }

    /// Whether any secret is too weak to be hidden everywhere.
    pub fn has_weak(&self) -> bool {
        self.read().iter().any(|secret| !secret.is_strong)
    }

    /// Hides a credential from now on, and also the parts of it that a backend may echo alone.
    pub fn add(&self, value: &str) {
        let value = value.trim();
        let parts = parts::of(value);
        let all = [value].into_iter().chain(parts.iter().map(String::as_str));
        let mut secrets = self.write();
        for text in all.filter(|it| !it.is_empty()) {
            // A mount adds its secrets to the same set whenever its tools change.
            if !secrets.iter().any(|known| known.series.is_none() && *known.value == *text) {
                secrets.push(Secret::new(text, REDACTED));
            }
        }
    }

    /// Adds those of another set's secrets that this one lacks.
    pub fn absorb(&self, other: &Self) {
        let (others, mut own) = (other.read().clone(), self.write());
        let mut known: HashSet<_> = own.iter().map(|secret| secret.forms()).collect();
        own.extend(others.into_iter().filter(|secret| known.insert(secret.forms())));
    }

    /// Adds the newest token of a series. Only its predecessor stays known, for the calls in
    /// flight, so that a server which runs for months does not slow down.
    pub fn add_fetched(&self, series: &str, token: &str) {
        let mut secrets = self.write();
        let in_series = |secret: &Secret| secret.series.as_deref() == Some(series);
        if let (Some(oldest), Some(newest)) =
            (secrets.iter().position(in_series), secrets.iter().rposition(in_series))
            && oldest != newest
        {
            secrets.remove(oldest);
        }
        secrets.push(Secret { series: Some(series.into()), ..Secret::new(token, REDACTED) });
    }

    fn holding(secrets: Vec<Secret>) -> Self {
        Self(Arc::new(RwLock::new(secrets)))
    }

    fn read(&self) -> RwLockReadGuard<'_, Vec<Secret>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Vec<Secret>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Secret {
    fn forms(&self) -> Vec<String> {
        self.patterns.iter().map(|pattern| pattern.text.clone()).collect()
    }

    fn new(value: &str, mark: &'static str) -> Self {
        let is_strong = is_strong(value);
        Self {
            series: None,
            value: value.into(),
            is_strong,
            patterns: Pattern::all_of(value, is_strong, mark).collect(),
        }
    }
}

/// Long, or of some length with a letter after a digit, which words and numbers do not have.
fn is_strong(value: &str) -> bool {
    let after_digit = value.trim_start_matches(|c: char| !c.is_ascii_digit());
    value.len() >= STRONG_LENGTH
        || (value.len() >= pattern::DISTINCTIVE_LENGTH && after_digit.contains(char::is_alphabetic))
}
