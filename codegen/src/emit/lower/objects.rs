//! Objects, which become structs and maps.

use std::collections::HashSet;

use mcpgen_catalog::Schema;
use mcpgen_catalog::spelling::pointer_step;
use serde_json::Value;

use super::{Definition, Lowerer, SchemaPlace, any_of, description};
use crate::emit::ident;
use crate::emit::plan::{MadeFor, StructField, Type, TypeShape};

/// A longer default is left to the lock.
const MAX_DEFAULT_CHARS: usize = 80;

impl Lowerer<'_> {
    /// The type of an operation's arguments, if it takes any.
    pub(super) fn arguments(&mut self, input: &Schema, place: &SchemaPlace) -> Option<Type> {
        let place_of_struct =
            SchemaPlace { name: ident::joined(&place.name, "Args"), ..place.clone() };
        let Ok(mut schema) = input.parse() else {
            let anything = Type::Map(Box::new(self.give_up(place, "it is nested too deeply")));
            return Some(self.add(TypeShape::Newtype(anything), &Value::Null, &place_of_struct));
        };
        // Unlike any other object, the arguments are closed unless they say otherwise.
        schema.as_object_mut()?.entry("additionalProperties").or_insert(false.into());
        match self.structure(&schema, place) {
            TypeShape::Struct { fields, extra: None } if fields.is_empty() => None,
            shape => Some(self.add(shape, &Value::Null, &place_of_struct)),
        }
    }

    pub(super) fn object(&mut self, schema: &Value, place: &SchemaPlace) -> Type {
        if Schema::is_file(schema) {
            return Type::File;
        }
        if properties(schema).next().is_none()
            && let Some(map) = self.undeclared(schema, &place.part("Value"))
        {
            return map;
        }
        if place.made_for == MadeFor::Definition {
            let named = self.reserve(schema, place);
            self.postponed.push((named.item, schema.clone(), place.clone()));
            return Type::Named(named);
        }
        let shape = self.structure(schema, place);
        self.add(shape, schema, place)
    }

    pub(super) fn finish_postponed(&mut self) {
        while let Some((item, schema, place)) = self.postponed.pop() {
            self.items[item].shape = self.structure(&schema, &place);
        }
    }

    fn structure(&mut self, schema: &Value, place: &SchemaPlace) -> TypeShape {
        let required = required(schema);
        let fields = properties(schema).map(|(key, property)| {
            let step = format!("properties/{}", pointer_step(key));
            let ty = self.lower(property, &place.part(&ident::pascal(key, "")).at(&step));
            self.count(&ty);
            let (required, description) =
                (required.contains(key), self.field_description(property));
            StructField { key: key.to_owned(), ty, required, description }
        });
        let fields = fields.collect();
        let extra = self.undeclared(schema, &place.part("Extra"));
        // A server may send more than it promised.
        let unpromised = (!self.sending).then(|| Type::Map(Box::new(Type::Any)));
        TypeShape::Struct { fields, extra: extra.or(unpromised) }
    }

    /// The map that holds undeclared keys, if there can be any.
    fn undeclared(&mut self, schema: &Value, place: &SchemaPlace) -> Option<Type> {
        let patterned =
            schema["patternProperties"].as_object().into_iter().flat_map(|p| p.values());
        let mut allowed: Vec<_> = patterned.chain([&schema["additionalProperties"]]).collect();
        allowed.retain(|schema| **schema != false);
        let place = place.at("additionalProperties");
        let values = match *allowed {
            [] => return None,
            [only] if std::ptr::eq(only, &schema["additionalProperties"]) => {
                self.lower(only, &place)
            }
            [only] => self.lower(only, &place.assembled()),
            _ => self.lower(&any_of(&allowed), &place.assembled()),
        };
        Some(Type::Map(Box::new(values)))
    }

    fn count(&mut self, ty: &Type) {
        if self.sending && *ty != Type::Any {
            self.report.described_fields += 1;
            self.report.typed_fields += usize::from(!ty.parts().contains(&&Type::Untyped));
        }
    }

    fn field_description(&self, schema: &Value) -> String {
        let mut text = description(schema);
        // A definition that is only a string or a list has no item to carry its description.
        if let Some(name) = Schema::referent(schema).filter(|_| text.is_empty())
            && let Some(Definition::Done { ty, description }) = self.definitions.get(name)
            && !matches!(ty.split_null().0, Type::Named(_))
        {
            text.clone_from(description);
        }
        let default = schema.get("default").filter(|value| !value.is_null()).map(Value::to_string);
        let default = default.filter(|json| json.len() <= MAX_DEFAULT_CHARS && !json.contains('`'));
        let notes = [
            (schema["deprecated"] == true).then(|| "Deprecated.".to_owned()),
            (schema["readOnly"] == true).then(|| "Set by the backend.".to_owned()),
            default.map(|json| format!("The backend's default is `{json}`.")),
        ];
        let notes = Vec::from_iter(notes.into_iter().flatten()).join(" ");
        format!("{text}\n\n{notes}").trim().to_owned()
    }
}

/// The properties that may be present.
pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let declared = schema["properties"].as_object().into_iter().flatten();
    declared.filter(|(_, property)| **property != false).map(|(key, value)| (key.as_str(), value))
}

/// A `writeOnly` property is required of requests alone, and one type serves replies too.
pub(super) fn required(schema: &Value) -> HashSet<&str> {
    let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    names.filter(|name| schema["properties"][name]["writeOnly"] != true).collect()
}
