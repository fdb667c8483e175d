//! The schema of what a named operation selects, found as a server collects fields.

use std::collections::{HashMap, HashSet};
use std::ptr;

use apollo_compiler::ExecutableDocument;
use apollo_compiler::ast::DirectiveList;
use apollo_compiler::executable::{Field, Fragment, Operation, Selection, SelectionSet};
use indexmap::IndexMap;
use mcpgen_catalog::Schema;
use serde_json::{Map, Value};

use super::definitions::Definitions;
use super::files::is_typename;
use super::results::{TYPENAME, alternatives, property, typename};
use super::schema::type_name;
use crate::source::limits::{VALUE_BYTES, measure};

/// How deep fields and fragments may nest.
const MAX_DEPTH: usize = 48;
/// How deep the schema may be. A lock that is much deeper could not be read again.
const MAX_SCHEMA_DEPTH: usize = 110;
const MAX_OUTLINE_BYTES: usize = 1 << 20;

/// The definition of each fragment that is all of some field's selection.
pub(super) type Fragments = HashMap<String, String>;

/// Why an operation is too large.
type Within<T> = Result<T, String>;

/// A part of a selection, and whether `@include` or `@skip` may leave it out.
type Part<'q, T> = (&'q T, bool);

/// The fields under each key of a result.
type Collected<'q> = IndexMap<&'q str, Vec<Part<'q, Field>>>;

pub(super) struct Shapes<'q, 'a, 'd> {
    pub(super) document: &'q ExecutableDocument,
    pub(super) fragments: &'q mut Fragments,
    pub(super) definitions: &'q mut Definitions<'a, 'd>,
}

impl<'q> Shapes<'q, '_, '_> {
    /// The schema of `data`, and the operation's outline.
    pub(super) fn of(&mut self, operation: &'q Operation) -> Within<(Value, String)> {
        // This goes first, since it bounds the depth and the size of all that follows.
        let mut outline = String::new();
        self.outline(&operation.selection_set, 0, &mut outline)?;
        let schema =
            self.composite(operation.object_type(), &[(&operation.selection_set, false)])?;
        Ok((shallow(schema)?, outline.trim_start().to_owned()))
    }

    fn outline(&self, set: &SelectionSet, depth: usize, out: &mut String) -> Within<()> {
        if depth > MAX_DEPTH {
            return Err(format!("its selections nest past the limit of {MAX_DEPTH} levels"));
        }
        for selection in &set.selections {
            if out.len() > MAX_OUTLINE_BYTES {
                return Err("with its fragments in place, it passes the limit of 1 MiB".into());
            }
            let (start, inner) = match (selection, self.fragment(selection)) {
                (Selection::Field(field), _) => {
                    let alias = field.alias.as_ref().map(|alias| format!("{alias}: "));
                    (alias.unwrap_or_default() + field.name.as_str(), &field.selection_set)
                }
                (_, Some(inner)) => (format!("... on {}", inner.ty), inner),
                (_, None) => continue,
            };
            out.extend([" ", &start]);
            if !inner.is_empty() {
                *out += " {";
                self.outline(inner, depth + 1, out)?;
                *out += " }";
            }
        }
        Ok(())
    }

