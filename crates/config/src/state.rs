use std::collections::BTreeMap;
use std::num::NonZero;

use serde::Deserialize;

use crate::{Seconds, Text};

/// `[state]`: where approvals, the journal and works are kept.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// `sqlite://FILE`, or a PostgreSQL address as `psql` takes it.
    pub url: Option<Text>,
    /// What the records call this server, in place of its backend's address.
    pub name: Option<Text>,
}

/// The kind of database that `--state` or `state.url` names.
#[derive(Clone, Copy)]
pub enum DatabaseUrl<'a> {
    /// With the path of its file.
    Sqlite(&'a str),
    /// With the whole address: a URL, or `key=value` pairs.
    Postgres(&'a str),
}

impl<'a> DatabaseUrl<'a> {
    /// Gives nothing for a text of neither kind.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let is_key =
            |key: &str| key.trim_end().bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        let has_pairs = text.split_once('=').is_some_and(|(key, _)| is_key(key));
        match text.split_once("://") {
            Some(("sqlite", path)) => Some(Self::Sqlite(path)),
            Some(("postgres" | "postgresql", _)) => Some(Self::Postgres(text)),
            _ => has_pairs.then_some(Self::Postgres(text)),
        }
    }
}

/// `[approvals]`: how a person is asked.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// How long a person has to decide, and then the agent to act.
    pub expire_after: Option<Seconds>,
    /// Whether the client is trusted to ask its user.
    pub elicit: bool,
    /// A shared credential of the page and its API, whose holders are not told apart.
    pub token: Option<Text>,
    /// Who opens the page with a token of their own, by name.
    pub approvers: BTreeMap<String, Approver>,
    /// Whether a call must be decided by someone who is known not to be its caller.
    pub require_second_person: bool,
    /// The callers that are one person, such as `person:42` and `token:laptop`, by that person's name.
    pub people: BTreeMap<String, Vec<Text>>,
    /// The page's address as people reach it, for the link to a call.
    pub url: Option<Text>,
    /// An address of their own for the page and its API.
    pub listen: Option<Text>,
    /// Who is told of each new approval.
    pub webhook: Option<Webhook>,
}

/// `[approvals.approvers.NAME]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Approver {
    /// Their credential for the page and its API.
    pub token: Text,
    /// The roles that say whose calls they decide, and whose journal they read.
    pub roles: Vec<Text>,
    /// Whether it is a bot that may say, in `by`, for whom it decides.
    #[serde(default)]
    pub acts_for_others: bool,
}

/// `[approvals.webhook]`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Where messages are posted.
    pub url: Text,
    /// The key that signs them.
    pub secret: Text,
}

/// `[journal]`: the record of calls.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Journal {
    /// Whether calls are recorded; by default, whenever there is other state to keep.
    pub enabled: Option<bool>,
    /// More names of arguments whose values are left out.
    pub redact: Vec<String>,
    /// The age at which a running server prunes records.
    pub keep: Option<Seconds>,
}

/// `[works]`: calls that are grouped under an objective.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Works {
    /// Whether the work tools and `_work` are offered.
    pub enabled: bool,
    /// Whether every call must name a work.
    pub required: bool,
    /// How many calls one work may make.
    pub max_calls: Option<NonZero<u32>>,
    /// Where a work's artifacts must lie.
    pub folder: Option<Text>,
}
