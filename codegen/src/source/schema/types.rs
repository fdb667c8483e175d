//! Which kinds of value a conjunction allows: `type`, `enum`, `const` and the spellings of null.

use std::collections::HashSet;
use std::ops::{BitAnd, BitOr};

use serde_json::{Number, Value};

use super::parts::{Part, Role};
use super::{Normalizer, Object, each};
use crate::source::site::Site;

/// Data in a schema may nest this deep, so that the lock can always be read back.
const MAX_DATA_DEPTH: usize = 16;

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    const NONE: Self = Self(0);
    pub(super) const OBJECT: Self = Self(1);
    pub(super) const ARRAY: Self = Self(2);
    pub(super) const STRING: Self = Self(4);
    pub(super) const INTEGER: Self = Self(8);
    /// Includes the integers.
    const NUMBER: Self = Self(8 | 16);
    const BOOLEAN: Self = Self(32);
    const NULL: Self = Self(64);
    pub(super) const ANY: Self = Self(127);
    const NAMED: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    pub(super) fn allows(self, other: Self) -> bool {
        self & other == other
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| *known == name).map(|(_, types)| *types)
    }

    /// What authors mean by the type names of their programming languages.
    fn guessed(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "int" | "long" | "int32" | "int64" | "uint" | "uint32" | "uint64" => Self::INTEGER,
            "float" | "double" | "decimal" | "numeric" => Self::NUMBER,
            "bool" => Self::BOOLEAN,
            "str" | "text" | "date" | "datetime" | "date-time" | "uuid" | "url" => Self::STRING,
            "list" => Self::ARRAY,
            "dict" | "map" | "hash" => Self::OBJECT,
            other => Self::named(other).unwrap_or(Self::ANY),
        }
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// The types that a lowered schema states.
    pub(super) fn stated_in(schema: &Object) -> Self {
        let named = |name: &Value| name.as_str().and_then(Self::named).unwrap_or(Self::ANY);
        match schema.get("type") {
            Some(Value::Array(names)) => names.iter().map(named).fold(Self::NONE, Self::bitor),
            Some(name) => named(name),
            None => Self::ANY,
        }
    }

    pub(super) fn to_value(self) -> Option<Value> {
        if self == Self::ANY {
            return None;
        }
        let is_listed =
            |types| self.allows(types) && !(types == Self::INTEGER && self.allows(Self::NUMBER));
        let listed = Self::NAMED.iter().filter(|(_, types)| is_listed(*types));
        let mut names: Vec<Value> = listed.map(|(name, _)| (*name).into()).collect();
        if names.len() > 1 { Some(names.into()) } else { names.pop() }
    }

    /// The value as one of these types, if it is one or was only quoted wrongly.
    pub(super) fn coerce(self, value: &Value) -> Option<Value> {
        let converted = match value {
            Value::Number(number) if self.allows(Self::of(value)) => whole(number).into(),
            _ if self.allows(Self::of(value)) => value.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string().into(),
            Value::String(text) => match text.to_ascii_lowercase().parse().ok()? {
                Value::Number(number) => whole(&number).into(),
                flag @ Value::Bool(_) => flag,
                _ => return None,
            },
            _ => return None,
        };
        (self.allows(Self::of(&converted)) && is_shallow(value, MAX_DATA_DEPTH))
            .then_some(converted)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl<'d> Normalizer<'_, 'd> {
    /// The types that the parts allow, and the values if they list them.
    pub(super) fn types_and_values(&self, parts: &[Part<'d>]) -> (Types, Option<Vec<Value>>) {
        let stated = self.stated_types(parts);
        let mut types = if stated == Types::ANY { implied_types(parts) } else { stated };
        let mut values = self.values(parts, types).filter(|_| types != Types::NULL);
        if let Some(values) = &values {
            let listed = values.iter().map(Types::of).fold(Types::NONE, Types::bitor);
            types = match types {
                Types::ANY => listed,
                _ if lists_items(types, values) => types,
                _ if types.allows(listed.without(Types::NULL)) => types | listed,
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
            let types = match self.types_of(part.site) {
                Types::ANY => continue,
                Types::NULL => Types::NULL,
                types => types.without(Types::NULL),
            };
            if all & types == Types::NONE && is_own {
                let message = "this type contradicts one that it is merged with, and replaces it";
                self.documents.warn(part.site, message);
            }
            all = if all & types == Types::NONE { types } else { all & types };
            is_own = part.role != Role::Shared;
        }
        all
    }

    fn types_of(&self, site: Site<'d>) -> Types {
        if site.is("x-kubernetes-int-or-string") || site.str("format") == Some("int-or-string") {
            return Types::STRING | Types::INTEGER;
        }
        let Some(stated) = site.get("type") else { return Types::ANY };
        let one = |name: Site<'d>| match name.value {
            Value::Null => Types::NULL,
            Value::String(name) if name == "file" => Types::STRING,
            Value::String(name) => Types::named(name).unwrap_or_else(|| {
                let guess = Types::guessed(name);
                let read = guess.to_value().unwrap_or("any value".into());
                let read = read.as_str().unwrap_or_default();
                self.documents.warn(site, format!("`{name}` is not a type; read as {read}"));
                guess
            }),
            _ => {
                self.documents.warn(site, "`type` is not a name, and is ignored");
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
            let Some(listed) = self.values_of(part.site, types) else { continue };
            let before: HashSet<&Value> = common.iter().flatten().collect();
            let kept: Vec<Value> = listed.iter().filter(|v| before.contains(v)).cloned().collect();
            common = Some(if kept.is_empty() { listed } else { kept });
        }
        common
    }

    fn values_of(&self, site: Site<'d>, types: Types) -> Option<Vec<Value>> {
        let listed = match site.get("const") {
            Some(only) => std::slice::from_ref(only.value),
            None => site.get("enum")?.value.as_array().map_or(&[][..], Vec::as_slice),
        };
        if listed.is_empty() || !listed.iter().all(|value| is_shallow(value, MAX_DATA_DEPTH)) {
            self.documents.warn(site, "`enum` is not a usable list of values, and is ignored");
            return None;
        }
        let fits = |value: &Value| value.is_null() || types.allows(Types::of(value));
        if !listed.iter().all(fits) {
            let message = "the listed values are not of the stated type; read as they were meant";
            self.documents.warn(site, message);
        }
        let mut seen = HashSet::new();
        let values =
            listed.iter().map(|value| types.coerce(value).unwrap_or_else(|| value.clone()));
        let values: Vec<Value> = values.filter(|value| seen.insert(value.to_string())).collect();
        self.documents.spend(seen.iter().map(|text| text.len() + 2 * super::VISIT_BYTES).sum());
        Some(values)
    }
}

/// Writes `enum`, on the items where an array lists what its items may be.
pub(super) fn place_values(schema: &mut Object, types: Types, mut values: Vec<Value>) {
    if !lists_items(types, &values) {
        schema.insert("enum".into(), values.into());
    } else if let Value::Object(items) = schema.entry("items").or_insert(Object::new().into()) {
        let item_types = Types::stated_in(items);
        values = values.iter().filter_map(|value| item_types.coerce(value)).collect();
        if !values.is_empty() && !items.contains_key("$ref") && !items.contains_key("anyOf") {
            items.entry("enum").or_insert(values.into());
        }
    }
}

fn lists_items(types: Types, values: &[Value]) -> bool {
    types.without(Types::NULL) == Types::ARRAY && !values.iter().any(Value::is_array)
}

fn implied_types(parts: &[Part<'_>]) -> Types {
    let any = |keywords: &[&str]| keywords.iter().any(|key| each(parts, key).next().is_some());
    if any(&["properties", "additionalProperties", "patternProperties"]) {
        Types::OBJECT
    } else if any(&["items", "prefixItems"]) {
        Types::ARRAY
    } else if each(parts, "format").any(|format| format.value == "binary") {
        Types::STRING
    } else {
        Types::ANY
    }
}

/// Null is allowed by a part that is there only to allow it, or by the last part with a type.
pub(super) fn allows_null(parts: &[Part<'_>]) -> bool {
    let own = || parts.iter().filter(|part| part.role != Role::Shared).map(|part| part.site);
    own().any(|site| !site.has("type") && declares_null(site))
        || own().rfind(|site| site.has("type")).is_some_and(declares_null)
}

pub(super) fn declares_null(site: Site<'_>) -> bool {
    site.is("nullable")
        || site.is("x-nullable")
        || site.list("type").any(|name| name.value == "null" || name.value.is_null())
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