    /// The selections of a fragment, inline or named.
    fn fragment(&self, selection: &'q Selection) -> Option<&'q SelectionSet> {
        match selection {
            Selection::Field(_) => None,
            Selection::InlineFragment(inline) => Some(&inline.selection_set),
            Selection::FragmentSpread(it) => Some(&it.fragment_def(self.document)?.selection_set),
        }
    }

    /// A value of this type, of which all these sets are selected.
    fn composite(&mut self, ty: &str, sets: &[Part<'q, SelectionSet>]) -> Within<Value> {
        let common = self.collect(ty, sets);
        let possible = self.definitions.types.possible(ty);
        let mut members = Vec::new();
        for object in &possible {
            let own = self.collect(object, sets);
            if !places(&own).eq(places(&common)) {
                members.push((*object, self.object(object, &own)?));
            }
        }
        if members.is_empty() {
            return self.object(ty, &common);
        }
        if members.len() < possible.len() {
            members.push(("Other", self.object(ty, &common)?));
        }
        Ok(alternatives(members.into_iter()))
    }

    /// The fields that every value of this type gets.
    fn collect(&self, ty: &str, sets: &[Part<'q, SelectionSet>]) -> Collected<'q> {
        let (mut collected, mut seen) = (Collected::new(), HashSet::new());
        let parts = |(set, is_optional): Part<'q, SelectionSet>| {
            set.selections.iter().rev().map(move |selection| (selection, is_optional))
        };
        let mut open: Vec<_> = sets.iter().rev().copied().flat_map(parts).collect();
        while let Some((selection, is_optional)) = open.pop() {
            self.definitions.documents.spend(size_of::<Selection>());
            let Some(is_conditional) = condition(selection.directives()) else { continue };
            let is_optional = is_optional || is_conditional;
            if let Selection::Field(field) = selection {
                collected.entry(field.response_key()).or_default().push((field, is_optional));
            } else if let Some(set) = self.fragment(selection)
                && (set.ty == ty || self.definitions.types.schema.is_subtype(&set.ty, ty))
                && seen.insert((ptr::from_ref(set), is_optional))
            {
                open.extend(parts((set, is_optional)));
            }
        }
        collected
    }

    fn object(&mut self, ty: &str, collected: &Collected<'q>) -> Within<Value> {
        let (types, documents) = (self.definitions.types, self.definitions.documents);
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (key, fields) in collected {
            documents.spend(4 * VALUE_BYTES);
            if documents.has_failed() {
                return Err("its result has too many forms".into());
            }
            let first = fields[0].0;
            // An object may narrow the type that its interface gives a field.
            let definition = types.field(ty, &first.name).unwrap_or(&first.definition);
            let inner = type_name(definition);
            let schema = if first.name == TYPENAME {
                typename(types, ty)
            } else if types.is_leaf(inner) {
                property(definition, self.definitions.leaf(inner))
            } else {
                property(definition, self.selected(inner, fields)?)
            };
            properties.insert((*key).to_owned(), schema);
            if fields.iter().any(|(_, is_optional)| !is_optional) {
                required.push((*key).to_owned());
            }
        }
        Ok(Schema::object(properties, required))
    }

    /// The value under one key. Where that is exactly a fragment, it is the fragment's definition.
    fn selected(&mut self, ty: &str, fields: &[Part<'q, Field>]) -> Within<Value> {
        // Where a lone field is there at all, so is its selection.
        let sets =
            fields.iter().map(|(it, optional)| (&it.selection_set, *optional && fields.len() > 1));
        let sets: Vec<_> = sets.collect();
        let Some(fragment) = self.only_fragment(ty, &sets) else {
            return self.composite(ty, &sets);
        };
        if let Some(name) = self.fragments.get(fragment.name.as_str()) {
            return Ok(Schema::reference(name));
        }
        let name = match self.definitions.types.get(&fragment.name) {
            Some(_) => self.definitions.claim(&format!("{}Fragment", fragment.name)),
            None => self.definitions.claim(&fragment.name),
        };
        let schema = shallow(self.composite(ty, &sets)?)?;
        self.definitions.define(&name, &schema);
        Ok(Schema::reference(self.fragments.entry(fragment.name.to_string()).or_insert(name)))
    }

    fn only_fragment(&self, ty: &str, sets: &[Part<'q, SelectionSet>]) -> Option<&'q Fragment> {
        let [(set, _)] = sets else { return None };
        let spread = match (&*set.selections, self.definitions.types.is_abstract(ty)) {
            ([Selection::FragmentSpread(spread)], false) => spread,
            ([Selection::Field(it), Selection::FragmentSpread(spread)], true)
                if is_typename(it) =>
            {
                spread
            }
            _ => return None,
        };
        let fragment = spread.fragment_def(self.document)?;
        (spread.directives.is_empty() && fragment.type_condition() == ty).then_some(fragment)
    }
}

/// Which fields of the document were collected.
fn places(collected: &Collected<'_>) -> impl Iterator<Item = (*const Field, bool)> {
    collected.values().flatten().map(|(field, is_optional)| (ptr::from_ref(*field), *is_optional))
}

/// Whether a variable decides if a selection is made. Nothing, if it never is.
fn condition(directives: &DirectiveList) -> Option<bool> {
    let mut is_conditional = false;
    for (name, keeps) in [("include", true), ("skip", false)] {
        let given = directives.get(name).and_then(|it| it.specified_argument_by_name("if"));
        match given.map(|value| value.to_bool()) {
            Some(Some(literal)) if literal != keeps => return None,
            Some(None) => is_conditional = true,
            _ => {}
        }
    }
    Some(is_conditional)
}

fn shallow(schema: Value) -> Within<Value> {
    match measure(&schema).1 {
        0..=MAX_SCHEMA_DEPTH => Ok(schema),
        _ => Err("its result nests too deeply; move an inner selection into a fragment".into()),
    }
}
