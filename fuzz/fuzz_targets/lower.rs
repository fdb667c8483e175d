//! Any text is lowered to a sound catalog, or refused.

#![no_main]

use std::collections::HashSet;

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use mcpgen_catalog::spelling::pointer_step;
use mcpgen_catalog::{Catalog, Schema};
use mcpgen_codegen::internal::lower_text;
use serde_json::{Value, json};

const KEYWORDS: &str = "$ref $defs type format enum const default allOf oneOf anyOf not items \
    prefixItems properties additionalProperties patternProperties required nullable readOnly \
    discriminator mapping pattern minimum exclusiveMaximum multipleOf name in style explode schema \
    content encoding parameters requestBody responses servers security operationId get post query \
    path header cookie body formData file binary object array string integer null /{a} /{+a}?b#c";

fuzz_target!(|text: &str| {
    let Ok(pulled) = lower_text(text) else { return };
    let catalog = pulled.catalog;
    let lock = catalog.to_lock().expect("the lock is written");
    assert!(Catalog::from_lock(&lock).expect("the lock reads back") == catalog, "the lock differs");
    assert!(lower_text(text).is_ok_and(|again| again.catalog == catalog), "two pulls differ");

    let mut names = HashSet::new();
    for operation in &catalog.operations {
        let name = &operation.name;
        let is_portable = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        assert!(is_portable && (1..=64).contains(&name.len()) && names.insert(name), "{name}");
    }
    let schemas = catalog.operations.iter().flat_map(|one| one.result.iter().chain([&one.input]));
    for schema in schemas.chain(catalog.definitions.values()) {
        check_references(&schema.parse().expect("a schema parses"), &catalog);
    }
});

// Changing bytes seldom keeps a document parseable, so JSON is mostly changed as a tree.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let document = serde_json::from_slice(&data[..size]).ok().filter(|_| rng.u8(..5) > 0);
    match document.map(|document| mutate(document, &mut rng).to_string()) {
        Some(text) if text.len() <= max_size => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});

fn check_references(schema: &Value, catalog: &Catalog) {
    if schema["$ref"].is_string() {
        let referent = Schema::referent(schema);
        assert!(referent.is_some_and(|name| catalog.definitions.contains_key(name)), "{schema}");
    }
    let lists = ["anyOf", "allOf", "prefixItems"].iter().filter_map(|key| schema[key].as_array());
    let maps = ["properties", "patternProperties"].iter().filter_map(|key| schema[key].as_object());
    let single = ["items", "additionalProperties", "not"].iter().filter_map(|key| schema.get(key));
    let below = lists.flatten().chain(maps.flat_map(|map| map.values())).chain(single);
    below.for_each(|one| check_references(one, catalog));
}

fn mutate(mut document: Value, rng: &mut Rng) -> Value {
    let mut places = Vec::new();
    pointers(&document, String::new(), &mut places);
    let [target, other] = [(); 2].map(|()| &places[rng.usize(..places.len())]);
    let keywords: Vec<_> = KEYWORDS.split_whitespace().collect();
    let [key, word] = [(); 2].map(|()| keywords[rng.usize(..keywords.len())]);
    let value = match rng.u8(..6) {
        0 | 1 => document.pointer(other).cloned().unwrap_or_default(),
        2 => json!({"$ref": format!("#{other}")}),
        3 => json!([{"$ref": format!("#{other}")}, {"$ref": format!("#{target}")}]),
        4 => word.into(),
        _ => {
            json!([null, true, false, -1, 1e308, u64::MAX, "", "é", [], {}])[rng.usize(..10)].take()
        }
    };
    match (document.pointer_mut(target), rng.u8(..4)) {
        (Some(Value::Object(members)), 0) => members.retain(|_, _| rng.u8(..4) > 0),
        (Some(Value::Object(members)), 1 | 2) => members.extend([(key.to_owned(), value)]),
        (Some(Value::Array(items)), 1 | 2) => items.push(value),
        (Some(node), _) => *node = value,
        (None, _) => {}
    }
    document
}

fn pointers(value: &Value, pointer: String, all: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{pointer}/{index}"), all);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(member, format!("{pointer}/{}", pointer_step(key)), all);
    }
    all.push(pointer);
}
