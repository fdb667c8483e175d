//! Running a command to its end, and the signals that ask for an early one.

use std::sync::{LazyLock, Once, mpsc};
use std::time::Duration;

use mcpgen_backend::oauth::renewals_saved;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use crate::failure::Failure;

/// After a second signal, the time in which to kill the mounts and write the last of the log.
const LAST_MOMENT: Duration = Duration::from_secs(1);

/// How long a command that has ended waits for a provider to finish a renewal.
const RENEWAL_TIME: Duration = Duration::from_secs(10);

static SECOND_SIGNAL: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

/// Runs a command on one thread, which halves the CPU that a call costs.
#[cfg(any(feature = "_records", feature = "login", feature = "mounts"))]
pub(crate) fn block_on<T>(command: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    block_on_threads(1, command)
}

/// Plain functions and heavy calls run on a pool beside these threads.
pub(crate) fn block_on_threads<T>(
    threads: usize,
    command: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    raise_limit_of_open_files();
    let runtime = match threads {
        #[cfg(feature = "http")]
        2.. => Builder::new_multi_thread().worker_threads(threads).enable_all().build(),
        _ => Builder::new_current_thread().enable_all().build(),
    };
    let runtime = runtime
        .map_err(|cause| Failure::failed(format!("cannot start the async runtime: {cause}")))?;
    let Some(outcome) = runtime.block_on(SECOND_SIGNAL.run_until_cancelled(command)) else {
        // This drops the tasks, and with them the mounts' processes.
        runtime.shutdown_timeout(LAST_MOMENT / 2);
        return Err(Failure::failed("stopped by a second signal; calls in flight were cut off"));
    };
    runtime.block_on(SECOND_SIGNAL.run_until_cancelled(async {
        let _ = tokio::time::timeout(RENEWAL_TIME, renewals_saved()).await;
    }));
    // A blocked read of standard input, or a plain function that overran, must not delay the exit.
    runtime.shutdown_background();
    outcome
}

/// Completes on SIGINT or SIGTERM, which are caught from this call on and not from the first poll.
/// SIGHUP counts only with `by_hangup`, since over HTTP it asks for a reload.
/// On Windows it completes on Ctrl-C, Ctrl-Break or a closing console.
/// A second signal ends the process.
pub(crate) fn signalled(by_hangup: bool) -> impl Future<Output = ()> {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| watch_for_second_signal(by_hangup));
    let mut signals = Signals::catch(by_hangup);
    async move { signals.next(by_hangup).await }
}

/// On a thread of its own, since the serving threads may be what is stuck.
fn watch_for_second_signal(by_hangup: bool) {
    let (setting_up, is_set_up) = mpsc::channel::<()>();
    let watch = move || {
        let Ok(runtime) = Builder::new_current_thread().enable_io().build() else { return };
        runtime.block_on(async {
            let mut signals = Signals::catch(by_hangup);
            drop(setting_up);
            signals.next(by_hangup).await;
            // A terminal that closes sends SIGHUP twice, and means it once.
            signals.next(false).await;
        });
        SECOND_SIGNAL.cancel();
        std::thread::sleep(LAST_MOMENT);
        std::process::exit(1);
    };
    let _ = std::thread::Builder::new().name("signals".into()).spawn(watch);
    let _ = is_set_up.recv();
}

/// Ctrl-C at a terminal is for the server, which lets its calls end, and not for its children.
#[cfg(any(feature = "mounts", feature = "scripts"))]
pub(crate) fn in_own_group(child: &mut tokio::process::Command) {
    #[cfg(unix)]
    child.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        child.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }
}

#[cfg(unix)]
use self::unix::{Signals, raise_limit_of_open_files};
#[cfg(windows)]
use self::windows::{Signals, raise_limit_of_open_files};

#[cfg(unix)]
mod unix {
    use std::task::Poll;

    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub(super) struct Signals(Vec<(SignalKind, Signal)>);

    impl Signals {
        pub(super) fn catch(by_hangup: bool) -> Self {
            let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
            let kinds = kinds.into_iter().chain(by_hangup.then(SignalKind::hangup));
            Self(kinds.filter_map(|kind| Some((kind, signal(kind).ok()?))).collect())
        }

        pub(super) async fn next(&mut self, by_hangup: bool) {
            self.0.retain(|(kind, _)| by_hangup || *kind != SignalKind::hangup());
            std::future::poll_fn(|task| {
                let has_come = self.0.iter_mut().any(|(_, it)| it.poll_recv(task).is_ready());
                if has_come { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
        }
    }

    /// A call in flight takes two files, and shells allow only 1,024. It is not raised further than
    /// needed, since mounts inherit it and some programs start by closing every possible file.
    pub(super) fn raise_limit_of_open_files() {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        // macOS names no maximum, and may still refuse more than the second.
        let wanted = [65_536, 10_240].map(|files: u64| files.min(maximum.unwrap_or(u64::MAX)));
        let mut higher = wanted.into_iter().filter(|&files| current.is_some_and(|now| now < files));
        higher.any(|files| {
            setrlimit(Resource::Nofile, Rlimit { current: Some(files), maximum }).is_ok()
        });
    }
}

#[cfg(windows)]
mod windows {
    use std::task::{Context, Poll};

    use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

    pub(super) struct Signals(Option<(CtrlC, CtrlBreak, CtrlClose)>);

    impl Signals {
        pub(super) fn catch(_: bool) -> Self {
            let all = || Some((ctrl_c().ok()?, ctrl_break().ok()?, ctrl_close().ok()?));
            Self(all())
        }

        pub(super) async fn next(&mut self, _: bool) {
            std::future::poll_fn(|task| self.poll(task)).await;
        }

        fn poll(&mut self, task: &mut Context<'_>) -> Poll<()> {
            let Some((interrupt, stop, close)) = &mut self.0 else { return Poll::Pending };
            let has_come = interrupt.poll_recv(task).is_ready()
                || stop.poll_recv(task).is_ready()
                || close.poll_recv(task).is_ready();
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        }
    }

    /// Windows has no such limit.
    pub(super) fn raise_limit_of_open_files() {}
}
