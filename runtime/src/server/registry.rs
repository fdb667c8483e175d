//! Every tool of a server, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcpgen_catalog::Operation;

use super::entry::{Action, Entry, Remote};
use super::listing::describe;
use super::policy::Policy;
use crate::backend::Backend;
use crate::call::Target;
use crate::tool::{Declaration, Written};
use crate::{Caller, Error, ErrorCode, Result, SetupError, Tool};

const MAX_NAME_CHARS: usize = 64;

#[derive(Default)]
pub(crate) struct Registry {
    entries: Vec<Entry>,
    /// What clients can name. Sorted, so that the list is stable.
    served: BTreeMap<String, usize>,
    /// What generated functions can name: replaced operations too.
    operations: HashMap<String, usize>,
    remotes: Vec<Arc<Remote>>,
}

impl Registry {
    pub(crate) fn served(&self) -> impl Iterator<Item = &Entry> {
        self.served.values().map(|&index| &self.entries[index])
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.served.get(name).map(|&index| &self.entries[index])
    }

    pub(crate) fn backends(&self) -> impl Iterator<Item = &Backend> {
        self.remotes.iter().map(|remote| &remote.backend)
    }

    pub(crate) fn find(&self, target: &Target, policy: &Policy, caller: &Caller) -> Result<&Entry> {
        let entry = match target {
            Target::Operation(name) => self.operations.get(*name).map(|&at| &self.entries[at]),
            Target::Tool(name) => self.get(name),
        };
        entry.ok_or_else(|| self.unknown(&target.to_string(), policy, caller))
    }

    /// Suggests only what this caller may use.
    pub(crate) fn unknown(&self, name: &str, policy: &Policy, caller: &Caller) -> Error {
        let name: String = name.chars().take(2 * MAX_NAME_CHARS).collect();
        let nearest = self
            .served()
            .filter(|entry| policy.admit(entry, caller).is_ok())
            .map(|entry| (strsim::normalized_damerau_levenshtein(&name, &entry.name), &entry.name))
            .filter(|(likeness, _)| *likeness >= 0.5)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let advice = match nearest {
            Some((_, nearest)) => format!("Did you mean `{nearest}`?"),
            None => "Use a name from the tool list.".to_owned(),
        };
        Error::new(ErrorCode::NotFound, format!("There is no tool `{name}`. {advice}"))
    }

    pub(super) fn add_operations(
        &mut self,
        remote: Arc<Remote>,
        operations: Vec<Operation>,
        generated: Vec<Tool>,
    ) -> Result<(), SetupError> {
        let mut functions = HashMap::with_capacity(generated.len());
        for tool in generated {
            match tool.0 {
                Declaration::Generated { name, typed } => functions.insert(name, typed),
                Declaration::Written(tool) => return Err(out_of_step(&tool.name)),
            };
        }
        self.entries.reserve(operations.len());
        for operation in operations {
            let typed = functions.remove(operation.name.as_str());
            if self.operations.insert(operation.name.clone(), self.entries.len()).is_some() {
                let name = &operation.name;
                return Err(SetupError::new(format!("the lock has `{name}` twice; pull again")));
            }
            self.serve(Action::Operation { remote: remote.clone(), operation, typed });
        }
        self.remotes.push(remote);
        functions.keys().min().map_or(Ok(()), |name| Err(out_of_step(name)))
    }

    pub(super) fn add_written(&mut self, tool: Tool) -> Result<(), SetupError> {
        let name = tool.name().to_owned();
        let refuse = |reason: &str| Err(SetupError::new(format!("the tool `{name}` {reason}")));
        let Declaration::Written(tool) = tool.0 else {
            return refuse("is generated; serve it with `.api(...)`, not `.tool(...)`");
        };
        let action = match (self.get(&name).map(|entry| &entry.action), tool.replaces) {
            (None, false) => {
                Action::Written { tool, definitions: Arc::default(), accepts_paths: false }
            }
            (Some(Action::Operation { remote, operation, .. }), true) => {
                replacement(tool, remote, operation)
            }
            (Some(Action::Operation { .. }), false) => {
                return refuse(
                    "has the name of a generated tool; rename it, or write `#[mcp_tool(replace)]`",
                );
            }
            (Some(Action::Written { .. }), _) => {
                return refuse("is registered twice; remove one, or give it another `name`");
            }
            (None, true) => {
                return refuse(
                    "replaces nothing: the backend has no such operation; \
                     correct its name, or remove `replace`",
                );
            }
        };
        if self.serve(action).input().is_ok_and(|schema| schema.is_object()) {
            return Ok(());
        }
        refuse("takes arguments that are not a JSON object; give it a struct with named fields")
    }

    fn serve(&mut self, action: Action) -> &Entry {
        let index = self.entries.len();
        let entry = Entry::new(action);
        self.served.insert(entry.name.clone(), index);
        self.entries.push(entry);
        &self.entries[index]
    }
}

/// What a replacement does not say itself, it takes from the operation.
fn replacement(mut tool: Box<Written>, remote: &Remote, operation: &Operation) -> Action {
    if tool.description.is_empty() {
        tool.description = describe(operation);
    }
    if tool.title.is_empty() {
        tool.title.clone_from(&operation.title);
    }
    tool.input = tool.input.or_else(|| operation.input.parse().ok());
    let (definitions, accepts_paths) = (remote.definitions.clone(), remote.backend.accepts_paths());
    Action::Written { tool, definitions, accepts_paths }
}

fn out_of_step(name: &str) -> SetupError {
    SetupError::new(format!(
        "the generated code has `{name}` and the lock does not; run `mcpgen generate` and rebuild"
    ))
}
