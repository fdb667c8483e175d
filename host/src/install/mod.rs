//! `install`: adds a server to a client's settings.

mod codex;
mod entry;
mod file;
mod json;
mod launch;
mod place;
mod remote;
mod variables;

use std::path::Path;

use clap::Args;

use self::entry::{Edited, Entry, Server};
use self::file::SettingsFile;
pub use self::launch::{Launch, absolute, typed_flags};
use self::remote::Remote;
pub use self::variables::ServerVariables;
use crate::commands::Client;
use crate::failure::Failure;
use crate::terminal::print;

const MAX_NAME_CHARS: usize = 60;

/// The arguments of `install`, apart from those that describe the server to start.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct InstallArgs {
    /// The client whose settings to change
    client: Client,
    /// What the client calls the server [default: the program's name, or from the API's title]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Add it for every project, and not for this folder only
    #[arg(long)]
    user: bool,
    /// Show the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// Replace an entry of this name that is for another server
    #[arg(long)]
    force: bool,
    /// Add a server that already runs at this address, and send nothing to it
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The variable in which the client finds its token for that server [default: no token]
    #[arg(long, value_name = "NAME", requires = "remote")]
    token_env: Option<String>,
}

impl InstallArgs {
    /// Writes or prints the entry. `program` names a binary that is a server itself. `typed` are
    /// the flags that describe a server to start, and `launch` is asked only if one is to start.
    pub fn run(
        &self,
        program: Option<&str>,
        typed: &[String],
        launch: impl FnOnce() -> Result<Launch, Failure>,
    ) -> Result<(), Failure> {
        let Self { client, force, .. } = *self;
        let (usual_name, server) = match &self.remote {
            Some(url) => {
                let remote = Remote::new(client, url, self.token_env.as_deref(), typed)?;
                (program.unwrap_or(remote.name()).to_owned(), Server::Remote(remote))
            }
            None => launch().map(|launch| (launch.name.clone(), Server::Local(launch)))?,
        };
        let name = self.name.clone().unwrap_or_else(|| {
            usual_name.chars().map(|c| if suits_name(c) { c } else { '-' }).collect()
        });
        let entry = Entry { client, name, server, force };
        self.write(&entry)?;
        entry.note().iter().for_each(|note| eprintln!("note: {note}"));
        match client {
            Client::Codex if !self.user => eprintln!(
                "note: {client} reads this file only if you trust the folder when it asks; \
                 --user adds the server for every folder"
            ),
            Client::Gemini => {
                eprintln!("note: {client} uses servers only if you trust the folder when it asks");
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&self, entry: &Entry) -> Result<(), Failure> {
        let Entry { client, name, .. } = entry;
        let path = place::settings(*client, self.user)?;
        let shown = path.display();
        let with_entry = |text: &str| {
            let edited = match client {
                Client::Codex => codex::with_entry(text, entry),
                _ => json::with_entry(text, entry),
            };
            edited.map_err(|cause| Failure::failed(format!("{shown}: {cause}")))
        };
        if self.print {
            eprintln!("For {shown}:");
            return print(with_entry("")?.text.trim_end());
        }
        if *client == Client::Codex {
            self.check_other_file(entry, &path)?;
        }
        let file = SettingsFile::read(&path)?;
        let Edited { text, lost_flags } = with_entry(&file.text)?;
        let is_changed = file.replace(&text)?;
        if !lost_flags.is_empty() {
            eprintln!(
                "note: the entry no longer has its earlier {}; \
                 to keep a flag, give it to `install` again",
                Vec::from_iter(lost_flags).join(", ")
            );
        }
        print(&match is_changed {
            true => format!("Wrote `{name}` to {shown}. Restart {client} to use it."),
            false => format!("`{name}` is up to date in {shown}."),
        })
    }

    /// Codex merges a folder's entry into the user's of the same name. Two servers would then
    /// share a credential, or keep Codex from starting.
    fn check_other_file(&self, entry: &Entry, written: &Path) -> Result<(), Failure> {
        let other = place::settings(entry.client, !self.user).ok();
        let other = other.filter(|it| it.canonicalize().ok() != written.canonicalize().ok());
        match other {
            Some(path)
                if SettingsFile::read(&path)
                    .is_ok_and(|it| codex::has_other_server(&it.text, entry)) =>
            {
                Err(Failure::failed(format!(
                    "`{}` is another server in {}, and codex would merge the two; \
                     choose a name with --name, or remove it there",
                    entry.name,
                    path.display()
                )))
            }
            _ => Ok(()),
        }
    }
}

fn parse_name(name: &str) -> Result<String, String> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= MAX_NAME_CHARS
        && name.chars().all(suits_name);
    is_valid.then(|| name.to_owned()).ok_or_else(|| {
        format!(
            "a name starts with a letter and has up to {MAX_NAME_CHARS} letters, digits, - and _"
        )
    })
}

/// Clients make a server's name part of its tools' names.
fn suits_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}
