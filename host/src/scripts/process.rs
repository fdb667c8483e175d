//! The engine's process, as the server sees it.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::engine;
use crate::process::in_own_group;

/// As for a client's request.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;

/// Dropping it kills the process. Nothing gentler will do: some of the engine's built-in functions
/// never look at its interrupt.
pub(super) struct Process {
    _child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// What has come of the next line.
    line: Vec<u8>,
}

impl Process {
    pub(super) fn start() -> io::Result<Self> {
        let mut command = Command::new(own_program()?);
        command.arg(engine::ARGUMENT).env_clear().kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Some of Windows' own libraries do not load without it.
        #[cfg(windows)]
        command.envs(std::env::var_os("SYSTEMROOT").map(|folder| ("SYSTEMROOT", folder)));
        in_own_group(&mut command);
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { _child: child, input, output: BufReader::new(output), line: Vec::new() })
    }

    /// If the process has ended, its last words are still to be [received](Self::receive).
    pub(super) async fn send(&mut self, line: &str) {
        let _ = self.input.write_all(line.as_bytes()).await;
    }

    /// The next line. Nothing is lost if the future is dropped.
    pub(super) async fn receive(&mut self) -> io::Result<Vec<u8>> {
        let room = MAX_LINE_BYTES.saturating_sub(self.line.len()) as u64;
        (&mut self.output).take(room).read_until(b'\n', &mut self.line).await?;
        match self.line.last() {
            Some(b'\n') => Ok(std::mem::take(&mut self.line)),
            _ if self.line.len() >= MAX_LINE_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

fn own_program() -> io::Result<PathBuf> {
    // This is still the running program after a deployment has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
