//! Listed values, alternatives and lists of types, which all become enums.

use std::collections::HashSet;

use mcpgen_catalog::Schema;
use serde_json::Value;

use super::objects::{properties, required};
use super::{Lowerer, SchemaPlace, description};
use crate::emit::ident;
use crate::emit::plan::{Payload, Type, TypeShape, Variant};

/// A longer title is a sentence rather than a name.
const MAX_TITLE_CHARS: usize = 48;

/// One thing that a value may be.
enum Member<'a> {
    /// A listed value, and the schema that lists it.
    Constant { value: &'a Value, schema: &'a Value },
    /// A schema, taken as only one of its types if `kind` says so.
    Schema { schema: &'a Value, kind: Option<&'a str>, step: String },
}

impl Lowerer<'_> {
    pub(super) fn choice(&mut self, schema: &Value, place: &SchemaPlace) -> Type {
        if let Some(object) = one_object(schema).filter(|_| !may_grow(schema)) {
            let ty = self.lower(&object, &place.at("anyOf/0"));
            if let Type::Named(named) = ty.split_null().0 {
                self.items[named.item].schema = self.shown_schema(schema, place);
            }
            return ty;
        }
        let mut members = Vec::new();
        flatten(schema, "", &mut members);
        let nullable = members.extract_if(.., |member| member.is_null()).count() > 0;
        let may_grow = may_grow(schema);
        match &*members {
            [] => self.enumeration(vec![constant(&Value::Null, &Value::Null)], schema, place),
            [Member::Schema { schema, kind, step }] if !may_grow => {
                self.member(schema, *kind, &place.at(step)).or_null(nullable)
            }
            _ => self.union(&members, schema, place).or_null(nullable),
        }
    }

    fn union(&mut self, members: &[Member<'_>], whole: &Value, place: &SchemaPlace) -> Type {
        let mut nullable = false;
        let mut variants = Vec::new();
        let several_objects = members.iter().filter(|member| member.is_object()).count() > 1;
        for member in members {
            variants.push(match member {
                Member::Constant { value, schema } => constant(
                    value,
                    if std::ptr::eq(*schema, whole) { &Value::Null } else { schema },
                ),
                Member::Schema { schema, kind, step } => {
                    let name = match title(schema).filter(|_| may_grow(whole)) {
                        Some(title) => ident::pascal(title, "V"),
                        None => variant_name(schema, *kind, several_objects),
                    };
                    let ty = self.member(schema, *kind, &place.part(&name).at(step));
                    let (ty, allows_null) = ty.split_null();
                    nullable |= allows_null;
                    let description =
                        if kind.is_some() { String::new() } else { description(schema) };
                    Variant { name, description, payload: Payload::Value(ty.clone()) }
                }
            });
        }
        let mut seen = HashSet::new();
        variants.retain(|variant| seen.insert(variant.payload.clone()));

        let is_boolean = |variant: &Variant| match &variant.payload {
            Payload::Json(json) => json == "true" || json == "false",
            payload => *payload == Payload::Value(Type::Bool),
        };
        let ty = match &*variants {
            [Variant { payload: Payload::Value(only), .. }] if !may_grow(whole) => only.clone(),
            _ if seen.contains(&Payload::Value(Type::Untyped)) => Type::Untyped,
            [_, _, ..] if variants.iter().all(is_boolean) => Type::Bool,
            _ => self.enumeration(variants, whole, place),
        };
        ty.or_null(nullable)
    }

    fn member(&mut self, schema: &Value, kind: Option<&str>, place: &SchemaPlace) -> Type {
        match kind {
            Some(kind) => self.of_kind(kind, schema, place),
            None => self.lower(schema, place),
        }
    }

    fn enumeration(&mut self, variants: Vec<Variant>, schema: &Value, place: &SchemaPlace) -> Type {
        let is_text = |variant: &Variant| matches!(variant.payload, Payload::Text(_));
        // A lone constant stays strict in a result, since it is what tells variants apart.
        let fallback = (may_grow(schema) || (!self.sending && variants.len() > 1))
            .then(|| if variants.iter().all(is_text) { Type::String } else { Type::Any })
            .filter(|_| variants.iter().all(|variant| variant.held() != Some(&Type::Any)));
        self.add(TypeShape::Enum { variants, fallback }, schema, place)
    }
}

