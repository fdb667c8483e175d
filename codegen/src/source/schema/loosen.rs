//! Copies of a body's schema that require less than the description says.
//!
//! A definition also describes results and other bodies, so it is never changed. It gets a looser
//! copy, and so does each definition on the way to it.

use std::collections::{HashMap, HashSet};

use mcpgen_catalog::Schema;
use serde_json::{Value, json};

use super::Normalizer;

/// Which required fields may be left out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::source) enum Optional {
    /// Those that the backend fills in, at any depth. The other two include these.
    Filled,
    /// All of the body's own, or of each row's if it is a list. A nested object is sent whole.
    Outermost,
    /// All, down to the first list, which a merge patch replaces whole. Each may also be null, which
    /// removes it (RFC 7396).
    Merged,
}

/// A definition's name, and how it is loosened.
type Use = (String, Optional);

/// What is known of the definitions that bodies have reached so far.
#[derive(Default)]
pub(super) struct Loosened {
    surveys: HashMap<Use, Survey>,
    copies: HashMap<Use, String>,
}

#[derive(Clone, Default)]
struct Survey {
    /// Whether the schema itself requires a field that may be left out.
    is_too_strict: bool,
    references: Vec<Use>,
}

impl Normalizer<'_, '_> {
    /// Whether a lowered schema, or any that it leads to, requires a field that may be left out.
    pub(in crate::source) fn is_too_strict(&mut self, schema: &Value, optional: Optional) -> bool {
        let survey = self.survey(schema.clone(), optional);
        let (mut open, mut seen) = (survey.references, HashSet::new());
        let mut is_too_strict = survey.is_too_strict;
        while let Some(used) = open.pop().filter(|_| !is_too_strict) {
            self.documents.spend(1);
            if seen.contains(&used) || self.documents.has_failed() {
                continue;
            }
            if !self.loosened.surveys.contains_key(&used) {
                let survey = self.survey(self.definitions.get(&used.0).unwrap_or_default(), used.1);
                self.loosened.surveys.insert(used.clone(), survey);
            }
            let survey = &self.loosened.surveys[&used];
            is_too_strict = survey.is_too_strict;
            open.extend_from_slice(&survey.references);
            seen.insert(used);
        }
        if !is_too_strict {
            // Nothing lies behind these, so no later body needs to look again.
            self.loosened.surveys.extend(seen.into_iter().map(|used| (used, Survey::default())));
        }
        is_too_strict
    }

    /// Makes those fields optional.
    pub(in crate::source) fn loosen(&mut self, schema: &mut Value, optional: Optional) {
        let mut pending = Vec::new();
        self.refer_to_copies(schema, optional, &mut pending);
        while let Some(((original, optional), copy)) = pending.pop() {
            let mut body = self.definitions.get(&original).unwrap_or_default();
            self.refer_to_copies(&mut body, optional, &mut pending);
            let stored = self.definitions.define_copy(copy, &original, &body);
            self.documents.spend(stored);
        }
    }

    fn survey(&self, mut schema: Value, optional: Optional) -> Survey {
        let mut references = Vec::new();
        let is_too_strict = self.loosen_in_place(&mut schema, optional, &mut references);
        let name = |(reference, optional): (&mut Value, _)| {
            Some((Schema::referent(reference)?.to_owned(), optional))
        };
        Survey { is_too_strict, references: references.into_iter().filter_map(name).collect() }
    }

    /// Loosens one schema, and adds the copies that it needs and that are new to `pending`.
    fn refer_to_copies(
        &mut self,
        schema: &mut Value,
        optional: Optional,
        pending: &mut Vec<(Use, String)>,
    ) {
        let mut references = Vec::new();
        self.loosen_in_place(schema, optional, &mut references);
        for (reference, optional) in references {
            let used = (Schema::referent(reference).unwrap_or_default().to_owned(), optional);
            if !self.loosened.copies.contains_key(&used) && self.is_too_strict(reference, optional)
            {
                let copy = self.definitions.name_copy(&used.0, optional.suffix());
                self.loosened.copies.insert(used.clone(), copy.clone());
                pending.push((used.clone(), copy));
            }
            if let Some(copy) = self.loosened.copies.get(&used) {
                reference["$ref"] = Schema::reference(copy)["$ref"].take();
            }
        }
    }

