//! Whether a server needs a database, and which one is meant.

use mcpgen_config::Config;
#[cfg(feature = "_records")]
use {
    mcpgen_records::approvals::PageAddress,
    mcpgen_records::store::{DbError, Location, Store},
    mcpgen_records::{Maintenance, Options},
    mcpgen_runtime::ServerBuilder,
};

use crate::failure::Failure;

/// A file in the user's state folder.
const DEFAULT_URL: &str = "sqlite://state.db";

/// The database of `--state`, or else of `[state]`, or else the default one.
#[derive(Clone, Copy)]
pub(crate) struct Database<'a> {
    flag: Option<&'a str>,
    config: &'a Config,
}

impl<'a> Database<'a> {
    pub(crate) fn new(flag: Option<&'a str>, config: &'a Config) -> Self {
        Self { flag: flag.filter(|url| !url.is_empty()), config }
    }

    pub(crate) fn is_named(self) -> bool {
        self.flag.is_some() || self.config.state.url.is_some()
    }

    /// Whether a server with these settings keeps any records.
    pub(crate) fn is_needed(self) -> bool {
        self.records_calls() || self.has_state() || self.config.auth.sign_in.is_some()
    }

    /// Unless the file says, calls are journaled whenever a database is named or holds state about
    /// calls anyway. Sign-in alone is no reason to record what people do.
    pub(crate) fn records_calls(self) -> bool {
        let journal = &self.config.journal;
        journal.enabled.unwrap_or(self.has_state() || self.is_named() || journal.keep.is_some())
    }

    pub(crate) fn has_works(self) -> bool {
        self.config.works.enabled || self.config.works.required
    }

    fn has_state(self) -> bool {
        let Config { policy, payments, .. } = self.config;
        self.has_works()
            || !policy.approve.is_empty()
            || self.config.has_approvals_page()
            || payments.is_some()
    }

    /// Refuses settings that would otherwise do nothing.
    pub(crate) fn check_settings(self) -> Result<(), Failure> {
        let Config { works, approvals, policy, .. } = self.config;
        let knows_approvers = !approvals.approvers.is_empty() || self.config.signs_in_approvers();
        let message = if self.has_works() && !self.records_calls() {
            "works are kept in the journal, so [journal] cannot have `enabled = false`"
        } else if !self.has_works() && (works.max_calls.is_some() || works.folder.is_some()) {
            "[works] has settings, and needs `enabled = true` for them to hold"
        } else if approvals.listen.is_some() && !self.config.has_approvals_page() {
            "[approvals] has `listen`, and needs a `token` for the page, or `approvers`"
        } else if approvals.require_second_person && approvals.elicit {
            "`elicit` asks the caller's own user, so [approvals] cannot have it beside \
             `require_second_person`"
        } else if approvals.require_second_person && !knows_approvers {
            "`require_second_person` needs people who can be told apart; add \
             [approvals.approvers], or give people who sign in a role with `decides`"
        } else if policy.approve.is_empty() && (approvals.elicit || approvals.webhook.is_some()) {
            "[approvals] says how to ask, and no tool needs approval; list some in [policy] `approve`"
        } else {
            return Ok(());
        };
        Err(self.config.error(message).into())
    }

    pub(crate) fn url(self) -> Result<String, Failure> {
        Ok(match self.flag {
            Some(url) => url.to_owned(),
            None => self.config.optional(&self.config.state.url)?.unwrap_or(DEFAULT_URL.into()),
        })
    }

    /// An error that names the setting which the URL came from.
    pub(crate) fn error(self, cause: &str) -> Failure {
        match (self.flag, &self.config.state.url) {
            (Some(_), _) => Failure::usage(format!("--state {cause}")),
            (None, Some(url)) => self.config.error_at(url, format!("`url` {cause}")).into(),
            (None, None) => Failure::usage(format!("the default database {cause}")),
        }
    }
}

#[cfg(feature = "_records")]
impl Database<'_> {
    /// The store, which connects on first use.
    pub(crate) fn open(self) -> Result<Store, Failure> {
        let folder = match (self.flag, &self.config.state.url) {
            (Some(_), _) => std::path::PathBuf::new(),
            (None, Some(url)) => self.config.folder_of(url).to_owned(),
            (None, None) => crate::state_folder::path().ok_or_else(|| {
                Failure::usage("there is no home folder to keep state in; give --state")
            })?,
        };
        let location =
            Location::parse(&self.url()?, &folder).map_err(|cause| self.error(&cause))?;
        Ok(Store::new(location)?)
    }

    /// Makes a server keep its records here, if its settings ask for any.
    pub(crate) fn attach(
        self,
        server: ServerBuilder,
        kept: &crate::kept::Kept,
        page: PageAddress,
        notices: &mut Vec<String>,
    ) -> Result<(ServerBuilder, Option<Maintenance>), Failure> {
        if !self.is_needed() {
            return Ok((server, None));
        }
        let options = Options {
            records_calls: self.records_calls(),
            has_works: self.has_works(),
            is_named: self.is_named(),
            page,
        };
        let url = self.url()?;
        let open = || Ok::<_, Failure>((url.clone(), self.open()?));
        let (url_in_use, store) = kept.try_value("the database", open)?;
        if url_in_use != url {
            notices.push("a restart is needed for the change of `state.url`".into());
        }
        let (server, maintenance) = mcpgen_records::attach(server, store, options, self.config)?;
        Ok((server, Some(maintenance)))
    }
}

#[cfg(feature = "_records")]
impl From<DbError> for Failure {
    fn from(cause: DbError) -> Self {
        Self::failed(cause)
    }
}
