//! What a client is to be told of a server, in no client's form yet.

use std::collections::BTreeSet;

use super::launch::Launch;
use super::remote::Remote;
use crate::commands::Client;

pub(super) struct Entry {
    pub client: Client,
    pub name: String,
    pub server: Server,
    pub force: bool,
}

pub(super) enum Server {
    Local(Launch),
    Remote(Remote),
}

/// What the client's file already has under the entry's name.
pub(super) struct Present<'a> {
    pub command: Option<&'a str>,
    pub arguments: Vec<&'a str>,
    pub url: Option<&'a str>,
}

/// A client's file with the entry in it.
pub(super) struct Edited {
    pub text: String,
    /// The flags that the entry had before, and that are gone or changed.
    pub lost_flags: BTreeSet<String>,
}

impl Entry {
    /// One of them may have been a guard, such as `--exclude`, so the user is told.
    pub(super) fn flags_lost_from(&self, present: &Present<'_>) -> BTreeSet<String> {
        match &self.server {
            Server::Local(launch) if self.is_same_server(present) => {
                launch.flags_lost_from(&present.arguments)
            }
            _ => BTreeSet::new(),
        }
    }

    /// Whether what is present must go first. Another server's entry is never updated in place,
    /// since this one would inherit its credentials.
    pub(super) fn replaces(&self, present: &Present<'_>) -> Result<bool, String> {
        let is_kept = self.is_same_server(present);
        (is_kept || self.force).then_some(!is_kept).ok_or_else(|| {
            format!(
                "`{}` is another server there; choose a name with --name, or replace it with --force",
                self.name
            )
        })
    }

    /// Whether the token of a remote server's entry must go. A new one replaces it, and --force
    /// drops that of a server that has moved to sign-in.
    pub(super) fn drops_token(&self) -> bool {
        matches!(&self.server, Server::Remote(it) if self.force || it.token_variable.is_some())
    }

    pub(super) fn is_same_server(&self, present: &Present<'_>) -> bool {
        match &self.server {
            Server::Local(launch) => launch.is_started_by(present.command, &present.arguments),
            Server::Remote(remote) => present.url.is_some_and(|url| remote.is_at(url)),
        }
    }

    /// Where the credential has to be.
    pub(super) fn note(&self) -> Option<String> {
        let client = self.client;
        let variables = match &self.server {
            Server::Local(launch) => &launch.variables,
            Server::Remote(remote) => return remote.note(client),
        };
        let names = Vec::from_iter(variables.named_for(client)).join(", ");
        Some(match client {
            Client::ClaudeDesktop if !variables.settings.is_empty() => format!(
                "{client} cannot pass on {names}; write {} into the entry's `env` yourself",
                variables.settings.join(", ")
            ),
            Client::ClaudeDesktop => format!(
                "{client} cannot pass on {names}; if the backend needs a credential, \
                 let `command` under [backend.auth] in mcpgen.toml fetch it"
            ),
            _ => format!("the server gets {names} from the environment of {client}"),
        })
    }
}