    /// Loosens a schema down to its references, which it collects. Says whether that changed it.
    fn loosen_in_place<'s>(
        &self,
        schema: &'s mut Value,
        optional: Optional,
        references: &mut Vec<(&'s mut Value, Optional)>,
    ) -> bool {
        if Schema::referent(schema).is_some() {
            references.push((schema, optional));
            return false;
        }
        let mut has_changed = self.drop_required(schema, optional);
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            let Some(optional) = optional.under(keyword) else { continue };
            let subschemas = match (keyword == "properties", value) {
                (true, Value::Object(properties)) => properties.values_mut().collect(),
                (_, Value::Array(list)) => list.iter_mut().collect(),
                (_, one) => vec![one],
            };
            let holds_fields = matches!(keyword.as_str(), "properties" | "additionalProperties");
            for subschema in subschemas {
                has_changed |=
                    optional == Optional::Merged && holds_fields && allow_null(subschema);
                has_changed |= self.loosen_in_place(subschema, optional, references);
            }
        }
        has_changed
    }

    fn drop_required(&self, schema: &mut Value, optional: Optional) -> bool {
        let Some(required) = schema["required"].as_array() else { return false };
        let is_needed = |name: &&Value| {
            let field = &schema["properties"][name.as_str().unwrap_or_default()];
            optional == Optional::Filled && !is_filled(&self.inline(field))
        };
        let needed: Vec<Value> = required.iter().filter(is_needed).cloned().collect();
        let has_changed = needed.len() < required.len();
        match schema.as_object_mut() {
            Some(keywords) if needed.is_empty() => drop(keywords.shift_remove("required")),
            _ => schema["required"] = needed.into(),
        }
        has_changed
    }
}

impl Optional {
    /// What holds for the subschemas under a keyword. Conditions are left as they are.
    fn under(self, keyword: &str) -> Option<Self> {
        match (keyword, self) {
            ("anyOf" | "allOf", _)
            | ("items", Self::Outermost)
            | ("properties" | "additionalProperties", Self::Merged) => Some(self),
            ("items" | "prefixItems" | "properties" | "additionalProperties", _) => {
                Some(Self::Filled)
            }
            _ => None,
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Filled => "input",
            Self::Outermost => "patch",
            Self::Merged => "merge_patch",
        }
    }
}

/// Says whether that changed the field.
fn allow_null(field: &mut Value) -> bool {
    let null = json!({ "type": "null" });
    let Some(keywords) = field.as_object_mut() else { return false };
    if let Some(reference) = keywords.shift_remove("$ref") {
        keywords.insert("anyOf".into(), json!([{ "$ref": reference }]));
    }
    let mut has_changed = false;
    for (keyword, member) in [("anyOf", null), ("type", "null".into()), ("enum", Value::Null)] {
        let Some(stated) = keywords.get_mut(keyword) else { continue };
        let mut members = stated.as_array().cloned().unwrap_or_else(|| vec![stated.clone()]);
        if !members.contains(&member) {
            members.push(member);
            (*stated, has_changed) = (members.into(), true);
        }
    }
    has_changed
}

/// Whether the backend has a value for a field that is left out.
fn is_filled(field: &Value) -> bool {
    // A field with one possible value says what kind of object this is, default or not.
    let is_tag = field["enum"].as_array().is_some_and(|values| values.len() == 1);
    (field.get("default").is_some() && !is_tag) || is_generated_key(field)
}

/// PostgREST marks a table's own key, and those that refer to another table, in the description.
fn is_generated_key(field: &Value) -> bool {
    let description = field["description"].as_str().unwrap_or_default();
    let can_be_generated = Schema::has_type(field, "integer") || field["format"] == "uuid";
    can_be_generated && description.contains("<pk/>") && !description.contains("<fk ")
}
