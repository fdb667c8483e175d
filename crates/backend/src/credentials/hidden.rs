//! Marks in place of credentials. They go by the place, so a secret of any length is hidden.

use mcpgen_core::secrets::REDACTED;
use mcpgen_net::{Placement, cookies};
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderName, HeaderValue};

use crate::transport::HttpRequest;

const MARK: HeaderValue = HeaderValue::from_static(REDACTED);

/// Hides a configured header, if it is a secret.
pub(super) fn header(name: &HeaderName, value: &mut HeaderValue) {
    if !value.is_sensitive() {
        return;
    }
    let text = String::from_utf8_lossy(value.as_bytes());
    *value = match *name {
        COOKIE => {
            let pairs = cookies(&text).map(|(name, _)| format!("{name}={REDACTED}"));
            Vec::from_iter(pairs).join("; ").try_into().unwrap_or(MARK)
        }
        AUTHORIZATION => authorization(&text),
        _ => MARK,
    };
}

/// Puts a mark where the credential would go.
pub(super) fn put(placement: &Placement, credential: &str, request: &mut HttpRequest) {
    if placement.is_header(AUTHORIZATION.as_str()) {
        request.headers.insert(AUTHORIZATION, authorization(&placement.spell(credential)));
        return;
    }
    let mut plain = placement.clone();
    plain.is_basic = false;
    // The mark has no character that a place could refuse.
    let _ = plain.put(REDACTED, &mut request.url, &mut request.headers);
}

/// The word before the credential stays, since a wrong one is a usual cause of a 401.
fn authorization(value: &str) -> HeaderValue {
    let is_scheme = |word: &str| word.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let scheme = value.split_once(' ').filter(|(word, _)| is_scheme(word));
    scheme.and_then(|(word, _)| format!("{word} {REDACTED}").try_into().ok()).unwrap_or(MARK)
}
