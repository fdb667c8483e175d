//! The signals that ask a process to stop.

/// Completes on SIGINT, SIGTERM or SIGHUP. They are caught from this call on, not from the first poll.
#[cfg(feature = "mounts")]
pub(crate) fn interrupted() -> impl Future<Output = ()> {
    signalled(true)
}

/// A service leaves SIGHUP alone, since catching it would undo `nohup`.
#[cfg(unix)]
pub(crate) fn signalled(by_hangup: bool) -> impl Future<Output = ()> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let kinds = kinds.into_iter().chain(by_hangup.then(SignalKind::hangup));
    let mut signals: Vec<_> = kinds.flat_map(signal).collect();
    std::future::poll_fn(move |task| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(task).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    })
}

#[cfg(not(unix))]
pub(crate) async fn signalled(_: bool) {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
