//! JSON Schemas for arguments, input objects, enums and scalars, and the definitions they share.

use std::collections::{BTreeMap, HashSet};

use apollo_compiler::ast::{self, InputValueDefinition, Type};
use apollo_compiler::schema::{EnumType, ExtendedType, InputObjectType};
use mcpgen_catalog::{GraphqlArgument, Schema};
use serde_json::{Map, Value, json};

use super::prose::{deprecation, is_deprecated, paragraphs, summary};
use super::schema::{TypeSystem, type_name};
use super::{stored, warn};
use crate::source::documents::Documents;
use crate::source::limits::measure;
use crate::source::operations::argument_names;

/// The meanings of a longer list of values would crowd out a tool's other arguments.
const MAX_VALUES_CHARS: usize = 1000;
/// A deeper default is not documented.
const MAX_DEFAULT_DEPTH: usize = 16;

pub(super) struct Definitions<'a, 'd> {
    pub(super) documents: &'a Documents<'d>,
    pub(super) types: &'a TypeSystem,
    /// The schemas that the settings give to scalars.
    scalars: BTreeMap<String, Value>,
    defined: BTreeMap<String, Schema>,
    /// The schema's own types that are referred to, and those of them that are still to be defined.
    wanted: HashSet<&'a str>,
    pending: Vec<&'a ExtendedType>,
    /// The names that were made up, for selections and fragments.
    claimed: HashSet<String>,
    in_results: HashSet<&'a str>,
}

impl<'a, 'd> Definitions<'a, 'd> {
    pub(super) fn new(
        documents: &'a Documents<'d>,
        types: &'a TypeSystem,
        scalars: BTreeMap<String, Value>,
    ) -> Self {
        let fields = types.schema.types.keys().flat_map(|name| types.fields(name));
        let in_results = fields.map(type_name).collect();
        let (defined, wanted, pending, claimed) = Default::default();
        Self { documents, types, scalars, defined, wanted, pending, claimed, in_results }
    }

    /// A tool's arguments, as its binding has them and as a schema.
    pub(super) fn arguments(
        &mut self,
        inputs: &[&InputValueDefinition],
    ) -> (Vec<GraphqlArgument>, Value) {
        let names = argument_names(&Vec::from_iter(inputs.iter().map(|it| it.name.as_str())));
        let arguments = inputs.iter().zip(&names).map(|(input, name)| GraphqlArgument {
            argument: Some(name.clone()).filter(|name| *name != *input.name),
            ..stored::argument(input)
        });
        (arguments.collect(), self.object(names.into_iter().zip(inputs.iter().copied())))
    }

    /// The schema of a scalar or an enum in a result.
    pub(super) fn leaf(&mut self, name: &str) -> Value {
        match name {
            "Int" => json!({ "type": "integer", "format": "int32" }),
            _ => self.named(name),
        }
    }

