//! What a child writes: its messages, among stray lines, and its standard error.

use std::collections::VecDeque;
use std::io;

use mcpgen_core::json_text::replace_lone_surrogates;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::watch;

use super::flood::Pace;

pub(super) const PIPE_BYTES: usize = 64 << 10;

/// Of a notification or a request. As a tree, a message takes many times its length.
const MAX_UNASKED_MESSAGE_BYTES: usize = 1 << 20;

/// For either stream, of what is no message.
const STRAY_BYTES_A_SECOND: u32 = 8 << 20;

/// Reading a line costs about as much as reading so many more bytes.
const BYTES_OF_A_LINE: usize = 64;

const MAX_LOGGED_LINE_BYTES: u64 = 8 << 10;
const LOGGED_BYTES_A_SECOND: u32 = 16 << 10;

/// So many lines of standard error are kept, to say why a process ended.
const KEPT_LINES: usize = 8;

/// Passes over stray lines. rmcp would answer one that is JSON, which the child may log in turn.
pub(super) async fn pass_messages(
    output: impl AsyncRead + Unpin,
    mut messages: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (mut output, mut line) = (BufReader::with_capacity(PIPE_BYTES, output), Vec::new());
    let (mut pace, mut is_rest) = (Pace::new(STRAY_BYTES_A_SECOND), false);
    loop {
        let limit = if is_rest { PIPE_BYTES } else { DEFAULT_MAX_LINE_LENGTH };
        if (&mut output).take(limit as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        // rmcp keeps none of a line that is too long, and fails the call that it answers.
        let is_too_long = is_rest || (line.len() == limit && !line.ends_with(b"\n"));
        let is_message = !is_too_long && is_message(&line);
        if is_message || is_too_long {
            replace_lone_surrogates(&mut line);
            messages.write_all(&line).await?;
        }
        if !is_message {
            pace.count(line.len() + BYTES_OF_A_LINE);
        }
        is_rest = is_too_long && !line.ends_with(b"\n");
        line.clear();
        line.shrink_to(PIPE_BYTES);
        pace.wait().await;
    }
}

fn is_message(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Members {
        #[serde(rename = "jsonrpc")]
        _version: IgnoredAny,
        method: Option<IgnoredAny>,
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
    let fits = |it: Members| it.method.is_none() || line.len() <= MAX_UNASKED_MESSAGE_BYTES;
    line.starts_with(b"{") && serde_json::from_slice(line).is_ok_and(fits)
}

/// Logs standard error as far as the log's share allows, and keeps its last lines.
pub(super) async fn log(
    mount: String,
    errors: impl AsyncRead + Unpin,
    last_lines: watch::Sender<VecDeque<String>>,
) {
    let (mut errors, mut bytes, mut is_rest) = (BufReader::new(errors), Vec::new(), false);
    let (mut read, mut logged) =
        (Pace::new(STRAY_BYTES_A_SECOND), Pace::new(LOGGED_BYTES_A_SECOND));
    let mut left_out = 0_u64;
    while let Ok(length @ 1..) =
        (&mut errors).take(MAX_LOGGED_LINE_BYTES).read_until(b'\n', &mut bytes).await
    {
        let is_cut = length as u64 == MAX_LOGGED_LINE_BYTES && !bytes.ends_with(b"\n");
        let text = String::from_utf8_lossy(&bytes);
        let line = match is_cut {
            // The last word goes too, since half of a secret is no longer recognised.
            true => format!("{}… (cut)", text.trim_end_matches(|c: char| !c.is_whitespace())),
            false => text.trim_end().to_owned(),
        };
        if !is_rest && !line.is_empty() {
            if logged.is_exceeded() {
                left_out += 1;
            } else {
                let left_out = Some(std::mem::take(&mut left_out)).filter(|count| *count > 0);
                logged.count(line.len() + BYTES_OF_A_LINE);
                tracing::info!(mount, stream = "stderr", left_out, "{line}");
            }
            last_lines.send_modify(|lines| {
                lines.push_back(line);
                lines.drain(..lines.len().saturating_sub(KEPT_LINES));
            });
        }
        is_rest = is_cut;
        bytes.clear();
        read.count(length + BYTES_OF_A_LINE);
        read.wait().await;
    }
    if left_out > 0 {
        tracing::info!(mount, stream = "stderr", left_out, "(its last lines came too fast to log)");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn stray_lines_and_huge_notifications_are_passed_over() {
        let long = "x".repeat(MAX_UNASKED_MESSAGE_BYTES);
        let answer = format!("{{\"result\":\"{long}\",\"id\":1,\"jsonrpc\":\"2.0\"}}\r\n");
        let notification = "\u{feff}{\"jsonrpc\":\"2.0\",\"method\":\"a\"}\n";
        let output = format!(
            "{long}\n[1, null]\n{answer}{{\"level\":\"{long}\"}}\n\
             {{\"jsonrpc\":\"2.0\",\"method\":\"{long}\"}}\n{notification}"
        );
        let mut passed = Vec::new();
        pass_messages(output.as_bytes(), &mut passed).await.unwrap();
        assert!(passed == (answer + notification).as_bytes());
    }
}
