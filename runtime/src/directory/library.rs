//! A server's prompts and resources. They stand apart from its tools, where no call can name them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use mcpgen_core::SetupError;
use serde_json::Value;

use super::entry::{Entry, Implementation};
use super::library_listing::arguments_of;
use super::policy::Policy;
use crate::context::Arguments;
use crate::context::caller::Caller;
use crate::tool::library::LibraryItem;
use crate::tool::{Declaration, Tool, ToolKind, uri_template};

#[derive(Default, Clone)]
pub(crate) struct Library {
    /// Sorted, so that the list is stable.
    prompts: BTreeMap<String, Arc<Entry>>,
    /// In the order in which a URI is tried: the more of it that is fixed, the earlier.
    resources: Vec<Arc<Entry>>,
    /// Whether mounts may add to it while the server runs.
    pub may_change: bool,
    /// Whether any argument takes one of a list of values.
    pub has_choices: bool,
}

impl Library {
    pub(crate) fn new(
        declared: Vec<Tool>,
        may_change: bool,
        policy: &Policy,
    ) -> Result<Self, SetupError> {
        let mut library = Self { may_change, ..Self::default() };
        declared.into_iter().try_for_each(|function| library.add(function, policy))?;
        let arguments = library.entries().flat_map(|it| arguments_of(it, &Caller::default()));
        let has_choices = { arguments }.any(|argument| !argument.choices.is_empty());
        Ok(Self { has_choices, ..library })
    }

    pub(crate) fn has_prompts(&self) -> bool {
        self.may_change || !self.prompts.is_empty()
    }

    pub(crate) fn has_resources(&self) -> bool {
        self.may_change || !self.resources.is_empty()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> + Clone {
        self.prompts.values().chain(&self.resources)
    }

    pub(super) fn prompt(&self, name: &str) -> Option<&Arc<Entry>> {
        self.prompts.get(name)
    }

    /// The rules have no say here, so that a denied URI does not fall to a wider template.
    pub(super) fn resource(&self, uri: &str) -> Option<&Arc<Entry>> {
        self.resources.iter().find(|entry| entry.variables_in(uri).is_some())
    }

    /// Serves a mount's prompts and resources in place of those that it had.
    #[cfg(feature = "backend")]
    pub(crate) fn replace_mount(
        &mut self,
        mount: &str,
        functions: Vec<Tool>,
        policy: &Policy,
    ) -> Result<(), SetupError> {
        let stays =
            |entry: &Entry| entry.item().is_none_or(|it| it.mount.as_deref() != Some(mount));
        self.prompts.retain(|_, entry| stays(entry));
        self.resources.retain(|entry| stays(entry));
        for mut function in functions {
            if let Declaration::Written(written, _) = &mut function.0 {
                let is_prompt = written.kind == ToolKind::Prompt;
                let is_taken = |name: &str| is_prompt && self.prompts.contains_key(name);
                written.name = mcpgen_catalog::names::mounted(mount, &written.name, is_taken);
            }
            self.add(function, policy)?;
        }
        Ok(())
    }

    fn add(&mut self, function: Tool, policy: &Policy) -> Result<(), SetupError> {
        let Declaration::Written(tool, handler) = function.0 else { return Ok(()) };
        let (name, kind) = (tool.name.clone(), tool.kind);
        let entry =
            Entry::new(name, Implementation::Written { tool, handler, replaced: None }, policy);
        let fault = (entry.fault(policy).or_else(|| misfit(&entry))).or_else(|| self.clash(&entry));
        if let Some(fault) = fault {
            return Err(SetupError::new(format!("the {} `{}` {fault}", kind.noun(), entry.name)));
        }
        if kind == ToolKind::Prompt {
            self.prompts.insert(entry.name.clone(), entry);
        } else {
            self.resources.push(entry);
            self.resources.sort_by_cached_key(|entry| {
                let outline = uri_template::outline(entry.uri());
                (outline.len() > 1, Reverse(outline.concat().len()), entry.uri().to_owned())
            });
        }
        Ok(())
    }

    fn clash(&self, new: &Entry) -> Option<String> {
        let twice = "is registered twice; remove one, or give it another name";
        if new.kind() == ToolKind::Prompt {
            return self.prompts.contains_key(&new.name).then(|| twice.to_owned());
        }
        let outline = uri_template::outline(new.uri());
        self.resources.iter().find_map(|old| match old.name == new.name {
            true => Some(twice.to_owned()),
            false => (uri_template::outline(old.uri()) == outline)
                .then(|| format!("has the same URIs as `{}`; change one", old.name)),
        })
    }
}

/// Why its arguments could never be given, if so.
fn misfit(entry: &Entry) -> Option<String> {
    let Some(input) = entry.input().ok().filter(|input| input.is_object()) else {
        return Some("takes arguments that are not a JSON object; give it a struct".to_owned());
    };
    if entry.kind() == ToolKind::Prompt || entry.item()?.mount.is_some() {
        return None;
    }
    let (schema, variables) = (input.root(), Vec::from_iter(uri_template::variables(entry.uri())));
    for (place, name) in variables.iter().enumerate() {
        if variables[..place].contains(name) {
            return Some(format!("has `{{{name}}}` twice in its URI; rename one"));
        }
        if schema["properties"].get(name).is_none() {
            return Some(format!("has `{{{name}}}` in its URI; give its arguments that field"));
        }
    }
    let mut required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let missing = required.find(|name| !variables.contains(name))?;
    Some(format!("needs the argument `{missing}`; put `{{{missing}}}` in its URI"))
}

impl Entry {
    /// Present for a prompt or a resource.
    pub(crate) fn item(&self) -> Option<&LibraryItem> {
        self.written()?.item.as_deref()
    }

    pub(super) fn uri(&self) -> &str {
        self.item().map_or("", |item| &item.uri)
    }

    /// The arguments that a URI stands for, if it is one of this resource's.
    pub(crate) fn variables_in(&self, uri: &str) -> Option<Arguments> {
        let item = self.item()?;
        if item.mount.is_none() {
            return uri_template::read(&item.uri, uri);
        }
        Some(Arguments::from_iter([("uri".to_owned(), uri.strip_prefix(&item.uri)?.into())]))
    }
}
