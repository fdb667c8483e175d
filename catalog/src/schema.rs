use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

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
/// - Every `pattern` compiles, and at most one short example stands in `examples`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema(pub(crate) Cow<'static, RawValue>);

impl Schema {
    /// Stores a schema.
    pub fn new(schema: &Value) -> Self {
        let text = serde_json::value::to_raw_value(schema).expect("a JSON value always serializes");
        Self(Cow::Owned(text))
    }

    /// Parses the schema. This fails only for one nested deeper than any source writes.
    pub fn parse(&self) -> serde_json::Result<Value> {
        serde_json::from_str(self.0.get())
    }

    /// Its JSON, with white space or without.
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// The length of its text, in bytes.
    pub fn size(&self) -> usize {
        self.0.get().len()
    }

    /// The schema that refers to a definition.
    pub fn reference(name: &str) -> Value {
        json!({ "$ref": format!("{REFERENCE_PREFIX}{name}") })
    }

    /// The definition that a schema refers to, if it is a reference.
    pub fn referent(schema: &Value) -> Option<&str> {
        schema.get("$ref")?.as_str()?.strip_prefix(REFERENCE_PREFIX)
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
}

/// Every reference inside a value, at any depth.
pub(crate) fn references(value: &Value) -> impl Iterator<Item = &Value> {
    let mut open = vec![value];
    let values = std::iter::from_fn(move || {
        let value = open.pop()?;
        open.extend(value.as_array().into_iter().flatten());
        open.extend(value.as_object().into_iter().flat_map(|object| object.values()));
        Some(value)
    });
    values.filter(|value| Schema::referent(value).is_some())
}

impl PartialEq for Schema {
    /// The same schema has other white space when it comes from a lock than from a source.
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
            || matches!((self.parse(), other.parse()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}