    /// A name for a definition that no type of the schema has, nor any other definition.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}{number}"));
        let mut names = [wanted.to_owned()].into_iter().chain(numbered);
        let is_free = |it: &String| self.types.get(it).is_none() && self.claimed.insert(it.clone());
        names.find(is_free).unwrap_or_default()
    }

    pub(super) fn define(&mut self, name: &str, schema: &Value) {
        let stored = self.keep(schema);
        self.defined.insert(name.to_owned(), stored);
    }

    pub(super) fn keep(&self, schema: &Value) -> Schema {
        let stored = Schema::new(schema);
        self.documents.spend(stored.text().len());
        stored
    }

    /// Input objects are put off until here, which keeps the stack flat however they nest.
    pub(super) fn finish(mut self) -> BTreeMap<String, Schema> {
        while let Some(ty) = self.pending.pop() {
            let (name, text) = (ty.name().as_str(), ty.description().map_or("", |it| it));
            let schema = match ty {
                ExtendedType::Enum(listed) => self.enumeration(listed, text),
                ExtendedType::InputObject(object) => described(self.input_object(object), text),
                _ => match self.scalars.get(name).cloned().unwrap_or(json!({})) {
                    given if given.get("description").is_some() => given,
                    given => described(given, text),
                },
            };
            self.define(name, &schema);
        }
        self.defined
    }

    /// The schema of an input type.
    fn named(&mut self, name: &str) -> Value {
        match (name, self.types.get(name)) {
            ("String" | "ID", _) => json!({ "type": "string" }),
            ("Boolean", _) => json!({ "type": "boolean" }),
            ("Float", _) => json!({ "type": "number" }),
            ("Int", _) => json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX }),
            (_, Some(ty)) if !self.is_open(name) => {
                if self.wanted.insert(ty.name()) {
                    self.pending.push(ty);
                }
                Schema::reference(name)
            }
            _ => json!({}),
        }
    }

    /// Whether it is a custom scalar that the settings say nothing of.
    fn is_open(&self, name: &str) -> bool {
        self.types.get(name).is_some_and(|ty| ty.is_scalar() && !ty.is_built_in())
            && !self.scalars.contains_key(name)
    }

    fn object<'i>(
        &mut self,
        inputs: impl Iterator<Item = (String, &'i InputValueDefinition)>,
    ) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, input) in inputs {
            required.extend(input.is_required().then(|| name.clone()));
            properties.insert(name, self.input(input, &input.ty));
        }
        Schema::closed_object(properties, required)
    }

    fn input(&mut self, input: &InputValueDefinition, ty: &Type) -> Value {
        let name = ty.inner_named_type();
        // An open scalar has no schema, so only its name and its words say what to send.
        let scalar = match summary(self.types.description(name)) {
            _ if !self.is_open(name) => String::new(),
            text if text.is_empty() => format!("Of the scalar `{name}`."),
            text => format!("Of the scalar `{name}`: {text}"),
        };
        if name == "Upload" && self.is_open(name) {
            warn(self.documents, "files cannot be sent, so an `Upload` takes only JSON");
        }
        let own = input.description.as_deref().unwrap_or_default();
        let text = paragraphs(&[own, &scalar, &deprecation(&input.directives)]);
        let mut schema = described(wrapped(ty, self.named(name)), &text);
        if is_deprecated(&input.directives) {
            schema["deprecated"] = true.into();
        }
        let default = input.default_value.as_deref().and_then(as_json);
        if let Some(it) = default.filter(|it| !it.is_null() && measure(it).1 <= MAX_DEFAULT_DEPTH) {
            schema["default"] = if name == "ID" { as_ids(it) } else { it };
        }
        schema
    }

    fn input_object(&mut self, object: &InputObjectType) -> Value {
        let fields = object.fields.values().map(|field| (field.name.to_string(), &***field));
        if !object.directives.has("oneOf") || object.fields.is_empty() {
            return self.object(fields);
        }
        let alternatives = fields.map(|(name, field)| {
            let schema = self.input(field, &Type::clone(&field.ty).non_null());
            Schema::closed_object(Map::from_iter([(name.clone(), schema)]), vec![name])
        });
        json!({ "anyOf": Value::from_iter(alternatives) })
    }

    fn enumeration(&self, listed: &EnumType, description: &str) -> Value {
        let meanings = |with_descriptions: bool| {
            let lines = listed.values.values().filter_map(|value| {
                let own = summary(value.description.as_deref().filter(|_| with_descriptions));
                let note = match summary(Some(&deprecation(&value.directives))) {
                    note if note.is_empty() && is_deprecated(&value.directives) => {
                        "Deprecated.".into()
                    }
                    note => note,
                };
                let text = format!("{own} {note}");
                (text != " ").then(|| format!("- `{}`: {}", value.value, text.trim()))
            });
            Vec::from_iter(lines).join("\n")
        };
        let meanings = Some(meanings(true))
            .filter(|all| all.len() <= MAX_VALUES_CHARS)
            .unwrap_or_else(|| meanings(false));
        let values = Value::from_iter(listed.values.keys().map(|value| value.as_str()));
        let mut schema = json!({ "type": "string", "enum": values });
        if self.in_results.contains(listed.name.as_str()) {
            schema[Schema::OPEN_MARKS[0]] = true.into();
        }
        described(schema, &paragraphs(&[description, &meanings]))
    }
}

/// The schema of a type, given that of the name inside its marks.
pub(super) fn wrapped(ty: &Type, named: Value) -> Value {
    let mut schema = match ty {
        Type::List(item) | Type::NonNullList(item) => {
            json!({ "type": "array", "items": wrapped(item, named) })
        }
        _ => named,
    };
    if ty.is_non_null() {
        return schema;
    }
    if schema.get("$ref").is_some() {
        schema = json!({ "anyOf": [schema] });
    }
    // An open scalar has neither keyword, and allows null as it is.
    if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
        alternatives.push(json!({ "type": "null" }));
    } else if let Some(kind) = schema.get_mut("type") {
        *kind = json!([kind, "null"]);
    }
    schema
}

pub(super) fn described(mut schema: Value, description: &str) -> Value {
    let text = paragraphs(&[description]);
    if !text.is_empty() {
        schema["description"] = text.into();
    }
    schema
}

/// A literal as the JSON that a variable would hold.
fn as_json(value: &ast::Value) -> Option<Value> {
    Some(match value {
        ast::Value::Null => Value::Null,
        ast::Value::Boolean(flag) => (*flag).into(),
        ast::Value::Enum(name) => name.as_str().into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Int(number) => number.as_str().parse().ok()?,
        ast::Value::Float(number) => number.as_str().parse().ok()?,
        ast::Value::List(items) => items.iter().map(|it| as_json(it)).collect::<Option<_>>()?,
        ast::Value::Object(fields) => {
            let fields = fields.iter().map(|(name, it)| Some((name.to_string(), as_json(it)?)));
            Value::Object(fields.collect::<Option<_>>()?)
        }
        ast::Value::Variable(_) => return None,
    })
}

/// A schema may write an id as a number, and a tool takes it as text.
fn as_ids(value: Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.into_iter().map(as_ids).collect(),
        other => other,
    }
}
