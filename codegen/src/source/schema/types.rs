//! Which kinds of value a conjunction allows: `type`, `enum`, `const` and the spellings of null.

use std::collections::HashSet;
use std::ops::BitOr;

use mcpgen_catalog::Types;
use serde_json::{Number, Value};

use super::parts::{Part, Provenance, unshared};
use super::{Normalizer, Object, each, has_any, only};
use crate::source::node::Node;

/// Data in a schema may nest this deep, so that the lock can always be read back.
const MAX_DATA_DEPTH: usize = 16;

impl<'d> Normalizer<'_, 'd> {
    /// The types that the parts allow, and the values if they list them.
    pub(super) fn types_and_values(&self, parts: &[Part<'d>]) -> (Types, Option<Vec<Value>>) {
        let stated = self.stated_types(parts);
        let mut types = if stated == Types::ANY { implied_types(parts) } else { stated };
        let mut values = self.values(parts, types).filter(|_| types != Types::NULL);
        if let Some(values) = &values {
            let listed: Types = values.iter().map(type_of).collect();
            types = match types {
                Types::ANY => listed,
                _ if lists_items(types, values) => types,
                _ if listed.without(types | Types::NULL) == Types::NONE => types | listed,
                _ => listed,
            };
        }
        if allows_null(parts) {
            types = types | Types::NULL;
            let values = values.as_mut().filter(|values| !values.contains(&Value::Null));
            values.into_iter().for_each(|values| values.push(Value::Null));
        }
        (types, values)
    }

    /// The types that all parts state. Null is left to [`allows_null`], unless it stands alone.
    pub(super) fn stated_types(&self, parts: &[Part<'d>]) -> Types {
        let (mut all, mut is_own) = (Types::ANY, false);
        for part in parts {
            let types = match self.types_of(part.node) {
                Types::ANY => continue,
                Types::NULL => Types::NULL,
                types => types.without(Types::NULL),
            };
            if all & types == Types::NONE && is_own {
                let message = "this type contradicts one that it is merged with, and replaces it";
                self.documents.warn(part.node, message);
            }
            all = if all & types == Types::NONE { types } else { all & types };
            is_own = part.provenance != Provenance::Shared;
        }
        all
    }

    fn types_of(&self, node: Node<'d>) -> Types {
        if node.is("x-kubernetes-int-or-string") || node.str("format") == Some("int-or-string") {
            return Types::STRING | Types::INTEGER;
        }
        let Some(stated) = node.get("type") else { return Types::ANY };
        let one = |name: Node<'d>| match name.value {
            Value::Null => Types::NULL,
            Value::String(name) if name == "file" => Types::STRING,
            Value::String(_) if Types::from_keyword(name.value) != Types::ANY => {
                Types::from_keyword(name.value)
            }
            Value::String(name) => {
                let guess = guessed(name);
                let known = guess.named().next().filter(|_| guess != Types::ANY);
                let read = known.map_or("any value", |(name, _)| name);
                self.documents.warn(node, format!("`{name}` is not a type; read as {read}"));
                guess
            }
            _ => {
                self.documents.warn(node, "`type` is not a name, and is ignored");
                Types::ANY
            }
        };
        match stated.value {
            Value::Array(_) => stated.items().map(one).reduce(Types::bitor).unwrap_or(Types::ANY),
            Value::Null => Types::ANY,
            _ => one(stated),
        }
    }

    /// The values that every listing part lists, or the last part's if they have none in common.
    fn values(&self, parts: &[Part<'d>], types: Types) -> Option<Vec<Value>> {
        let mut common: Option<Vec<Value>> = None;
        for part in parts {
            let Some(listed) = self.values_of(part.node, types) else { continue };
            let before: HashSet<&Value> = common.iter().flatten().collect();
            let kept: Vec<Value> = listed.iter().filter(|v| before.contains(v)).cloned().collect();
            common = Some(if kept.is_empty() { listed } else { kept });
        }
        common
    }

    fn values_of(&self, node: Node<'d>, types: Types) -> Option<Vec<Value>> {
        let listed = match node.get("const") {
            Some(only) => std::slice::from_ref(only.value),
            None => node.get("enum")?.value.as_array().map_or(&[][..], Vec::as_slice),
        };
        if listed.is_empty() || !listed.iter().all(|value| is_shallow(value, MAX_DATA_DEPTH)) {
            self.documents.warn(node, "`enum` is not a usable list of values, and is ignored");
            return None;
        }
        let fits = |value: &Value| value.is_null() || types.admits(value);
        if !listed.iter().all(fits) {
            let message = "the listed values are not of the stated type; read as they were meant";
            self.documents.warn(node, message);
        }
        let mut seen = HashSet::new();
        let values =
            listed.iter().map(|value| coerce(types, value).unwrap_or_else(|| value.clone()));
        let values: Vec<Value> = values.filter(|value| seen.insert(value.to_string())).collect();
        self.documents.spend(seen.iter().map(|text| text.len() + 2 * super::VISIT_BYTES).sum());
        Some(values)
    }
}

/// What authors mean by the type names of their programming languages.
fn guessed(name: &str) -> Types {
    match name.to_ascii_lowercase().as_str() {
        "int" | "long" | "int32" | "int64" | "uint" | "uint32" | "uint64" => Types::INTEGER,
        "float" | "double" | "decimal" | "numeric" => Types::NUMBER,
        "bool" => Types::BOOLEAN,
        "str" | "text" | "date" | "datetime" | "date-time" | "uuid" | "url" => Types::STRING,
        "list" => Types::ARRAY,
        "dict" | "map" | "hash" => Types::OBJECT,
        other => Types::from_keyword(&other.into()),
    }
}

/// The narrowest type of a value that the keyword `type` has a name for.
fn type_of(value: &Value) -> Types {
    if Types::FRACTION.admits(value) { Types::NUMBER } else { Types::of(value) }
}

/// The types that a lowered schema states.
pub(super) fn stated_in(schema: &Object) -> Types {
    schema.get("type").map_or(Types::ANY, Types::from_keyword)
}

/// The schema that states these types, and is empty if every type is allowed.
pub(super) fn schema_of(types: Types) -> Object {
    match Vec::from_iter(types.named().map(|(name, _)| name))[..] {
        _ if types == Types::ANY => Object::new(),
        [] => Object::new(),
        [name] => only("type", name.into()),
        ref names => only("type", names.into()),
    }
}

/// The value as one of these types, if it is one or was only quoted wrongly.
pub(super) fn coerce(types: Types, value: &Value) -> Option<Value> {
    let converted = match value {
        Value::Number(number) if types.admits(value) => whole(number).into(),
        _ if types.admits(value) => value.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        Value::String(text) => match text.to_ascii_lowercase().parse().ok()? {
            Value::Number(number) => whole(&number).into(),
            flag @ Value::Bool(_) => flag,
            _ => return None,
        },
        _ => return None,
    };
    (types.admits(&converted) && is_shallow(value, MAX_DATA_DEPTH)).then_some(converted)
}

/// Writes `enum`, on the items where an array lists what its items may be.
pub(super) fn place_values(schema: &mut Object, types: Types, mut values: Vec<Value>) {
    if !lists_items(types, &values) {
        schema.insert("enum".into(), values.into());
    } else if let Value::Object(items) = schema.entry("items").or_insert(Object::new().into()) {
        let item_types = stated_in(items);
        values = values.iter().filter_map(|value| coerce(item_types, value)).collect();
        if !values.is_empty() && !items.contains_key("$ref") && !items.contains_key("anyOf") {
            items.entry("enum").or_insert(values.into());
        }
    }
}

fn lists_items(types: Types, values: &[Value]) -> bool {
    types.without(Types::NULL) == Types::ARRAY && !values.iter().any(Value::is_array)
}

fn implied_types(parts: &[Part<'_>]) -> Types {
    if has_any(parts, &["properties", "additionalProperties", "patternProperties"]) {
        Types::OBJECT
    } else if has_any(parts, &["items", "prefixItems"]) {
        Types::ARRAY
    } else if each(parts, "format").any(|format| format.value == "binary") {
        Types::STRING
    } else {
        Types::ANY
    }
}

/// Null is allowed by a part that is there only to allow it, or by the last part with a type.
pub(super) fn allows_null(parts: &[Part<'_>]) -> bool {
    unshared(parts).any(|node| !node.has("type") && declares_null(node))
        || unshared(parts).find(|node| node.has("type")).is_some_and(declares_null)
}

pub(super) fn declares_null(node: Node<'_>) -> bool {
    node.is("nullable")
        || node.is("x-nullable")
        || node.list("type").any(|name| name.value == "null" || name.value.is_null())
}

/// `3.0` as `3`, so that equal numbers are equal values.
pub(super) fn whole(number: &Number) -> Number {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match number.as_f64() {
        Some(float) if float.fract() == 0.0 && float.abs() < EXACT => (float as i64).into(),
        _ => number.clone(),
    }
}

fn is_shallow(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|v| is_shallow(v, levels - 1)),
        Value::Object(map) => levels > 0 && map.values().all(|v| is_shallow(v, levels - 1)),
        _ => true,
    }
}
