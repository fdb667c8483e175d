//! A person's login at a provider: made by a command, and used and renewed by any process.

use std::collections::BTreeSet;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_net::{origin, web_url};
use serde::{Deserialize, Serialize};
use url::Url;

use super::addresses::Addresses;
use super::client::Client;
use super::connection::Connection;
use super::grant::{Grant, Wanted};
use super::held::HeldTokens;
use super::provider::Provider;
use super::saved::Slot;
use super::tokens::{Fault, Tokens};
use crate::options::LoginIds;
use crate::transport::request::random_uuid;

/// A credential that a person must log in for, whether or not anybody has.
pub struct Login {
    /// The backend's.
    pub address: Url,
    /// Whether the backend is an MCP server, whose address is also its `resource`.
    pub is_mcp: bool,
    /// The provider's.
    pub addresses: Addresses,
    /// Without one, the client registers itself.
    pub client_id: Option<String>,
    /// That of a configured client.
    pub client_secret: Option<String>,
    /// As the settings have them.
    pub scopes: Option<Vec<String>>,
    /// Those that the description's operations ask for.
    pub described_scopes: Vec<String>,
    /// Its scopes are empty.
    pub wanted: Wanted,
    /// Where the browser comes back to, if the provider insists on one address.
    pub redirect_url: Option<String>,
    /// The way to the provider.
    pub connection: Connection,
    /// Every origin to which the description sends calls.
    pub(crate) origins: BTreeSet<String>,
    /// What the user types to log in.
    pub(crate) command: String,
    pub(crate) slot: Slot,
}

/// All that a renewal needs is saved, so that no later setting can send the tokens elsewhere.
#[derive(Serialize, Deserialize)]
struct SavedLogin {
    /// Random, and the same until the next login.
    id: String,
    /// Where the access token may go.
    origins: BTreeSet<String>,
    token_url: String,
    revocation_url: Option<String>,
    client_id: String,
    /// Only that of a client which registered itself.
    client_secret: Option<String>,
    secret_in_form: bool,
    audience: Option<String>,
    resource: Option<String>,
    tokens: HeldTokens,
}

/// What became of a login at [`Login::end`].
#[derive(Debug)]
pub enum Ended {
    /// There was none.
    Nothing,
    /// It is deleted here, and the provider has revoked it.
    Revoked,
    /// It is deleted here, and the provider has no way to be told.
    Forgotten,
    /// It is deleted here, and telling the provider failed.
    NotRevoked(Error),
}

/// The logins that the calls to one backend may use.
#[derive(Clone, Default)]
pub struct Logins(pub Vec<Arc<Login>>);

// `BackendOptions` may hold these, and has always had this trait. No panic can leave a login half
// changed, since its file is replaced in one step.
impl RefUnwindSafe for Logins {}

impl Logins {
    pub(crate) fn into_ids(self) -> LoginIds {
        Arc::new(move || self.ids())
    }

    /// Texts that change whenever somebody logs in anew, and not at a renewal.
    pub fn ids(&self) -> Vec<String> {
        self.0.iter().filter_map(|login| Some(login.saved().ok()?.id)).collect()
    }
}

impl Login {
    /// The backend, as messages name it.
    pub fn place(&self) -> String {
        origin(&self.address)
    }

    /// Whether nobody has logged in. A login that cannot be read is not missing.
    pub fn is_missing(&self) -> bool {
        matches!(self.slot.read::<SavedLogin>(), Ok(None))
    }

    /// Fails where a login could not be saved, so that nobody goes to the browser in vain.
    pub async fn check_can_be_saved(&self) -> Result<(), String> {
        self.slot.lock().await.map_err(|cause| cause.to_string())?.check()
    }

    /// Saves what a person's consent brought, in place of any earlier login. That is not revoked,
    /// since a provider may count both as one grant.
    pub async fn save(
        &self,
        client: &Client,
        wanted: &Wanted,
        tokens: Tokens,
    ) -> Result<(), String> {
        let saved = SavedLogin {
            id: random_uuid().map_err(|cause| cause.to_string())?,
            origins: self.origins.clone(),
            token_url: client.provider.token_url.to_string(),
            revocation_url: client.provider.revocation_url.as_ref().map(Url::to_string),
            client_id: client.id.clone(),
            client_secret: client.secret.clone().filter(|_| self.client_id.is_none()),
            secret_in_form: client.puts_secret_in_form(),
            audience: wanted.audience.clone(),
            resource: wanted.resource.clone(),
            tokens: HeldTokens::new(tokens, None),
        };
        self.slot.lock().await.map_err(|cause| cause.to_string())?.write(&saved)
    }

