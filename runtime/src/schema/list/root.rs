//! The root of a listed schema, which must be one plain object.

use serde_json::{Value, json};

use super::render::{Object, Renderer, any_of};
use super::view::{View, group};
use super::{FULL, MAX_BYTES, Purpose, prose, size};
use crate::output::NOTES_KEY;
use crate::schema::types::Types;
use crate::schema::{Document, list_within};

const MAX_NOTE_BYTES: usize = 600;

impl<'d> Renderer<'d> {
    pub(super) fn root(mut self) -> Option<Object> {
        let view = View::of(self.document, &[self.document.root()]);
        let mut variants = view.variants(self.document);
        let types: Types = variants.iter().map(View::types).collect();
        variants.retain(|variant| variant.types().overlaps(Types::OBJECT));

        let mut root = Object::from_iter([("type".into(), "object".into())]);
        let mut notes = String::new();
        if !self.is_result() {
            self.merge(&mut root, &variants, &mut notes)?;
        } else if variants.is_empty() {
            self.open.clear();
            root.insert("properties".into(), json!({ "result": self.node(&view, 0)? }));
        } else {
            self.merge(&mut root, &variants, &mut notes)?;
            if types.without(Types::NULL) != Types::OBJECT {
                root.shift_remove("additionalProperties");
                root["properties"]["result"] =
                    json!({ "description": "The result, if it is not an object." });
            }
        }
        if self.is_result() {
            root["properties"][NOTES_KEY] =
                json!({ "description": "What the server adds to the result." });
        }
        if self.detail != FULL {
            prose::append(&mut notes, abridged(self.purpose));
        }
        root.extend((!notes.is_empty()).then(|| ("description".into(), notes.into())));
        Some(root)
    }

    /// Lists the fields of all alternatives side by side.
    fn merge(
        &mut self,
        root: &mut Object,
        variants: &[View<'d>],
        notes: &mut String,
    ) -> Option<()> {
        self.open.extend(
            variants.iter().flat_map(|variant| &variant.targets).map(|(target, _)| *target),
        );
        let mut properties = Object::new();
        let mut unlisted = Vec::new();
        let mut is_complete = true;
        for (name, declarations) in declarations(variants) {
            if !self.is_result() && !is_portable_name(name) {
                unlisted.push(name);
            } else if let Some(field) = self.merged_field(name, &declarations, variants)? {
                properties.insert(name.to_owned(), field.into());
                continue;
            }
            is_complete = false;
        }
        let mut required = required_by_all(variants);
        required.retain(|name| !self.is_result() && properties.contains_key(*name));
        root.insert("properties".into(), properties.into());
        if !required.is_empty() {
            root.insert("required".into(), json!(required));
        }
        match variants {
            [only] if is_complete => self.other_fields(root, only, 0)?,
            [_, _, ..] if !self.is_result() => prose::append(notes, &combinations(variants)),
            _ => {}
        }
        if !unlisted.is_empty() {
            prose::append(
                notes,
                &format!("Further arguments: {}.", list_within(unlisted, MAX_NOTE_BYTES)),
            );
        }
        Some(())
    }

    /// The inner `None` is for a field that is not listed.
    fn merged_field(
        &mut self,
        name: &str,
        declarations: &[Declaration<'d>],
        variants: &[View<'d>],
    ) -> Option<Option<Object>> {
        let mut members = Vec::new();
        for (index, (variant, schemas)) in declarations.iter().enumerate() {
            let field = View::of(self.document, schemas);
            // An argument is listed even when it borrows the schema of a read-only field.
            if field.types() == Types::NONE
                || (self.is_result() && self.hides(&variants[*variant], name, &field))
            {
                continue;
            }
            if !declarations[..index].iter().any(|(_, earlier)| earlier == schemas) {
                members.push(self.node(&field, 1)?);
            }
        }
        if members.is_empty() {
            return Some(None);
        }
        self.spend(name.len() + 3)?;
        let is_free_in = |(index, variant): (usize, &View)| {
            declarations.iter().all(|(declaring, _)| *declaring != index)
                && variant.others().is_none_or(|others| others != false)
        };
        if variants.iter().enumerate().any(is_free_in) {
            members.push(Object::from_iter([(
                "description".into(),
                "Unused in other combinations.".into(),
            )]));
        }
        Some(Some(any_of(members)))
    }
}

/// The last resort: as many names as fit, the required ones first.
pub(super) fn names_only(document: &Document, purpose: Purpose) -> Object {
    let variants = View::of(document, &[document.root()]).variants(document);
    let required = required_by_all(&variants);
    let mut names: Vec<_> = declarations(&variants).into_iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| !required.contains(name));

    let mut properties = Object::new();
    let mut listed_required = Vec::new();
    let mut room = MAX_BYTES - MAX_NOTE_BYTES;
    for &name in names.iter().filter(|name| is_portable_name(name)) {
        let is_required = matches!(purpose, Purpose::Arguments(_)) && required.contains(&name);
        let bytes = size(&name) + ":{},".len() + if is_required { size(&name) + 1 } else { 0 };
        let Some(left) = room.checked_sub(bytes) else { break };
        room = left;
        properties.insert(name.to_owned(), json!({}));
        listed_required.extend(is_required.then_some(name));
    }
    let note =
        format!("{} {} of {} names are listed.", abridged(purpose), properties.len(), names.len());
    let mut root = Object::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
    ]);
    root.extend((!listed_required.is_empty()).then(|| ("required".into(), json!(listed_required))));
    root.insert("description".into(), note.into());
    root
}

/// The index of an alternative, and its schemas for one field.
type Declaration<'d> = (usize, Vec<&'d Value>);

fn declarations<'d>(variants: &[View<'d>]) -> Vec<(&'d str, Vec<Declaration<'d>>)> {
    group(variants.iter().enumerate().flat_map(|(index, variant)| {
        variant.fields().into_iter().map(move |(name, schemas)| (name, (index, schemas)))
    }))
}

fn required_by_all<'d>(variants: &[View<'d>]) -> Vec<&'d str> {
    let Some((first, rest)) = variants.split_first() else { return Vec::new() };
    let by_all = |name: &&str| rest.iter().all(|variant| variant.required.contains(name));
    first.required.iter().copied().filter(by_all).collect()
}

/// Says in words what a union at the root would have said.
fn combinations(variants: &[View]) -> String {
    let combination = |variant: &View| {
        let names = variant.fields().into_iter().map(|(name, schemas)| {
            match schemas.iter().find_map(|schema| schema.get("const")) {
                Some(tag) => format!("{name}={tag}"),
                None if variant.required.contains(&name) => name.to_owned(),
                None => format!("{name}?"),
            }
        });
        format!("({})", names.collect::<Vec<_>>().join(", "))
    };
    format!(
        "Give one of these combinations: {}.",
        list_within(variants.iter().map(combination), MAX_NOTE_BYTES)
    )
}

fn abridged(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Arguments(_) => {
            "Abridged to fit. Calls are checked against the full schema, and errors say what it expects."
        }
        Purpose::Result => "Abridged to fit.",
    }
}

fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
