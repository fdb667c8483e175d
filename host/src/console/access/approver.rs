//! Whoever uses the page or its API, and what their roles allow.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_core::text::abridge;
use mcpgen_records::Callers;

use super::second_person::SecondPerson;

/// Of a name that a request or a backend gives.
const MAX_NAME_CHARS: usize = 200;

/// Who made a request. The API's guard puts it in the request's extensions.
#[derive(Clone)]
pub(crate) struct Approver {
    pub(super) identity: Identity,
    pub(super) decides: Callers,
    pub(super) reads: Callers,
    pub(super) second_person: Option<Arc<SecondPerson>>,
}

#[derive(Clone)]
pub(super) enum Identity {
    /// A holder of the shared token, who can claim any name.
    Shared { claimed: Option<String> },
    /// The holder of a token of `[approvals.approvers]`.
    Named { name: String, is_bot: bool, acts_for: Option<String> },
    /// Someone who signed in.
    Person { id: String, name: String },
}

/// Why an approver may not do something, as a sentence for them.
#[derive(Debug)]
pub(crate) struct Forbidden(pub String);

impl Approver {
    /// The approver of one decision, whose request may say `by` whom it is.
    pub(crate) fn acting_as(mut self, by: Option<&str>) -> Result<Self, Forbidden> {
        let Some(by) = by.map(str::trim).filter(|by| !by.is_empty()) else { return Ok(self) };
        let is_own_name = self.name() == Some(by);
        match &mut self.identity {
            _ if is_own_name => {}
            Identity::Shared { claimed: name }
            | Identity::Named { is_bot: true, acts_for: name, .. } => {
                *name = Some(abridge(by, MAX_NAME_CHARS).into_owned());
            }
            _ => {
                return Err(Forbidden(format!(
                    "You decide as {}, so leave out `by`. Only an approver with \
                     `acts_for_others` may name someone else.",
                    self.recorded_name()
                )));
            }
        }
        Ok(self)
    }

    /// What the page calls them.
    pub(crate) fn name(&self) -> Option<&str> {
        match &self.identity {
            Identity::Shared { claimed } => claimed.as_deref(),
            Identity::Named { name, .. } | Identity::Person { name, .. } => Some(name),
        }
    }

    /// What the records call them. The part that we know comes first, so that no chosen name can
    /// pass for it.
    pub(crate) fn recorded_name(&self) -> String {
        match &self.identity {
            Identity::Shared { claimed } => claimed.as_deref().unwrap_or("the API").to_owned(),
            Identity::Named { name, acts_for: None, .. } => format!("approver:{name}"),
            Identity::Named { name, acts_for: Some(other), .. } => {
                format!("approver:{name} for {other}")
            }
            Identity::Person { id, name } => format!("{id} ({})", abridge(name, MAX_NAME_CHARS)),
        }
    }

    pub(crate) fn is_verified(&self) -> bool {
        !matches!(self.identity, Identity::Shared { .. })
    }

    /// Whose calls and questions they see and decide.
    pub(crate) fn decides(&self) -> &Callers {
        &self.decides
    }

    /// Whose journal and works they read.
    pub(crate) fn reads(&self) -> &Callers {
        &self.reads
    }

    /// Refuses a decision on a call of this caller, by role or for want of a second person.
    pub(crate) fn may_decide(&self, caller: &str) -> Result<(), Forbidden> {
        if !self.decides.contains(caller) {
            return Err(Forbidden("None of your roles decides this caller's calls.".into()));
        }
        let Some(rule) = &self.second_person else { return Ok(()) };
        let refusal = match &self.identity {
            Identity::Shared { .. } => Some(
                "the shared token does not tell who you are. Sign in as yourself, or with a \
                 token of your own",
            ),
            Identity::Person { id, .. } => rule.refusal(id, caller),
            Identity::Named { name, is_bot: false, .. } => rule.refusal(name, caller),
            Identity::Named { name, is_bot: true, acts_for } => {
                rule.refusal_of_bot(name, acts_for.as_deref(), caller)
            }
        };
        refusal.map_or(Ok(()), |why| {
            Err(Forbidden(format!("A second person must decide, and {why}.")))
        })
    }
}

/// Whose calls each role decides, and whose journal it reads.
pub(super) struct PageRoles(BTreeMap<String, (Callers, Callers)>);

impl PageRoles {
    pub(super) fn new(config: &Config) -> Result<Self, ConfigError> {
        let pattern = |text: &Text| {
            Callers::matching(&config.text(text)?).map_err(|why| config.error_at(text, why))
        };
        let callers = |texts: &[Text]| texts.iter().map(pattern).collect::<Result<Callers, _>>();
        let mut roles = BTreeMap::new();
        for (name, role) in config.auth.roles.iter().filter(|(_, role)| role.opens_page()) {
            roles.insert(name.clone(), (callers(&role.decides)?, callers(&role.reads_journal)?));
        }
        Ok(Self(roles))
    }

    /// Reads an approver's roles, each of which must allow something.
    pub(super) fn named(
        &self,
        names: &[Text],
        config: &Config,
    ) -> Result<Vec<String>, ConfigError> {
        let read = |text| match config.text(text)? {
            name if self.0.contains_key(&name) => Ok(name),
            name => Err(config.error_at(
                text,
                format!(
                    "`{name}` allows nothing on the approvals page; \
                     give [auth.roles.{name}] `decides` or `reads_journal`, such as [\"*\"]"
                ),
            )),
        };
        names.iter().map(read).collect()
    }

    /// What these roles add up to.
    pub(super) fn of(&self, names: &[String]) -> (Callers, Callers) {
        let held = || names.iter().filter_map(|name| self.0.get(name).cloned());
        (held().map(|it| it.0).collect(), held().map(|it| it.1).collect())
    }
}
