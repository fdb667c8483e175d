//! `include_lock!`: builds a lock in, with its long texts set apart.
//!
//! Schemas and descriptions are most of a lock, and a server reads one only when its tool is listed
//! or used. But a JSON parser must scan them all to find where they end. This does that scan once, at
//! build time. The result, which `Catalog::from_static_lock` reads, has three parts, each after a
//! zero byte:
//!
//! 1. the lock without its operations' descriptions, and with `[start, end]` for each schema;
//! 2. a JSON array with the `[start, end]` of each operation's description;
//! 3. the texts in which those offsets count.

use std::collections::BTreeMap;
use std::fs;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::value::{RawValue, to_raw_value};
use syn::LitStr;

type Object = BTreeMap<String, Box<RawValue>>;

pub(crate) fn expand(path: &LitStr) -> TokenStream {
    let source = path.span().unwrap().local_file();
    let text = source.and_then(|it| fs::read_to_string(it.with_file_name(path.value())).ok());
    match text.and_then(|text| pack(&text).ok()) {
        // Only `include_str!` tells Cargo to build again when the file changes.
        Some(packed) => quote!({ const _: &str = include_str!(#path); #packed }),
        // The compiler reports a missing file, and the server a broken one, with its line.
        None => quote!(include_str!(#path)),
    }
}

fn pack(text: &str) -> serde_json::Result<String> {
    let json: &RawValue = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    // No JSON string holds a line break, so this drops only white space.
    let text = String::from_iter(json.get().lines().map(str::trim));
    let mut lock: Object = serde_json::from_str(&text)?;
    let (mut texts, mut descriptions) = (Texts::default(), Vec::new());
    if let Some(list) = lock.get_mut("operations") {
        let mut operations: Vec<Object> = serde_json::from_str(list.get())?;
        for operation in &mut operations {
            let description = operation.remove("description");
            let description = description.as_ref().map_or(r#""""#, |json| json.get());
            descriptions.push(texts.add(&serde_json::from_str::<String>(description)?));
        }
        // Listing the tools reads every input and no result, so it touches fewer pages this way.
        for key in ["input", "result"] {
            let all = operations.iter_mut().filter_map(|operation| operation.get_mut(key));
            all.filter(|schema| schema.get() != "null").try_for_each(|it| texts.take(it))?;
        }
        *list = to_raw_value(&operations)?;
    }
    for key in ["definitions", "graphql"] {
        let Some(table) = lock.get_mut(key) else { continue };
        let mut named: Object = serde_json::from_str(table.get())?;
        named.values_mut().try_for_each(|schema| texts.take(schema))?;
        *table = to_raw_value(&named)?;
    }
    // The reader looks for the version at the start.
    let version = to_raw_value(&lock.remove("mcpgen_lock"))?;
    let outline = format!(r#"{{"mcpgen_lock":{version},{}"#, &to_raw_value(&lock)?.get()[1..]);
    Ok(format!("\0{outline}\0{descriptions:?}\0{}", texts.0))
}

#[derive(Default)]
struct Texts(String);

impl Texts {
    fn add(&mut self, text: &str) -> [usize; 2] {
        self.0 += text;
        [self.0.len() - text.len(), self.0.len()]
    }

    /// Leaves the schema's offsets in its place.
    fn take(&mut self, schema: &mut Box<RawValue>) -> serde_json::Result<()> {
        *schema = to_raw_value(&self.add(schema.get()))?;
        Ok(())
    }
}
