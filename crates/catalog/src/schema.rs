use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

const REFERENCE_PREFIX: &str = "#/definitions/";

/// A JSON Schema 2020-12, kept as text so that a server parses only the schemas it uses.
///
/// Sources lower their schemas to one plain spelling, so that readers meet each idea in one form:
///
/// - A `$ref` names one of the catalog's definitions, which exists and is not itself only a
///   reference. Beside it stand annotations alone (`description`, `default`, `readOnly`, ...).
/// - Null is allowed by `"null"` in a `type` list (and in `enum`, if there is one), or by an
///   `anyOf` member `{"type": "null"}`.
/// - Alternatives are `anyOf`, with the keywords that they share merged into each. `oneOf` is not
///   used: real alternatives overlap, and the backend is the judge of that.
/// - `allOf` is merged away. It remains only where merging failed, and then only to be validated.
/// - A node with `properties` or `items` states its `type`. One allowed value is a one-item `enum`.
/// - `required` is what a request needs: it lists no `readOnly` property. A `writeOnly` property
///   that it lists is absent from results all the same.
/// - Subschemas are objects, except `false` for `additionalProperties`, for `items` after
///   `prefixItems`, and for a property that must be absent.
/// - `additionalProperties` that allows anything is left out. Where it stood beside `properties`,
///   `"x-open": true` says so: an annotation, so that it changes no generated type.
/// - `"x-open": true` beside an `enum` of strings, or an `anyOf` whose members have titles, says that
///   a server may add to the list. Its Rust enum then always has a variant for the unknown.
/// - Every `pattern` compiles, and at most one short example stands in `examples`.
#[derive(Debug, Clone)]
pub struct Schema(pub(crate) Cow<'static, str>);

impl Schema {
    /// The keywords that, when true, invite more keys than an object declares. The first is ours.
    pub const OPEN_MARKS: [&str; 2] = ["x-open", "x-kubernetes-preserve-unknown-fields"];

    /// Stores a schema.
    pub fn new(schema: &Value) -> Self {
        Self(serde_json::to_string(schema).expect("a JSON value always serializes").into())
    }

    /// Parses the schema. This fails only for one nested deeper than any source writes.
    pub fn parse(&self) -> serde_json::Result<Value> {
        serde_json::from_str(&self.0)
    }

    /// Its JSON, with white space or without.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The schema that refers to a definition.
    pub fn reference(name: &str) -> Value {
        json!({ "$ref": format!("{REFERENCE_PREFIX}{name}") })
    }

    /// The definition that a schema refers to, if it is a reference.
    pub fn referent(schema: &Value) -> Option<&str> {
        schema.get("$ref")?.as_str()?.strip_prefix(REFERENCE_PREFIX)
    }

    /// The definitions that a schema refers to under the keywords that `enters` accepts.
    pub fn referents(schema: &Value, enters: fn(&str) -> bool) -> Vec<String> {
        references(schema, enters).into_iter().filter_map(Self::referent).map(Into::into).collect()
    }

    /// The types that a schema states.
    pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
        let stated = &schema["type"];
        stated.as_array().into_iter().flatten().chain([stated]).filter_map(Value::as_str)
    }

    /// Whether a schema states this type, alone or among others.
    pub fn has_type(schema: &Value, name: &str) -> bool {
        Self::types(schema).any(|stated| stated == name)
    }

    /// The schema of an object.
    pub fn object(properties: Map<String, Value>, required: Vec<String>) -> Value {
        let mut schema = json!({ "type": "object" });
        schema["properties"] = properties.into();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }

    /// The schema of an object that has no other properties than these.
    pub fn closed_object(properties: Map<String, Value>, required: Vec<String>) -> Value {
        let mut schema = Self::object(properties, required);
        schema["additionalProperties"] = false.into();
        schema
    }

    /// A schema's JSON without our [open marks](Self::OPEN_MARKS), for telling whether two schemas
    /// make one type.
    pub fn unmarked_text(schema: &Value) -> String {
        schema.to_string().replace(&format!(r#","{}":true"#, Self::OPEN_MARKS[0]), "")
    }

    /// The schema as 0.1 would have stored it.
    pub(crate) fn unmarked(self) -> Self {
        self.parse().map_or(self, |schema| Self(Self::unmarked_text(&schema).into()))
    }

    /// The schema of a file argument: a multipart file or a binary body.
    pub fn file() -> Value {
        json!({
            "type": "object",
            "format": "file",
            "properties": {
                "filename": { "type": "string" },
                "content_type": { "type": "string" },
                "base64": { "type": "string", "description": "The file's bytes, in base64." },
                "path": {
                    "type": "string",
                    "description": "Instead of base64: a file in the server's upload folder.",
                },
            },
            "additionalProperties": false,
        })
    }

    /// Whether a schema is [that of a file](Self::file), which may be annotated or nullable.
    pub fn is_file(schema: &Value) -> bool {
        schema["format"] == "file" && schema["properties"].get("base64").is_some()
    }

    /// Lets every file in a body's schema be given as `text` too. A server adds this and a lock
    /// never has it, so that it holds for the locks of any version.
    pub fn allow_text_files(schema: &mut Value) {
        if Self::is_file(schema) {
            let description = "Instead of base64: the file's text, sent as UTF-8.";
            schema["properties"]["text"] = json!({ "type": "string", "description": description });
            return;
        }
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(named)) => {
                    named.values_mut().for_each(Self::allow_text_files);
                }
                ("anyOf" | "prefixItems", Value::Array(list)) => {
                    list.iter_mut().for_each(Self::allow_text_files);
                }
                ("items" | "additionalProperties", inner) => Self::allow_text_files(inner),
                _ => {}
            }
        }
    }
}

