//! An MCP server's process, with all that it starts.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::endpoint::Program;

/// Counted from the end of its input.
const TERMINATE_AFTER: Duration = Duration::from_secs(2);
const KILL_AFTER: Duration = Duration::from_secs(5);

/// For what a process wrote just before it ended to be read.
pub(super) const LAST_WORDS: Duration = Duration::from_millis(100);

const MAX_LINE_BYTES: u64 = 8 << 10;
const PIPE_BYTES: usize = 64 << 10;

/// Of its standard error, to say why it ended.
const KEPT_LINES: usize = 8;

/// Dropping it kills whatever [`stop`](Self::stop) has not ended.
pub(super) struct Child {
    process: tokio::process::Child,
    /// Forgotten once it is empty, since its number may then be given to another.
    group: Option<group::Group>,
    last_lines: watch::Receiver<VecDeque<String>>,
}

impl Child {
    pub(super) fn spawn(
        mount: &str,
        program: &Program,
    ) -> Result<(Self, DuplexStream, ChildStdin), String> {
        let Program { command, args, env, cwd } = program;
        let mut builder = Command::new(command);
        builder.args(args).env_clear().envs(env.iter().cloned()).current_dir(cwd);
        builder.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        builder.process_group(0);
        let mut process = builder.kill_on_drop(true).spawn().map_err(|it| explain(program, &it))?;
        let streams = (process.stdout.take(), process.stdin.take(), process.stderr.take());
        let (Some(output), Some(input), Some(errors)) = streams else {
            return Err("its standard streams cannot be opened".into());
        };
        let (lines, last_lines) = watch::channel(VecDeque::new());
        tokio::spawn(log(mount.to_owned(), errors, lines));
        let (messages, filtered) = tokio::io::duplex(PIPE_BYTES);
        tokio::spawn(pass_messages(output, filtered));
        let group = process.id().and_then(group::Group::led_by);
        Ok((Self { process, group, last_lines }, messages, input))
    }

    /// Completes when the process ends, and says how it did.
    pub(super) async fn ended(&mut self) -> String {
        let how = match self.process.wait().await {
            Ok(status) => format!("it ended ({status})"),
            Err(cause) => format!("it cannot be watched: {cause}"),
        };
        let _ = timeout(LAST_WORDS, self.last_lines.wait_for(|_| false)).await;
        match Vec::from(self.last_lines.borrow().clone()).join(" | ") {
            words if words.is_empty() => how,
            words => format!("{how}, and last wrote: {words}"),
        }
    }

    /// Its input was closed at `since`.
    pub(super) async fn stop(mut self, since: Instant) {
        if timeout_at(since + TERMINATE_AFTER, self.all_ended()).await.is_ok() {
            return;
        }
        self.group.iter().for_each(group::Group::terminate);
        if timeout_at(since + KILL_AFTER, self.all_ended()).await.is_ok() {
            return;
        }
        self.group.take().iter().for_each(group::Group::kill);
        let _ = timeout(TERMINATE_AFTER, self.process.kill()).await;
    }

    async fn all_ended(&mut self) {
        let _ = self.process.wait().await;
        // No event tells of the end of a process that is not our child.
        while self.group.as_ref().is_some_and(group::Group::has_members) {
            sleep(Duration::from_millis(20)).await;
        }
        self.group = None;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.group.iter().for_each(group::Group::kill);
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

/// Passes over stray lines. rmcp would answer one that is JSON, which the child may log in turn.
async fn pass_messages(output: ChildStdout, mut messages: DuplexStream) -> io::Result<()> {
    let is_message = |line: &[u8]| {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let keys = serde_json::from_slice::<HashMap<String, IgnoredAny>>(line);
        keys.is_ok_and(|keys| keys.contains_key("jsonrpc"))
    };
    let (mut output, mut piece, mut is_rest) = (BufReader::new(output), Vec::new(), false);
    while (&mut output).take(PIPE_BYTES as u64).read_until(b'\n', &mut piece).await? > 0 {
        let is_cut = !piece.ends_with(b"\n");
        if is_rest || is_cut || is_message(&piece) {
            messages.write_all(&piece).await?;
        }
        is_rest = is_cut;
        piece.clear();
    }
    Ok(())
}

async fn log(mount: String, errors: ChildStderr, last_lines: watch::Sender<VecDeque<String>>) {
    let (mut errors, mut bytes, mut is_rest) = (BufReader::new(errors), Vec::new(), false);
    while let Ok(length @ 1..) =
        (&mut errors).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).await
    {
        let is_cut = length as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        let text = String::from_utf8_lossy(&bytes);
        let line = match is_cut {
            // The last word goes too, since half of a secret is no longer recognised.
            true => format!("{}… (cut)", text.trim_end_matches(|c: char| !c.is_whitespace())),
            false => text.trim_end().to_owned(),
        };
        if !is_rest && !line.is_empty() {
            tracing::info!(mount, stream = "stderr", "{line}");
            last_lines.send_modify(|lines| {
                lines.push_back(line);
                lines.drain(..lines.len().saturating_sub(KEPT_LINES));
            });
        }
        is_rest = is_cut;
        bytes.clear();
    }
}

#[cfg(unix)]
mod group {
    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    pub(super) struct Group(Pid);

    impl Group {
        pub(super) fn led_by(id: u32) -> Option<Self> {
            Pid::from_raw(id.try_into().ok()?).map(Self)
        }

        pub(super) fn has_members(&self) -> bool {
            test_kill_process_group(self.0).is_ok()
        }

        // These fail only for a group that has ended.
        pub(super) fn terminate(&self) {
            let _ = kill_process_group(self.0, Signal::TERM);
        }

        pub(super) fn kill(&self) {
            let _ = kill_process_group(self.0, Signal::KILL);
        }
    }
}

/// Without process groups, only the child itself is ended.
#[cfg(not(unix))]
mod group {
    pub(super) enum Group {}

    impl Group {
        pub(super) fn led_by(_: u32) -> Option<Self> {
            None
        }

        pub(super) fn has_members(&self) -> bool {
            match *self {}
        }

        pub(super) fn terminate(&self) {}

        pub(super) fn kill(&self) {}
    }
}
