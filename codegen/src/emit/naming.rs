//! Makes every name legal and distinct where it stands.
//!
//! A reserved name, such as a keyword, gets a fixed suffix and not a number. So a name changes
//! only if another thing wants the very same one.

use super::ident::{self, distinct, is_keyword};
use super::plan::{CodePlan, SHARED, Variant};

/// What generated code takes from the prelude. Names that it imports can be shadowed.
const PRELUDE: &[&str] =
    &["Box", "Default", "Into", "None", "Option", "Self", "Some", "String", "Vec"];

/// Names that generated code needs, and that a module would shadow. A function would too, since
/// `#[mcp_tool]` declares a type of the same name.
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

pub(super) fn make_legal(plan: &mut CodePlan<'_>) {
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
    items.sort_by_cached_key(|i| (i.module, i.made_for, i.name != i.owner, i.owner.clone()));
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

/// The name that the field for a key wants.
pub(super) fn field(key: &str) -> String {
    let name = ident::snake(key, "field");
    if is_never_raw(&name) { name + "_" } else { name }
}

/// The name that a variant wants.
pub(super) fn variant(Variant { name, .. }: &Variant) -> String {
    if is_never_raw(name) { format!("{name}_") } else { name.clone() }
}

/// The name that the variant for all other values wants.
pub(super) fn fallback(variants: &[Variant]) -> &'static str {
    if variants.iter().any(|variant| variant.name == "Other") { "Unlisted" } else { "Other" }
}

/// Whether a field or a variant can have this name.
pub(super) fn is_member_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !is_never_raw(name)
}

/// The keywords that `r#` does not make into identifiers.
fn is_never_raw(name: &str) -> bool {
    matches!(name, "crate" | "self" | "super" | "Self")
}