/// The references in a schema. `enters` says which keywords' subschemas are searched too.
fn references(schema: &Value, enters: fn(&str) -> bool) -> Vec<&Value> {
    let keywords = schema.as_object().into_iter().flatten().filter(|(keyword, _)| enters(keyword));
    let inner = keywords.flat_map(|(keyword, value)| references_under(keyword, value, enters));
    inner.chain(Schema::referent(schema).map(|_| schema)).collect()
}

/// The references in the value of one keyword.
pub(crate) fn references_under<'a>(
    keyword: &str,
    value: &'a Value,
    enters: fn(&str) -> bool,
) -> Vec<&'a Value> {
    let search = |schema| references(schema, enters);
    match (keyword, value) {
        // These hold data, in which `$ref` is a key like any other.
        ("enum" | "default" | "examples" | "dependentRequired", _) => Vec::new(),
        ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
            named.values().flat_map(search).collect()
        }
        (_, Value::Array(items)) => items.iter().flat_map(search).collect(),
        _ => search(value),
    }
}

impl Default for Schema {
    fn default() -> Self {
        Self("null".into())
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json: &RawValue = serde_json::from_str(&self.0).map_err(ser::Error::custom)?;
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(text.into_string().into()))
    }
}

impl PartialEq for Schema {
    /// The same schema has other white space when it comes from a lock than from a source.
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
            || matches!((self.parse(), other.parse()), (Ok(ours), Ok(theirs))
                if ours == theirs && has_same_order(&ours, &theirs, false))
    }
}

/// The order of keywords means nothing, but generated code follows that of properties and of data.
fn has_same_order(ours: &Value, theirs: &Value, keys_count: bool) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.iter().zip(theirs).all(|(ours, theirs)| has_same_order(ours, theirs, false))
        }
        (Value::Object(members), Value::Object(others)) if keys_count => {
            members.keys().eq(others.keys())
                && members.iter().all(|(key, ours)| has_same_order(ours, &theirs[key], false))
        }
        (Value::Object(members), _) => members.iter().all(|(key, ours)| match key.as_str() {
            "enum" | "default" => {
                serde_json::to_vec(ours).ok() == serde_json::to_vec(&theirs[key]).ok()
            }
            "properties" | "patternProperties" => has_same_order(ours, &theirs[key], true),
            _ => has_same_order(ours, &theirs[key], false),
        }),
        _ => true,
    }
}
