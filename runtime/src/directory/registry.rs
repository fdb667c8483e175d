//! Every tool of a server, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcpgen_catalog::Operation;
use mcpgen_core::SetupError;

use super::entry::{Access, Entry, Implementation};
use super::library::Library;
use super::policy::Policy;
use crate::backend::remote::Remote;
use crate::tool::{Declaration, Tool};

/// It never changes once it is shared: a mount makes a new one.
#[derive(Default, Clone)]
pub(crate) struct Registry {
    /// What clients can name. Sorted, so that the list is stable.
    served: BTreeMap<String, Arc<Entry>>,
    /// What generated functions can name: replaced and excluded operations too.
    pub(super) operations: HashMap<String, Arc<Entry>>,
    pub library: Arc<Library>,
    pub remotes: Vec<Arc<Remote>>,
    #[cfg(feature = "search")]
    pub(super) search: super::search::SearchCache,
}

impl Registry {
    pub(crate) fn served(&self) -> impl Iterator<Item = &Arc<Entry>> + Clone {
        self.served.values()
    }

    /// Also those that are not served, and the prompts and resources.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Entry>> + Clone {
        self.served().chain(self.operations.values()).chain(self.library.entries())
    }

    /// By its name, its alias, or `MOUNT.tool`.
    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        let has_alias =
            |it: &&Arc<Entry>| it.written().and_then(|it| it.alias.as_deref()) == Some(name);
        self.served.get(name).or_else(|| self.served().find(has_alias)).or_else(|| {
            let (mount, tool) = name.split_once('.')?;
            let joined = format!("{mount}_{tool}");
            self.served().filter(|entry| entry.mount() == Some(mount)).find(|entry| {
                let subject = entry.subject();
                subject.names[1] == joined || subject.path == tool
            })
        })
    }

    /// What a tool means by a function that it declares to call, whatever the rules renamed it to.
    pub(crate) fn declared(&self, name: &str) -> Option<&Arc<Entry>> {
        let is_written_as = |entry: &&Arc<Entry>| entry.written().is_some_and(|it| it.name == name);
        self.operations.get(name).or_else(|| self.served().find(is_written_as))
    }

    /// The catalog's entry for an operation that the server's own backend lists now.
    pub(crate) fn pulled(&self, live: &Operation) -> Option<&Arc<Entry>> {
        let is_same = |it: &Operation| it.binding.is_same_function(&live.binding);
        self.all().find(|entry| entry.mount().is_none() && entry.operation().is_some_and(is_same))
    }

    /// The server's own backend.
    pub(crate) fn main(&self) -> Option<&Arc<Remote>> {
        self.remotes.iter().find(|remote| remote.mount.is_none())
    }

    pub(crate) fn add_operations(
        &mut self,
        remote: Arc<Remote>,
        operations: Vec<Operation>,
        generated: Vec<Tool>,
        policy: &Policy,
    ) -> Result<(), SetupError> {
        let mut functions = HashMap::with_capacity(generated.len());
        for tool in generated {
            match tool.0 {
                Declaration::Generated { name, typed } => functions.insert(name, typed),
                Declaration::Written(tool, _) => return Err(out_of_step(&tool.name)),
            };
        }
        self.operations.reserve(operations.len());
        for operation in operations {
            let name = operation.name.clone();
            let typed = functions.remove(name.as_str());
            let implementation =
                Implementation::Operation { remote: remote.clone(), operation, typed };
            let entry = Entry::new(name.clone(), implementation, policy);
            self.operations.insert(name, entry.clone());
            self.serve(entry, policy)?;
        }
        self.remotes.push(remote);
        functions.keys().min().map_or(Ok(()), |name| Err(out_of_step(name)))
    }

    pub(crate) fn add_written(&mut self, tool: Tool, policy: &Policy) -> Result<(), SetupError> {
        let name = tool.name().to_owned();
        let refuse = |reason: &str| Err(SetupError::new(format!("the tool `{name}` {reason}")));
        let Declaration::Written(tool, handler) = tool.0 else {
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
        let implementation = Implementation::Written { tool, handler, replaced };
        let entry = Entry::new(name.clone(), implementation, policy);
        if !entry.input().is_ok_and(|schema| schema.is_object()) {
            return refuse("takes arguments that are not a JSON object; give it a struct");
        }
        self.serve(entry, policy)
    }

    #[cfg(feature = "backend")]
    pub(crate) fn replace_mount(
        &mut self,
        name: &str,
        remote: &Arc<Remote>,
        operations: Vec<Operation>,
        policy: &Policy,
    ) -> Result<(), SetupError> {
        self.served.retain(|_, entry| entry.mount() != Some(name));
        self.remotes.retain(|remote| remote.mount.as_deref() != Some(name));
        for mut operation in operations {
            let served_as = mcpgen_catalog::names::mounted(name, &operation.name, |to| {
                self.served.contains_key(to)
            });
            operation.name = format!("{name}_{}", operation.name);
            let implementation =
                Implementation::Operation { remote: remote.clone(), operation, typed: None };
            self.serve(Entry::new(served_as, implementation, policy), policy)?;
        }
        self.remotes.push(remote.clone());
        Ok(())
    }

    fn serve(&mut self, entry: Arc<Entry>, policy: &Policy) -> Result<(), SetupError> {
        if entry.access == Access::Excluded {
            return Ok(());
        }
        let name = &entry.name;
        let refuse = |reason: &str| Err(SetupError::new(format!("the tool `{name}` {reason}")));
        if let Some(fault) = entry.fault(policy) {
            return refuse(&fault);
        }
        match self.served.insert(name.clone(), entry.clone()) {
            None => Ok(()),
            Some(_) if entry.kind().is_built_in() => refuse(&format!(
                "is one of the server's own; give the other another `name` under [tools.{name}]"
            )),
            Some(old) if old.written().is_none() && entry.written().is_some() => refuse(
                "has the name of a generated tool; rename it, or write `#[mcp_tool(replace)]`",
            ),
            Some(_) => refuse("is registered twice; remove one, or give it another name"),
        }
    }
}

fn out_of_step(name: &str) -> SetupError {
    SetupError::new(format!(
        "the generated code has `{name}` and the lock does not; run `mcpgen generate` and rebuild"
    ))
}
