//! Derives `docs/mcpgen.schema.json` from the types that read the file.

use std::borrow::Cow;
use std::fs;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::{Config, Text, Tools};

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
    Tools, all => {"type": "object", "additionalProperties": all.subschema_for::<mcpgen_rules::ToolRule>()};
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

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/mcpgen.schema.json");
    let current = format!("{schema:#}\n");
    if std::env::var_os("SCHEMA").is_some_and(|it| it == "overwrite") {
        fs::write(path, &current).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|published| published == current);
    assert!(is_current, "{path} is out of date; run this test with SCHEMA=overwrite");
}
