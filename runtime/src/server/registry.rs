//! Every tool of a server, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcpgen_catalog::Operation;

use super::entry::{Action, Entry, Standing};
use super::mount;
use super::oversight::Cashier;
use super::remote::Remote;
use super::rules::Rules;
use super::search::Cache;
use crate::tool::{Declaration, Written};
use crate::{SetupError, Tool};

pub(super) const MAX_NAME_CHARS: usize = 64;

/// It never changes once it is shared: a mount makes a new one.
#[derive(Default, Clone)]
pub(crate) struct Registry {
    /// What clients can name. Sorted, so that the list is stable.
    served: BTreeMap<String, Arc<Entry>>,
    /// What generated functions can name: replaced and excluded operations too.
    operations: HashMap<String, Arc<Entry>>,
    remotes: Vec<Arc<Remote>>,
    pub(super) cache: Arc<Cache>,
}

/// What turns a declaration into an entry.
pub(super) struct Curation {
    pub rules: Rules,
    pub offers_work: bool,
    pub cashier: Option<Arc<dyn Cashier>>,
}

impl Curation {
    pub(super) fn plumbing(&self, tool: Box<Written>) -> Arc<Entry> {
        self.entry(tool.name.clone(), Action::Written { tool, replaced: None })
    }

    pub(super) fn entry(&self, name: String, action: Action) -> Arc<Entry> {
        Arc::new(Entry::new(name, action, &self.rules, self.offers_work))
    }
}

impl Registry {
    pub(crate) fn served(&self) -> impl Iterator<Item = &Arc<Entry>> + Clone {
        self.served.values()
    }

    /// Also those that are not served.
    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Entry>> + Clone {
        self.served().chain(self.operations.values())
    }

    /// By its name, or by `MOUNT.tool`.
    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        self.served.get(name).or_else(|| {
            let (mount, tool) = name.split_once('.')?;
            let joined = format!("{mount}_{tool}");
            self.served().filter(|entry| mount_of(entry) == Some(mount)).find(|entry| {
                let subject = entry.subject();
                subject.names[1] == joined || subject.path == tool
            })
        })
    }

    pub(crate) fn operation(&self, name: &str) -> Option<&Arc<Entry>> {
        self.operations.get(name)
    }

    pub(super) fn remotes(&self) -> &[Arc<Remote>] {
        &self.remotes
    }

    /// The server's own backend.
    pub(crate) fn main(&self) -> Option<&Arc<Remote>> {
        self.remotes.iter().find(|remote| remote.mount.is_none())
    }

    pub(super) fn add_operations(
        &mut self,
        remote: Arc<Remote>,
        operations: Vec<Operation>,
        generated: Vec<Tool>,
        curation: &Curation,
    ) -> Result<(), SetupError> {
        let mut functions = HashMap::with_capacity(generated.len());
        for tool in generated {
            match tool.0 {
                Declaration::Generated { name, typed } => functions.insert(name, typed),
                Declaration::Written(tool) => return Err(out_of_step(&tool.name)),
            };
        }
        self.operations.reserve(operations.len());
        for operation in operations {
            let name = operation.name.clone();
            let typed = functions.remove(name.as_str());
            let action = Action::Operation { remote: remote.clone(), operation, typed };
            let entry = curation.entry(name.clone(), action);
            self.operations.insert(name, entry.clone());
            self.serve(entry, curation)?;
        }
        self.remotes.push(remote);
        functions.keys().min().map_or(Ok(()), |name| Err(out_of_step(name)))
    }

    pub(super) fn add_written(
        &mut self,
        tool: Tool,
        curation: &Curation,
    ) -> Result<(), SetupError> {
        let name = tool.name().to_owned();
        let refuse = |reason: &str| Err(SetupError::new(format!("the tool `{name}` {reason}")));
        let Declaration::Written(tool) = tool.0 else {
            return refuse("is generated; serve it with `.api(...)`, not `.tool(...)`");
        };
        let replaced = self.operations.get(&name).filter(|_| tool.replaces).cloned();
        match &replaced {
            None if tool.replaces => {
                return refuse(
                    "replaces nothing: the backend has no such operation; \
                     correct its name, or remove `replace`",
                );
            }
            Some(old) if self.get(&old.name).is_some_and(|served| Arc::ptr_eq(served, old)) => {
                self.served.remove(&old.name);
            }
            _ => {}
        }
        let entry = curation.entry(name.clone(), Action::Written { tool, replaced });
        if !entry.input().is_ok_and(|schema| schema.is_object()) {
            return refuse("takes arguments that are not a JSON object; give it a struct");
        }
        self.serve(entry, curation)
    }

    pub(super) fn add_mount(
        &mut self,
        name: &str,
        remote: &Arc<Remote>,
        operations: Vec<Operation>,
        curation: &Curation,
    ) -> Result<(), SetupError> {
        for mut operation in operations {
            let served_as =
                mount::tool_name(name, &operation.name, |to| self.served.contains_key(to));
            operation.name = format!("{name}_{}", operation.name);
            let action = Action::Operation { remote: remote.clone(), operation, typed: None };
            self.serve(curation.entry(served_as, action), curation)?;
        }
        self.remotes.push(remote.clone());
        Ok(())
    }

    pub(super) fn remove_mount(&mut self, name: &str) {
        self.served.retain(|_, entry| mount_of(entry) != Some(name));
        self.remotes.retain(|remote| remote.mount.as_deref() != Some(name));
    }

    fn serve(&mut self, entry: Arc<Entry>, curation: &Curation) -> Result<(), SetupError> {
        if entry.standing == Standing::Excluded {
            return Ok(());
        }
        let name = &entry.name;
        let refuse = |reason: &str| Err(SetupError::new(format!("the tool `{name}` {reason}")));
        let is_valid = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.bytes().all(is_valid) {
            return refuse("needs a name of 1 to 64 of the characters a-z, 0-9 and _");
        }
        match (entry.price(), &curation.cashier) {
            (None, _) => {}
            (Some(_), None) => return refuse("has a price; configure [payments], or remove it"),
            (Some(price), Some(cashier)) => {
                cashier.describe(price).map(drop).or_else(|cause| refuse(&cause))?;
            }
        }
        match self.served.insert(name.clone(), entry.clone()) {
            None => Ok(()),
            Some(old) if old.written().is_none() && entry.written().is_some() => refuse(
                "has the name of a generated tool; rename it, or write `#[mcp_tool(replace)]`",
            ),
            Some(_) => refuse("is registered twice; remove one, or give it another name"),
        }
    }
}

pub(super) fn mount_of(entry: &Entry) -> Option<&str> {
    entry.remote()?.mount.as_deref()
}

fn out_of_step(name: &str) -> SetupError {
    SetupError::new(format!(
        "the generated code has `{name}` and the lock does not; run `mcpgen generate` and rebuild"
    ))
}
