//! Derives `docs/mcpgen.schema.json` from the types that read the file.

use std::borrow::Cow;
use std::fs;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::{Config, Rate, Seconds, Size, Text, Tool, Tools};

/// Stand-ins for the catalog's types.
pub(crate) struct Selector;
pub(crate) struct Effect;

macro_rules! written_as {
    ($($name:ident, $generator:pat => $schema:tt;)*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

written_as! {
    Text, _ => {"type": "string"};
    Selector, _ => {"type": "string"};
    Effect, _ => {"type": "string", "enum": ["read", "write", "destructive"]};
    Seconds, _ => {"type": ["string", "number"], "examples": ["30s"]};
    Size, _ => {"type": ["string", "integer"], "examples": ["16 MiB"]};
    Rate, _ => {"type": "string", "examples": ["600/min"]};
    Tools, all => {"type": "object", "additionalProperties": all.subschema_for::<Tool>()};
}

/// TOML has no null, and a default of Rust's is not the one that the manual states.
fn for_toml(schema: &mut Schema) {
    schema.remove("default");
    schema.remove("format");
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|it| !it.is_null() && it != "null" && it["type"] != "null");
        }
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only]) = types.as_array().map(Vec::as_slice)
    {
        *types = only.clone();
    }
}

#[test]
fn the_published_schema_is_current() {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_toml));
    let mut schema = settings.into_generator().into_root_schema_for::<Config>().to_value();
    schema["title"] = crate::CONFIG_FILE.into();
    schema["description"] = "The settings of an mcpgen server.".into();
    // Whether maps keep their order depends on what else is being built.
    schema.sort_all_objects();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/mcpgen.schema.json");
    let current = format!("{schema:#}\n");
    if fs::read_to_string(path).ok().is_none_or(|published| published != current) {
        fs::write(path, current).unwrap();
        panic!("{path} was out of date, and has been rewritten: commit it");
    }
}
