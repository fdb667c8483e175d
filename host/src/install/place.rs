//! Where each client keeps its servers.

use std::env;
use std::path::PathBuf;

use crate::commands::Client;
use crate::failure::Failure;

/// The working folder's file, unless the user's is wanted or is the only one that the client has.
pub(super) fn settings(client: Client, for_user: bool) -> Result<PathBuf, Failure> {
    Ok(match (client, for_user) {
        (Client::ClaudeCode, false) => ".mcp.json".into(),
        (Client::Cursor, false) => ".cursor/mcp.json".into(),
        (Client::Vscode, false) => ".vscode/mcp.json".into(),
        (Client::Codex, false) => ".codex/config.toml".into(),
        (Client::Gemini, false) => ".gemini/settings.json".into(),
        (Client::ClaudeCode, true) => folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
        (Client::Cursor, true) => home()?.join(".cursor/mcp.json"),
        (Client::Vscode, true) => applications()?.join("Code/User/mcp.json"),
        (Client::Codex, true) => folder("CODEX_HOME", ".codex")?.join("config.toml"),
        (Client::Gemini, true) => folder("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"),
        (Client::ClaudeDesktop, _) => applications()?.join("Claude/claude_desktop_config.json"),
    })
}

fn applications() -> Result<PathBuf, Failure> {
    match env::consts::OS {
        "macos" => Ok(home()?.join("Library/Application Support")),
        "windows" => folder("APPDATA", "AppData/Roaming"),
        _ => folder("XDG_CONFIG_HOME", ".config"),
    }
}

/// The folder that a variable names, or else the usual one in the home folder.
fn folder(variable: &str, usual: &str) -> Result<PathBuf, Failure> {
    match env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => Ok(home()?.join(usual)),
    }
}

fn home() -> Result<PathBuf, Failure> {
    (env::home_dir().filter(|home| home.is_absolute()))
        .ok_or_else(|| Failure::usage("there is no home folder; set HOME, or use --print"))
}
