//! Looking at something again and again, until it is over or the time is up.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{Context, Result};

/// What one look found.
#[derive(Debug)]
pub enum Polled<T> {
    /// It is over.
    Done(T),
    /// It goes on.
    Running {
        /// Words for the progress notification.
        state: String,
        /// How long the other side asked us to wait.
        pause: Option<Duration>,
    },
}

/// Looks at once and then after each `interval`, reporting progress, and gives nothing if `until`
/// comes first. A look that fails in a way that may pass counts as finding it running. Dropping
/// the future, as cancellation does, stops the polling.
pub async fn poll<T, F>(
    cx: &Context,
    until: Instant,
    interval: Duration,
    mut look: impl FnMut() -> F,
) -> Result<Option<T>>
where
    F: Future<Output = Result<Polled<T>>>,
{
    let started = Instant::now();
    let total = until.saturating_duration_since(started).as_secs_f64();
    loop {
        let (state, pause) = match tokio::time::timeout_at(until, look()).await {
            Err(_) => return Ok(None),
            Ok(Ok(Polled::Done(value))) => return Ok(Some(value)),
            Ok(Ok(Polled::Running { state, pause })) => (state, pause),
            Ok(Err(error)) if error.is_retryable() => {
                (error.code().as_str().into(), error.retry_after())
            }
            Ok(Err(error)) => return Err(error),
        };
        let state = cx.server().map_or(state.as_str().into(), |server| server.redact(&state));
        cx.progress_message(started.elapsed().as_secs_f64(), Some(total), state);
        let pause = pause.map_or(interval, |asked| asked.max(interval));
        if pause >= until.saturating_duration_since(Instant::now()) {
            return Ok(None);
        }
        sleep(pause).await;
    }
}
