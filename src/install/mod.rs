//! `install`: adds a server to a client's settings.

mod file;
mod json;
mod launch;
mod place;
mod toml;

use std::path::PathBuf;

use clap::Args;
use mcpgen_host::internal::{Client, Failure, print};

use self::file::SettingsFile;
use self::launch::Launch;
use crate::project::CrateName;
use crate::source::SourceFlags;

#[derive(Args)]
pub(crate) struct InstallArgs {
    /// The client whose settings to change
    client: Client,
    /// What the client calls the server [default: the crate's name, or from the API's title]
    #[arg(long)]
    name: Option<CrateName>,
    /// Add it for every project, and not for this folder only
    #[arg(long)]
    user: bool,
    /// Show the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// Replace an entry of this name that starts another server
    #[arg(long)]
    force: bool,
    /// Offer the tools that write
    #[arg(long)]
    allow_writes: bool,
    /// Count as reads the POSTs that seem only to read, such as searches
    #[arg(long)]
    allow_likely_reads: bool,
    /// Send calls here, whatever servers the description names
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The server's settings, in place of this folder's mcpgen.toml
    #[arg(long, env = "MCPGEN_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// More flags for `serve`
    #[arg(last = true, value_name = "SERVER FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    source: SourceFlags,
}

pub(crate) fn run(arguments: &InstallArgs) -> Result<(), Failure> {
    let InstallArgs { client, force, .. } = *arguments;
    let launch = Launch::of(arguments)?;
    let path = place::settings(client, arguments.user)?;
    let with_entry = |text: &str| {
        let edited = match client {
            Client::Codex => toml::with_entry(text, &launch, force),
            _ => json::with_entry(text, client, &launch, force),
        };
        edited.map_err(|cause| Failure::failed(format!("{}: {cause}", path.display())))
    };
    let Launch { name, variables, .. } = &launch;
    if arguments.print {
        eprintln!("For {}:", path.display());
        print(with_entry("")?.trim_end())?;
    } else {
        let file = SettingsFile::read(&path)?;
        let path = path.display();
        print(&match file.replace(&with_entry(&file.text)?)? {
            true => format!("Wrote `{name}` to {path}. Restart {client} to use it."),
            false => format!("`{name}` is up to date in {path}."),
        })?;
    }
    let variables = Vec::from_iter(variables.iter().map(String::as_str)).join(", ");
    match client {
        Client::ClaudeDesktop if !launch.settings.is_empty() => eprintln!(
            "note: {client} cannot pass on {variables}; write {} into the entry's `env` yourself",
            launch.settings.join(", ")
        ),
        Client::ClaudeDesktop => eprintln!(
            "note: {client} cannot pass on {variables}; if the backend needs a credential, \
             let `command` under [backend.auth] in mcpgen.toml fetch it"
        ),
        _ => eprintln!("note: the server gets {variables} from the environment of {client}"),
    }
    Ok(())
}

fn name_is_taken(name: &str) -> String {
    format!(
        "`{name}` is another server there; choose a name with --name, or replace it with --force"
    )
}