    /// Deletes the login, and then asks the provider to revoke it.
    pub async fn end(&self) -> Result<Ended, String> {
        if self.is_missing() {
            return self.slot.check_reachable().map(|()| Ended::Nothing);
        }
        let locked = self.slot.lock().await.map_err(|cause| cause.to_string())?;
        let saved = self.saved().ok();
        locked.remove()?;
        let revoked = async {
            let unread = || Error::new(ErrorCode::Unauthenticated, "its file could not be read");
            let saved = saved.ok_or_else(unread)?;
            let (client, tokens) = (self.client(&saved)?, &saved.tokens);
            let Some(refresh_token) = &tokens.refresh_token else {
                return Ok(client.revoke(&tokens.access_token, false).await?);
            };
            let is_revoked = client.revoke(refresh_token, true).await?;
            // Many providers end it with its grant, or cannot end an access token at all.
            let _ = client.revoke(&tokens.access_token, false).await;
            Ok(is_revoked)
        };
        Ok(match revoked.await {
            Ok(true) => Ended::Revoked,
            Ok(false) => Ended::Forgotten,
            Err(cause) => Ended::NotRevoked(cause),
        })
    }

    /// The id of the present login, if it may be sent to `url`. The file is read each time, so
    /// that a login or a logout counts at once.
    pub(crate) fn id_for(&self, url: &Url) -> Result<String> {
        let saved = self.saved()?;
        match origin(url) {
            origin if saved.origins.contains(&origin) => Ok(saved.id),
            origin => Err(self.needed(&format!("The login was not made for {origin}."))),
        }
    }

    /// An access token other than the `refused` one, and how long it is valid.
    pub(crate) async fn token(
        &self,
        refused: Option<&str>,
        label: &str,
        secrets: &Secrets,
    ) -> Result<(String, Option<Duration>)> {
        // It is read under the lock, since using a refresh token twice may revoke its successor.
        let locked = self.slot.lock().await?;
        let mut saved = self.saved()?;
        if !saved.tokens.is_good(refused) {
            let ended = format!("The login to {} has ended.", self.place());
            let token = saved.tokens.refresh_token.as_deref().ok_or_else(|| self.needed(&ended))?;
            let (audience, resource) = (saved.audience.clone(), saved.resource.clone());
            let wanted = Wanted { scopes: Vec::new(), audience, resource };
            let tokens = self.client(&saved)?.tokens(Grant::Refresh(token), &wanted).await;
            let tokens = tokens.map_err(|failure| match failure.fault {
                Fault::Provider => failure.error,
                Fault::DeadGrant => self.needed(&ended),
                Fault::Settings => self.needed(failure.error.message()),
            })?;
            saved.tokens = HeldTokens::new(tokens, Some(token));
            locked.keep(&saved);
        }
        Ok(saved.tokens.take_up(label, secrets))
    }

    /// Why no call can use it now.
    pub(crate) fn lack(&self) -> Option<Error> {
        self.saved().err()
    }

    /// What to do when the backend answers 401 to a token that was just renewed.
    pub(crate) fn refused_advice(&self) -> String {
        format!(
            "It refuses the login even after a renewal. Ask the user to check `scopes`, `resource` \
             and `audience`, and to run `{}` again.",
            self.command
        )
    }

    fn saved(&self) -> Result<SavedLogin> {
        let missing = || self.needed(&format!("Nobody is logged in to {}.", self.place()));
        self.slot.read()?.ok_or_else(missing)
    }

    fn client(&self, saved: &SavedLogin) -> Result<Client> {
        let token_url = web_url(&saved.token_url, None);
        let provider = Provider {
            revocation_url: saved.revocation_url.as_ref().and_then(|url| web_url(url, None)),
            wants_secret_in_form: saved.secret_in_form,
            ..Provider::at(token_url.ok_or_else(|| self.needed("The saved login is damaged."))?)
        };
        let secret = saved.client_secret.clone().or(self.client_secret.clone());
        Ok(Client::new(self.connection.clone(), provider, saved.client_id.clone(), secret))
    }

    fn needed(&self, why: &str) -> Error {
        let command = &self.command;
        let message = format!("{why} Ask the user to run `{command}` with this server's settings.");
        Error::new(ErrorCode::Unauthenticated, message)
    }
}
