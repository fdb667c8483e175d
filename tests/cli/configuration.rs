//! `docs/reference/configuration.md` names every command, flag, variable and key.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::help::commands;
use crate::support::*;

fn read(page: &str) -> String {
    std::fs::read_to_string(format!("{CHECKOUT}/docs/{page}")).unwrap()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))
}

/// The names that stand in no code span of the text.
fn missing<'a>(names: &'a BTreeSet<String>, text: &str) -> Vec<&'a String> {
    let named = BTreeSet::from_iter(text.split('`').skip(1).step_by(2).flat_map(words));
    names.iter().filter(|name| !named.contains(name.as_str())).collect()
}

/// The rows of the page's tables that start so.
fn rows(start: &str) -> String {
    read("reference/configuration.md").lines().filter(|line| line.starts_with(start)).collect()
}

fn add_commands_and_flags(path: &[&str], names: &mut BTreeSet<String>) {
    let help = mcpgen(path).arg("--help").exits(0).out;
    names.extend(words(&help).filter(|it| it.starts_with("--") && it.len() > 2).map(Into::into));
    for command in commands(&help) {
        names.insert(command.into());
        add_commands_and_flags(&[path, &[command]].concat(), names);
    }
}

#[test]
fn every_command_and_flag_is_on_the_page() {
    let mut names = BTreeSet::new();
    add_commands_and_flags(&[], &mut names);
    assert!(names.contains("--reason"));
    assert_eq!(missing(&names, &rows("| ")), [""; 0]);
}

#[test]
fn every_variable_is_on_the_page() {
    let mut names = BTreeSet::new();
    for folder in ["src", "host/src", "codegen/src", "runtime/src", "crates"] {
        let sources = rust_files(&Path::new(CHECKOUT).join(folder));
        for (_, code) in sources.iter().filter(|(name, _)| !name.contains("tests")) {
            let quoted = code.split("\"MCPGEN_").skip(1).filter_map(|rest| words(rest).next());
            names.extend(quoted.map(|end| format!("MCPGEN_{end}")));
        }
    }
    assert!(names.contains("MCPGEN_OFFLINE"));
    assert_eq!(missing(&names, &rows("| ")), [""; 0]);
}

fn add_keys(schema: &Value, root: &Value, keys: &mut BTreeSet<String>) {
    let Some(keywords) = schema.as_object() else { return };
    for (keyword, value) in keywords {
        let inner = match (keyword.as_str(), value) {
            // A mount's `backend` takes the keys of `[backend]`, which has rows of its own.
            ("$ref", Value::String(to)) if !to.ends_with("/Backend") => {
                vec![root.pointer(&to[1..]).unwrap()]
            }
            ("properties", Value::Object(properties)) => {
                keys.extend(properties.keys().cloned());
                properties.values().collect()
            }
            (_, Value::Array(alternatives)) => alternatives.iter().collect(),
            _ => vec![value],
        };
        inner.into_iter().for_each(|inner| add_keys(inner, root, keys));
    }
}

#[test]
fn every_key_is_in_a_row_of_its_table() {
    let root: Value = read("mcpgen.schema.json").parse().unwrap();
    for (table, schema) in root["properties"].as_object().unwrap() {
        let mut keys = BTreeSet::new();
        let schema = if table == "backend" { &root["definitions"]["Backend"] } else { schema };
        add_keys(schema, &root, &mut keys);
        assert!(!keys.is_empty(), "{table}");
        assert_eq!(missing(&keys, &rows(&format!("| `[{table}"))), [""; 0], "{table}");
    }
}
