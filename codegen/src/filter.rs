//! `include` and `exclude`, applied before anything is written or compiled.

use std::collections::HashSet;

use mcpgen_catalog::{Catalog, Operation, Selector, Subject};
use mcpgen_config::{Config, Tools};

use crate::source::Pulled;
use crate::warning::Warning;

/// Which operations become tools. It is applied after naming, so that no name depends on it.
pub struct OperationFilter<'a> {
    /// If not empty, the only operations that are kept.
    pub include: Vec<Selector>,
    /// Operations that are left out.
    pub exclude: Vec<Selector>,
    /// Selectors see the name and the effect that these give, as they do in a server.
    pub tools: &'a Tools,
}

impl<'a> OperationFilter<'a> {
    /// As `mcpgen.toml` has it.
    pub fn of(config: &'a Config) -> Self {
        let (include, exclude) = (config.source.include.clone(), config.source.exclude.clone());
        Self { include, exclude, tools: &config.tools }
    }

    /// Filters a lock. A selector that matches nothing is no mistake here: the pull filtered it too.
    pub fn narrow(&self, catalog: &mut Catalog) {
        catalog.retain(|operation| self.subject(operation).passes(&self.include, &self.exclude));
    }

    /// Filters what was just pulled, with its warnings, and warns of selectors that match nothing.
    pub fn apply(&self, Pulled { catalog, warnings, .. }: &mut Pulled) {
        let subjects: Vec<_> = catalog.operations.iter().map(|it| self.subject(it)).collect();
        let lists = [("include", &self.include), ("exclude", &self.exclude)];
        let selectors = lists.iter().flat_map(|(key, list)| list.iter().map(move |by| (key, by)));
        let idle = selectors.filter(|(_, by)| !subjects.iter().any(|subject| by.matches(subject)));
        let idle = idle.map(|(key, selector)| {
            Warning::general(format!("`{selector}` under `{key}` matches no operation"))
        });
        warnings.splice(..0, idle);

        let gone = subjects.iter().filter(|subject| !subject.passes(&self.include, &self.exclude));
        let gone: HashSet<String> = gone.map(|subject| subject.names[1].to_owned()).collect();
        let named = catalog.operations.iter().zip(&subjects).filter(|(_, subject)| {
            self.exclude.iter().any(|by| by.is_exact() && by.matches(subject))
        });
        let named = Vec::from_iter(named.map(|(it, _)| (it.binding.address(), it.name.clone())));
        catalog.excluded.extend(named);
        catalog.retain(|operation| !gone.contains(&operation.name));
        // A shared schema is reported for its first user only, and may still have others.
        warnings.retain_mut(|warning| {
            let Warning { operation, location, .. } = warning;
            let definition =
                location.rsplit_once("/schemas/").or(location.split_once("/definitions/"));
            let definition = definition.and_then(|(_, rest)| rest.split('/').next());
            operation.take_if(|name| gone.contains(name)).is_none()
                || definition.is_some_and(|name| catalog.definitions.contains_key(name))
        });
    }

    fn subject<'s>(&'s self, operation: &'s Operation) -> Subject<'s> {
        Subject::from(operation).under(&self.tools.0, |tool| (tool.name.as_deref(), tool.effect))
    }
}
