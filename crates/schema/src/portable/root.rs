//! The root of a listed schema, which must be one plain object.

use mcpgen_catalog::Types;
use mcpgen_core::output::NOTES_KEY;
use serde_json::Value;

use super::draft::{Json, Object};
use super::render::{Renderer, any_of};
use super::view::{View, group};
use super::{MAX_BYTES, Purpose, size};
use crate::{Document, list_within};

const MAX_NOTE_BYTES: usize = 600;

impl<'d> Renderer<'d> {
    pub(super) fn root(mut self) -> Option<Object<'d>> {
        let view = View::of(self.document, &[self.document.root()]);
        let mut variants = view.variants(self.document);
        let types: Types = variants.iter().map(View::types).collect();
        variants.retain(|variant| variant.types().overlaps(Types::OBJECT));

        let mut root = Object::with("type", "object");
        if self.is_result() && variants.is_empty() {
            self.open.clear();
            root.push("properties", Object::with("result", self.node(&view, 0)?));
        } else {
            self.merge(&mut root, &variants)?;
            if self.is_result() && types.without(Types::NULL) != Types::OBJECT {
                root.remove("additionalProperties");
                describe_field(&mut root, "result", "The result, if it is not an object.");
            }
        }
        if self.is_result() {
            describe_field(&mut root, NOTES_KEY, "What the server adds to the result.");
        }
        self.note(self.abridged.unwrap_or_default());
        if !self.notes.is_empty() {
            root.push("description", Json::Text(self.notes.into()));
        }
        Some(root)
    }

    /// Lists the fields of all alternatives side by side.
    fn merge(&mut self, root: &mut Object<'d>, variants: &[View<'d>]) -> Option<()> {
        self.open
            .extend(variants.iter().flat_map(|variant| &variant.references).map(|it| it.target));
        let mut properties = Object::default();
        let (mut unlisted, mut optional) = (Vec::new(), Vec::new());
        let fields = declarations(variants);
        for (name, declarations) in &fields {
            let only_names = |(variant, schemas): &Declaration<'d>| {
                self.only_names(&variants[*variant], name, &View::of(self.document, schemas))
            };
            if !self.is_result() && !is_portable_name(name) {
                unlisted.push(name);
            } else if *name != "body" && declarations.iter().all(only_names) {
                optional.push(*name);
            } else if let Some(field) = self.merged_field(name, declarations, variants)? {
                properties.push(name, field);
            }
        }
        self.name_optional(&optional);
        let is_complete = properties.len() == fields.len();
        let mut required = required_by_all(variants);
        required.retain(|name| !self.is_result() && properties.has(name));
        root.push("properties", properties);
        if !required.is_empty() {
            root.push("required", Json::from_iter(required));
        }
        match variants {
            [only] if is_complete => self.other_fields(root, only, 0)?,
            [_, _, ..] if !self.is_result() => self.note(&combinations(self.document, variants)),
            _ => {}
        }
        if !unlisted.is_empty() {
            self.note(&format!("Further arguments: {}.", list_within(unlisted, MAX_NOTE_BYTES)));
        }
        Some(())
    }

    /// One field's schema across all alternatives, or `Some(None)` if the field is not listed.
    fn merged_field(
        &mut self,
        name: &str,
        declarations: &[Declaration<'d>],
        variants: &[View<'d>],
    ) -> Option<Option<Object<'d>>> {
        let mut members = Vec::new();
        for (index, (variant, schemas)) in declarations.iter().enumerate() {
            let field = View::of(self.document, schemas);
            // An argument is listed even when it borrows the schema of a read-only field.
            if field.types() == Types::NONE
                || (self.is_result() && self.purpose.hides(&variants[*variant], name, &field))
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
            members.push(Object::with("description", "Unused in other combinations."));
        }
        Some(Some(any_of(members)))
    }
}

fn describe_field<'d>(root: &mut Object<'d>, name: &'d str, description: &'d str) {
    if let Some(Json::Object(properties)) = root.get_mut("properties") {
        properties.set(name, Object::with("description", description));
    }
}

/// The last resort: as many names as fit, the required ones first.
pub(super) fn names_only(document: &Document, purpose: Purpose) -> Object<'_> {
    let variants = View::of(document, &[document.root()]).variants(document);
    let required = required_by_all(&variants);
    let mut names: Vec<_> = declarations(&variants).into_iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| !required.contains(name));

    let mut properties = Object::default();
    let mut listed_required = Vec::new();
    let mut room = MAX_BYTES - MAX_NOTE_BYTES;
    for &name in names.iter().filter(|name| is_portable_name(name)) {
        let is_required = matches!(purpose, Purpose::Arguments(_)) && required.contains(&name);
        let bytes = size(&name) + ":{},".len() + if is_required { size(&name) + 1 } else { 0 };
        let Some(left) = room.checked_sub(bytes) else { break };
        room = left;
        properties.push(name, Object::default());
        listed_required.extend(is_required.then_some(name));
    }
    let note =
        format!("{} {} of {} names are listed.", abridged(purpose), properties.len(), names.len());
    let mut root = Object::with("type", "object");
    root.push("properties", properties);
    if !listed_required.is_empty() {
        root.push("required", Json::from_iter(listed_required));
    }
    root.push("description", Json::Text(note.into()));
    root
}

/// The index of an alternative, and its schemas for one field.
type Declaration<'d> = (usize, Vec<&'d Value>);

fn declarations<'d>(variants: &[View<'d>]) -> Vec<(&'d str, Vec<Declaration<'d>>)> {
    if let [only] = variants {
        return only.fields().into_iter().map(|(name, all)| (name, vec![(0, all)])).collect();
    }
    group(variants.iter().enumerate().flat_map(|(index, variant)| {
        variant.fields().into_iter().map(move |(name, schemas)| (name, (index, schemas)))
    }))
}

fn required_by_all<'d>(variants: &[View<'d>]) -> Vec<&'d str> {
    let Some((first, rest)) = variants.split_first() else { return Vec::new() };
    let by_all = |name: &&str| rest.iter().all(|variant| variant.required.contains(name));
    first.required.iter().copied().filter(by_all).collect()
}

/// Clients take no union at the root, so its alternatives are described in words.
fn combinations<'d>(document: &'d Document, variants: &[View<'d>]) -> String {
    let combination = |variant: &View<'d>| {
        let tags = variant.tags(document);
        let names = variant.fields().into_iter().map(|(name, _)| {
            match tags.iter().find(|(tagged, _)| *tagged == name) {
                Some((_, tag)) => format!("{name}={tag}"),
                None if variant.required.contains(&name) => name.to_owned(),
                None => format!("{name}?"),
            }
        });
        format!("({})", names.collect::<Vec<_>>().join(", "))
    };
    let all = list_within(variants.iter().map(combination), MAX_NOTE_BYTES);
    format!("Give one of these combinations: {all}.")
}

pub(super) fn abridged(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Arguments(_) => {
            "Abridged to fit. Calls are checked against the full schema, and errors say what it expects."
        }
        Purpose::Result | Purpose::Reply => "Abridged to fit.",
    }
}

fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