impl Member<'_> {
    /// Whether it is an object, or a reference to what may be one.
    fn is_object(&self) -> bool {
        matches!(self, Self::Schema { schema, kind, .. }
            if kind.or(schema["type"].as_str()).is_none_or(|kind| kind == "object"))
    }

    fn is_null(&self) -> bool {
        matches!(
            self,
            Self::Constant { value: Value::Null, .. } | Self::Schema { kind: Some("null"), .. }
        )
    }
}

/// Whether a list of strings, or of titled alternatives, is marked as one that a server may extend.
fn may_grow(schema: &Value) -> bool {
    let is_list = schema["type"] == "string" || schema["anyOf"][0]["title"].is_string();
    is_list && schema[Schema::OPEN_MARKS[0]] == true
}

/// Collects what a value may be, through alternatives of alternatives.
fn flatten<'a>(schema: &'a Value, step: &str, members: &mut Vec<Member<'a>>) {
    let kinds = Vec::from_iter(Schema::types(schema));
    let member = |kind| Member::Schema { schema, kind, step: step.trim_matches('/').to_owned() };
    if let Some(values) = schema["enum"].as_array() {
        members.extend(values.iter().map(|value| Member::Constant { value, schema }));
    } else if let Some(alternatives) = schema["anyOf"].as_array() {
        for (index, alternative) in alternatives.iter().enumerate() {
            flatten(alternative, &format!("{step}/anyOf/{index}"), members);
        }
    } else if kinds.len() > 1 || kinds == ["null"] {
        members.extend(kinds.into_iter().map(Some).map(member));
    } else if *schema != false {
        members.push(member(None));
    }
}

/// Alternatives that differ only in what they require ("give `a` or `b`") are one struct.
fn one_object(schema: &Value) -> Option<Value> {
    let (first, others) = schema["anyOf"].as_array()?.split_first()?;
    let shaping = ["type", "properties", "additionalProperties", "patternProperties"];
    let same =
        |a: &Value, b: &Value| a == b || Schema::unmarked_text(a) == Schema::unmarked_text(b);
    let is_like_first = |other: &Value| {
        shaping.iter().all(|keyword| same(&other[keyword], &first[keyword]))
            && ["anyOf", "enum"].iter().all(|keyword| other.get(keyword).is_none())
    };
    if !first["properties"].is_object() || !others.iter().chain([first]).all(is_like_first) {
        return None;
    }
    let mut always = required(first);
    for other in others {
        always = &always & &required(other);
    }
    let mut object = first.clone();
    object["required"] = always.into_iter().collect();
    object["description"] = description(schema).into();
    Some(object)
}

/// The variant for a listed value. A schema that lists only this one may name and describe it.
pub(super) fn constant(value: &Value, schema: &Value) -> Variant {
    let alone = schema["enum"].as_array().is_some_and(|values| values.len() == 1);
    let json = value.to_string();
    let name =
        ident::pascal(value.as_str().or(title(schema).filter(|_| alone)).unwrap_or(&json), "V");
    let payload = value.as_str().map_or(Payload::Json(json), |text| Payload::Text(text.into()));
    Variant { name, description: if alone { description(schema) } else { String::new() }, payload }
}

fn variant_name(schema: &Value, kind: Option<&str>, several_objects: bool) -> String {
    let kind = kind.or(schema["type"].as_str());
    let name = match kind {
        _ if Schema::is_file(schema) => "File",
        Some("object") if several_objects => {
            tag(schema).or(title(schema)).or(only_key(schema)).unwrap_or("Object")
        }
        Some("array") => "List",
        Some(kind) => kind,
        None => Schema::referent(schema).unwrap_or("Json"),
    };
    ident::pascal(name, "V")
}

/// The value of the constant field that marks an object as one of several.
fn tag(schema: &Value) -> Option<&str> {
    let required = required(schema);
    let mut candidates =
        properties(schema).filter(|(key, _)| *key == "type" || required.contains(key));
    candidates.find_map(|(_, property)| match property["enum"].as_array()?.as_slice() {
        [only] => only.as_str(),
        _ => None,
    })
}

fn only_key(schema: &Value) -> Option<&str> {
    let mut keys = properties(schema).map(|(key, _)| key);
    keys.next().filter(|_| keys.next().is_none())
}

fn title(schema: &Value) -> Option<&str> {
    schema["title"].as_str().filter(|title| (1..=MAX_TITLE_CHARS).contains(&title.len()))
}
