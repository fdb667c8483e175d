//! `check`: whether clients will take this server, and whether its backend answers.

mod clients;
mod probe;

use clap::{Args, ValueEnum};
use mcpgen_config::Config;
use mcpgen_rules::MAX_RESULT_CHARS;
use mcpgen_runtime::internal::Directory;
use mcpgen_runtime::{Caller, Server};

pub use self::clients::Client;
use self::clients::ListedTools;
pub(super) use self::probe::{Probe, probes};
use crate::failure::Failure;
use crate::terminal::print;

/// A rule of thumb for JSON; each model has a tokenizer of its own.
const BYTES_PER_TOKEN: usize = 4;

/// The arguments of `check`.
#[derive(Debug, Args)]
pub struct CheckArgs {
    /// Only these clients
    #[arg(long = "client", value_name = "CLIENT", value_delimiter = ',')]
    clients: Vec<Client>,
    /// What clients will call the server, which counts towards the length of a tool's name
    #[arg(long)]
    pub name: Option<String>,
    /// Send nothing to the backend
    #[arg(long)]
    offline: bool,
}

pub(super) async fn run(
    server: &Server,
    arguments: &CheckArgs,
    config: &Config,
    probes: &[Probe],
) -> Result<(), Failure> {
    let tools = server.tools();
    let bytes = serde_json::to_string(&tools).map_err(Failure::failed)?.len();
    let listed = ListedTools {
        server: arguments.name.as_deref().unwrap_or(server.name()),
        tools: &tools,
        result_chars: (config.tools.0.iter().filter_map(|(_, tool)| tool.max_result_chars))
            .fold(config.server.max_result_chars.unwrap_or(MAX_RESULT_CHARS), usize::max),
    };
    let row = |subject: &str, text: &str| print(&format!("{subject:14}  {text}"));
    row(
        "tools",
        &format!(
            "{} listed and {} callable as `{}`; the list has {bytes} bytes, about {} tokens",
            tools.len(),
            Directory::of(server).view(&Caller::default()).callable().len(),
            listed.server,
            bytes.div_ceil(BYTES_PER_TOKEN),
        ),
    )?;

    let mut fails = false;
    let clients =
        if arguments.clients.is_empty() { Client::value_variants() } else { &arguments.clients };
    for client in clients {
        let findings = client.review(&listed);
        if findings.is_empty() {
            row(&client.to_string(), "ok")?;
        }
        for (verb, what) in findings {
            row(&client.to_string(), &format!("{verb} {what}"))?;
            fails |= verb == "refuses";
        }
        client.caveat(&listed).map_or(Ok(()), |caveat| row(&client.to_string(), &caveat))?;
    }

    #[cfg(all(feature = "http", feature = "_records"))]
    if config.has_approvals_page() {
        row("approvals page", &crate::console::describe(server, config)?)?;
    }

    if !arguments.offline {
        let outcome = probe::run(server, probes).await;
        let (Ok(text) | Err(text)) = &outcome;
        row("backend", text)?;
        fails |= outcome.is_err();
    }
    if fails { Err(Failure::reported()) } else { Ok(()) }
}
