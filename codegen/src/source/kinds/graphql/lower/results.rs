//! The schemas of default selections. Each is a definition, named after its type.

use std::collections::{BTreeMap, HashMap, HashSet};

use apollo_compiler::ast::FieldDefinition;
use mcpgen_catalog::Schema;
use serde_json::{Map, Value, json};

use super::defaults::{Defaults, Member, Reach, Selection};
use super::definitions::{Definitions, described, wrapped};
use super::prose::summary;
use super::schema::{TypeSystem, type_name};

pub(super) const TYPENAME: &str = "__typename";

pub(super) struct Results<'a> {
    types: &'a TypeSystem,
    defaults: Defaults<'a>,
    /// The types that root fields return. Their own names go to what is selected there.
    returned: HashSet<&'a str>,
    names: HashMap<(&'a str, Reach), String>,
}

impl<'a> Results<'a> {
    pub(super) fn new(
        types: &'a TypeSystem,
        roots: impl Iterator<Item = &'a FieldDefinition>,
    ) -> Self {
        let returned: HashSet<_> = roots.map(type_name).collect();
        let returned =
            returned.into_iter().flat_map(|ty| types.possible(ty).into_iter().chain([ty]));
        let (returned, names) = (returned.collect(), HashMap::new());
        Self { types, defaults: Defaults::new(types), returned, names }
    }

    /// A root field's default selection, and the schema of its value.
    pub(super) fn of(
        &mut self,
        field: &'a FieldDefinition,
        definitions: &mut Definitions<'_, '_>,
    ) -> (String, Value) {
        let ty = type_name(field);
        if self.types.is_leaf(ty) {
            return (String::new(), wrapped(&field.ty, definitions.leaf(ty)));
        }
        let selection = self.defaults.select(ty, Reach::Whole);
        (selection.text.clone(), wrapped(&field.ty, self.reference(&selection, definitions)))
    }

    fn reference(&mut self, selection: &Selection<'a>, definitions: &mut Definitions) -> Value {
        let Selection { ty, reach, .. } = *selection;
        if let Some(name) = self.names.get(&(ty, reach)) {
            return Schema::reference(name);
        }
        let is_second = || {
            self.defaults.is_paging(ty)
                || (self.returned.contains(ty) && self.defaults.holds_more(ty))
        };
        let name = match reach {
            Reach::Brief => definitions.claim(&format!("{ty}Brief")),
            Reach::Own if is_second() => definitions.claim(&format!("{ty}Summary")),
            _ => ty.to_owned(),
        };
        let schema = match &*selection.members {
            [] => self.object(selection, selection.has_typename, &BTreeMap::new(), definitions),
            members => alternatives(
                members
                    .iter()
                    .map(|member| (member.selection.ty, self.member(member, definitions))),
            ),
        };
        definitions.define(&name, &described(schema, &summary(self.types.description(ty))));
        Schema::reference(self.names.entry((ty, reach)).or_insert(name))
    }

    fn member(&mut self, member: &Member<'a>, definitions: &mut Definitions) -> Value {
        match member.selection.has_typename && member.aliases.is_empty() {
            true => self.reference(&member.selection, definitions),
            false => self.object(&member.selection, true, &member.aliases, definitions),
        }
    }

    fn object(
        &mut self,
        selection: &Selection<'a>,
        has_typename: bool,
        aliases: &BTreeMap<&str, String>,
        definitions: &mut Definitions,
    ) -> Value {
        let mut properties = Map::new();
        properties
            .extend(has_typename.then(|| (TYPENAME.into(), typename(self.types, selection.ty))));
        for selected in &selection.fields {
            let field = selected.field;
            let named = match &selected.inner {
                Some(inner) => self.reference(inner, definitions),
                None => definitions.leaf(type_name(field)),
            };
            let key = aliases.get(field.name.as_str()).map_or(field.name.as_str(), String::as_str);
            properties.insert(key.to_owned(), property(field, named));
        }
        let required = properties.keys().cloned().collect();
        Schema::object(properties, required)
    }
}

/// The schema of a selected field, given that of its type's name.
pub(super) fn property(field: &FieldDefinition, named: Value) -> Value {
    described(wrapped(&field.ty, named), &summary(field.description.as_deref()))
}

/// The schema of `__typename` in a selection on this type.
pub(super) fn typename(types: &TypeSystem, ty: &str) -> Value {
    match types.is_abstract(ty) {
        true => json!({ "type": "string" }),
        false => json!({ "type": "string", "enum": [ty] }),
    }
}

/// One of several objects, each with its variant's name. A server may add more.
pub(super) fn alternatives<'n>(members: impl Iterator<Item = (&'n str, Value)>) -> Value {
    let titled = members.map(|(name, mut schema)| {
        schema["title"] = name.into();
        schema
    });
    json!({ "anyOf": Value::from_iter(titled), (Schema::OPEN_MARKS[0]): true })
}
