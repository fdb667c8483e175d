//! Looking at something again and again, until it is over or the time is up.

use std::time::Duration;

use mcpgen_core::{Error, Result};
use tokio::time::{Instant, sleep};

use crate::context::Context;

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

/// What was known when the time was up.
#[derive(Debug, Default)]
pub struct Unfinished {
    /// How long the other side asked us to wait.
    pub pause: Option<Duration>,
    /// Why the last look told nothing.
    pub fault: Option<Error>,
}

/// Looks at once and then after each `interval`, reporting progress, until it is over or `until`
/// comes. It goes on after a look that fails in a way that may pass. Dropping the future, as
/// cancellation does, stops the polling.
pub async fn poll<T, F>(
    cx: &Context,
    until: Instant,
    interval: Duration,
    mut look: impl FnMut() -> F,
) -> Result<Result<T, Unfinished>>
where
    F: Future<Output = Result<Polled<T>>>,
{
    let started = Instant::now();
    let total = until.saturating_duration_since(started).as_secs_f64();
    let mut last_fault = None;
    loop {
        let (state, pause, fault) = match tokio::time::timeout_at(until, look()).await {
            Err(_) => return Ok(Err(Unfinished { pause: None, fault: last_fault })),
            Ok(Ok(Polled::Done(value))) => return Ok(Ok(value)),
            Ok(Ok(Polled::Running { state, pause })) => (state, pause, None),
            Ok(Err(error)) if error.is_retryable() => {
                (error.code().as_str().into(), error.retry_after(), Some(error))
            }
            Ok(Err(error)) => return Err(error),
        };
        cx.progress_message(started.elapsed().as_secs_f64(), Some(total), state);
        let rest = pause.map_or(interval, |asked| asked.max(interval));
        if rest >= until.saturating_duration_since(Instant::now()) {
            return Ok(Err(Unfinished { pause, fault }));
        }
        last_fault = fault;
        sleep(rest).await;
    }
}
