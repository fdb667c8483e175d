//! How the mounts are doing.

use mcpgen_core::text::{self, Length};
use serde::Serialize;

use crate::failure::Failure;
use crate::terminal;

/// How one mount is doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MountStatus {
    /// The start of its tools' names.
    pub name: String,
    /// Whether it takes calls.
    pub state: MountState,
    /// The server's name for itself, or a description's title.
    pub server: Option<String>,
    /// An MCP server's version.
    pub version: Option<String>,
    /// The revision of the protocol that an MCP server speaks.
    pub protocol: Option<String>,
    /// How many of its tools are served, whatever the policy says of them.
    pub tools: usize,
    /// The `roles` that `mcpgen.toml` gives it.
    pub roles: Vec<String>,
    /// How often it was started again.
    pub restarts: u32,
    /// Why it is down. It may quote the server's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Whether a mount takes calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MountState {
    /// It is making its first attempt.
    Starting,
    /// It takes calls.
    Ready,
    /// It is down, and will be tried again.
    Restarting,
    /// It is down, and will not be tried again.
    Failed,
    /// It is not enabled, or was disconnected.
    Stopped,
}

impl MountState {
    /// The word for it in `status` and in logs.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Ready => "ready",
            Self::Restarting => "restarting",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }
}

pub(super) fn print(mounts: &[MountStatus], json: bool) -> Result<(), Failure> {
    if json {
        return terminal::print(&serde_json::json!({ "mounts": mounts }).to_string());
    }
    if mounts.is_empty() {
        return terminal::print("No mounts. Add one as [mounts.NAME] in mcpgen.toml.");
    }
    let head = ["MOUNT", "STATE", "SERVER", "VERSION", "TOOLS", "ROLES"].map(str::to_owned);
    let rows: Vec<_> = [head].into_iter().chain(mounts.iter().map(row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    for row in &rows {
        let cell = |(column, text)| format!("{text:0$}  ", width(column).unwrap_or_default());
        terminal::print(row.iter().enumerate().map(cell).collect::<String>().trim_end())?;
    }
    for MountStatus { name, error, .. } in mounts {
        error.iter().try_for_each(|error| terminal::print(&format!("\n{name}: {error}")))?;
    }
    Ok(())
}

fn row(mount: &MountStatus) -> [String; 6] {
    let stated = |text: Option<&str>| match text.filter(|text| !text.is_empty()) {
        Some(text) => text::head(text, Length::Chars(60)).replace(['\n', '\t'], " "),
        None => "-".to_owned(),
    };
    [
        mount.name.clone(),
        mount.state.as_str().to_owned(),
        stated(mount.server.as_deref()),
        stated(mount.version.as_deref()),
        mount.tools.to_string(),
        stated(Some(&mount.roles.join(","))),
    ]
}
