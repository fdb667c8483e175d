//! The `mcpServers` files of MCP clients, read as mounts.

use std::collections::BTreeMap;
use std::path::Path;

use mcpgen_config::{Config, ConfigError, Mount, Text, decode_text};
use serde_json::Value;

use super::settings;

/// A mount, or why the entry cannot be one.
pub(super) type Imported = Result<Mount, String>;

/// The servers of every file, by name. A later file beats an earlier one.
pub(super) fn all(config: &Config) -> Result<BTreeMap<String, Imported>, ConfigError> {
    let mut entries = BTreeMap::new();
    for file in &config.import.mcp_servers {
        let path = config.path(file)?;
        let refuse = |cause: String| config.error_at(file, format!("{}: {cause}", path.display()));
        let bytes = config.file(file)?;
        let text = decode_text(&bytes, None).map_err(|cause| refuse(cause.to_string()))?;
        let document: Value = jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|cause| refuse(format!("is not JSON, at line {}", cause.line_display())))?;
        let servers = ["mcpServers", "servers"].iter().find_map(|key| document[key].as_object());
        let servers = servers.ok_or_else(|| refuse("has no `mcpServers` object".into()))?;
        let project = project_folder(&path);
        let mut own = BTreeMap::new();
        for (written, server) in servers {
            let name = settings::name(written).unwrap_or_else(|_| settings::fitted_name(written));
            if own.insert(name.clone(), entry(server, &project)).is_some() {
                return Err(refuse(format!("two servers would be called `{name}`; rename one")));
            }
        }
        entries.append(&mut own);
    }
    Ok(entries)
}

/// An imported entry under what a `[mounts.NAME]` without a place of its own adds.
pub(super) fn amended(mut entry: Mount, mut choices: Mount) -> Mount {
    entry.env.append(&mut choices.env);
    entry.headers.append(&mut choices.headers);
    Mount {
        command: entry.command,
        args: if choices.args.is_empty() { entry.args } else { choices.args },
        env: entry.env,
        cwd: choices.cwd.or(entry.cwd),
        url: entry.url,
        headers: entry.headers,
        enabled: choices.enabled.or(entry.enabled),
        ..choices
    }
}

/// Where a client would start the servers: beside the file, or above a folder such as `.vscode`.
fn project_folder(file: &Path) -> String {
    let mut folder = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    folder.pop();
    if [".cursor", ".gemini", ".vscode"].iter().any(|name| folder.ends_with(name)) {
        folder.pop();
    }
    folder.to_string_lossy().into_owned()
}

fn entry(server: &Value, project: &str) -> Imported {
    let is_disabled = server["disabled"] == true || server["enabled"] == false;
    if server["type"] == "sse" && !is_disabled {
        return Err("it uses the retired HTTP+SSE transport; give its streamable HTTP `url`".into());
    }
    let text = |value: &Value| text(value, project);
    let optional = |key: &str| server.get(key).filter(|it| !it.is_null()).map(text).transpose();
    let table = |key: &str| {
        let pairs = server[key].as_object().into_iter().flatten();
        pairs.map(|(name, value)| Ok((name.clone(), text(value)?))).collect::<Result<_, String>>()
    };
    let args = match &server["args"] {
        Value::Null => Vec::new(),
        Value::Array(args) => args.iter().map(text).collect::<Result<_, _>>()?,
        _ => return Err("its `args` must be an array".into()),
    };
    let command = optional("command")?;
    let cwd = match server["cwd"].as_str() {
        Some(cwd) if cwd.starts_with("${") => Some(text(&cwd.into())?),
        cwd => {
            let folder = Path::new(project).join(cwd.unwrap_or_default());
            command.as_ref().map(|_| text(&folder.to_string_lossy().into())).transpose()?
        }
    };
    Ok(Mount {
        command,
        args,
        env: table("env")?,
        cwd,
        url: optional("httpUrl")?.or(optional("url")?).or(optional("serverUrl")?),
        headers: table("headers")?,
        enabled: is_disabled.then_some(false),
        ..Mount::default()
    })
}

/// A value with the clients' spellings of variables turned into ours.
fn text(value: &Value, project: &str) -> Result<Text, String> {
    let written = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return Err("it has a value that is not a string".into()),
    };
    if written.contains("${input:") {
        return Err("it asks the editor for `${input:...}`; use `${env:NAME}` there".into());
    }
    let project = Text::literal(project);
    let written = written.replace("${env:", "${").replace("${userHome}", "${HOME}");
    Ok(Text::template(&written.replace("${workspaceFolder}", project.as_written())))
}
