//! Makes every name legal and distinct where it stands.
//!
//! A name that is needed as it is, such as a keyword, is avoided by a fixed change, so that only
//! two things that want the same name affect each other.

use super::ident::{self, distinct, is_keyword};
use super::plan::{Field, Plan, SHARED, Variant};

/// What generated code takes from the prelude. Names that it imports can be shadowed.
const PRELUDE: &[&str] =
    &["Box", "Default", "Into", "None", "Option", "Self", "Some", "String", "Vec"];

/// What a module would hide. So would a function, since `#[mcp_tool]` makes its name a type's too.
const PATH_ROOTS: &[&str] = &[
    "bool",
    "core",
    "i64",
    "i128",
    "mcp_tool",
    "mcpgen_runtime",
    "rustfmt",
    "std",
    "types",
    "u64",
];

pub(super) fn settle(plan: &mut Plan<'_>) {
    for module in &mut plan.modules[SHARED + 1..] {
        avoid(&mut module.name, is_device);
        // The function whose name is its tool's has the first claim to it.
        let mut functions: Vec<_> = module.functions.iter_mut().collect();
        functions.sort_by_key(|function| function.name != function.operation.name);
        for function in &mut functions {
            avoid(&mut function.name, |name| name == "tools");
        }
        distinct(functions.into_iter().map(|function| &mut function.name), "_");
    }
    distinct(plan.modules.iter_mut().map(|module| &mut module.name), "_");

    let mut items: Vec<_> = plan.items.iter_mut().collect();
    items.sort_by_cached_key(|i| (i.module, i.origin, i.name != i.owner, i.owner.clone()));
    for item in items.iter_mut().filter(|item| PRELUDE.contains(&item.name.as_str())) {
        item.name += "Type";
    }
    for module in items.chunk_by_mut(|a, b| a.module == b.module) {
        distinct(module.iter_mut().map(|item| &mut item.name), "");
    }
}

fn avoid(name: &mut String, also: fn(&str) -> bool) {
    if is_keyword(name) || PATH_ROOTS.contains(&name.as_str()) || also(name) {
        name.push('_');
    }
}

/// Whether Windows refuses a file of this name.
fn is_device(name: &str) -> bool {
    let numbered = name.len() == 4 && name.ends_with(|c: char| c.is_ascii_digit());
    matches!(name, "con" | "prn" | "aux" | "nul")
        || numbered && (name.starts_with("com") || name.starts_with("lpt"))
}

/// The names of a struct's fields, and last that of the field for undeclared keys.
pub(super) fn fields(fields: &[Field]) -> Vec<String> {
    let keys = fields.iter().map(|field| field.key.as_str()).chain(["extra"]);
    let mut names: Vec<_> = keys.map(|key| ident::snake(key, "field")).collect();
    for name in names.iter_mut().filter(|name| matches!(name.as_str(), "crate" | "self" | "super"))
    {
        name.push('_');
    }
    // The field whose name is its key has the first claim to it.
    let mut claims: Vec<_> = names.iter_mut().enumerate().collect();
    claims.sort_by_key(|(index, name)| fields.get(*index).is_none_or(|field| field.key != **name));
    distinct(claims.into_iter().map(|(_, name)| name), "_");
    names
}

/// The names of an enum's variants, and last that of its fallback.
pub(super) fn variants(variants: &[Variant]) -> Vec<String> {
    let mut names: Vec<_> = (variants.iter())
        .map(|variant| if variant.name == "Self" { "Self_" } else { &variant.name }.to_owned())
        .collect();
    names.push(if names.iter().any(|name| name == "Other") { "Unlisted" } else { "Other" }.into());
    distinct(&mut names, "");
    names
}
