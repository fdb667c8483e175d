//! `x-mcp`: what the owner of a description says about its tools.

use std::collections::{HashMap, HashSet};

use mcpgen_catalog::names::snake_case;
use mcpgen_catalog::{Effect, Operation};

use super::routes::Route;
use crate::source::documents::Documents;
use crate::source::node::Node;
use crate::source::prose::one_line;

/// The `x-mcp` settings of one operation. Its own beat those of its path, which beat its tags'.
#[derive(Default)]
pub(super) struct Extension {
    exclude: Option<bool>,
    pub(super) name: Option<String>,
    title: Option<String>,
    description: Option<String>,
    pub(super) effect: Option<Effect>,
}

impl Extension {
    pub(super) fn of_each<'d>(documents: &Documents<'d>, routes: &[Route<'d>]) -> Vec<Self> {
        let tags = documents.root().list("tags");
        let tags: HashMap<_, _> = tags.filter_map(|tag| Some((tag.text("name")?, tag))).collect();
        let of_route = |route: &Route<'d>| {
            let own_tags = route.operation.list("tags").filter_map(|tag| tags.get(&tag.as_text()?));
            let owners = route.owners().chain(own_tags.copied());
            let mut extension = Self::default();
            for written in owners.filter_map(|owner| documents.resolve(owner.get("x-mcp")?)) {
                extension.fill(documents, written);
            }
            extension
        };
        routes.iter().map(of_route).collect()
    }

    fn fill(&mut self, documents: &Documents<'_>, written: Node<'_>) {
        fn set<T>(slot: &mut Option<T>, value: Option<T>) -> bool {
            value.map(|value| slot.get_or_insert(value)).is_some()
        }
        if !set(&mut self.exclude, written.value.as_bool().map(|offered| !offered))
            && !written.value.is_object()
        {
            documents.warn(written, "`x-mcp` is neither an object nor a boolean, and is ignored");
        }
        for (key, node) in written.members() {
            let text = node.value.as_str().map(str::trim);
            documents.spend(key.len() + text.map_or(0, str::len));
            let is_understood = match key {
                "exclude" => set(&mut self.exclude, written.flag(key)),
                "name" => set(&mut self.name, text.map(snake_case).filter(|it| !it.is_empty())),
                "title" => set(&mut self.title, text.map(one_line)),
                "description" => set(&mut self.description, text.map(str::to_owned)),
                "effect" => set(&mut self.effect, serde_json::from_value(node.value.clone()).ok()),
                _ => false,
            };
            if !is_understood {
                let message = format!(
                    "`{key}` is ignored: `x-mcp` takes `exclude` (a boolean), `effect` (read, \
                     write or destructive), and the strings `name`, `title` and `description`"
                );
                documents.warn(node, message);
            }
        }
    }

    pub(super) fn is_excluded(&self) -> bool {
        self.exclude == Some(true)
    }

    pub(super) fn applied_to(self, mut operation: Operation) -> Operation {
        operation.title = self.title.unwrap_or(operation.title);
        operation.description = self.description.map_or(operation.description, Into::into);
        operation.set_effect(self.effect.unwrap_or(operation.effect));
        operation
    }
}

/// A name that the owner chose beats the one in the last lock, as long as it is free and fits.
pub(super) fn prefer_chosen(names: &mut [String], extensions: &[Extension], max_length: usize) {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    for (name, extension) in names.iter_mut().zip(extensions) {
        let chosen = extension.name.as_ref().filter(|chosen| chosen.len() <= max_length);
        if let Some(chosen) = chosen.filter(|&chosen| taken.insert(chosen.clone())) {
            name.clone_from(chosen);
        }
    }
}
