//! An MCP server's process, with all that it starts.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use mcpgen_backend::find_program;
use tokio::io::DuplexStream;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::child_input::ChildInput;
use super::streams::{PIPE_BYTES, log, pass_messages};
use super::upstream::Program;
use crate::process::in_own_group;

/// How long after its input is closed a child is told to end, and then killed.
const TERMINATE_AFTER: Duration = Duration::from_secs(2);
const KILL_AFTER: Duration = Duration::from_secs(5);

/// How long we go on reading a process that has ended, to get its last lines.
pub(super) const LAST_OUTPUT_TIME: Duration = Duration::from_millis(100);

/// Dropping it kills whatever [`stop`](Self::stop) has not ended.
pub(super) struct Child {
    process: tokio::process::Child,
    /// Forgotten once it is empty, since its number may then be given to another.
    group: Option<u32>,
    last_lines: watch::Receiver<VecDeque<String>>,
}

impl Child {
    pub(super) fn spawn(
        mount: &str,
        program: &Program,
    ) -> Result<(Self, DuplexStream, ChildInput), String> {
        let Program { command, args, env, cwd } = program;
        let path = env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let mut builder = Command::new(find_program(command, path.map(|(_, path)| &**path)));
        builder.args(args).env_clear().envs(env.iter().cloned()).current_dir(cwd);
        builder.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        in_own_group(&mut builder);
        let mut process = builder.kill_on_drop(true).spawn().map_err(|it| explain(program, &it))?;
        let streams = (process.stdout.take(), process.stdin.take(), process.stderr.take());
        let (Some(output), Some(input), Some(errors)) = streams else {
            return Err("its standard streams cannot be opened".into());
        };
        let (lines, last_lines) = watch::channel(VecDeque::new());
        tokio::spawn(log(mount.to_owned(), errors, lines));
        let (messages, filtered) = tokio::io::duplex(PIPE_BYTES);
        tokio::spawn(pass_messages(output, filtered));
        let group = process.id();
        Ok((Self { process, group, last_lines }, messages, ChildInput::new(input)))
    }

    /// Completes when the process ends, and says how it did.
    pub(super) async fn ended(&mut self) -> String {
        let how = match self.process.wait().await {
            Ok(status) => format!("it ended ({status})"),
            Err(cause) => format!("it cannot be watched: {cause}"),
        };
        let _ = timeout(LAST_OUTPUT_TIME, self.last_lines.wait_for(|_| false)).await;
        match Vec::from(self.last_lines.borrow().clone()).join(" | ") {
            words if words.is_empty() => how,
            words => format!("{how}, and last wrote: {words}"),
        }
    }

    /// Waits for the process to end, and ends it if it does not. Its input was closed at `since`.
    pub(super) async fn stop(mut self, since: Instant) {
        if timeout_at(since + TERMINATE_AFTER, self.all_ended()).await.is_ok() {
            return;
        }
        signal_group(self.group, Signal::Terminate);
        if timeout_at(since + KILL_AFTER, self.all_ended()).await.is_ok() {
            return;
        }
        signal_group(self.group.take(), Signal::Kill);
        let _ = timeout(TERMINATE_AFTER, self.process.kill()).await;
    }

    async fn all_ended(&mut self) {
        let _ = self.process.wait().await;
        // No event tells of the end of a process that is not our child.
        while signal_group(self.group, Signal::Probe) {
            sleep(Duration::from_millis(20)).await;
        }
        self.group = None;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        signal_group(self.group, Signal::Kill);
    }
}

fn explain(Program { command, cwd, .. }: &Program, cause: &io::Error) -> String {
    let has_space = command.to_string_lossy().contains(' ');
    let advice = match cause.kind() {
        _ if !cwd.is_dir() => return format!("its `cwd`, {}, is not a folder", cwd.display()),
        io::ErrorKind::NotFound if has_space => "; its arguments go in `args`",
        io::ErrorKind::NotFound => "; install it, or give its full path",
        _ => "",
    };
    format!("`{}` cannot be started: {cause}{advice}", command.display())
}

enum Signal {
    /// Only finds out whether the group has members.
    Probe,
    Terminate,
    Kill,
}

/// Says whether any process got the signal.
#[cfg(unix)]
fn signal_group(group: Option<u32>, signal: Signal) -> bool {
    use rustix::process::{self, Pid};

    let group = group.and_then(|id| Pid::from_raw(id.try_into().ok()?));
    group.is_some_and(|group| match signal {
        Signal::Probe => process::test_kill_process_group(group).is_ok(),
        Signal::Terminate => process::kill_process_group(group, process::Signal::TERM).is_ok(),
        Signal::Kill => process::kill_process_group(group, process::Signal::KILL).is_ok(),
    })
}

/// Windows cannot end a group, so only the child itself is ended.
#[cfg(not(unix))]
fn signal_group(_: Option<u32>, _: Signal) -> bool {
    false
}
