//! The people who sign in, and their credentials at the backend.
//!
//! `entry` lets a person in, by way of `provider` and `check`, if the `rules` allow it. What is
//! known of them then lies in the `vault`, and `upkeep` says when it needs a `renewal`.

mod check;
mod entry;
mod facts;
pub(crate) mod provider;
mod renewal;
mod rules;
mod upkeep;
pub(crate) mod vault;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_backend::jobs::Seal;
use mcpgen_config::{Config, SignInMethod};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_records::Recorder;
use mcpgen_records::sign_in::people;
use mcpgen_records::store::{Store, ids};
use mcpgen_runtime::internal::with_kept_credential;
use mcpgen_runtime::{Caller, Server};
use serde::{Deserialize, Serialize};
use url::Url;

use self::check::Check;
pub(crate) use self::entry::{Pending, Refusal};
use self::provider::Provider;
use self::rules::Rules;
use self::upkeep::{PersonsKeeper, Renewals};
use self::vault::{Opened, Vault};
use crate::auth::own_credentials::shared_headers;
use crate::failure::Failure;

const USUAL_RECHECK: Duration = Duration::from_secs(5 * 60);

/// The people of one server.
pub(crate) struct People {
    store: Store,
    /// What the journal calls this server.
    server: String,
    /// Tells its accounts from those of other servers, and of other providers.
    source: String,
    callback_url: Url,
    /// Absent where people paste a key.
    provider: Option<Provider>,
    check: Check,
    rules: Rules,
    recheck: Duration,
    shared_headers: Arc<[String]>,
    vault: Vault,
    renewals: Renewals,
}

/// Somebody who is signed in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Person {
    /// Their account, which is what grants refer to.
    pub key: String,
    /// Such as `person:7`.
    pub id: String,
    /// Text from the backend.
    pub name: String,
    pub roles: Vec<String>,
}

/// A person, for one request.
pub(crate) struct Standing {
    pub person: Person,
    token: String,
    people: Arc<People>,
}

/// Why somebody who had signed in gets nothing.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Lapse {
    /// They have to sign in again.
    Ended(&'static str),
    /// They have to try again.
    Unavailable(&'static str),
}

/// How the `source` of a server's accounts begins.
pub(super) fn place(callback_url: &Url, server_name: &str) -> String {
    ids::hash(&[callback_url.as_str(), server_name])
}

impl Standing {
    pub(crate) fn credential(&self) -> &str {
        &self.token
    }

    /// The caller, acting with this person's credential and never with the operator's.
    pub(crate) fn equip(&self, caller: Caller) -> Caller {
        let keeper = PersonsKeeper { people: self.people.clone(), key: self.person.key.clone() };
        let kept = KeptCredential::new(Some(Box::new(keeper)), self.people.shared_headers.clone());
        with_kept_credential(caller, self.token.clone(), kept)
    }
}

impl People {
    /// Checks the settings. Nothing is sent, and the database is not asked.
    pub(crate) fn new(
        config: &Config,
        server: &Server,
        recorder: &Recorder,
        callback_url: Url,
        check_role: &dyn Fn(&str) -> Result<(), String>,
    ) -> Result<Arc<Self>, Failure> {
        let section = config.auth.sign_in.as_ref();
        let section = section.ok_or_else(|| config.error("[auth.sign_in] is missing"))?;
        let vault = Vault::new(config)?;
        vault.check_key(recorder.store.location())?;
        let rules = Rules::new(section, config, server, check_role)?;
        let mut provider = Provider::new(section, config)?;
        let check = Check::new(section, config, server, &rules, provider.as_mut())?;
        config.optional(&section.client_secret)?.inspect(|secret| server.add_secret(secret));
        let server_name = recorder.name(server);
        Ok(Arc::new(Self {
            store: recorder.store.clone(),
            source: place(&callback_url, &server_name) + &provider::fingerprint(section, config)?,
            server: server_name,
            callback_url,
            provider,
            check,
            rules,
            recheck: section.recheck.map_or(USUAL_RECHECK, |seconds| seconds.0),
            shared_headers: shared_headers(&section.shared_headers, config)?,
            vault,
            renewals: Renewals::default(),
        }))
    }

    /// Drops the credentials that nobody uses, and puts the others under the current key.
    pub(crate) fn start(self: &Arc<Self>) {
        let this = self.clone();
        // The store logs its own errors.
        tokio::spawn(async move {
            let _ = this.store.write(people::end_unused).await;
            let _ = this.vault.reseal(&this.store, &this.source).await;
        });
    }

    /// The server's secret key, with its old ones.
    pub(crate) fn seal(&self) -> &Seal {
        &self.vault.seal
    }

    pub(crate) fn method(&self) -> SignInMethod {
        if self.provider.is_some() { SignInMethod::Oauth } else { SignInMethod::Token }
    }

    /// The person with this key as the rules see them now, and a credential that is fit for use.
    pub(crate) async fn standing(self: &Arc<Self>, key: &str) -> Result<Standing, Lapse> {
        let opened = self.current(key).await?;
        let person =
            self.judge(&opened).ok_or(Lapse::Ended("This server no longer admits you."))?;
        Ok(Standing { person, token: opened.contents.token, people: self.clone() })
    }

    /// The rules are asked on every request, so a change of them holds for everybody at once.
    fn judge(&self, Opened { account, contents }: &Opened) -> Option<Person> {
        Some(Person {
            roles: self.rules.roles_of(&account.person, &contents.facts)?,
            key: account.id.clone(),
            id: account.person.clone(),
            name: account.name.clone(),
        })
    }
}
