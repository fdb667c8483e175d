//! A token that a program prints.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt as _;
use tokio::process::Command;

use super::issuer::Grant;
use crate::{Error, ErrorCode, Result};

const MAX_OUTPUT: u64 = 64 << 10;

/// A program does not say when its token expires.
const ASSUMED_LIFE: Duration = Duration::from_secs(300);

pub(super) async fn run(program: &str, arguments: &[String]) -> Result<Grant> {
    let token = read_token(program, arguments).await.map_err(|cause| {
        let message = format!(
            "The token command `{program}` failed: {cause}. Ask the user to run it by hand; it \
             may need a new login."
        );
        Error::new(ErrorCode::Unauthenticated, message)
    })?;
    Ok(Grant { token, life: Some(ASSUMED_LIFE) })
}

async fn read_token(program: &str, arguments: &[String]) -> io::Result<String> {
    // Our standard input belongs to the MCP client, and the program's errors may quote secrets.
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut output = String::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_OUTPUT + 1).read_to_string(&mut output).await?;
    }
    if output.len() as u64 > MAX_OUTPUT {
        return Err(io::Error::other(format!("it printed more than {MAX_OUTPUT} bytes")));
    }
    let status = child.wait().await?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    let token = output.trim_start_matches('\u{feff}').trim();
    if token.is_empty() || token.contains(char::is_control) {
        return Err(io::Error::other("it must print one line, which is the token"));
    }
    Ok(token.to_owned())
}
