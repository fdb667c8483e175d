//! Failures that a mutation reports as data, with no word in `errors`.

use mcpgen_core::json_text::scan::{self, Member};

use super::selection::{self, Field, Item};
use super::{GraphqlOperation, GraphqlSchema};

/// How the names of a union's failing members end, and those of the interfaces that they share.
const ERROR_TYPES: [&str; 7] =
    ["Error", "Errors", "Exception", "Failure", "Invalid", "NotFound", "Problem"];
const ERROR_INTERFACES: [&str; 4] = ["Error", "UserError", "MutationError", "DisplayableError"];

/// The note for a result that says that its mutation failed. It quotes no value, since the masks
/// have not seen them.
pub(super) fn failure(operation: &GraphqlOperation<'_>, result: &str) -> Option<String> {
    let usual = selection::usual(operation.binding).ok()?;
    let (schema, fields) = (operation.schema, Item::fields(&usual));
    let field = match operation.binding.field() {
        Some(_) => sign(schema, &fields, result)?,
        None => scan::members(result).find_map(|root| {
            let selected = fields.iter().filter(|it| it.key == root.name());
            let inner = Vec::from_iter(selected.flat_map(|it| Item::fields(&it.items)));
            Some(format!("{}.{}", root.name(), sign(schema, &inner, root.value)?))
        })?,
    };
    Some(format!("The mutation ran, and reports in `{field}` that all or part of it failed."))
}

/// The key that shows a failure in a payload, or in one of a list. `fields` tell what aliases mean.
fn sign(schema: &GraphqlSchema, fields: &[&Field<'_>], payloads: &str) -> Option<String> {
    let is_sign = |member: &Member| {
        let key = member.name();
        let name = fields.iter().find(|it| it.key == key).map_or(&*key, |it| it.name);
        shows_failure(schema, name, member.value)
    };
    let in_payload = |payload| Some(scan::members(payload).find(is_sign)?.name().into_owned());
    match payloads.starts_with('[') {
        true => scan::items(payloads).find_map(in_payload),
        false => in_payload(payloads),
    }
}

/// Whether a payload's field of this name says how its mutation went.
pub(super) fn is_verdict(name: &str) -> bool {
    holds_errors(name) || is_flag(name)
}

fn holds_errors(name: &str) -> bool {
    matches!(name, "error" | "errors") || name.ends_with("Errors") || name.ends_with("_errors")
}

fn is_flag(name: &str) -> bool {
    matches!(name, "success" | "ok" | "succeeded")
}

fn shows_failure(schema: &GraphqlSchema, name: &str, value: &str) -> bool {
    match name {
        "__typename" => is_error_type(schema, value.trim_matches('"')),
        _ if is_flag(name) => value == "false",
        _ => holds_errors(name) && !["null", "[]", "{}", "\"\"", "false", "0"].contains(&value),
    }
}

fn is_error_type(schema: &GraphqlSchema, name: &str) -> bool {
    ERROR_TYPES.iter().any(|ending| name.ends_with(ending))
        || ERROR_INTERFACES.iter().any(|shared| schema.forms(shared).any(|form| form == name))
}
