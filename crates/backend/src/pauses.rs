//! How long to wait before a request is sent again.

use std::time::{Duration, SystemTime};

use reqwest::header::{AsHeaderName, DATE, HeaderMap, RETRY_AFTER};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The pause after this many retries. It doubles each time, and is at least what the server asked.
pub fn backoff(retries: u32, asked: Option<Duration>) -> Duration {
    let ceiling = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE);
    // Jitter keeps callers that failed together from coming back together.
    ceiling.mul_f64(0.5 + fastrand::f64() / 2.0).max(asked.unwrap_or_default())
}

/// What `Retry-After` asks for, in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    seconds(headers, RETRY_AFTER).or_else(|| Some(until(date(headers, RETRY_AFTER)?, headers)))
}

/// The time until a quota in the style of GitHub's is renewed.
pub(crate) fn quota_reset(headers: &HeaderMap) -> Option<Duration> {
    let reset = seconds(headers, "x-ratelimit-reset")?;
    // Some backends give a delay, and some a Unix time in seconds or in milliseconds.
    let since_epoch = match reset.as_secs() {
        ..=1_000_000_000 => return Some(reset),
        1_000_000_001..100_000_000_000 => reset,
        _ => reset / 1000,
    };
    Some(until(SystemTime::UNIX_EPOCH.checked_add(since_epoch)?, headers))
}

/// The server's own clock is the one that its dates refer to.
fn until(time: SystemTime, headers: &HeaderMap) -> Duration {
    time.duration_since(date(headers, DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default()
}

fn seconds(headers: &HeaderMap, name: impl AsHeaderName) -> Option<Duration> {
    Duration::try_from_secs_f64(headers.get(name)?.to_str().ok()?.parse().ok()?).ok()
}

fn date(headers: &HeaderMap, name: impl AsHeaderName) -> Option<SystemTime> {
    httpdate::parse_http_date(headers.get(name)?.to_str().ok()?).ok()
}
