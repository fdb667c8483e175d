//! SIGHUP, which is an operator's request for a reload, and also what a closing terminal sends.

use std::io::IsTerminal;
use std::time::Duration;

use tokio::time::sleep;

/// A terminal program may send the signal a moment before it closes the terminal.
const LOOKS: usize = 40;
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Signals that come during a reload count as one more.
pub(super) struct Hangups {
    #[cfg(unix)]
    signal: Option<tokio::signal::unix::Signal>,
}

impl Hangups {
    pub(super) fn catch() -> Self {
        Self {
            #[cfg(unix)]
            signal: tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).ok(),
        }
    }

    pub(super) async fn next(&mut self) {
        #[cfg(unix)]
        if let Some(signal) = &mut self.signal
            && signal.recv().await.is_some()
        {
            return;
        }
        std::future::pending().await
    }
}

/// Completes after a SIGHUP that came because the terminal which shows the log has closed.
pub(super) fn terminal_closed() -> impl Future<Output = ()> {
    let (mut hangups, at_start) = (Hangups::catch(), terminal());
    async move {
        if !at_start.shows_log {
            return std::future::pending().await;
        }
        loop {
            hangups.next().await;
            for _ in 0..LOOKS {
                if terminal() != at_start {
                    return;
                }
                sleep(LOOK_EVERY).await;
            }
        }
    }
}

#[derive(PartialEq)]
struct Terminal {
    /// A terminal that has closed no longer passes for one.
    shows_log: bool,
    /// When its shell ends, a terminal may stay open, and is no longer the process's own.
    is_ours: bool,
}

fn terminal() -> Terminal {
    let shows_log = std::io::stderr().is_terminal();
    Terminal { shows_log, is_ours: shows_log && std::fs::File::open("/dev/tty").is_ok() }
}
