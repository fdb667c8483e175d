//! A server that already runs somewhere. Nothing here sends a request.

use mcpgen_net::{has_key_in_path, is_private, may_hold_secret, web_url};
use url::Url;

use crate::commands::Client;
use crate::failure::Failure;

pub(super) struct Remote {
    pub url: Url,
    /// Without one, no `Authorization` header is written. Even an empty one can keep a client
    /// from signing in.
    pub token_variable: Option<String>,
}

impl Remote {
    /// No refusal repeats a value, since any of them may be a secret in the wrong place.
    pub(super) fn new(
        client: Client,
        address: &str,
        token_variable: Option<&str>,
        server_flags: &[String],
    ) -> Result<Self, Failure> {
        let refuse = |message: &str| Err(Failure::usage(message));
        if let Some(word) = server_flags.first() {
            let flag = word.split('=').next().filter(|flag| flag.starts_with("--"));
            return refuse(&format!(
                "{} is for a server that the client starts; one at --remote has its own settings",
                flag.unwrap_or("what follows --")
            ));
        }
        let Some(url) = web_url(address, None) else {
            return refuse("--remote takes an address such as https://mcp.example.com/mcp");
        };
        if may_hold_secret(address) {
            return refuse(
                "the address of --remote has a password, a query or a fragment, which may be \
                 secret; leave it out, and name a token's variable with --token-env",
            );
        }
        if has_key_in_path(address) {
            return refuse(
                "the path of --remote has a part that looks like a secret; if the client's file \
                 may hold it, install the address without that part, and add it there yourself",
            );
        }
        if token_variable.is_some_and(|name| !is_variable(name)) {
            return refuse(
                "--token-env takes the name of a variable in capitals, such as SHOP_TOKEN, \
                 and not the token itself",
            );
        }
        if token_variable.is_some() && !is_private(&url) {
            return refuse("a token would cross the network unencrypted; give --remote as https");
        }
        if client == Client::ClaudeDesktop {
            return refuse(
                "the file of claude-desktop takes no remote server; add it in the app, under \
                 Settings > Connectors > Add custom connector. For a server that needs a token, \
                 or that the internet cannot reach, let mcpgen relay it: in relay.toml, give \
                 [source] its `url` and `kind = \"mcp\"`, and [backend.auth] a `command` that \
                 prints the token; then run `mcpgen install claude-desktop --config relay.toml`",
            );
        }
        Ok(Self { url, token_variable: token_variable.map(str::to_owned) })
    }

    /// `shop` for `mcp.shop.example.com`.
    pub(super) fn name(&self) -> &str {
        let mut labels = self.url.domain().unwrap_or_default().split('.');
        labels.find(|label| !["", "api", "mcp", "www"].contains(label)).unwrap_or("remote")
    }

    pub(super) fn is_at(&self, address: &str) -> bool {
        Url::parse(address).is_ok_and(|url| url == self.url)
    }

    pub(super) fn note(&self, client: Client) -> Option<String> {
        match (&self.token_variable, client) {
            _ if self.url.path() == "/" => {
                Some("the address has no path, and a server of mcpgen's answers at /mcp".to_owned())
            }
            (Some(_), Client::Vscode) => Some(format!("{client} asks for the token, and keeps it")),
            (Some(name), _) => Some(format!("{client} takes the token from its variable {name}")),
            (None, _) => None,
        }
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}
