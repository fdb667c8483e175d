//! What each role or scope allows.

use std::collections::BTreeMap;

use mcpgen_config::{Config, ConfigError, Text};
use mcpgen_runtime::internal::{Directory, Grant, Refusal};
use mcpgen_runtime::{Caller, Server};

pub(super) const READ_ROLE: &str = "read";
const WRITE_ROLE: &str = "write";
pub(crate) const METRICS_ROLE: &str = "metrics";

#[derive(Default)]
pub(crate) struct Roles {
    grants: BTreeMap<String, Grant>,
    /// The operator's own roles; or, if there are none, `read` and `write`.
    pub(crate) advertised: Vec<String>,
    /// Whether they are `read` and `write`, of which the second covers the first.
    #[cfg(feature = "sign-in")]
    are_built_in: bool,
}

impl Roles {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let every_tool = |write| Grant { tools: "*".parse().into_iter().collect(), write };
        let mut grants = BTreeMap::from([(METRICS_ROLE.to_owned(), Grant::default())]);
        let mut advertised = Vec::new();
        // Beside the operator's own roles, a scope that happens to be called `write` opens nothing.
        if !config.auth.has_roles_for_tools() {
            advertised.extend([READ_ROLE, WRITE_ROLE].map(str::to_owned));
            grants.extend(advertised.iter().cloned().zip([every_tool(false), every_tool(true)]));
        }
        for (name, role) in &config.auth.roles {
            let is_scope_char = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
            if name.is_empty() || !name.chars().all(is_scope_char) {
                return Err(config.error(format!(
                    "the role {name:?} needs a name of ASCII without spaces, quotes or backslashes"
                )));
            }
            // It is of no use to a client, so it is no scope to ask for.
            if role.is_only_for_page() {
                grants.entry(name.clone()).or_default();
                continue;
            }
            grants.insert(name.clone(), Grant { tools: role.tools.clone(), write: role.write });
            advertised.push(name.clone());
        }
        Ok(Self {
            grants,
            advertised,
            #[cfg(feature = "sign-in")]
            are_built_in: !config.auth.has_roles_for_tools(),
        })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.grants.contains_key(name)
    }

    /// Refuses a name that is no role.
    pub(crate) fn check(&self, name: &str) -> Result<(), String> {
        if self.has(name) {
            return Ok(());
        }
        let known = self.grants.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Err(format!("there is no role `{name}`; the roles are {known}"))
    }

    /// Reads a list of roles from the file.
    pub(crate) fn named(
        &self,
        names: &[Text],
        config: &Config,
    ) -> Result<Vec<String>, ConfigError> {
        let read = |text| {
            let name = config.text(text)?;
            self.check(&name).map(|()| name).map_err(|reason| config.error_at(text, reason))
        };
        names.iter().map(read).collect()
    }

    /// The caller who has these roles, unless none of them means anything here.
    pub(crate) fn caller(&self, id: String, roles: Vec<String>) -> Option<Caller> {
        let grants: Vec<_> = roles.iter().filter_map(|it| self.grants.get(it)).cloned().collect();
        (!grants.is_empty()).then(|| Grant::confine(Caller::new(id).with_roles(roles), grants))
    }

    /// The scopes that someone with the `held` roles can have, or without scopes all those roles.
    #[cfg(feature = "sign-in")]
    pub(crate) fn narrowed(&self, held: Vec<String>, scopes: Option<Vec<String>>) -> Vec<String> {
        let Some(scopes) = scopes else { return held };
        let may_read = self.are_built_in && held.iter().any(|role| role == WRITE_ROLE);
        let is_held = |scope: &String| held.contains(scope) || (may_read && scope == READ_ROLE);
        scopes.into_iter().filter(is_held).collect()
    }

    /// The roles that a caller has, and one more with which it could call a tool that it cannot.
    pub(super) fn needed(&self, server: &Server, tool: &str, caller: &Caller) -> Option<String> {
        let refusal = |caller: &Caller| Directory::of(server).view(caller).refusal_of(tool);
        if refusal(caller) != Some(Refusal::OutOfScope) {
            return None;
        }
        let opens =
            |grant: &Grant| refusal(&Grant::confine(caller.clone(), vec![grant.clone()])).is_none();
        let opening = self.grants.iter().filter(|(_, grant)| opens(grant));
        let (least, _) = opening.min_by_key(|(_, grant)| grant.write)?;
        let held = caller.roles().iter().filter(|role| self.grants.contains_key(*role));
        Some(held.chain([least]).map(String::as_str).collect::<Vec<_>>().join(" "))
    }
}
